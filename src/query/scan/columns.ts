// The sources that turn an index's rows into a branch's: they check later columns, and put in the constant ones.
import { endOfValue, LAST } from "../../data/ordering.js";
import type { Bytes } from "../../protocol/bytes.js";
import { ANYTHING, type Intervals } from "../intervals.js";
import type { ShapeColumn } from "../shape.js";
import { MAX_PAGE_ROWS, type Page, type Source } from "./source.js";

/** The rows whose every column, and whose path, lies in its intervals. It seeks past stretches that cannot. */
export class Within implements Source {
  #misses = 0;

  constructor(
    private readonly source: Source,
    private readonly columns: readonly ShapeColumn[],
    private readonly paths: Intervals,
  ) {}

  async read(from: Bytes, wanted: number): Promise<Page> {
    const page = await this.source.read(from, Math.min(wanted + this.#misses, MAX_PAGE_ROWS));
    let skipTo: Bytes | undefined;
    const rows = page.rows.filter(({ position }) => (skipTo = this.#nextCandidate(position)) === undefined);
    this.#misses = 2 * (page.rows.length - rows.length);
    return { rows, next: page.next !== undefined && skipTo !== undefined && skipTo > page.next ? skipTo : page.next };
  }

  /** Nothing if the position passes. Otherwise the least position after it that could. */
  #nextCandidate(position: Bytes): Bytes | undefined {
    for (let i = 0, start = 0; i <= this.columns.length; i++) {
      const column = this.columns[i];
      const intervals = column?.intervals ?? this.paths;
      const end = column ? endOfValue(position, start, column.descending) : position.length;
      if (intervals !== ANYTHING) {
        const value = position.slice(start, end);
        const interval = intervals.find(({ to }) => value < to);
        if (!interval || value < interval.from) return position.slice(0, start) + (interval?.from ?? LAST);
      }
      start = end;
    }
    return undefined;
  }
}

/** Puts the values that equality filters fix into positions, so that all branches can be merged in one order. */
export class WithConstants implements Source {
  constructor(
    private readonly source: Source,
    private readonly columns: readonly ShapeColumn[],
  ) {}

  async read(from: Bytes, wanted: number): Promise<Page> {
    const { rows, next } = await this.source.read(this.#strip(from), wanted);
    return {
      rows: rows.map(({ position, repeats }) => ({ position: this.#insert(position), repeats })),
      next: next === undefined ? undefined : this.#insert(next),
    };
  }

  /** Takes a bound too, which may stop after any column. */
  #insert(inner: Bytes): Bytes {
    let outer = "";
    let at = 0;
    for (const { constant, descending } of this.columns) {
      if (constant !== undefined) outer += constant;
      else {
        const end = endOfValue(inner, at, descending);
        if (end > inner.length) break;
        outer += inner.slice(at, (at = end));
      }
    }
    return outer + inner.slice(at);
  }

  /** The least inner position whose outer form is not less than `outer`. */
  #strip(outer: Bytes): Bytes {
    let inner = "";
    let at = 0;
    for (const { constant, descending } of this.columns) {
      if (constant === undefined) {
        const end = endOfValue(outer, at, descending);
        if (end > outer.length) break;
        inner += outer.slice(at, (at = end));
      } else if (outer.startsWith(constant, at)) at += constant.length;
      else return outer.slice(at) < constant ? inner : inner + LAST;
    }
    return inner + outer.slice(at);
  }
}
