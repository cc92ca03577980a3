// All that has been recorded: the newest requests and calls in full, and the sums of everything.
import { sizeOf } from "./distil.js";
import { MAX_STEPS } from "./limits.js";
import { SumsByPath, type PathSums } from "./path-sums.js";
import type { AppReport, Fingerprint, RecordedCall } from "./record.js";
import { RecordedRequest } from "./request.js";
import { Ring } from "./ring.js";
import { copyName, fingerprint, routeOf } from "./scrub.js";
import { Usage } from "./usage.js";

const MAX_REQUESTS = 1000;
const MAX_LOOSE_CALLS = 1000;
/** After such a silence, or such a life, calls that name a request begin a new one. Some clients name one for ever. */
const MAX_IDLE_MS = 60_000;
const MAX_AGE_MS = 600_000;
/** With its path. */
const REQUEST_BYTES = 1000;
/** A power of two. */
const BUCKETS = 4096;

/** How a call names its request. */
export interface Membership {
  readonly name: string;
  readonly traceId?: string;
  readonly path?: string;
}

class Held extends RecordedRequest {
  bytes = REQUEST_BYTES;
  name: Fingerprint = 0;
  ticket = 0;
  /** The ticket of the request before it in its bucket. */
  earlier = 0;
  sums!: PathSums;
}

export class Archive {
  readonly since = Date.now();
  readonly usage = new Usage();
  readonly sums = new SumsByPath();
  /** Calls that name no request. They have a ring of their own, so that a flood of them leaves the requests alone. */
  readonly looseCalls: Ring<RecordedCall>;
  readonly #held: Ring<Held>;
  /** By a name's last bits, the ticket of the newest such request. Unlike a Map, it needs no word of those dropped. */
  readonly #buckets = new Float64Array(BUCKETS);
  readonly #maxRequestBytes: number;
  #serial = 0;

  constructor(maxBytes: number) {
    this.looseCalls = new Ring(MAX_LOOSE_CALLS, maxBytes / 4);
    this.#held = new Ring(MAX_REQUESTS, (maxBytes * 3) / 4);
    this.#maxRequestBytes = maxBytes / 8;
  }

  /** From the oldest. */
  get requests(): RecordedRequest[] {
    return [...this.#held];
  }

  /** Gives the request that the call has joined. */
  add(call: RecordedCall, membership: Membership | undefined): RecordedRequest | undefined {
    if (call.query || call.changes) this.usage.add(call);
    const bytes = sizeOf(call);
    if (!membership) {
      call.serial = ++this.#serial;
      this.sums.pathless.byCall.of(call.name).add(call);
      this.looseCalls.push(call, bytes);
      return undefined;
    }
    const name = fingerprint(membership.name);
    let request = this.#find(name);
    if (request && isOver(request, call.start)) request = undefined;
    const path = request?.path ?? (membership.path && copyName(routeOf(membership.path)));
    if (!request) request = this.#begin(name, call.start, path);
    else if (path !== request.path) this.#recount(request, path, request.app);
    request.traceId ??= membership.traceId;
    request.sums.byCall.of(call.name).add(call);
    const hasRoom = request.calls.length < MAX_STEPS && request.bytes + bytes <= this.#maxRequestBytes;
    const wasWhole = !request.omitted;
    request.add(call, hasRoom && wasWhole);
    if (wasWhole) this.#grow(request, hasRoom ? bytes : 4 * REQUEST_BYTES);
    return request;
  }

  /** Joins what an application knows of a request to its calls. Requires a report whose strings are safe to keep. */
  addReport(report: AppReport, bytes: number): void {
    const name = fingerprint(report.request);
    let request = this.#find(name);
    if (!request || request.app) request = this.#begin(name, report.start, report.path);
    const fits = bytes <= this.#maxRequestBytes;
    const kept = fits ? report : { ...report, calls: [], fetches: [], cacheHits: [], blindReads: [], counters: [] };
    this.#recount(request, report.path ?? request.path, kept);
    request.traceId ??= report.traceId;
    this.#grow(request, fits ? bytes : REQUEST_BYTES);
  }

  /** The newest that has this name. */
  #find(name: Fingerprint): Held | undefined {
    let held = this.#held.get(this.#buckets[name & (BUCKETS - 1)]!);
    while (held && held.name !== name) held = this.#held.get(held.earlier);
    return held;
  }

  #begin(name: Fingerprint, start: number, path: string | undefined): Held {
    const held = new Held(++this.#serial, "request", start);
    const bucket = name & (BUCKETS - 1);
    held.name = name;
    held.path = path;
    held.sums = this.sums.add(held);
    held.earlier = this.#buckets[bucket]!;
    this.#buckets[bucket] = held.ticket = this.#held.push(held, held.bytes);
    return held;
  }

  /** Changes what decides where and how a request is counted. */
  #recount(held: Held, path: string | undefined, app: AppReport | undefined): void {
    this.sums.remove(held, held.sums);
    held.path = path;
    held.app = app;
    held.sums = this.sums.add(held);
  }

  #grow(held: Held, bytes: number): void {
    held.bytes += bytes;
    this.#held.grow(held.ticket, bytes);
  }
}

function isOver({ start, end }: RecordedRequest, now: number): boolean {
  return now - end > MAX_IDLE_MS || now - start > MAX_AGE_MS;
}
