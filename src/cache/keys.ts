// The keys that Kindred uses in a cache, which it may share with other programs.
import { type Bytes, encodeUtf8 } from "../protocol/bytes.js";
import type { Slots } from "./cache.js";

/** Cloud NDB's prefix for an entity's slot. */
export const ENTITY_PREFIX = "NDB30";
/** How Cloud NDB begins the value of a slot that writers have locked. */
export const WRITE_LOCKED = "00";
export const OWN_PREFIX = "kindred:";

/** No area's prefix begins another's, and none holds a character that is special in Redis's patterns. */
export function areaPrefix(name: string): Bytes {
  return `${OWN_PREFIX}area:${encodeUtf8(name).replace(/[^\w.-]/g, (byte) => `%${byte.charCodeAt(0)};`)}:`;
}

export function prefixed(slots: Slots, prefix: Bytes): Slots {
  return {
    get: (keys) => slots.get(keys.map((key) => prefix + key)),
    write: (writes) =>
      slots.write(
        writes.map(({ key, value, ttlSeconds, expected }) => ({ key: prefix + key, value, ttlSeconds, expected })),
      ),
  };
}
