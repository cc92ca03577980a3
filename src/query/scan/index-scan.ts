// The sources that read the store.
import { endOfValue, invert, LAST, NEXT } from "../../data/ordering.js";
import { decodeFlags, EMPTY_LIST_FLAG } from "../../index/rows.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Range, Row as StoredRow } from "../../store/store.js";
import type { Intervals } from "../intervals.js";
import type { IndexRange } from "../plan.js";
import type { Page, Reading, Row, Source } from "./source.js";

/** The rows of an index range whose positions lie within `intervals`. */
export class IndexScan implements Source {
  constructor(
    private readonly reading: Reading,
    private readonly range: IndexRange,
    private readonly intervals: Intervals,
    /** Whether to drop the rows in which a null stands for an empty list. */
    private readonly dropsEmptyLists: boolean,
  ) {}

  async read(from: Bytes, wanted: number): Promise<Page> {
    const { call } = this.reading;
    if (call.isPauseDue()) await call.pause();
    const at = this.intervals.findIndex(({ to }) => from < to);
    const interval = this.intervals[at];
    if (!interval) return { rows: [], next: undefined };
    const bounds = from > interval.from ? { from, to: interval.to } : interval;
    const page = await (this.range.backwards
      ? this.#readBackwards(bounds, wanted)
      : this.#readForwards(bounds, wanted));
    const next = page.next ?? this.intervals[at + 1]?.from;
    return page.rows.length === 0 && next !== undefined ? this.read(next, wanted) : { rows: page.rows, next };
  }

  async #readForwards({ from, to }: Range, wanted: number): Promise<Page> {
    const { prefix } = this.range;
    const stored = await this.#scan(prefix + from, prefix + to, wanted, false);
    const rows: Row[] = [];
    for (const { key, value } of stored) this.#add(rows, key.slice(prefix.length), value);
    return { rows, next: stored.length < wanted ? undefined : stored[wanted - 1]!.key.slice(prefix.length) + NEXT };
  }

  /**
   * Reads an ascending index as if its column descended. Ties still break by ascending key, so it goes backwards from
   * value to value, but forwards through each run of equal values.
   */
  async #readBackwards({ from, to }: Range, wanted: number): Promise<Page> {
    const cell = from.slice(0, from === "" ? 0 : endOfValue(from, 0, true));
    const rest = from.slice(cell.length);
    if (rest !== "" && rest !== LAST) return this.#readRun(cell, rest, wanted);

    const stored = await this.#scan(mirror(to), mirror(from), wanted + 1, true);
    const rows: Row[] = [];
    let finished: Bytes | undefined;
    for (let start = 0, end = 0; start < stored.length; start = end) {
      const { key } = stored[start]!;
      const value = key.slice(0, endOfValue(key, 0, false));
      while (stored[end]?.key.startsWith(value)) end++;
      // The page may have cut the last run short, and its first rows are the ones that are missing.
      if (end > wanted) return finished ? { rows, next: finished + LAST } : this.#readRun(invert(value), "", wanted);
      finished = invert(value);
      for (let i = end - 1; i >= start; i--)
        this.#add(rows, finished + stored[i]!.key.slice(value.length), stored[i]!.value);
    }
    return { rows, next: undefined };
  }

  async #readRun(cell: Bytes, fromPath: Bytes, wanted: number): Promise<Page> {
    const value = invert(cell);
    const stored = await this.#scan(value + fromPath, value + LAST, wanted, false);
    const rows: Row[] = [];
    for (const row of stored) this.#add(rows, cell + row.key.slice(value.length), row.value);
    return { rows, next: cell + (stored.length < wanted ? LAST : stored[wanted - 1]!.key.slice(value.length) + NEXT) };
  }

  async #scan(from: Bytes, to: Bytes, limit: number, reverse: boolean): Promise<StoredRow[]> {
    const keysOnly = this.range.listFlags === 0 && !this.dropsEmptyLists;
    const stored = await this.reading.reader.scan(this.range.table, { from, to }, limit, { reverse, keysOnly });
    this.reading.indexRows += stored.length;
    return stored;
  }

  #add(rows: Row[], position: Bytes, value: Bytes): void {
    // The rows of a kind, or of entities, have no flags.
    const flags = this.range.index ? decodeFlags(value) : 0;
    if (!this.dropsEmptyLists || !(flags & EMPTY_LIST_FLAG))
      rows.push({ position, repeats: (flags & this.range.listFlags) !== 0 });
  }
}

/** Turns a bound between the values of a descending column into the same gap in the ascending one. */
function mirror(bound: Bytes): Bytes {
  if (bound === "" || bound === LAST) return bound === "" ? LAST : "";
  const end = endOfValue(bound, 0, true);
  return invert(bound.slice(0, end)) + (end === bound.length ? LAST : "");
}
