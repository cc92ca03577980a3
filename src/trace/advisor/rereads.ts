// Patterns 5 and 9: reading again what has been read, or written, already.
import { counted } from "../../protocol/words.js";
import type { Fingerprint, RecordedCall } from "../record.js";
import type { Advice } from "../report.js";
import type { CallEvent } from "../timeline.js";
import { duration, listed, perMillion } from "../words.js";
import { groupBy, identifier, saving, stepsOf, sum, type Scene } from "./rule.js";

/** After so long, a second get is more likely to want news than to have forgotten. */
const MAX_GAP_MS = 5000;

/** The lookups all of whose keys had been read before, in the same transaction or outside any, and not written since. */
function repeatedLookups(calls: readonly CallEvent[]): CallEvent[] {
  const scopes = new Map<Fingerprint | undefined, Map<Fingerprint, number>>();
  return calls.filter(({ call: { name, keys = [], count, transaction, sees }, start }) => {
    if (name === "Commit") {
      if (keys.length < count) scopes.delete(undefined);
      for (const key of keys) scopes.get(undefined)?.delete(key);
    }
    if (name !== "Lookup" || sees || count === 0) return false;
    const readAt = scopes.get(transaction) ?? new Map<Fingerprint, number>();
    scopes.set(transaction, readAt);
    const isRepeat = keys.length === count && keys.every((key) => start - (readAt.get(key) ?? -Infinity) < MAX_GAP_MS);
    for (const key of keys) readAt.set(key, start);
    return isRepeat;
  });
}

/**
 * A client keeps a transaction's writes until it commits, so the server cannot see a read follow a write. What it does
 * see is a transaction that reads a thing twice, and writes it.
 */
function readBacks(calls: readonly CallEvent[]): CallEvent[] {
  const commits = new Map<Fingerprint | undefined, RecordedCall>();
  for (const { call } of calls) if (call.name === "Commit" && call.transaction) commits.set(call.transaction, call);
  if (commits.size === 0) return [];
  const lookups = repeatedLookups(calls).filter(({ call }) =>
    commits.get(call.transaction)?.keys?.some((key) => call.keys!.includes(key)),
  );
  const queries = groupBy(calls, ({ call: { name, query, transaction } }) =>
    query?.kind && !query.hasCursor && commits.get(transaction)?.kinds.includes(query.kind)
      ? [name, transaction, query.shape, query.operands, query.offset, query.limit, query.resultType].join()
      : undefined,
  );
  return [...lookups, ...[...queries.values()].flatMap((same) => same.slice(1))];
}

export function* getAgain({ calls }: Scene): Iterable<Advice> {
  const others = new Set(readBacks(calls));
  const events = repeatedLookups(calls).filter((event) => !others.has(event));
  if (events.length === 0) return;
  const kinds = [...new Set(events.flatMap(({ call }) => call.kinds))];
  const reads = sum(events, ({ call }) => call.count);
  const saved = saving(
    { classic: { reads }, current: { reads } },
    events.length,
    sum(events, ({ ms }) => ms),
  );
  yield {
    pattern: 5,
    title: `Cache ${listed(kinds)} instead of getting it again`,
    problem:
      `${counted(events.length, "lookup")} asked only for entities that the request had read already. ` +
      `That took ${duration(saved.ms)} and ${counted(reads, "read")}: ${perMillion(saved)}.`,
    fix: "Pass the entity on, or keep it for the length of the request. The model library does so unless told not to.",
    code: `await ${identifier(kinds[0]!)}.get(id); // without { cache: false }, a second get is free`,
    saving: saved,
    steps: stepsOf(events),
  };
}

export function* readBackInTransaction({ calls, blindReads }: Scene): Iterable<Advice> {
  const reads = calls.filter(({ call }) => call.transaction && (call.name === "Lookup" || call.query));
  const told = blindReads.flatMap(
    ({ kind, start }) => reads.find((event) => event.start >= start && event.call.kinds.includes(kind)) ?? [],
  );
  const events = [...new Set([...told, ...readBacks(calls)])].sort((a, b) => a.step - b.step);
  if (events.length === 0) return;
  const kinds = [...new Set(events.flatMap(({ call }) => call.kinds))];
  yield {
    pattern: 9,
    title: `Read ${listed(kinds)} after the transaction, not back inside it`,
    problem:
      `A transaction ${told.length > 0 ? `wrote ${listed(kinds)} and then read it` : `read ${listed(kinds)} twice and wrote it`}. ` +
      "The server answers from the transaction's snapshot, without its own writes, so the later read got the old state. " +
      "The cost is a wrong answer.",
    fix: "Use the value that you wrote, or read once the transaction has committed.",
    code:
      `await transaction(() => ${identifier(kinds[0]!)}.put(changed));\n` +
      `const current = await ${identifier(kinds[0]!)}.get(changed.key);`,
    saving: saving(),
    steps: stepsOf(events),
  };
}
