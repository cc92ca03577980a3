// What a slot of the cache holds for memcache: a header of fixed length, then the app's value.
import { randomInt } from "node:crypto";
import { decodeInteger, encodeInteger } from "../../data/ordering.js";
import type { Bytes } from "../../protocol/bytes.js";

/** Up to this, a time is a number of seconds from now. Beyond it, it counts from 1970. */
const MAX_RELATIVE_SECONDS = 30 * 24 * 3600;

export const HEADER_BYTES = 33;

export interface Item {
  readonly value: Bytes;
  /** The library's note of the value's type. */
  readonly flags: number;
  /** Changes with every write. */
  readonly version: number;
  /** In microseconds since 1970. `expires` is 0 for never. */
  readonly stored: number;
  readonly expires: number;
  /** A deleted item that keeps others from being added until it expires. */
  readonly locked: boolean;
}

/** Random, so that servers which share a cache need not agree on a counter. */
export const newVersion = (): number => randomInt(1, 2 ** 48);

/** When something expires that was given `seconds` at `now`. */
export function expiryOf(seconds: number, now: number): number {
  return seconds === 0 ? 0 : seconds * 1e6 + (seconds > MAX_RELATIVE_SECONDS ? 0 : now);
}

/** Nothing for an empty slot, or an item that has expired. */
export function readItem(slot: Bytes | null, now: number): Item | undefined {
  if (slot === null || slot.length < HEADER_BYTES) return undefined;
  const expires = decodeInteger(slot, 25);
  if (expires !== 0 && expires <= now) return undefined;
  const [flags, version, stored] = [decodeInteger(slot, 1), decodeInteger(slot, 9), decodeInteger(slot, 17)];
  return { value: slot.slice(HEADER_BYTES), flags, version, stored, expires, locked: slot[0] === "L" };
}

/** What to write to a slot so that it holds the item. */
export function slotOf(item: Item, now: number): { value: Bytes | null; ttlSeconds?: number } {
  const { value, flags, version, stored, expires, locked } = item;
  if (expires !== 0 && expires <= now) return { value: null };
  return {
    value: (locked ? "L" : "V") + [flags, version, stored, expires].map(encodeInteger).join("") + value,
    ttlSeconds: expires === 0 ? undefined : Math.ceil((expires - now) / 1e6),
  };
}
