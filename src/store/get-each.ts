import type { Bytes } from "../protocol/bytes.js";

/** `Reader.get`, for a store that reads one key at a time without waiting. */
export function getEach(
  keys: readonly Bytes[],
  maxBytes: number,
  read: (key: Bytes) => Bytes | undefined,
): (Bytes | undefined)[] {
  const values: (Bytes | undefined)[] = [];
  for (let i = 0, bytes = 0; i < keys.length && bytes <= maxBytes; i++) {
    const value = read(keys[i]!);
    values.push(value);
    bytes += value?.length ?? 0;
  }
  return values;
}
