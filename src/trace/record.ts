// What is kept of calls and requests. It is plain data, and but for `values` holds nothing that a user stored.
import type { Activity, AskedQuery, CompositeIndex, QueryActivity } from "../protocol/activity.js";
import type { Bill } from "../protocol/bill.js";

/** Stands for a key or a query's values: equal for equal ones, and of no use for finding out what they were. */
export type Fingerprint = number;

export interface Place {
  readonly project: string;
  readonly database: string;
  readonly namespace: string | undefined;
}

export interface RecordedQuery {
  readonly kind: string | undefined;
  readonly ancestor: boolean;
  /** The filter as an OR of ANDs. Branches that differ only in their values appear once. */
  readonly filter: readonly (readonly { readonly name: string; readonly operator: string }[])[];
  readonly branches: number;
  readonly order: AskedQuery["explicitOrder"];
  readonly projection: readonly string[];
  readonly resultType: AskedQuery["resultType"];
  readonly distinct: boolean;
  readonly hasCursor: boolean;
  readonly offset: number;
  readonly limit: number | undefined;
  /** Of the kind, the filter without its values, and the order. */
  readonly shape: Fingerprint;
  /** Of the filter's values and the ancestor. */
  readonly operands: Fingerprint;
  /** If all it asks is that one property equal a string, an integer or a key, that property. */
  readonly soughtBy: string | undefined;
  /** What it scanned. A built-in index has one column or none. */
  readonly indexes: readonly RecordedIndex[];
  readonly rows: QueryActivity["rows"];
}

export interface RecordedIndex extends CompositeIndex {
  readonly composite: boolean;
}

export interface RecordedChange {
  readonly kind: string;
  /** Entities created or deleted. */
  readonly whole: number;
  readonly updated: number;
  /** The most properties that one of them has. */
  readonly width: number;
  /** Index entries added or removed. A property is dropped if an entity has lost it, or no longer indexes it. */
  readonly byProperty: readonly (readonly [name: string, entries: number, isDropped: boolean])[];
  readonly byComposite: readonly (readonly [index: RecordedIndex, entries: number])[];
}

export interface RecordedCall {
  /** `Lookup`, or with its service `memcache.Get`. */
  readonly name: string;
  /** In milliseconds since 1970. */
  readonly start: number;
  readonly ms: number;
  readonly error: string | undefined;
  readonly bill: Bill | undefined;
  readonly place: Place | undefined;
  readonly kinds: readonly string[];
  /** How many keys, entities or tasks it named. */
  readonly count: number;
  readonly found: number | undefined;
  /** 0 for one that lasted only as long as the call. */
  readonly transaction: Fingerprint | undefined;
  readonly sees: Activity["sees"];
  /** Of its first keys, if there are other calls to compare them with. */
  readonly keys: readonly Fingerprint[] | undefined;
  /** With `keys`, for a commit: the entity group of the first. */
  readonly group: Fingerprint | undefined;
  readonly query: RecordedQuery | undefined;
  readonly changes: readonly RecordedChange[] | undefined;
  /** Counts up through the calls and requests of one recorder. */
  serial: number;
  spanId: string | undefined;
  /** The turn of the server's event loop that answered it. A caller that waits for each reply never has two in one. */
  turn: number | undefined;
  /** Only if asked for. The messages are encoded, and absent if large. */
  values: { readonly request?: Uint8Array; readonly reply?: Uint8Array; readonly error?: string } | undefined;
}

/** What only the application knows of a request. Times are by its own clock. */
export interface AppReport {
  /** What its calls sent as `kindred-request`. */
  readonly request: string;
  readonly traceId?: string;
  readonly path?: string;
  readonly status?: number;
  readonly start: number;
  readonly ms: number;
  readonly calls: readonly AppCall[];
  readonly fetches: readonly AppFetch[];
  readonly cacheHits: readonly AppCacheHit[];
  /** Reads in a transaction that could not see a write which it had waiting. */
  readonly blindReads: readonly { readonly kind: string; readonly start: number }[];
  /** The kinds of the counters that it added to. */
  readonly counters: readonly string[];
}

export interface AppCall {
  readonly spanId: string;
  readonly start: number;
  readonly ms: number;
  readonly sites: readonly string[];
  /** For a query whose entities were watched: the fields that the application read, and how many there are. */
  readonly fields?: { readonly read: readonly AppField[]; readonly total: number };
}

export interface AppField {
  readonly name: string;
  readonly storedAs: string;
  readonly indexed: boolean;
  readonly projectable: boolean;
}

export interface AppFetch {
  readonly verb: string;
  /** Without its query string. */
  readonly url: string;
  /** Whether the query string named a page or a cursor, which an earlier response may have given. */
  readonly paged: boolean;
  readonly start: number;
  readonly ms: number;
  /** Absent if no response came. */
  readonly status?: number;
  readonly site?: string;
}

export interface AppCacheHit {
  readonly cache: string;
  readonly keys: number;
  readonly start: number;
  readonly site?: string;
}
