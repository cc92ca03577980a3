import { decodeUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { bytesField, bytesTag, varint, varint64, varintTag, WireReader } from "../protocol/wire.js";
import { MAX_KEY_BYTES, MAX_PATH_ELEMENTS } from "./limits.js";
import { checkName, isReserved } from "./names.js";
import { decodeInt64, decodeText, encodeInt64, encodeText, ID_MARK, NAME_MARK } from "./ordering.js";
import type { Database, Partition } from "./partition.js";
import { describePath } from "./path.js";

const PARTITION = bytesTag(1);
const ELEMENT = bytesTag(2);
const KIND = bytesTag(1);
const ID = varintTag(2);
const NAME = bytesTag(3);

const ID_ZERO = ID_MARK + encodeInt64(0, 0);

/** Where an entity is, or would be. */
export interface Address {
  readonly partition: Partition;
  /** In the ordered encoding. */
  readonly path: Bytes;
}

export interface Key extends Address {
  readonly kind: string;
  readonly complete: boolean;
  /** As Datastore counts it for limits and statistics. */
  readonly size: number;
}

/** What is asked of a key in one place of a request. */
export interface KeyUse {
  readonly complete: boolean | "either";
  readonly mayBeReserved: boolean;
  /** Whether it may lie outside the request's database. */
  readonly mayBeForeign: boolean;
}

export const KeyUses = {
  lookup: { complete: true, mayBeReserved: true, mayBeForeign: false },
  value: { complete: true, mayBeReserved: true, mayBeForeign: true },
  create: { complete: "either", mayBeReserved: false, mayBeForeign: false },
  change: { complete: true, mayBeReserved: false, mayBeForeign: false },
  allocate: { complete: false, mayBeReserved: false, mayBeForeign: false },
  embedded: { complete: "either", mayBeReserved: true, mayBeForeign: true },
} as const satisfies Record<string, KeyUse>;

/** Validates an encoded Key, and fills in its partition. */
export function readKey(wire: Bytes, database: Database, use: KeyUse): Key {
  let partitionWire = "";
  let path = "";
  let kind = "";
  let size = 16;
  let elements = 0;
  let complete = true;

  const reader = new WireReader(wire);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === PARTITION) partitionWire = reader.bytes();
    else if (tag !== ELEMENT) reader.skip(tag);
    else {
      if (!complete) throw invalidArgument(`Key path element must not be incomplete: ${describePath(path)}`);
      if (++elements > MAX_PATH_ELEMENTS) {
        throw invalidArgument(`Key path is too long. Cannot exceed ${MAX_PATH_ELEMENTS} elements.`);
      }
      const element = readElement(reader.message(), use.mayBeReserved);
      kind = element.kind;
      path += encodeText(kind) + element.id;
      size += kind.length + 1 + element.idSize;
      complete = element.id !== "";
    }
  }

  const partition = database.readPartition(partitionWire);
  if (!use.mayBeForeign) database.checkHolds(partition);
  if (!use.mayBeReserved && isReserved(partition.namespaceId)) {
    throw invalidArgument(`The namespace id "${partition.namespaceId}" is reserved.`);
  }
  if (elements === 0) throw invalidArgument("Key path is empty.");
  if (use.complete === !complete) {
    throw invalidArgument(`Key path element must not be ${complete ? "" : "in"}complete: ${describePath(path)}`);
  }
  if (partition.namespaceId !== "") size += partition.namespaceId.length + 1;
  if (size > MAX_KEY_BYTES) throw invalidArgument(`The key is ${size} bytes long. Cannot exceed ${MAX_KEY_BYTES}.`);
  return { partition, path, kind: decodeUtf8(kind), complete, size };
}

/** `id` is the id or name in the ordered encoding, or empty if there is neither. */
function readElement(reader: WireReader, mayBeReserved: boolean): { kind: Bytes; id: Bytes; idSize: number } {
  let kind = "";
  let id = "";
  let name: Bytes | undefined;
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === KIND) kind = reader.bytes();
    else if (tag === NAME) name = reader.bytes();
    else if (tag === ID) {
      const low = reader.varint();
      id = ID_MARK + encodeInt64(reader.high, low);
      name = undefined;
    } else reader.skip(tag);
  }
  checkName(kind, "kind", mayBeReserved);
  if (name === undefined) {
    if (id === ID_ZERO) throw invalidArgument("Key path id is invalid. Must not be zero.");
    return { kind, id, idSize: 8 };
  }
  checkName(name, "key path element name", mayBeReserved);
  return { kind, id: NAME_MARK + encodeText(name), idSize: name.length + 1 };
}

/** The encoded Key, in its one canonical form. */
export function writeKey(partition: Partition, path: Bytes): Bytes {
  let wire = bytesField(PARTITION, partition.wire);
  for (let at = 0; at < path.length;) {
    const [kind, mark] = decodeText(path, at);
    let element = bytesField(KIND, kind);
    at = mark;
    if (path[mark] === ID_MARK) {
      const [high, low] = decodeInt64(path, mark + 1);
      element += varint(ID) + varint64(high, low);
      at = mark + 9;
    } else if (mark < path.length) {
      const [name, end] = decodeText(path, mark + 1);
      element += bytesField(NAME, name);
      at = end;
    }
    wire += bytesField(ELEMENT, element);
  }
  return wire;
}

/** Bytes that are equal for two addresses exactly when they are the same. */
export function addressId({ partition, path }: Address): Bytes {
  return partition.id + path;
}
