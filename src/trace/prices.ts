import type { Operations } from "../protocol/bill.js";
import type { Counts } from "./counts.js";
import type { Billed, Totals } from "./report.js";

/** US cents for 100,000 operations: App Engine's in 2013, and Datastore mode's in us-central1. */
const CENTS = {
  classic: { reads: 7, writes: 10, small: 1 },
  current: { reads: 3, writes: 9, deletes: 1, small: 0 },
} satisfies Operations;

function dollars<Name extends string>(counts: Record<Name, number>, cents: Record<Name, number>): number {
  let sum = 0;
  for (const name in cents) sum += counts[name] * cents[name];
  return sum / 1e7;
}

type Counted = { readonly [Table in keyof Operations]?: Partial<Operations[Table]> };

/** What is left out counts as zero. */
export function billed(counted: Counted = {}): Billed {
  const classic = { reads: 0, writes: 0, small: 0, ...counted.classic };
  const current = { reads: 0, writes: 0, deletes: 0, small: 0, ...counted.current };
  return {
    operations: { classic, current },
    cost: { classic: dollars(classic, CENTS.classic), current: dollars(current, CENTS.current) },
  };
}

export function totalsOf(counts: Counts): Totals {
  return { calls: counts.calls, errors: counts.errors, callMs: roundMs(counts.ms), ...billed(counts) };
}

export const roundMs = (ms: number): number => Math.round(ms * 1000) / 1000;
