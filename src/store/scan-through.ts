import { compareBytes, type Bytes } from "../protocol/bytes.js";
import type { Range, Row, ScanOptions } from "./store.js";

/**
 * A scan of rows as they will be after some writes. `scanStored` gives the first rows of the same range without those.
 * @param writes By key, oldest first. One without a value deletes its row.
 */
export async function scanThrough(
  writes: Iterable<readonly [key: Bytes, value: Bytes | undefined]>,
  scanStored: (limit: number, options: ScanOptions) => Promise<Row[]>,
  { from, to }: Range,
  limit: number,
  options: ScanOptions = {},
): Promise<Row[]> {
  const written = new Map<Bytes, Bytes | undefined>();
  for (const [key, value] of writes) if (key >= from && key < to) written.set(key, value);
  if (written.size === 0) return scanStored(limit, options);
  const stored = await scanStored(limit + written.size, { ...options, maxBytes: Infinity });
  const rows = stored.filter(({ key }) => !written.has(key));
  for (const [key, value] of written) if (value !== undefined) rows.push({ key, value });
  return rows.sort((a, b) => (options.reverse ? -1 : 1) * compareBytes(a.key, b.key)).slice(0, limit);
}
