// A cursor is a gap between two rows. Users keep cursors in URLs, so the format is frozen:
//
//   0x01, for each column "+" or "-" and its name as text, then "<" (before) or ">" (after), then a position
//
// The position may stop after any column, and then stands for all rows that begin so. "=" is ">" where the server cut a
// batch short; the next batch is then billed as part of the same query. Once a cursor has been reversed, those that
// follow from it hold "@" and their origin as text, just before the side.
import { keyColumnValue } from "../data/indexed-values.js";
import { KEY_PROPERTY } from "../data/names.js";
import { decodeText, encodeText, endOfValue, invert, LAST, NEXT, TEXT_END } from "../data/ordering.js";
import { isCompletePath } from "../data/path.js";
import { sameColumns, withoutFinalKey, type Column } from "../index/definition.js";
import { decodeUtf8, encodeUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { allows, type Order } from "./order.js";
import type { Query } from "./query.js";

const VERSION = "\x01";
const BEFORE = "<";
const AFTER = ">";
const CONTINUING = "=";
const ORIGIN = "@";

export interface Cursor {
  /** The order in which it serves the query. */
  readonly order: Order;
  readonly after: boolean;
  readonly continuing: boolean;
  /**
   * The position at which this run of pages set out: empty, or where it was reversed. An entity with several positions
   * is returned at its first from there on.
   */
  readonly origin: Bytes;
  /** By column name, not inverted. */
  readonly values: ReadonlyMap<string, Bytes>;
  /** Empty if the position stops short of it. */
  readonly path: Bytes;
}

function header(order: Order): Bytes {
  let bytes = VERSION;
  for (const { name, descending } of order) bytes += (descending ? "-" : "+") + encodeText(encodeUtf8(name));
  return bytes;
}

/** With a position appended, this is the cursor that follows it. */
export function cursorPrefix(order: Order, origin: Bytes, continuing = false): Bytes {
  return header(order) + (origin && ORIGIN + encodeText(origin)) + (continuing ? CONTINUING : AFTER);
}

export function cursorAtBeginning(order: Order): Bytes {
  return header(order) + BEFORE;
}

/** The same gap, marked so that the batch which starts there is billed as part of the query that gave it. */
export function asContinuing(cursor: Bytes): Bytes {
  const { order, origin, after } = parse(cursor);
  return after ? cursorPrefix(order, origin, true) + cursor.slice(cursorPrefix(order, origin).length) : cursor;
}

/** Reads a cursor that came from this query, or from its reverse. Only their orders have to agree. */
export function readCursor(bytes: Bytes, query: Query): Cursor {
  const cursor = parse(bytes);
  const { order } = cursor;
  if (allows(query, order)) return cursor;
  const flip = (columns: Order): Column[] => columns.map(({ name, descending }) => ({ name, descending: !descending }));
  const endsInKey = order.at(-1)?.name === KEY_PROPERTY;
  const exactReverse = withoutFinalKey(flip(endsInKey ? order : [...order, { name: KEY_PROPERTY, descending: false }]));
  // Without an order on the key, ties ascend both ways. That reversal is exact where there are no ties.
  const reversed = [exactReverse, withoutFinalKey(flip(order))].find((candidate) => allows(query, candidate));
  if (!reversed) throw invalidArgument("cursor does not match query: it came from a query with other sort orders.");
  const turned = { ...cursor, order: reversed, after: !cursor.after };
  return { ...turned, origin: boundOf(turned, reversed) };
}

function parse(bytes: Bytes): Cursor {
  const invalid = (): Error => invalidArgument("Invalid query cursor.");
  if (!bytes.startsWith(VERSION)) throw invalid();
  const order: Column[] = [];
  let at = VERSION.length;
  while ((bytes[at] === "+" || bytes[at] === "-") && bytes.includes(TEXT_END, at) && order.length < 512) {
    const [name, end] = decodeText(bytes, at + 1);
    order.push({ name: decodeUtf8(name), descending: bytes[at] === "-" });
    at = end;
  }
  let origin = "";
  if (bytes[at] === ORIGIN && bytes.includes(TEXT_END, at)) [origin, at] = decodeText(bytes, at + 1);
  const side = bytes[at++];
  if (side !== BEFORE && side !== AFTER && side !== CONTINUING) throw invalid();

  const values = new Map<string, Bytes>();
  for (const { name, descending } of order) {
    if (at === bytes.length) break;
    const value = bytes.slice(at, (at = endOfValue(bytes, at, descending)));
    if (at > bytes.length) throw invalid();
    values.set(name, descending ? invert(value) : value);
  }
  const path = bytes.slice(at);
  if (path !== "" && !isCompletePath(path)) throw invalid();
  return { order, after: side !== BEFORE, continuing: side === CONTINUING, origin, values, path };
}

/** The least position that lies past the cursor's gap. */
export function boundOf(cursor: Cursor, order: Order): Bytes {
  const { after, values, path } = cursor;
  if (!sameColumns(cursor.order, order) && values.size > 0) {
    throw invalidArgument("cursor does not match query: the start and end cursors have different sort orders.");
  }
  let position = "";
  for (const { name, descending } of order) {
    const value = name === KEY_PROPERTY && path !== "" ? keyColumnValue(path) : values.get(name);
    if (value === undefined) break;
    position += descending ? invert(value) : value;
  }
  if (!after) return position + path;
  return path === "" ? position + LAST : position + path + NEXT;
}
