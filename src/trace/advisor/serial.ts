// Patterns 6, 7 and 8: things done one after another that belong together.
import { counted } from "../../protocol/words.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import type { Fingerprint } from "../record.js";
import type { Advice } from "../report.js";
import type { CallEvent, FetchEvent } from "../timeline.js";
import { duration, listed } from "../words.js";
import { groupBy, identifier, isStaircase, precedes, saving, stepsOf, sum, waiting, type Scene } from "./rule.js";

const MIN_CALLS = 5;
/** Fetches from one line are a loop. A few from several lines are more often steps that depend on each other. */
const MIN_FETCHES = { fromOneLine: 3, fromAnywhere: 5 };

const isLoneCommit = ({ call }: CallEvent): boolean => call.name === "Commit" && !call.transaction && call.count === 1;
const keyOf = ({ call }: CallEvent): Fingerprint | undefined => call.keys?.[0];

/** Calls for one entity each, by what they do to which kind, where there are enough to batch. */
function batchable(calls: readonly CallEvent[]): CallEvent[][] {
  const families = groupBy(calls, (event) => {
    const { name, count, kinds, transaction } = event.call;
    return isLoneCommit(event) || (name === "Lookup" && count === 1) ? [name, transaction, kinds].join() : undefined;
  });
  return [...families.values()].filter((events) => new Set(events.map(keyOf)).size >= MIN_CALLS);
}

export function* oneAtATime({ calls }: Scene): Iterable<Advice> {
  for (const events of batchable(calls).filter(isStaircase)) {
    const { name, kinds } = events[0]!.call;
    const kind = kinds[0]!;
    const [nouns, verb, things] = name === "Lookup" ? ["gets", "get", "ids"] : ["writes", "put", "entities"];
    yield {
      pattern: 6,
      title: `Batch the ${nouns} of ${kind}`,
      problem:
        `${events.length} ${nouns} of one ${kind} each were made one after another, and took ` +
        `${duration(sum(events, ({ ms }) => ms))}. Each waited for a round trip of its own.`,
      fix:
        "Unless each depends on the one before, send them in one call. " +
        "The model library does so for calls that are started together.",
      code: `await Promise.all(${things}.map((each) => ${identifier(kind)}.${verb}(each)));`,
      saving: saving({}, events.length - 1, waiting(events)),
      steps: stepsOf(events),
    };
  }
}

export function* serialFetches({ fetches }: Scene): Iterable<Advice> {
  // A redirect, a retry, the next page and anything but a GET may all have to wait.
  const isFree = ({ fetch }: FetchEvent): boolean => fetch.verb === "GET" && !fetch.paged && isSuccess(fetch.status);
  const free = fetches.filter(isFree);
  const loops = [...groupBy(free, ({ fetch }) => fetch.site).values()].filter(
    (events) => events.length >= MIN_FETCHES.fromOneLine && isStaircase(events),
  );
  if (loops.length === 0 && free.length >= MIN_FETCHES.fromAnywhere && isStaircase(free)) loops.push(free);
  for (const events of loops) {
    const total = sum(events, ({ ms }) => ms);
    yield {
      pattern: 7,
      title: "Fetch in parallel",
      problem:
        `${counted(events.length, "fetch", "fetches")} ran one after another, and took ${duration(total)}. ` +
        `Together they would take as long as the slowest, ${duration(total - waiting(events))}.`,
      fix: "Unless each depends on the one before, start them together; if there are many, a bounded number at a time.",
      code: "const responses = await Promise.all(urls.map((url) => fetch(url)));",
      saving: saving({}, 0, waiting(events)),
      steps: stepsOf(events),
    };
  }
}

const isSuccess = (status = 0): boolean => status >= 200 && status < 300;

export function* relatedWrites({ calls }: Scene): Iterable<Advice> {
  const bulk = new Set(batchable(calls).flat());
  const updates = [...groupBy(calls.filter(isLoneUpdate), ({ call }) => call.kinds[0]).values()];
  for (const event of updates.filter((events) => events.length >= MIN_CALLS).flat()) bulk.add(event);
  const writes = calls.filter(
    (event) => (isLoneCommit(event) || isLoneUpdate(event) || isLoneTask(event)) && !bulk.has(event),
  );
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
      `${events.length} separate calls wrote ${listed([...new Set(pairs.map(({ link }) => link))])}, with no transaction around them. A failure between them ` +
      "leaves the change half made, and a concurrent request can undo it. The cost is wrong data.",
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
