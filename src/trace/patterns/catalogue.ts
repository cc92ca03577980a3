// The ten patterns. Each file is imported twice, as code and as text, so what is shown is what runs.
import type { Pattern, RequestTrace } from "../report.js";
import * as key from "./01-key.js";
import keyText from "./01-key.ts?raw";
import * as index from "./02-index.js";
import indexText from "./02-index.ts?raw";
import * as projection from "./03-projection.js";
import projectionText from "./03-projection.ts?raw";
import * as cursor from "./04-cursor.js";
import cursorText from "./04-cursor.ts?raw";
import * as cache from "./05-cache.js";
import cacheText from "./05-cache.ts?raw";
import * as batch from "./06-batch.js";
import batchText from "./06-batch.ts?raw";
import * as fetches from "./07-fetch.js";
import fetchesText from "./07-fetch.ts?raw";
import * as related from "./08-transaction.js";
import relatedText from "./08-transaction.ts?raw";
import * as readBack from "./09-read-back.js";
import readBackText from "./09-read-back.ts?raw";
import * as consistency from "./10-consistency.js";
import consistencyText from "./10-consistency.ts?raw";
import type { Findings, Scratch } from "./library.js";

/** Each of the three runs on a database of its own, after `seed`. The two examples are given what that gives. */
export interface Examples {
  seed?(server: Scratch): Promise<unknown>;
  poor(seeded: unknown): Promise<Findings>;
  good(seeded: unknown): Promise<Findings>;
  more?(server: Scratch): Promise<Findings>;
}

const fetchesOf = ({ timeline }: RequestTrace): RequestTrace["timeline"] =>
  timeline.filter(({ type }) => type === "fetch");

/** What can be read off a trace. */
export const GAUGES = {
  Calls: (trace) => trace.calls,
  Reads: (trace) => trace.operations.classic.reads,
  Writes: (trace) => trace.operations.classic.writes,
  "Small operations": (trace) => trace.operations.classic.small,
  "Cache hits": (trace) => trace.cacheHits,
  "Dollars for a million": (trace) => Math.round(trace.cost.classic * 1e8) / 100,
  Milliseconds: (trace) => Math.round(trace.ms),
  "Milliseconds of the slowest fetch": (trace) => Math.round(Math.max(...fetchesOf(trace).map(({ ms }) => ms))),
  "Most fetches at once": (trace) => {
    const steps = fetchesOf(trace);
    const underWayAt = (time: number): number =>
      steps.filter((it) => it.offsetMs <= time && time < it.offsetMs + it.ms).length;
    return Math.max(...steps.map(({ offsetMs }) => underWayAt(offsetMs)));
  },
} satisfies Record<string, (trace: RequestTrace) => number>;

export interface Entry extends Omit<Pattern, "number" | "source"> {
  readonly examples: Examples;
  readonly text: string;
  readonly gauges: readonly (keyof typeof GAUGES)[];
  readonly sharedCache?: boolean;
}

export const CATALOGUE: readonly Entry[] = [
  {
    title: "Get by key",
    insteadOf: "Query by a unique property",
    prefer: "Make it the key, and get",
    why: "A query pays one read for itself and one for its result. A get pays one, can be batched and cached, and is always current.",
    examples: key,
    text: keyText,
    gauges: ["Reads", "Dollars for a million"],
  },
  {
    title: "Index what is queried",
    insteadOf: "Index every property",
    prefer: "Index what is queried",
    why:
      "Each indexed value has two index entries, and each entry is a write. An operator can still scan for an " +
      "unindexed value in the console, or export the data for analysis.",
    examples: index,
    text: indexText,
    gauges: ["Writes", "Dollars for a million"],
  },
  {
    title: "Project",
    insteadOf: "Load entities for one field",
    prefer: "Use a projection query",
    why:
      "A projection reads only the index, and pays a small operation for each row: a seventh of a read's price. " +
      "Text, blobs and properties with an equality filter cannot be projected.",
    examples: projection,
    text: projectionText,
    gauges: ["Reads", "Small operations", "Dollars for a million"],
  },
  {
    title: "Page by cursor",
    insteadOf: "Page by offset",
    prefer: "Page by cursor",
    why: "An offset reads every row that it skips, and each is billed. A cursor is a place in the index, and the scan starts there.",
    examples: cursor,
    text: cursorText,
    gauges: ["Reads", "Dollars for a million"],
  },
  {
    title: "Cache",
    insteadOf: "Get the same entity again",
    prefer: "Let the caches answer",
    why: "Parts of a page often need the same entity. The request's cache answers them without a call, and a shared cache answers later requests.",
    examples: cache,
    text: cacheText,
    gauges: ["Calls", "Reads", "Cache hits", "Dollars for a million"],
    sharedCache: true,
  },
  {
    title: "Batch",
    insteadOf: "100 puts, one after another",
    prefer: "One batch, or 100 at once",
    why: "The bill is the same, but each call waits for a round trip. Calls that are started together become one.",
    examples: batch,
    text: batchText,
    gauges: ["Calls", "Writes", "Milliseconds"],
  },
  {
    title: "Fetch in parallel",
    insteadOf: "URL fetches, one after another",
    prefer: "Run them in parallel, with a bound",
    why: "Serial fetches draw a staircase, and take the sum of their times. Parallel ones draw a block, and take as long as the slowest.",
    examples: fetches,
    text: fetchesText,
    gauges: ["Most fetches at once", "Milliseconds", "Milliseconds of the slowest fetch"],
  },
  {
    title: "Use a transaction",
    insteadOf: "Related writes, one by one",
    prefer: "Write them in a transaction",
    why:
      "A transaction reads one snapshot, and writes all or nothing, across entity groups too. A task that is added in " +
      "it exists exactly if it commits, and is retried until it succeeds: the way to keep another system in step.",
    examples: related,
    text: relatedText,
    gauges: ["Calls"],
  },
  {
    title: "Read after the transaction",
    insteadOf: "Read back inside a transaction",
    prefer: "Read after it",
    why: "A transaction's writes wait for its commit. Until then the server answers from the snapshot at its start.",
    examples: readBack,
    text: readBackText,
    gauges: [],
  },
  {
    title: "Ask where the answer is current",
    insteadOf: "Trust a global query",
    prefer: "Get, or query by ancestor",
    why:
      "In classic mode, indexes lag behind writes. A query without an ancestor can miss an entity, and can return " +
      "old values. Gets and ancestor queries are always current.",
    examples: consistency,
    text: consistencyText,
    gauges: [],
  },
];

export function listPatterns(): Pattern[] {
  return CATALOGUE.map(({ title, insteadOf, prefer, why, text }, i) => {
    const sections = text
      .split(/^\/\/ --- /m)
      .slice(1)
      .map((section) => /^(\w+)\s+(.*?)\s*$/s.exec(section)!.slice(1));
    return { number: i + 1, title, insteadOf, prefer, why, source: Object.fromEntries(sections) as Pattern["source"] };
  });
}
