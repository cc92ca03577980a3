import { LAST } from "../data/ordering.js";
import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Query as QueryMessage } from "../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../protocol/status.js";
import type { Range } from "../store/store.js";
import { boundOf, readCursor, type Cursor } from "./cursor.js";
import { endOfColumns, type Order } from "./order.js";
import type { Query } from "./query.js";
import { MAX_PAGE_ROWS, type Row, type Source } from "./scan/source.js";

/** Which of a query's rows are asked for. */
export interface Window {
  readonly start: Cursor | undefined;
  readonly end: Cursor | undefined;
  readonly offset: number;
  readonly limit: number;
}

export function readWindow({ startCursor, endCursor, offset, limit = Infinity }: QueryMessage, query: Query): Window {
  if (limit < 0) throw invalidArgument("Limit must be non-negative.");
  if (offset < 0) throw invalidArgument("Offset must be non-negative.");
  const read = (cursor: Uint8Array): Cursor | undefined =>
    cursor.length > 0 ? readCursor(toBytes(cursor), query) : undefined;
  return { start: read(startCursor), end: read(endCursor), offset, limit };
}

/** The positions between the window's cursors. */
export function rangeOf({ start, end }: Window, order: Order): Range {
  return { from: start ? boundOf(start, order) : "", to: end ? boundOf(end, order) : LAST };
}

/** How a walk over a window ended. */
export interface Walk {
  readonly skipped: number;
  readonly taken: number;
  /** The position of the last row skipped, and of the last skipped or taken. */
  readonly lastSkipped: Bytes | undefined;
  readonly last: Bytes | undefined;
  /** `limit` means that another row follows; `full` that the taker wanted no more. */
  readonly end: "rows" | "limit" | "full";
}

/** Skips the offset, then offers rows up to the limit, a page at a time. `take` says how many of them it took. */
export async function walk(
  source: Source,
  from: Bytes,
  { offset, limit }: Window,
  take: (rows: readonly Row[]) => number | Promise<number>,
): Promise<Walk> {
  let [skipped, taken] = [0, 0];
  let lastSkipped: Bytes | undefined;
  let last: Bytes | undefined;
  const ended = (end: Walk["end"]): Walk => ({ skipped, taken, lastSkipped, last, end });

  for (let next: Bytes | undefined = from, wasted = 0; next !== undefined;) {
    // One row more than the limit shows whether anything follows.
    const wanted = Math.min(offset - skipped + limit - taken + 1 + wasted, MAX_PAGE_ROWS);
    const page = await source.read(next, wanted);
    next = page.next;
    wasted = page.rows.length === 0 ? wanted : 0;

    const skipping = Math.min(offset - skipped, page.rows.length);
    if (skipping > 0) last = lastSkipped = page.rows[skipping - 1]!.position;
    skipped += skipping;
    const rows = page.rows.slice(skipping, skipping + limit - taken);
    const count = rows.length > 0 ? await take(rows) : 0;
    if (count > 0) last = rows[count - 1]!.position;
    taken += count;
    if (count < rows.length) return ended("full");
    if (skipping + count < page.rows.length) return ended("limit");
  }
  return ended("rows");
}

/** What a cursor holds of a row's position. With `distinct_on` it stands for the row's whole run. */
export function cursorPosition(position: Bytes, order: Order, distinctColumns: number | undefined): Bytes {
  return distinctColumns === undefined ? position : position.slice(0, endOfColumns(position, order, distinctColumns));
}
