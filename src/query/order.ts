// A query's rows are sorted by position: the values of its order's columns, each inverted if it descends, and then the
// entity's path. Cursors, merges and range checks all work on positions, as plain bytes.
import { KEY_PROPERTY } from "../data/names.js";
import { endOfValue } from "../data/ordering.js";
import { sameColumns, withoutFinalKey, type Column } from "../index/definition.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Query } from "./query.js";

/** Never ends in ascending `__key__`, which the path supplies. */
export type Order = readonly Column[];

/** The order of a query when no hand-written index says otherwise. */
export function defaultOrder({ explicitOrder, impliedOrder }: Query): Order {
  return withoutFinalKey(impliedOrder.length === 0 ? explicitOrder : explicitOrder.concat(...impliedOrder));
}

/** Whether a query may be answered in an order: its explicit columns, then each implied group in any arrangement. */
export function allows(query: Query, order: Order): boolean {
  const columns = [...order, { name: KEY_PROPERTY, descending: false }];
  let at = query.explicitOrder.length;
  if (!sameColumns(columns.slice(0, at), query.explicitOrder)) return false;
  for (const group of query.impliedOrder) {
    const arranged = columns.slice(at, (at += group.length));
    if (!group.every(({ name }) => arranged.some((column) => column.name === name))) return false;
  }
  return at >= order.length;
}

/** The offset after the first `count` columns of a position. */
export function endOfColumns(position: Bytes, order: Order, count = order.length): number {
  let at = 0;
  for (let i = 0; i < count && i < order.length; i++) at = endOfValue(position, at, order[i]!.descending);
  return count > order.length ? position.length : at;
}

export function pathIn(position: Bytes, order: Order): Bytes {
  return order.length === 0 ? position : position.slice(endOfColumns(position, order));
}
