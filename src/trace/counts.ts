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
    if (bill) this.#addOperations(bill, 1);
    return this;
  }

  merge(other: Counts, sign: 1 | -1 = 1): void {
    this.calls += sign * other.calls;
    this.ms += sign * other.ms;
    this.errors += sign * other.errors;
    this.#addOperations(other, sign);
  }

  #addOperations({ classic, current }: Operations, sign: 1 | -1): void {
    this.classic.reads += sign * classic.reads;
    this.classic.writes += sign * classic.writes;
    this.classic.small += sign * classic.small;
    this.current.reads += sign * current.reads;
    this.current.writes += sign * current.writes;
    this.current.deletes += sign * current.deletes;
    this.current.small += sign * current.small;
  }
}

const MAX_CALL_NAMES = 100;
const OTHER_CALLS = "(other calls)";

/** Sums by the name of the call. */
export class CountsByCall extends Map<string, Counts> {
  of(name: string): Counts {
    let counts = this.get(name);
    if (counts) return counts;
    if (this.size >= MAX_CALL_NAMES) name = OTHER_CALLS;
    this.set(name, (counts = this.get(name) ?? new Counts()));
    return counts;
  }

  merge(other: CountsByCall): this {
    for (const [name, counts] of other) this.of(name).merge(counts);
    return this;
  }

  /** Requires that all of `other` has been counted here. */
  subtract(other: CountsByCall): void {
    for (const [name, counts] of other) {
      const listed = this.has(name) ? name : OTHER_CALLS;
      const left = this.of(listed);
      left.merge(counts, -1);
      if (left.calls === 0) this.delete(listed);
    }
  }
}
