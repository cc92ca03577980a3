// The sources that combine others: the union of a query's branches, and the zigzag merge within one branch.
import { NEXT } from "../../data/ordering.js";
import type { Bytes } from "../../protocol/bytes.js";
import { MAX_PAGE_ROWS, type Page, type Row, type Source } from "./source.js";

/** A place in a source, with the page around it in hand. */
class Head {
  #rows: readonly Row[] = [];
  #at = 0;
  #next: Bytes | undefined = "";
  #pageRows = 0;

  constructor(private readonly source: Source) {}

  /** After a `seek` that gave true, or a `fill`, nothing here means that the source has ended. */
  get row(): Row | undefined {
    return this.#rows[this.#at];
  }

  /** Moves to the first row that is not less than `target`. Gives false if that takes a `fill`. */
  seek(target: Bytes): boolean {
    const rows = this.#rows;
    // Gallops ahead, since the target is as often the next row as it is far on, and then closes in by halves.
    const isBefore = (i: number): boolean => i < rows.length && rows[i]!.position < target;
    let stride = 1;
    for (; isBefore(this.#at + stride - 1); stride *= 2) this.#at += stride;
    while ((stride >>= 1) > 0) if (isBefore(this.#at + stride - 1)) this.#at += stride;
    return this.#at < rows.length || this.#next === undefined;
  }

  /** Moves past the current row. Gives false if that takes a `fill`. */
  step(): boolean {
    return ++this.#at < this.#rows.length || this.#next === undefined;
  }

  /** How many rows its last page was to have. */
  get pageRows(): number {
    return this.#pageRows;
  }

  /** Pages double while they are read one after another. */
  async fill(target: Bytes, wanted: number, grow = true): Promise<void> {
    this.#pageRows = Math.min(Math.max(wanted, grow ? 2 * this.#pageRows : 0), MAX_PAGE_ROWS);
    do {
      const from: Bytes = this.#next! > target ? this.#next! : target;
      ({ rows: this.#rows, next: this.#next } = await this.source.read(from, this.#pageRows));
    } while (this.#rows.length === 0 && this.#next !== undefined);
    this.#at = 0;
  }
}

/** Every position that any source has, once. */
export class Union implements Source {
  readonly #heads: Head[];

  constructor(sources: readonly Source[]) {
    this.#heads = sources.map((source) => new Head(source));
  }

  async read(from: Bytes, wanted: number): Promise<Page> {
    const heads = this.#heads;
    const share = Math.ceil(wanted / heads.length) + 1;
    const rows: Row[] = [];
    const drained = heads.filter((head) => !head.seek(from));
    for (;;) {
      if (drained.length > 0) await Promise.all(drained.splice(0).map((head) => head.fill(from, share)));
      let least: Row | undefined;
      for (const { row } of heads) if (row && (!least || row.position < least.position)) least = row;
      if (!least) return { rows, next: undefined };

      const { position } = least;
      let repeats = false;
      for (const head of heads) {
        if (head.row?.position !== position) continue;
        repeats ||= head.row.repeats;
        if (!head.step()) drained.push(head);
      }
      rows.push(repeats === least.repeats ? least : { position, repeats });
      if (rows.length === wanted) return { rows, next: position + NEXT };
    }
  }
}

const JUMP_ROWS = 16;

/**
 * The positions that all sources have. Each in turn moves to the greatest position seen so far, until all agree, so
 * stretches that only some of them have are skipped.
 */
export class Zigzag implements Source {
  readonly #heads: Head[];

  /** @param seekCost As the store's. */
  constructor(
    sources: readonly Source[],
    private readonly seekCost: number,
  ) {
    this.#heads = sources.map((source) => new Head(source));
  }

  async read(from: Bytes, wanted: number): Promise<Page> {
    const heads = this.#heads;
    const rows: Row[] = [];
    /** How often each head has stopped on a row since it was filled. */
    const stops = heads.map(() => Infinity);
    let target = from;
    for (let i = 0, agreed = 0; ; i = (i + 1) % heads.length) {
      const head = heads[i]!;
      if (!head.seek(target)) {
        // Where the others pass over more rows at a step than a seek costs, seeking beats reading on.
        const isJumping = stops[i]! <= 1 || head.pageRows > stops[i]! * this.seekCost;
        await head.fill(target, isJumping ? JUMP_ROWS : Math.max(wanted, JUMP_ROWS), !isJumping);
        stops[i] = 0;
      }
      const { row } = head;
      if (!row) return { rows, next: undefined };
      stops[i]!++;
      if (row.position !== target) [target, agreed] = [row.position, 0];
      if (++agreed < heads.length) continue;

      rows.push({ position: target, repeats: heads.some(({ row }) => row!.repeats) });
      [target, agreed] = [target + NEXT, 0];
      if (rows.length === wanted) return { rows, next: target };
    }
  }
}
