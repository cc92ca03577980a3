import type { Operations } from "../protocol/bill.js";

export interface Countable {
  readonly ms: number;
  readonly error?: string | undefined;
  readonly bill?: Operations | undefined;
}

/** A running sum of calls. */
export class Counts implements Operations {
  calls = 0;
  errors = 0;
  ms = 0;
  readonly classic = { reads: 0, writes: 0, small: 0 };
  readonly current = { reads: 0, writes: 0, deletes: 0, small: 0 };

  static of(parts: Iterable<Counts>): Counts {
    const sum = new Counts();
    for (const part of parts) sum.merge(part);
    return sum;
  }

  add({ ms, error, bill }: Countable): this {
    this.calls++;
    this.ms += ms;
    if (error !== undefined) this.errors++;
    if (bill) this.#addOperations(bill);
    return this;
  }

  merge(other: Counts): void {
    this.calls += other.calls;
    this.ms += other.ms;
    this.errors += other.errors;
    this.#addOperations(other);
  }

  #addOperations({ classic, current }: Operations): void {
    this.classic.reads += classic.reads;
    this.classic.writes += classic.writes;
    this.classic.small += classic.small;
    this.current.reads += current.reads;
    this.current.writes += current.writes;
    this.current.deletes += current.deletes;
    this.current.small += current.small;
  }
}

const MAX_CALL_NAMES = 100;

/** Sums by the name of the call. */
export class CountsByCall extends Map<string, Counts> {
  of(name: string): Counts {
    let counts = this.get(name);
    if (counts) return counts;
    if (this.size >= MAX_CALL_NAMES) name = "(other calls)";
    this.set(name, (counts = this.get(name) ?? new Counts()));
    return counts;
  }

  merge(other: CountsByCall): this {
    for (const [name, counts] of other) this.of(name).merge(counts);
    return this;
  }
}
