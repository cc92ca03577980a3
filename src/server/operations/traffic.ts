// Counts the calls that pass through the port, and refuses those beyond its limits. This is the hot path: a call costs
// one object and two readings of the clock.
import type { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import type { Bill } from "../../protocol/bill.js";
import { MAX_REQUEST_BYTES } from "../../protocol/datastore.js";
import { SetupError, type Status, StatusError } from "../../protocol/status.js";
import type { OperationOptions } from "./options.js";

const MIB = 2 ** 20;
/** Messages up to this size are never refused for want of room, so that large ones cannot shut out the rest. */
const SMALL_BYTES = 16 * 1024;
/** Their replies can be dropped, since they have changed no data. */
const READS = new Set(["Datastore/Lookup", "Datastore/RunQuery", "Datastore/RunAggregationQuery"]);

export const LATENCY_BOUNDS_MS = [0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, Infinity];

export type Outcome = Status | "OK";

/** The calls of one method that have ended. */
export class Tally {
  readonly outcomes = new Map<Outcome, number>();
  /** How many fell under each of `LATENCY_BOUNDS_MS`, and not under the one before. */
  readonly latencies = LATENCY_BOUNDS_MS.map(() => 0);
  totalMs = 0;

  constructor(readonly isRead: boolean) {}
}

export class Traffic {
  readonly maxConnections: number;
  readonly maxCalls: number;
  readonly maxRequestBytes: number;
  readonly maxBytes: number;
  readonly drainMs: number;
  /** In flight. */
  calls = 0;
  bytes = 0;
  /** Of the large replies that their clients have yet to take. */
  replyBytes = 0;
  connections = 0;
  refusedConnections = 0;
  /** By the router's names, so that no caller can add one. */
  readonly tallies = new Map<string, Tally>();
  readonly billed = {
    classic: { reads: 0, writes: 0, small: 0 },
    current: { reads: 0, writes: 0, deletes: 0, small: 0 },
  };

  /** Throws a SetupError if an option is out of range. */
  constructor(options: OperationOptions = {}) {
    const {
      maxConnections = 20_000,
      maxCalls = 20_000,
      maxRequestMib,
      maxInflightMib = 512,
      drainSeconds = 0,
    } = options;
    const largest = MAX_REQUEST_BYTES / MIB;
    const request = maxRequestMib ?? largest;
    for (const [flag, count] of Object.entries({ "--max-connections": maxConnections, "--max-calls": maxCalls })) {
      demand(Number.isInteger(count) && count >= 1, `${flag} takes a whole number of 1 or more.`);
    }
    demand(request >= 0.01 && request <= largest, `--max-request-mib takes a number from 0.01 to ${largest}.`);
    demand(maxInflightMib >= request, `--max-inflight-mib must have room for one request of ${request} MiB.`);
    demand(drainSeconds >= 0 && drainSeconds <= 3600, "--drain-seconds takes a number from 0 to 3600.");
    this.maxConnections = maxConnections;
    this.maxCalls = maxCalls;
    // Datastore's own limit has an answer of its own.
    this.maxRequestBytes = request < largest ? Math.floor(request * MIB) : Infinity;
    this.maxBytes = maxInflightMib * MIB;
    this.drainMs = drainSeconds * 1000;
  }

  /** Counts a connection until it closes. One beyond the limit is closed at once, and this gives false. */
  admit(socket: Socket): boolean {
    if (this.connections >= this.maxConnections) {
      this.refusedConnections++;
      socket.destroy();
      return false;
    }
    this.connections++;
    socket.once("close", () => this.connections--);
    return true;
  }

  /** The caller must `end` what this gives. */
  begin(name: string): Visit {
    let tally = this.tallies.get(name);
    if (!tally) this.tallies.set(name, (tally = new Tally(READS.has(name))));
    return new Visit(this, tally);
  }
}

/** One call, from its headers to its status. */
export class Visit {
  readonly #start = performance.now();
  #calls = 0;
  #bytes = 0;
  #ended = false;

  constructor(
    private readonly traffic: Traffic,
    private readonly tally: Tally,
  ) {}

  /** Takes a place among the calls in flight, or throws RESOURCE_EXHAUSTED. */
  admit(): void {
    const { traffic } = this;
    if (traffic.calls >= traffic.maxCalls) {
      throw exhausted(`The server has ${traffic.maxCalls} calls in flight, its limit (--max-calls). Try again later.`);
    }
    traffic.calls += this.#calls = 1;
  }

  /** Takes room for more of the request, or throws RESOURCE_EXHAUSTED. */
  hold(bytes: number): void {
    if (this.#ended) return;
    const { traffic } = this;
    this.#bytes += bytes;
    traffic.bytes += bytes;
    if (this.#bytes > traffic.maxRequestBytes) {
      throw exhausted(
        `The request is over this server's limit of ${traffic.maxRequestBytes} bytes (--max-request-mib).`,
      );
    }
    if (traffic.bytes > traffic.maxBytes && this.#bytes > SMALL_BYTES) {
      throw exhausted("The requests in flight fill the server's room for them (--max-inflight-mib). Try again later.");
    }
  }

  /** Takes room for a reply until `sink` closes, which it must not have yet. A read throws RESOURCE_EXHAUSTED for want of it. */
  holdReply(bytes: number, sink: EventEmitter): void {
    if (bytes <= SMALL_BYTES) return;
    const { traffic } = this;
    if (this.tally.isRead && traffic.replyBytes >= traffic.maxBytes) {
      throw exhausted(
        "Replies that clients have yet to take fill the server's room (--max-inflight-mib). Try again later.",
      );
    }
    traffic.replyBytes += bytes;
    sink.once("close", () => (traffic.replyBytes -= bytes));
  }

  /** Only the first end counts. */
  end(outcome: Outcome, bill?: Bill): void {
    if (this.#ended) return;
    this.#ended = true;
    const { traffic, tally } = this;
    traffic.calls -= this.#calls;
    traffic.bytes -= this.#bytes;

    const ms = performance.now() - this.#start;
    let bucket = 0;
    while (ms > LATENCY_BOUNDS_MS[bucket]!) bucket++;
    tally.latencies[bucket]!++;
    tally.totalMs += ms;
    tally.outcomes.set(outcome, (tally.outcomes.get(outcome) ?? 0) + 1);
    if (!bill) return;
    const { classic, current } = traffic.billed;
    classic.reads += bill.classic.reads;
    classic.writes += bill.classic.writes;
    classic.small += bill.classic.small;
    current.reads += bill.current.reads;
    current.writes += bill.current.writes;
    current.deletes += bill.current.deletes;
    current.small += bill.current.small;
  }
}

function demand(condition: boolean, message: string): void {
  if (!condition) throw new SetupError(message);
}

const exhausted = (message: string): StatusError => new StatusError("RESOURCE_EXHAUSTED", message);
