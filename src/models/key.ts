import { inspect } from "node:util";
import { MAX_SHORT_BYTES } from "../data/limits.js";
import { Database, type Partition } from "../data/partition.js";
import { integerValue, numberIn, plainValue, Type } from "../data/value.js";
import { fromReference, toReference } from "../legacy/key.js";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { bytesField, bytesTag, varint, varintTag, WireReader } from "../protocol/wire.js";
import { fromUrlsafe, toUrlsafe } from "./bytes.js";
import { currentScope, findScope } from "./scope.js";

const PARTITION = bytesTag(1);
const ELEMENT = bytesTag(2);
const KIND = bytesTag(1);
const ID = varintTag(2);
const NAME = bytesTag(3);

/** Keys that are read name their project, so nothing is ever filled in from this. */
const ANY_DATABASE = Database.of("any", "");

/** A name, or an id. An id is a bigint only if a number cannot hold it. */
export type KeyId = string | number | bigint;

let make: (kind: string, id: KeyId, parent: Key | null, partition: Partition | undefined) => Key;
let boundTo: (key: Key) => Partition | undefined;

/**
 * The address of an entity. A key that is made inside `db.run` lies in the namespace of that moment. One that is made
 * outside belongs to whichever database and namespace it is used in.
 */
export class Key<Kind extends string = string, Id extends KeyId = KeyId, Parent extends AnyKey | null = AnyKey | null> {
  readonly namespace: string;
  readonly #partition: Partition | undefined;

  private constructor(
    readonly kind: Kind,
    readonly id: Id,
    readonly parent: Parent,
    partition: Partition | undefined,
  ) {
    this.namespace = partition?.namespaceId ?? "";
    this.#partition = partition;
  }

  static {
    make = (kind, id, parent, partition) => new Key(kind, id, parent, partition);
    boundTo = (key) => key.#partition;
  }

  /** A key of any kind. A model's `key()` gives one that is checked against the model. */
  static of<const Kind extends string>(kind: Kind, id: KeyId, parent: Key | null = null): Key<Kind> {
    checkText(kind, "A key's kind");
    if (parent !== null && !(parent instanceof Key)) {
      throw invalidArgument(`A key's parent must be a key, not ${describe(parent)}.`);
    }
    const partition = (parent ? parent.#partition : undefined) ?? findScope()?.partition;
    return make(kind, canonicalId(id), parent && partition ? bind(parent, partition) : parent, partition) as Key<Kind>;
  }

  /** Reads what `urlsafe()` gives, here or in NDB. For text from a user, a model's `parseKey()` is safer. */
  static fromUrlsafe(text: string): Key {
    try {
      return decodeKey(fromReference(fromUrlsafe(text) ?? ""));
    } catch {
      throw invalidArgument(`${describe(text)} is not a URL-safe key.`);
    }
  }

  /** The key in NDB's URL-safe form. App Engine's own NDB puts a `prefix` such as `s~` before the project. */
  urlsafe({ prefix = "" }: { prefix?: string } = {}): string {
    return toUrlsafe(toReference(encodeKey(this), prefix + partitionOf(this).projectId));
  }

  equals(other: Key | null | undefined): boolean {
    if (!(other instanceof Key) || pathOf(this) !== pathOf(other)) return false;
    const here = findScope()?.partition;
    const [ours, theirs] = [this.#partition ?? here, other.#partition ?? here];
    return ours && theirs ? ours.id === theirs.id : this.namespace === other.namespace;
  }

  /** For people: `User("ann").Post(7)`. */
  toString(): string {
    const id = typeof this.id === "string" ? JSON.stringify(this.id) : this.id;
    return `${this.parent ? `${this.parent.toString()}.` : ""}${this.kind}(${id})`;
  }

  toJSON(): string {
    return this.urlsafe();
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `Key<${this.toString()}${this.namespace && ` in ${this.namespace}`}>`;
  }
}

// An interface, since a default of `Key`'s own parameters cannot name `Key`.
// eslint-disable-next-line @typescript-eslint/no-empty-object-type
export interface AnyKey extends Key<string, KeyId, AnyKey | null> {}

/** A short form of any value, for messages. */
export function describe(value: unknown): string {
  return inspect(value, { depth: 0, maxStringLength: 60, maxArrayLength: 5, breakLength: Infinity });
}

function checkText(text: unknown, subject: string): void {
  if (typeof text !== "string" || text === "" || !text.isWellFormed()) {
    throw invalidArgument(`${subject} must be text that is not empty, not ${describe(text)}.`);
  }
  if (text.length * 3 > MAX_SHORT_BYTES && Buffer.byteLength(text) > MAX_SHORT_BYTES) {
    throw invalidArgument(`${subject} is longer than ${MAX_SHORT_BYTES} bytes.`);
  }
}

/** A number if that holds it exactly. */
export function narrow(n: bigint): number | bigint {
  return Number.isSafeInteger(Number(n)) ? Number(n) : n;
}

function canonicalId(id: unknown): KeyId {
  if (typeof id === "string") {
    checkText(id, "A key's name");
    return id;
  }
  if (typeof id === "bigint" && id !== 0n && id === BigInt.asIntN(64, id)) return narrow(id);
  if (Number.isSafeInteger(id) && id !== 0) return id as number;
  throw invalidArgument(`A key's id must be a name, or a whole number of 64 bits other than 0, not ${describe(id)}.`);
}

/** The same path in the given partition. It is always a new object. */
export function moveKey({ kind, id, parent }: Key, partition: Partition): Key {
  return make(kind, id, parent && bind(parent, partition), partition);
}

function bind(key: Key, partition: Partition): Key {
  return boundTo(key) === partition ? key : moveKey(key, partition);
}

export function partitionOf(key: Key): Partition {
  return boundTo(key) ?? currentScope().partition;
}

/** The encoded path elements, which tell a key from all others in its partition. */
export function pathOf({ kind, id, parent }: Key): Bytes {
  const identifier =
    typeof id === "string"
      ? bytesField(NAME, encodeUtf8(id))
      : varint(ID) + (typeof id === "number" ? varint(id) : integerValue(id).content);
  return (parent ? pathOf(parent) : "") + bytesField(ELEMENT, bytesField(KIND, encodeUtf8(kind)) + identifier);
}

export function encodeKey(key: Key): Bytes {
  return bytesField(PARTITION, partitionOf(key).wire) + pathOf(key);
}

/** An encoded Key that awaits its id. */
export function encodeIncompleteKey(kind: string, parent: Key | null, here: Partition): Bytes {
  const start = parent ? encodeKey(parent) : bytesField(PARTITION, here.wire);
  return start + bytesField(ELEMENT, bytesField(KIND, encodeUtf8(kind)));
}

/** Requires a complete key. */
export function decodeKey(wire: Bytes): Key {
  const reader = new WireReader(wire);
  const elements: WireReader[] = [];
  let partitionWire = "";
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === PARTITION) partitionWire = reader.bytes();
    else if (tag === ELEMENT) elements.push(reader.message());
    else reader.skip(tag);
  }
  const partition = ANY_DATABASE.readPartition(partitionWire);
  let key: Key | null = null;
  for (const element of elements) key = decodeElement(element, key, partition);
  if (!key) throw invalidArgument("A key has no path.");
  return key;
}

function decodeElement(reader: WireReader, parent: Key | null, partition: Partition): Key {
  let kind = "";
  let id: KeyId = "";
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    const start = reader.position;
    if (tag === KIND) kind = decodeUtf8(reader.bytes());
    else if (tag === NAME) id = decodeUtf8(reader.bytes());
    else if (tag !== ID) reader.skip(tag);
    else if (!Number.isSafeInteger((id = reader.number()))) {
      id = numberIn(plainValue(Type.integer, reader.source.slice(start, reader.position)))!;
    }
  }
  if (!kind || !id) throw invalidArgument("A key is incomplete.");
  return make(kind, id, parent, partition);
}
