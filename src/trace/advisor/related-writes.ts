// Pattern 8: writes that are parts of one change, with no transaction around them.
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import type { Fingerprint } from "../record.js";
import type { Advice } from "../report.js";
import type { CallEvent } from "../timeline.js";
import { listed } from "../words.js";
import { groupBy, precedes, saving, stepsOf, type Scene } from "./rule.js";
import { batchable, isLoneCommit, keyOf, MIN_CALLS } from "./serial.js";

/** The model library says which kinds are its counters. Of other clients' there is only the name to go by. */
const COUNTER_KIND = /(?:counter|shard)s?$/i;

export function* relatedWrites({ calls, counters }: Scene): Iterable<Advice> {
  // An addition to a counter is meant to stand alone, so that requests do not contend for it.
  const isCounting = ({ call }: CallEvent): boolean =>
    Boolean(call.transaction) && call.kinds.every((kind) => counters.includes(kind) || COUNTER_KIND.test(kind));
  const lone = calls.filter(
    (event) => (isLoneCommit(event) || isLoneUpdate(event) || isLoneTask(event)) && !isCounting(event),
  );
  const updates = [...groupBy(lone.filter(isLoneUpdate), ({ call }) => call.kinds[0]).values()];
  const bulk = new Set([...batchable(lone), ...updates.filter((events) => events.length >= MIN_CALLS)].flat());
  const writes = lone.filter((event) => !bulk.has(event));
  if (writes.length < 2) return;
  const firstReads = new Map<Fingerprint | undefined, number>();
  for (const { call, step } of calls.toReversed()) {
    if (call.name === "Lookup") for (const key of call.keys ?? []) firstReads.set(key, step);
  }
  const wasRead = (write: CallEvent, before: CallEvent): boolean =>
    (firstReads.get(keyOf(write)) ?? Infinity) < before.step;

  /** Why two writes seem to be parts of one change. */
  function linkOf(first: CallEvent, second: CallEvent): string | undefined {
    if (isLoneTask(first)) return undefined;
    if (isLoneTask(second)) return precedes(first, second) ? "an entity with its task" : undefined;
    if (keyOf(first) === keyOf(second)) return undefined;
    const isSameKind = first.call.kinds[0] === second.call.kinds[0];
    // Whoever uses transactions has usually chosen their bounds. Two that each change one of a kind look like a transfer.
    if (first.call.transaction || second.call.transaction)
      return isSameKind ? "entities that the request had read" : undefined;
    if (first.call.group !== undefined && first.call.group === second.call.group) return "entities of one group";
    const areBothRead = wasRead(first, first) && wasRead(second, isSameKind ? second : first);
    return areBothRead ? "entities that the request had read" : undefined;
  }

  const pairs = writes.slice(1).flatMap((second, i) => {
    const link = linkOf(writes[i]!, second);
    return link ? { link, events: [writes[i]!, second] } : [];
  });
  if (pairs.length === 0) return;
  const events = [...new Set(pairs.flatMap(({ events }) => events))];
  const kinds = [...new Set(events.flatMap((event) => (isLoneTask(event) ? "the task" : event.call.kinds)))];
  yield {
    pattern: 8,
    title: `Write ${listed(kinds)} in one transaction`,
    problem:
      `${events.length} separate calls wrote ${listed([...new Set(pairs.map(({ link }) => link))])}, and no one ` +
      "transaction held them all. A failure between them leaves the change half made, and a concurrent request " +
      "can undo it. The cost is wrong data.",
    fix: "Read and write them in one transaction. A task that is added in it exists exactly if it commits.",
    code: "await transaction(async () => {\n  // the gets, the puts, and any task's enqueue()\n});",
    saving: saving(),
    steps: stepsOf(events),
  };
}

/** A transaction that changes one entity which was there before. */
function isLoneUpdate({ call: { transaction, count, changes } }: CallEvent): boolean {
  return Boolean(transaction) && count === 1 && changes?.[0]?.updated === 1;
}

function isLoneTask({ call: { name, transaction, place } }: CallEvent): boolean {
  const isOutbox = name === "Commit" && place?.namespace === TASK_NAMESPACE;
  return !transaction && (isOutbox || name === "taskqueue.Add" || name === "taskqueue.BulkAdd");
}
