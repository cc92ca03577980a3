// Pattern 2: indexes that are written and never read.
import { counted } from "../../protocol/words.js";
import { billed } from "../prices.js";
import type { Advice } from "../report.js";
import type { KindUsage, Usage } from "../usage.js";
import { listed, perMillion } from "../words.js";
import { groupBy, identifier, saving, stepsOf, sum, type Scene } from "./rule.js";

/** One request shows the pattern only if this many properties are indexed in vain, and they are most of the entity. */
const MIN_UNREAD = 4;
const MIN_SHARE = 2 / 3;
/** After so many writes and so many queries of a kind, any index that is still unread is worth a word. */
const SETTLED = 100;

function unreadProperties({ properties }: KindUsage): string[] {
  return [...properties].flatMap(([name, it]) =>
    it.writes > 0 && it.queries === 0 && !it.inComposite && !it.isDropped ? name : [],
  );
}

export function* indexEverything({ calls, usage }: Scene): Iterable<Advice> {
  const changes = calls.flatMap((event) => event.call.changes?.map((change) => ({ event, change })) ?? []);
  for (const [kind, ofKind] of groupBy(changes, ({ change }) => change.kind)) {
    const known = usage.of(ofKind[0]!.event.call, kind);
    if (!known || known.width === 0) continue;
    const unread = new Set(unreadProperties(known));
    if (unread.size < Math.max(MIN_UNREAD, MIN_SHARE * known.width)) continue;
    const wasted = ofKind.flatMap(({ event, change }) =>
      change.byProperty.flatMap(([name, entries]) => (unread.has(name) ? { event, name, entries } : [])),
    );
    const writes = sum(wasted, ({ entries }) => entries);
    const names = [...new Set(wasted.map(({ name }) => name))];
    if (writes === 0) continue;
    const price = `: ${perMillion(billed({ classic: { writes } }))}`;
    yield unindex(kind, names, writes, price, stepsOf([...new Set(wasted.map(({ event }) => event))]));
  }
}

/** What only the totals can show. */
export function* unreadIndexes({ projects }: Usage): Iterable<Advice> {
  for (const [kind, usage] of [...projects.values()].flatMap((kinds) => [...kinds])) {
    if (usage.whole + usage.updated < SETTLED || usage.queries < SETTLED) continue;
    const names = unreadProperties(usage);
    const writes = sum(names, (name) => usage.properties.get(name)!.writes);
    if (writes > 0) yield unindex(kind, names, writes, " so far", []);
    for (const [index, { writes, queries }] of usage.composites) {
      if (writes === 0 || queries > 0) continue;
      yield {
        pattern: 2,
        title: `Remove the index ${index}`,
        problem: `It has taken ${counted(writes, "write")} so far, and none of ${counted(usage.queries, "query", "queries")} on ${kind} has read it.`,
        fix: "Unless a rarer query needs it, take it out of the index file, and then have the server drop it.",
        code: "kindred indexes cleanup index.yaml",
        saving: saving({ classic: { writes } }),
        steps: [],
      };
    }
  }
}

function unindex(kind: string, names: readonly string[], writes: number, price: string, steps: number[]): Advice {
  return {
    pattern: 2,
    title: `Index only the properties of ${kind} that are queried`,
    problem:
      `No query so far has used ${listed(names)}, yet indexing ${names.length === 1 ? "it" : "them"} took ` +
      `${counted(writes, "write")}${price}. Indexes also take room, and slow each write down.`,
    fix:
      "Unless a rarer query needs them, leave them unindexed: exclude_from_indexes in Google's clients. " +
      "The console can still scan for an unindexed value.",
    code: `${identifier(names[0]!)}: p.string(), // or whatever its type is, with no .indexed()`,
    saving: saving({ classic: { writes } }),
    steps,
  };
}
