// Patterns 1, 4 and 10: queries that a get, a cursor or an ancestor would improve.
import { isReserved, KEY_PROPERTY } from "../../data/names.js";
import { counted } from "../../protocol/words.js";
import type { Advice } from "../report.js";
import type { CallEvent } from "../timeline.js";
import { ENOUGH_VALUES } from "../usage.js";
import { perMillion } from "../words.js";
import { groupBy, identifier, precedes, saving, stepsOf, sum, type Scene } from "./rule.js";

/** A smaller offset picks a runner-up rather than a page. */
const MIN_SKIPPED = 5;

export function* queryByUniqueProperty({ calls, usage }: Scene): Iterable<Advice> {
  const changesIt = (kind: string, name: string): boolean =>
    calls.some(({ call }) =>
      call.changes?.some((it) => it.kind === kind && it.updated > 0 && it.byProperty.some(([other]) => other === name)),
    );
  const seeks = groupBy(calls, ({ call }) => {
    const { query } = call;
    if (!query?.soughtBy || query.resultType !== "full" || isReserved(query.kind!)) return undefined;
    const property = usage.of(call, query.kind!)?.properties.get(query.soughtBy);
    if (query.rows?.returned !== 1 || query.rows.more || property?.isShared) return undefined;
    // One match may be chance. Asking for one alone says that the caller expects no second.
    const isUnique = query.limit === 1 || property?.soleValues.length === ENOUGH_VALUES;
    return isUnique || query.soughtBy === KEY_PROPERTY ? query.shape : undefined;
  });
  for (const events of seeks.values()) {
    const { kind = "", soughtBy: name = "" } = events[0]!.call.query!;
    if (changesIt(kind, name)) continue;
    const isKey = name === KEY_PROPERTY;
    const saved = saving({ classic: { reads: events.length } });
    yield {
      pattern: 1,
      title: `Get ${kind} by its key, not by a query on ${name}`,
      problem:
        `${counted(events.length, "query", "queries")} sought one ${kind} by ${name}, and no value has matched two. ` +
        `Such a query costs 2 reads where a get costs 1. The difference is ${perMillion(saved)}.`,
      fix: isKey
        ? "Look the key up. A get can also be batched and cached."
        : `If ${name} is unique and never changes, make it the key's name. A get can also be batched and cached.`,
      code: isKey
        ? `await ${identifier(kind)}.get(key);`
        : `await ${identifier(kind)}.put({ id: ${identifier(name)}, ...fields });\n` +
          `await ${identifier(kind)}.get(${identifier(name)});`,
      saving: saved,
      steps: stepsOf(events),
    };
  }
}

export function* pageByOffset({ calls }: Scene): Iterable<Advice> {
  const skipped = ({ call }: CallEvent): number => call.query?.rows?.skipped ?? 0;
  // With a limit of 0, an offset is how older libraries count.
  const paged = groupBy(calls, (event) => {
    const { name, query } = event.call;
    return name === "RunQuery" && skipped(event) >= MIN_SKIPPED && query!.limit !== 0 ? (query!.kind ?? "") : undefined;
  });
  for (const [kind, events] of paged) {
    const rows = sum(events, skipped);
    const isSmall = ({ call }: CallEvent): boolean => call.query!.resultType !== "full" && !call.query!.distinct;
    const small = sum(events.filter(isSmall), skipped);
    const saved = saving({ classic: { reads: rows - small, small }, current: { reads: rows - small, small } });
    yield {
      pattern: 4,
      title: `Page through ${kind || "all kinds"} by cursor, not by offset`,
      problem:
        `An offset skipped ${counted(rows, "row")}, and each was billed as if it had been returned: ` +
        `${perMillion(saved)}. Every further page costs more.`,
      fix: "Hand the page's cursor to the client, and start the next page from it. Then every page costs the same.",
      code: `const { items, next } = await ${identifier(kind || "Model")}.query().page(${events[0]!.call.query!.limit ?? 10}, { after: cursor });`,
      saving: saved,
      steps: stepsOf(events),
    };
  }
}

export function* globalQueryAfterWrite({ calls }: Scene): Iterable<Advice> {
  const placed = ({ call: { place } }: CallEvent, kind: string): string => JSON.stringify([place, kind]);
  const firstWrites = new Map<string, CallEvent>();
  const lastGets = new Map<string, number>();
  for (const event of calls.toReversed()) {
    for (const { kind } of event.call.changes ?? []) firstWrites.set(placed(event, kind), event);
  }
  for (const { call, step } of calls)
    if (call.name === "Lookup") for (const kind of call.kinds) lastGets.set(kind, step);

  const trusting = groupBy(calls, (event) => {
    const { query, sees } = event.call;
    if (sees !== "eventual" || !query?.kind || query.ancestor) return undefined;
    const write = firstWrites.get(placed(event, query.kind));
    const getsAfter = query.rows?.returned === 0 || (lastGets.get(query.kind) ?? 0) > event.step;
    return write && precedes(write, event) && !(query.resultType === "keys" && getsAfter) ? write : undefined;
  });
  for (const [write, events] of trusting) {
    const kind = events[0]!.call.query!.kind!;
    yield {
      pattern: 10,
      title: `Do not trust a global query on ${kind} after writing it`,
      problem:
        `${kind} was written, and then queried without an ancestor. Such a query is only eventually consistent: ` +
        "it can miss the entity, or return its old values. The cost is a wrong answer.",
      fix:
        "Get the entity by its key, or give it a parent and query by ancestor; both are always current. " +
        "A keys-only query and then a get mends the values, but can still miss an entity.",
      code: `await ${identifier(kind)}.query().ancestor(parent).all();`,
      saving: saving(),
      steps: stepsOf([write, ...events]),
    };
  }
}
