// Runs the built-in patterns. A request chooses one by its number, and has no other say.
import { detached, suspendScopes } from "../../models/scope.js";
import type { Call } from "../../protocol/call.js";
import { StatusError } from "../../protocol/status.js";
import { measure, type Measurement } from "../../trace/app/measure.js";
import { library } from "../../trace/app/opened.js";
import { CATALOGUE, GAUGES, type Entry } from "../../trace/patterns/catalogue.js";
import type { Findings, Scratch } from "../../trace/patterns/library.js";
import type { PatternRun, RequestTrace } from "../../trace/report.js";
import { withScratch } from "./scratch.js";

export { listPatterns } from "../../trace/patterns/catalogue.js";

const MAX_WAITING = 20;

let waiting = 0;
let latest: Promise<unknown> = Promise.resolve();

/** Runs take turns, which bounds their load and keeps them out of each other's timings. */
export async function runPattern(given: string, call: Call): Promise<PatternRun> {
  const number = /^\d+$/.test(given) ? Number(given) : NaN;
  const entry = CATALOGUE[number - 1];
  if (!entry) throw new StatusError("NOT_FOUND", `The patterns are numbered from 1 to ${CATALOGUE.length}.`);
  if (waiting >= MAX_WAITING) throw new StatusError("RESOURCE_EXHAUSTED", "Too many runs are waiting. Try again soon.");
  waiting++;
  const running = latest.then(() => {
    call.throwIfAbandoned();
    return detached(() => runEntry(number, entry));
  });
  latest = running.catch(() => {});
  try {
    return await running;
  } finally {
    if (--waiting === 0 && !library.hasOpened) suspendScopes();
  }
}

async function runEntry(
  number: number,
  { examples, gauges, sharedCache = false, insteadOf, prefer }: Entry,
): Promise<PatternRun> {
  const seeded = <T>(work: (scratch: Scratch, seed: unknown) => Promise<T>): Promise<T> =>
    withScratch(sharedCache, async (scratch) => {
      const seed = await scratch.request(() => examples.seed?.(scratch));
      return scratch.request(() => work(scratch, seed));
    });
  const poor = await seeded((_, seed) => measure(() => examples.poor(seed)));
  const good = await seeded((_, seed) => measure(() => examples.good(seed)));
  const more = examples.more ? await seeded((scratch) => examples.more!(scratch)) : {};

  const traceOf = ({ trace }: Measurement<Findings>, id: string, label: string): RequestTrace => ({
    ...trace,
    id,
    label,
  });
  return {
    number,
    poor: traceOf(poor, "poor", insteadOf),
    good: traceOf(good, "good", prefer),
    figures: [
      ...Object.entries(poor.result).map(([label, value]) => ({ label, poor: value, good: good.result[label]! })),
      ...gauges.map((label) => ({ label, poor: GAUGES[label](poor.trace), good: GAUGES[label](good.trace) })),
    ],
    more: Object.entries(more).map(([label, value]) => ({ label, value })),
  };
}
