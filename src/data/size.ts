// Sizes as Datastore counts them for its limits and statistics. All take canonical input.
import type { Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { fromIndexValue, readCanonicalKey } from "./index-value.js";
import { MAX_ENTITY_BYTES } from "./limits.js";
import { splitArray, splitEntity, splitValue, Type, type Value } from "./value.js";

/** What an entity or an index row counts for besides its content. */
export const OVERHEAD_BYTES = 32;

/** Some values count for far less than their encoding, and an entity must always fit a reply. */
const MAX_ENCODED_BYTES = 3 * 1024 * 1024;

export function entitySize(wire: Bytes): number {
  const { key, properties } = splitEntity(wire);
  let size = OVERHEAD_BYTES + (key ? readCanonicalKey(key).size : 0);
  for (const { name, value } of properties) size += name.length + 1 + valueSize(splitValue(value));
  return size;
}

export function valueSize({ type, content }: Value): number {
  switch (type) {
    case Type.null:
    case Type.boolean:
      return 1;
    case Type.geoPoint:
      return 16;
    case Type.string:
      return content.length + 1;
    case Type.blob:
      return content.length;
    case Type.key:
      return readCanonicalKey(content).size;
    case Type.entity:
      return entitySize(content);
    case Type.array:
      return splitArray(content).reduce((sum, element) => sum + valueSize(splitValue(element)), 0);
    default:
      return 8;
  }
}

/** An index does not tell a blob from a string, so one that is valid UTF-8 counts a byte more here. */
export function indexValueSize(encoded: Bytes): number {
  return valueSize(fromIndexValue(encoded));
}

export function checkEntitySize(wire: Bytes): void {
  // Nothing counts for more than 8 times its encoding: the worst case is an empty entity in a list, 32 bytes for 4.
  if (wire.length * 8 <= MAX_ENTITY_BYTES) return;
  if (wire.length > MAX_ENCODED_BYTES) {
    throw invalidArgument(
      `entity is too big: ${wire.length} bytes when encoded, where the limit is ${MAX_ENCODED_BYTES}.`,
    );
  }
  const size = entitySize(wire);
  if (size > MAX_ENTITY_BYTES) {
    throw invalidArgument(`entity is too big: ${size} bytes, where the limit is ${MAX_ENTITY_BYTES}.`);
  }
}
