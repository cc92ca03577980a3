import { LAST, NEXT } from "../data/ordering.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Range } from "../store/store.js";
import type { Condition } from "./query.js";

/** The values that one column may have: ranges that are sorted, disjoint and not empty. */
export type Intervals = readonly Range[];

export const ANYTHING: Intervals = [{ from: "", to: LAST }];

const MIRRORED = { "<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!=" } as const;

/** Narrows a column by a comparison with a value that is already in the column's direction. */
export function narrowColumn(
  intervals: Intervals,
  operator: Condition["operator"],
  value: Bytes,
  descending: boolean,
): Intervals {
  return narrow(intervals, descending ? MIRRORED[operator] : operator, value, value + LAST);
}

/** A path is a prefix of its descendants' paths, so what follows it directly is not `path + LAST`. */
export function narrowPath(intervals: Intervals, operator: Condition["operator"], path: Bytes): Intervals {
  return narrow(intervals, operator, path, path + NEXT);
}

/** The paths of an entity and its descendants. */
export function subtree(path: Bytes): Intervals {
  return [{ from: path, to: path + LAST }];
}

function narrow(intervals: Intervals, operator: Condition["operator"], at: Bytes, after: Bytes): Intervals {
  switch (operator) {
    case "<":
      return clip(intervals, "", at);
    case "<=":
      return clip(intervals, "", after);
    case ">":
      return clip(intervals, after, LAST);
    case ">=":
      return clip(intervals, at, LAST);
    case "=":
      return clip(intervals, at, after);
    case "!=":
      return [...clip(intervals, "", at), ...clip(intervals, after, LAST)];
  }
}

export function intersection(a: Range, b: Range): Range {
  return { from: a.from > b.from ? a.from : b.from, to: a.to < b.to ? a.to : b.to };
}

function clip(intervals: Intervals, from: Bytes, to: Bytes): Intervals {
  return intervals.map((range) => intersection(range, { from, to })).filter((range) => range.from < range.to);
}

/** The one range that holds them all. */
export function span(intervals: Intervals): Range {
  return { from: intervals[0]?.from ?? "", to: intervals.at(-1)?.to ?? "" };
}

export function holds(intervals: Intervals, value: Bytes): boolean {
  return intervals === ANYTHING || intervals.some(({ from, to }) => from <= value && value < to);
}
