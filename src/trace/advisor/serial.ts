// Patterns 6 and 7: things done one after another that could be done at once.
import { counted } from "../../protocol/words.js";
import type { Fingerprint } from "../record.js";
import type { Advice } from "../report.js";
import type { CallEvent, FetchEvent } from "../timeline.js";
import { duration } from "../words.js";
import { groupBy, identifier, isStaircase, saving, stepsOf, sum, waiting, type Scene } from "./rule.js";

export const MIN_CALLS = 5;
/** Fetches from one line are a loop. A few from several lines are more often steps that depend on each other. */
const MIN_FETCHES = { fromOneLine: 3, fromAnywhere: 5 };

export const isLoneCommit = ({ call }: CallEvent): boolean =>
  call.name === "Commit" && !call.transaction && call.count === 1;
export const keyOf = ({ call }: CallEvent): Fingerprint | undefined => call.keys?.[0];

/** Calls for one entity each, by what they do to which kind, where there are enough to batch. */
export function batchable(calls: readonly CallEvent[]): CallEvent[][] {
  const families = groupBy(calls, (event) => {
    const { name, count, kinds, transaction } = event.call;
    return isLoneCommit(event) || (name === "Lookup" && count === 1) ? `${name},${transaction},${kinds[0]}` : undefined;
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
