// What the advisor's rules are given, and what they share. A rule that is in doubt says nothing.
import { billed, roundMs } from "../prices.js";
import type { AppReport } from "../record.js";
import type { Advice } from "../report.js";
import type { CallEvent, FetchEvent, Timed } from "../timeline.js";
import type { Usage } from "../usage.js";

/** One request. */
export interface Scene {
  /** Those that succeeded, by start. */
  readonly calls: readonly CallEvent[];
  readonly fetches: readonly FetchEvent[];
  readonly blindReads: AppReport["blindReads"];
  readonly counters: AppReport["counters"];
  /** What all the calls seen so far say about the indexes. */
  readonly usage: Usage;
}

export type Rule = (scene: Scene) => Iterable<Advice>;

export function saving(operations: Parameters<typeof billed>[0] = {}, calls = 0, ms = 0): Advice["saving"] {
  return { ...billed(operations), calls, ms: roundMs(ms) };
}

/** Leaves out the items that have no name. */
export function groupBy<T, Name>(items: readonly T[], nameOf: (item: T) => Name | undefined): Map<Name, T[]> {
  const groups = new Map<Name, T[]>();
  for (const item of items) {
    const name = nameOf(item);
    if (name !== undefined && !groups.get(name)?.push(item)) groups.set(name, [item]);
  }
  return groups;
}

export const sum = <T>(items: readonly T[], of: (item: T) => number): number =>
  items.reduce((total, item) => total + of(item), 0);

export const stepsOf = (events: readonly Timed[]): number[] => events.map(({ step }) => step);

/** Whether the first was over before the second was asked for. */
export function precedes(first: CallEvent | FetchEvent, second: CallEvent | FetchEvent): boolean {
  // A server often finishes one of many concurrent calls before it has read the next.
  const turnOf = (event: typeof first): number | undefined =>
    "call" in event && !event.app ? event.call.turn : undefined;
  const turn = turnOf(first);
  return first.start + first.ms <= second.start + 0.002 && (turn === undefined || turn !== turnOf(second));
}

/** Whether each waited for the one before. */
export function isStaircase(events: readonly (CallEvent | FetchEvent)[]): boolean {
  const overlaps = events.filter((event, i) => i > 0 && !precedes(events[i - 1]!, event));
  return overlaps.length <= Math.floor(events.length / 20);
}

/** How much sooner they would have ended, had they all begun at once. */
export function waiting(events: readonly Timed[]): number {
  return sum(events, ({ ms }) => ms) - events.reduce((slowest, { ms }) => Math.max(slowest, ms), 0);
}

/** A name as code can spell it. */
export const identifier = (name: string): string => name.replace(/[^\p{L}\p{N}_$]|^(?=\p{N})/gu, "_");
