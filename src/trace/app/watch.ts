// Collects what only the application can know of a piece of work: its call sites, cache hits and fetches.
import { currentObservers, type FieldSummary, type Observer } from "../../models/scope.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { DatastoreMethod } from "../../protocol/datastore.js";
import { MAX_SITES, MAX_STEPS, MIN_PROJECTED_ENTITIES } from "../limits.js";
import type { AppReport } from "../record.js";
import { now } from "../time.js";
import { hearFetches, type FetchListener, type LiveFetch } from "./fetches.js";
import { FieldWatch } from "./fields.js";
import { takesOwnHeaders } from "./headers.js";
import { captureSite, describeSite, FETCH_FRAMES, type Site } from "./sites.js";

/** What the two users of a watch do differently. */
export interface Purpose {
  /** Whether there is time for this many call sites, or entities whose fields are watched. */
  affords(what: "sites" | "entities", count: number): boolean;
  /** Sets a call's headers. */
  prepare(call: Call, takesOwnHeaders: boolean): void;
  /** Gives the id under which the server's record of the call can be found. */
  settle(call: Call, succeeded: boolean): string | undefined;
}

interface Origin {
  readonly site: Site | undefined;
  readonly takesOwnHeaders: boolean;
}

interface WatchedCall {
  readonly spanId: string;
  readonly start: number;
  readonly ms: number;
  readonly sites: readonly (Site | undefined)[];
  fields?: FieldWatch;
}

interface Hits {
  readonly cache: string;
  keys: number;
  readonly start: number;
  readonly site: Site | undefined;
}

/** Hits that follow each other so closely make one step. */
const HIT_RUN_MS = 1;

let isHearing = false;

export class Watch implements Observer, FetchListener {
  readonly #start = now();
  readonly #calls = new Map<Call, WatchedCall>();
  readonly #fetches: { fetch: LiveFetch; site: Site | undefined }[] = [];
  readonly #hits: Hits[] = [];
  readonly #blindReads: AppReport["blindReads"][number][] = [];
  readonly #counters: string[] = [];
  #latestHit: Hits | undefined;
  #sitesLeft = MAX_STEPS;
  #isOver = false;

  constructor(private readonly purpose: Purpose) {
    if (!isHearing) hearFetches(() => currentObservers().filter((observer) => observer instanceof Watch));
    isHearing = true;
  }

  site(): Origin {
    return { site: this.#capture(), takesOwnHeaders: takesOwnHeaders() };
  }

  async call(
    _: DatastoreMethod,
    __: Uint8Array,
    call: Call,
    sites: readonly unknown[],
    send: () => Promise<Bytes>,
  ): Promise<Bytes> {
    // Work that outlives a request, such as a timer that it started, is no part of it.
    if (this.#isOver) return send();
    const origins = sites as readonly Origin[];
    this.purpose.prepare(call, origins[0]!.takesOwnHeaders);
    this.#latestHit = undefined;
    const start = now();
    let reply: Bytes | undefined;
    try {
      return (reply = await send());
    } finally {
      const ms = Math.max(now() - start, 0);
      const spanId = this.purpose.settle(call, reply !== undefined);
      if (spanId !== undefined && this.#calls.size < MAX_STEPS) {
        this.#calls.set(call, { spanId, start, ms, sites: spread(origins).map(({ site }) => site) });
      }
    }
  }

  cacheHit(cache: string, keys: readonly Bytes[], origin: unknown): void {
    if (this.#isOver) return;
    const start = now();
    const isFull = this.#hits.length === MAX_STEPS;
    const latest = isFull ? this.#hits.at(-1) : this.#latestHit;
    if (latest && (isFull || (latest.cache === cache && start - latest.start < HIT_RUN_MS))) latest.keys += keys.length;
    else this.#hits.push((this.#latestHit = { cache, keys: keys.length, start, site: (origin as Origin).site }));
  }

  readsPastWrites(kind: string): void {
    if (!this.#isOver && this.#blindReads.length < MAX_STEPS) this.#blindReads.push({ kind, start: now() });
  }

  addsToCounter(kind: string): void {
    if (!this.#isOver && !this.#counters.includes(kind)) this.#counters.push(kind);
  }

  loaded(entities: readonly object[], fields: readonly FieldSummary[], call: Call): void {
    const watched = this.#calls.get(call);
    if (!watched || watched.fields || entities.length < MIN_PROJECTED_ENTITIES || fields.length < 2) return;
    if (!this.#isOver && this.purpose.affords("entities", entities.length))
      watched.fields = new FieldWatch(entities, fields);
  }

  onFetch(fetch: LiveFetch): void {
    if (!this.#isOver && this.#fetches.length < MAX_STEPS)
      this.#fetches.push({ fetch, site: this.#capture(FETCH_FRAMES) });
  }

  /** Stops watching. What it gives does the slower rest, which can wait until the work's result has been delivered. */
  end(): () => Omit<AppReport, "request"> {
    this.#isOver = true;
    const [start, end] = [this.#start, now()];
    const calls = [...this.#calls.values()].map((call) => ({ ...call, fields: call.fields?.end() }));
    this.#calls.clear();
    return () => ({
      start,
      ms: Math.max(end - start, 0),
      calls: calls.map((call) => ({
        ...call,
        sites: [...new Set(call.sites.flatMap((it) => describeSite(it) ?? []))],
      })),
      fetches: this.#fetches.map(({ fetch, site }) => ({
        ...fetch,
        ms: fetch.ms ?? Math.max(end - fetch.start, 0),
        site: describeSite(site),
      })),
      cacheHits: this.#hits.map((hit) => ({ ...hit, site: describeSite(hit.site) })),
      blindReads: this.#blindReads,
      counters: this.#counters,
    });
  }

  #capture(frames?: number): Site | undefined {
    return !this.#isOver && this.#sitesLeft-- > 0 && this.purpose.affords("sites", 1) ? captureSite(frames) : undefined;
  }
}

/** A few of a batch's origins, from its first to its last. */
function spread(origins: readonly Origin[]): readonly Origin[] {
  if (origins.length <= MAX_SITES) return origins;
  return Array.from(
    { length: MAX_SITES },
    (_, i) => origins[Math.round((i * (origins.length - 1)) / (MAX_SITES - 1))]!,
  );
}
