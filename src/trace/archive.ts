// All that has been recorded: the newest requests and calls in full, and the sums of everything.
import { CountsByCall } from "./counts.js";
import { sizeOf } from "./distil.js";
import { MAX_STEPS } from "./limits.js";
import type { AppReport, Fingerprint, RecordedCall } from "./record.js";
import { RecordedRequest } from "./request.js";
import { Ring } from "./ring.js";
import { copyName, fingerprint, routeOf } from "./scrub.js";
import { Usage } from "./usage.js";

const MAX_REQUESTS = 1000;
const MAX_LOOSE_CALLS = 1000;
const MAX_PATHS = 200;
/** After such a silence, or such a life, calls that name a request begin a new one. Some clients name one for ever. */
const MAX_IDLE_MS = 60_000;
const MAX_AGE_MS = 600_000;
/** With its path, and its entry among the open ones. */
const REQUEST_BYTES = 1000;

export const NO_PATH = "(no path)";

/** How a call names its request. */
export interface Membership {
  readonly name: string;
  readonly traceId: string | undefined;
  readonly path: string | undefined;
}

export class PathSums {
  requests = 0;
  readonly byCall = new CountsByCall();
}

export class SumsByPath extends Map<string, PathSums> {
  of(path = NO_PATH): PathSums {
    let sums = this.get(path);
    if (sums) return sums;
    if (this.size > MAX_PATHS) path = "(other paths)";
    this.set(path, (sums = this.get(path) ?? new PathSums()));
    return sums;
  }

  add(request: RecordedRequest): void {
    const sums = this.of(request.path);
    sums.requests++;
    request.countInto(sums.byCall);
  }
}

class Held extends RecordedRequest {
  bytes = REQUEST_BYTES;

  constructor(
    readonly name: Fingerprint,
    serial: number,
    start: number,
  ) {
    super(serial, "request", start);
  }
}

/** A Map is much quicker with small integers. Two names that share one can only split a request, and seldom do. */
const slotOf = (name: Fingerprint): number => name & 0x3fffffff;

export class Archive {
  readonly since = Date.now();
  readonly usage = new Usage();
  /** Of the loose calls, and of the requests that are no longer held. */
  readonly sums = new SumsByPath();
  /** Calls that name no request. They have a ring of their own, so that a flood of them leaves the requests alone. */
  readonly looseCalls: Ring<RecordedCall>;
  readonly #looseSums = this.sums.of().byCall;
  readonly #held: Ring<Held>;
  readonly #open = new Map<number, Held>();
  readonly #maxRequestBytes: number;
  #serial = 0;

  constructor(maxBytes: number) {
    this.looseCalls = new Ring(MAX_LOOSE_CALLS, maxBytes / 4, sizeOf);
    this.#maxRequestBytes = maxBytes / 8;
    this.#held = new Ring<Held>(
      MAX_REQUESTS,
      (maxBytes * 3) / 4,
      ({ bytes }) => bytes,
      (held) => {
        if (this.#open.get(slotOf(held.name)) === held) this.#open.delete(slotOf(held.name));
        this.sums.add(held);
      },
    );
  }

  /** From the oldest. */
  get requests(): RecordedRequest[] {
    return [...this.#held];
  }

  /** Gives the request that the call has joined. */
  add(call: RecordedCall, membership: Membership | undefined): RecordedRequest | undefined {
    if (call.query || call.changes) this.usage.add(call);
    if (!membership) {
      call.serial = ++this.#serial;
      this.#looseSums.of(call.name).add(call);
      this.looseCalls.push(call);
      return undefined;
    }
    const name = fingerprint(membership.name);
    let request = this.#open.get(slotOf(name));
    if (request?.name !== name || isOver(request, call.start)) request = this.#begin(name, call.start);
    request.traceId ??= membership.traceId;
    if (membership.path !== undefined) request.path ??= copyName(routeOf(membership.path));
    const bytes = sizeOf(call);
    const hasRoom = request.calls.length < MAX_STEPS && request.bytes + bytes <= this.#maxRequestBytes;
    const wasWhole = !request.omitted;
    request.add(call, hasRoom && wasWhole);
    if (wasWhole) this.#grow(request, hasRoom ? bytes : 4 * REQUEST_BYTES);
    return request;
  }

  /** Joins what an application knows of a request to its calls. Requires a report whose strings are safe to keep. */
  addReport(report: AppReport, bytes: number): void {
    const name = fingerprint(report.request);
    let request = this.#open.get(slotOf(name));
    if (request?.name !== name || request.app) request = this.#begin(name, report.start);
    const fits = bytes <= this.#maxRequestBytes;
    request.app = fits ? report : { ...report, calls: [], fetches: [], cacheHits: [], blindReads: [] };
    request.traceId ??= report.traceId;
    request.path = report.path ?? request.path;
    this.#grow(request, fits ? bytes : REQUEST_BYTES);
  }

  #begin(name: Fingerprint, start: number): Held {
    const held = new Held(name, ++this.#serial, start);
    this.#open.set(slotOf(name), held);
    this.#held.push(held);
    return held;
  }

  #grow(held: Held, bytes: number): void {
    held.bytes += bytes;
    this.#held.grow(bytes);
  }
}

function isOver({ start, end }: RecordedRequest, now: number): boolean {
  return now - end > MAX_IDLE_MS || now - start > MAX_AGE_MS;
}
