// From the ways in which callers name an entity to its key, checked against the model.
import { readCanonicalKey } from "../data/index-value.js";
import { MAX_PATH_ELEMENTS } from "../data/limits.js";
import type { Partition } from "../data/partition.js";
import type { Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import type { Definition, IdMode } from "./definition.js";
import { describe, encodeKey, Key, type KeyId, moveKey, partitionOf } from "./key.js";
import type { Values } from "./schema/validate.js";

const ID_TYPES: Record<IdMode, { readonly types: readonly string[]; readonly text: string }> = {
  name: { types: ["string"], text: "a string" },
  auto: { types: ["number"], text: "a whole number below 2^53" },
  int64: { types: ["number", "bigint"], text: "a whole number" },
  any: { types: ["string", "number", "bigint"], text: "a string or a whole number" },
};

/** Where a put goes. It has no key yet if the server is to choose the id. */
export interface Destination {
  readonly key: Key | undefined;
  readonly parent: Key | null;
}

export function suitsId({ key }: Definition, id: KeyId): boolean {
  return ID_TYPES[key.id].types.includes(typeof id);
}

function checkId(model: Definition, id: unknown): void {
  if (suitsId(model, id as KeyId)) return;
  throw invalidArgument(`The id of a ${model.kind} is ${ID_TYPES[model.key.id].text}, not ${describe(id)}.`);
}

export function checkParent({ kind, key: { parent: models } }: Definition, parent: unknown = null): Key | null {
  if (parent !== null && !(parent instanceof Key)) {
    throw invalidArgument(`The parent of a ${kind} must be a key, not ${describe(parent)}.`);
  }
  const key = parent as Key | null;
  if (models === "any" || (models === undefined && key === null)) return key;
  const kinds = [models ?? []].flat().map((model) => model.kind);
  if (key && kinds.includes(key.kind)) return key;
  if (kinds.length === 0) throw invalidArgument(`A ${kind} has no parent. To give it one, declare it in the model.`);
  throw invalidArgument(`A ${kind} needs a parent of kind ${kinds.join(" or ")}${key ? `, not ${key.kind}` : ""}.`);
}

export function makeKey(model: Definition, id: unknown, parent?: unknown): Key {
  if (typeof id !== "bigint") checkId(model, id);
  return checkKey(model, Key.of(model.kind, id as KeyId, checkParent(model, parent)));
}

function checkKey(model: Definition, key: Key): Key {
  if (key.kind !== model.kind) throw invalidArgument(`${key.toString()} is not the key of a ${model.kind}.`);
  checkId(model, key.id);
  return key;
}

/** Takes a key, or the id of an entity without a parent. */
export function keyFor(model: Definition, keyOrId: unknown): Key {
  return keyOrId instanceof Key ? checkKey(model, keyOrId as Key) : makeKey(model, keyOrId);
}

/** Reads the `key`, `id` and `parent` of what is put. */
export function destinationOf(model: Definition, { key, id, parent }: Values): Destination {
  if (key === undefined) {
    if (id === undefined && model.key.id !== "name") return { key: undefined, parent: checkParent(model, parent) };
    const made = makeKey(model, id, parent);
    return { key: made, parent: made.parent };
  }
  if (!(key instanceof Key)) throw invalidArgument(`The key of a ${model.kind} must be a key, not ${describe(key)}.`);
  const given = checkKey(model, key as Key);
  if (model.key.parent !== undefined) checkParent(model, given.parent);
  const agrees =
    (id === undefined || Key.of(model.kind, id as KeyId).id === given.id) &&
    (parent === undefined || (given.parent ? given.parent.equals(parent as Key) : parent === null));
  if (agrees) return { key: given, parent: given.parent };
  throw invalidArgument(
    `The id or parent does not agree with the key ${given.toString()}. To make a copy, leave out the key.`,
  );
}

/** Reads a key that may have come from anyone. Its project is passed over, so that links outlive a move of the data. */
export function parseKey(model: Definition, text: string, here: Partition): Key {
  const key = checkKey(model, Key.fromUrlsafe(text));
  checkParent(model, key.parent);
  if (key.namespace !== here.namespaceId) throw invalidArgument(`${key.toString()} lies in another namespace.`);
  return moveKey(key, here);
}

/** The encoded key of an entity of this database. A server would refuse any other, and with it the rest of its batch. */
export function encodeOwnKey(key: Key, here: Partition): Bytes {
  const { projectId, databaseId } = partitionOf(key);
  if (projectId === here.projectId && databaseId === here.databaseId) {
    const wire = encodeKey(key);
    // No shorter key can have too many elements or bytes.
    if (wire.length > 5 * MAX_PATH_ELEMENTS) readCanonicalKey(wire);
    return wire;
  }
  const name = (project: string, database: string): string => `"${project}${database && `/${database}`}"`;
  throw invalidArgument(
    `${key.toString()} lies in ${name(projectId, databaseId)}, but this database is ${name(here.projectId, here.databaseId)}.`,
  );
}
