import { NEXT } from "../../data/ordering.js";
import { compareBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { Positions } from "../shape.js";
import type { Page, Row, Source } from "./source.js";

/** How many positions to take from each entity at a time. One entity may have millions. */
const ROUND = 32;

/** Rows worked out from entities instead of read from an index. */
export class Derived implements Source {
  #rows: Bytes[] = [];
  #at = 0;
  /** Where the rows in hand stop being complete. */
  #next: Bytes | undefined = "";

  /** @param firstFrom If given, each entity comes only at its first position from there on. */
  constructor(
    private readonly entities: readonly Positions[],
    private readonly firstFrom: Bytes | undefined,
    private readonly call: Call,
  ) {}

  async read(from: Bytes, wanted: number): Promise<Page> {
    while (this.#at < this.#rows.length && this.#rows[this.#at]! < from) this.#at++;
    if (this.#at === this.#rows.length && this.#next !== undefined) await this.#derive(from);
    const positions = this.#rows.slice(this.#at, this.#at + wanted);
    const rows = positions.map((position): Row => ({ position, repeats: false }));
    return { rows, next: this.#rows[this.#at + wanted] ?? this.#next };
  }

  async #derive(from: Bytes): Promise<void> {
    const positions: Bytes[] = [];
    let complete: Bytes | undefined;
    for (const entity of this.entities) {
      if (this.call.isPauseDue()) await this.call.pause();
      const own = this.firstFrom === undefined ? entity.list(from, ROUND) : entity.list(this.firstFrom, 1);
      positions.push(...own);
      const cut = own[ROUND - 1];
      if (cut !== undefined && (complete === undefined || cut < complete)) complete = cut;
    }
    const limit = (this.#next = complete === undefined ? undefined : complete + NEXT);
    this.#rows = positions.filter((x) => x >= from && (limit === undefined || x < limit)).sort(compareBytes);
    this.#at = 0;
  }
}
