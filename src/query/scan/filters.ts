// The sources that drop rows from another.
import { LAST } from "../../data/ordering.js";
import { entityTable } from "../../index/tables.js";
import type { Bytes } from "../../protocol/bytes.js";
import { endOfColumns, pathIn, type Order } from "../order.js";
import { Positions, type Shape } from "../shape.js";
import { MAX_PAGE_ROWS, type Page, type Reading, type Source } from "./source.js";

/** Stops before `to`. */
export function until(source: Source, to: Bytes): Source {
  return {
    async read(from, wanted) {
      const { rows, next } = await source.read(from, wanted);
      return next !== undefined && next < to
        ? { rows, next }
        : { rows: rows.filter((row) => row.position < to), next: undefined };
    },
  };
}

/** Leaves out the rows of some entities. */
export function without(source: Source, order: Order, paths: ReadonlySet<Bytes>): Source {
  return {
    async read(from, wanted) {
      const { rows, next } = await source.read(from, Math.min(wanted + paths.size, MAX_PAGE_ROWS));
      return { rows: rows.filter(({ position }) => !paths.has(pathIn(position, order))), next };
    },
  };
}

/** How many first positions to remember. Beyond that, entities are read again. */
const MAX_REMEMBERED = 100_000;

/**
 * Keeps each entity at its first position from `origin` on. It asks the entity which that is, instead of remembering the rows that
 * went by, so an entity does not come back on a later page.
 */
export class FirstRows implements Source {
  readonly #first = new Map<Bytes, Bytes | undefined>();

  constructor(
    private readonly source: Source,
    private readonly shape: Shape,
    private readonly origin: Bytes,
    private readonly reading: Reading,
  ) {}

  async read(from: Bytes, wanted: number): Promise<Page> {
    const page = await this.source.read(from, wanted);
    if (!page.rows.some(({ repeats }) => repeats)) return page;
    const { shape } = this;
    const first = this.#first;
    if (first.size > MAX_REMEMBERED) first.clear();
    const paths = page.rows.map(({ position, repeats }) => (repeats ? pathIn(position, shape.order) : undefined));
    const unknown = new Set(paths.filter((path) => path !== undefined).filter((path) => !first.has(path)));
    await this.reading.visit(entityTable(shape.partition), [...unknown], (path, record) => {
      first.set(path, Positions.ofRecord(shape, path, record).first(this.origin));
    });
    const rows = page.rows.filter(({ position, repeats }, i) => !repeats || first.get(paths[i]!) === position);
    return { rows, next: page.next };
  }
}

/** Keeps the first row of each run that agrees in the leading columns, and seeks past the rest of a long run. */
export class Distinct implements Source {
  #pageRows = 1;
  /** How many reads to make before trying a larger page again. */
  #patience = 0;

  constructor(
    private readonly source: Source,
    private readonly order: Order,
    private readonly columns: number,
  ) {}

  async read(from: Bytes, wanted: number): Promise<Page> {
    const page = await this.source.read(from, Math.min(this.#pageRows, wanted));
    let run: Bytes | undefined;
    const rows = page.rows.filter(({ position }) => {
      if (run !== undefined && position.startsWith(run)) return false;
      run = position.slice(0, endOfColumns(position, this.order, this.columns));
      return true;
    });
    if (rows.length < page.rows.length) [this.#pageRows, this.#patience] = [rows.length, 64];
    else if (rows.length === 0 || --this.#patience < 0) this.#pageRows = Math.min(2 * this.#pageRows, MAX_PAGE_ROWS);
    if (page.next === undefined || run === undefined) return { rows, next: page.next };
    return { rows, next: run + LAST > page.next ? run + LAST : page.next };
  }
}
