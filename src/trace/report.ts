// What the traces' JSON API and `measure` give. Types only. Times are in milliseconds, costs in US dollars.
//
//   GET    /kindred/traces            Overview
//   GET    /kindred/traces/requests   RequestList; ?path= ?call= ?advised=true ?limit= ?before=ID
//   GET    /kindred/traces/ID         RequestTrace; ID may also be a W3C trace id
//   DELETE /kindred/traces            forgets everything
//   GET    /kindred/patterns          PatternList
//   POST   /kindred/patterns/N:run    PatternRun
import type { Operations } from "../protocol/bill.js";

export type { Operations };

/** At App Engine's prices of 2013, and at today's. */
export interface Cost {
  readonly classic: number;
  readonly current: number;
}

export interface Billed {
  readonly operations: Operations;
  readonly cost: Cost;
}

export interface Totals extends Billed {
  readonly calls: number;
  readonly errors: number;
  /** The sum of the calls' times. */
  readonly callMs: number;
}

export interface Advice {
  /** The number of the pattern that it is about, from 1 to 10. */
  readonly pattern: number;
  /** What to do, in a few words. */
  readonly title: string;
  /** What happened and what it cost, in sentences of plain text. */
  readonly problem: string;
  /** What to do instead, in sentences of plain text. */
  readonly fix: string;
  /** The fix as code for the model library. */
  readonly code: string;
  /** What the fix would have saved. It is zero where the fault is a wrong result rather than a price. */
  readonly saving: Billed & { readonly calls: number; readonly ms: number };
  /** A composite index that the fix needs, as an item of index.yaml, and the writes that it would have added. */
  readonly index?: Billed & { readonly yaml: string };
  /** The places in the request's `timeline` that it is about. Empty in advice that comes from totals. */
  readonly steps: readonly number[];
}

/** One bar of a timeline. */
export interface Step extends Billed {
  /** `Lookup`, `RunQuery`, `Commit` and so on; `fetch`; `cache`; `memcache.Get`, `taskqueue.BulkAdd` and so on. */
  readonly name: string;
  readonly type: "datastore" | "fetch" | "cache" | "service";
  /** One line: `User: 3 keys, 2 found`, `SELECT * FROM User WHERE city = ? LIMIT 10`, `GET http://host/path`. */
  readonly summary: string;
  /** From the start of the request. */
  readonly offsetMs: number;
  readonly ms: number;
  /** The part of `ms` that was spent in the server, if the application timed the call as well. */
  readonly serverMs?: number;
  /** The status it failed with: `ABORTED`, `503`. */
  readonly error?: string;
  readonly kinds: readonly string[];
  readonly project?: string;
  readonly database?: string;
  readonly namespace?: string;
  /** Which of the request's transactions it ran in, from 1. */
  readonly transaction?: number;
  /** What a query scanned: `User(city)`, `Task(done, -due)`. */
  readonly indexes?: readonly string[];
  readonly rows?: { readonly scanned: number; readonly skipped: number; readonly returned: number };
  /** The lines of the application that asked for it: `listUsers (src/users.ts:12:5)`. A batch may have several. */
  readonly sites: readonly string[];
  /** Only with `--trace-values`: the messages as proto3 JSON, unless they are large, and the error's text. */
  readonly values?: { readonly request?: unknown; readonly reply?: unknown; readonly error?: string };
}

export interface RequestSummary extends Totals {
  readonly id: string;
  /** What holds its calls together: an application's request, a transaction, or nothing, for a call on its own. */
  readonly grouping: "request" | "transaction" | "call";
  /** `GET /users/:id`, if the application said. */
  readonly path?: string;
  /** For lists: the path, or else what the calls were. */
  readonly label: string;
  readonly traceId?: string;
  /** The HTTP status of the application's response. */
  readonly status?: number;
  /** Since 1970. */
  readonly start: number;
  readonly ms: number;
  /** Keys that a cache answered. */
  readonly cacheHits: number;
  /** The numbers of the patterns that it has advice on. */
  readonly patterns: readonly number[];
}

export interface CallTotals extends Totals {
  readonly name: string;
}

export interface RequestTrace extends RequestSummary {
  /** By start. */
  readonly timeline: readonly Step[];
  /** Calls that count in the totals, but that the timeline had no room for. */
  readonly omitted: number;
  readonly byCall: readonly CallTotals[];
  readonly advice: readonly Advice[];
}

export interface RequestList {
  /** The newest first. */
  readonly requests: readonly RequestSummary[];
  /** The `before` of the next page, if there is one. */
  readonly next?: string;
}

export interface PathTotals extends Totals {
  /** `(no path)` stands for calls and requests that came without one, and `(other paths)` for those past the 200th. */
  readonly path: string;
  readonly requests: number;
  readonly byCall: readonly CallTotals[];
}

/** An index, with the entries written to it and the queries that read it. */
export interface IndexUse {
  readonly project: string;
  readonly kind: string;
  /** `User(city)` for a property's own index, `Task(ancestor, done, -due)` for a composite one. */
  readonly index: string;
  readonly composite: boolean;
  readonly writes: number;
  readonly queries: number;
}

/** Totals count every call since `since`. Lists are sorted by cost, the highest first. */
export interface Overview {
  /** False with `--trace-mib 0`. */
  readonly recording: boolean;
  readonly keepsValues: boolean;
  /** The server's mode, which is the price table to show first. */
  readonly mode: keyof Cost;
  readonly since: number;
  readonly totals: Totals;
  readonly byPath: readonly PathTotals[];
  readonly byCall: readonly (CallTotals & { readonly byPath: readonly (Totals & { readonly path: string })[] })[];
  readonly indexes: readonly IndexUse[];
  /**
   * Advice from the totals, and that of the requests still held, once for each path and cause. `requests` says how many
   * of them it applies to, and `example` is the id of the newest, whose figures it gives.
   */
  readonly advice: readonly (Advice & {
    readonly path?: string;
    readonly requests: number;
    readonly example?: string;
  })[];
}

export interface Pattern {
  readonly number: number;
  readonly title: string;
  /** The poor way and the good way, in a few words each. */
  readonly insteadOf: string;
  readonly prefer: string;
  /** A paragraph of plain text. */
  readonly why: string;
  /** The TypeScript that runs. `setup` has the models and the data; `more`, if any, shows further figures. */
  readonly source: { readonly setup: string; readonly poor: string; readonly good: string; readonly more?: string };
}

export interface PatternList {
  readonly patterns: readonly Pattern[];
}

export type Figure = number | string | boolean;

export interface PatternRun {
  readonly number: number;
  readonly poor: RequestTrace;
  readonly good: RequestTrace;
  /** The two side by side. */
  readonly figures: readonly { readonly label: string; readonly poor: Figure; readonly good: Figure }[];
  /** What `source.more` found. */
  readonly more: readonly { readonly label: string; readonly value: Figure }[];
}
