// What the operations of one run, or of one attempt at a transaction, go through.
import { MAX_LOOKUP_KEYS } from "../../data/limits.js";
import { allocatedKeys, keyIn, readLookupReply } from "../../messages/replies.js";
import { idsRequest, lookupRequest } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { DatastoreMethod } from "../../protocol/datastore.js";
import { detach } from "../bytes.js";
import { decodeKey, encodeKey } from "../key.js";
import { type Actor, type Caller, inScope, type Observer, type Turn } from "../scope.js";
import { Batcher, type Job } from "./batcher.js";
import type { Write } from "./commit.js";
import type { Connection } from "./connection.js";
import { RequestCache, type Stored } from "./request-cache.js";

const MAX_ALLOCATED_KEYS = 500;

export interface Get {
  /** Encoded. */
  readonly key: Bytes;
  readonly kind: string;
  /** Whether the request cache may answer, and whether the shared one may. */
  readonly local: boolean;
  readonly shared: boolean;
  readonly caller: Caller;
}

export function reportHit({ key, caller }: Get, cache: Parameters<Observer["cacheHit"]>[0]): void {
  for (const { observer, site } of caller) observer.cacheHit(cache, [key], site);
}

export abstract class Session {
  readonly cache: RequestCache;
  readonly #gets = new Batcher<Get, Stored>(MAX_LOOKUP_KEYS, (jobs) => this.#load(jobs));
  #allocations: Batcher<{ key: Bytes; caller: Caller }, Bytes> | undefined;
  /** For each key that is being written, the end of the last write in line. */
  readonly #turns = new Map<Bytes, Promise<unknown>>();
  #unfinished = 0;
  #onIdle: (() => void) | undefined;

  constructor(
    readonly connection: Connection,
    isCaching: boolean,
  ) {
    this.cache = new RequestCache(isCaching);
  }

  /** Makes a reading call. `request` is given the encoded ReadOptions. */
  abstract read(
    method: DatastoreMethod,
    request: (readOptions: Bytes) => Uint8Array,
    callers: readonly Caller[],
    call?: Call,
  ): Promise<Bytes>;

  /** Gives the encoded key, which it completes if need be. */
  abstract write(write: Write): Promise<Bytes>;

  protected abstract readonly cacheName: "request" | "transaction";

  get(get: Get): Promise<Stored> {
    const { key } = get;
    const known = get.local ? this.cache.get(key) : undefined;
    if (known) {
      reportHit(get, this.cacheName);
      return known;
    }
    const read = this.#gets.add(get, key.length + 4);
    this.cache.remember(key, read);
    return read;
  }

  /** A get for the library's own use. It waits for no write, and passes the shared cache by. */
  readOwn(key: Bytes, kind: string, caller: Caller): Promise<Stored> {
    return this.get({ key, kind, local: true, shared: false, caller });
  }

  async #load(jobs: readonly Job<Get, Stored>[]): Promise<void> {
    const found = await this.lookUp(jobs.map(({ item }) => item));
    jobs.forEach((job, i) => job.resolve(found[i] ?? null));
  }

  protected async lookUp(gets: readonly Get[]): Promise<(Bytes | undefined)[]> {
    const { partition } = this.connection.options;
    const callers = gets.map(({ caller }) => caller);
    const found = new Map<Bytes, Bytes | undefined>(gets.map(({ key }) => [key, undefined]));
    for (let keys = [...found.keys()]; keys.length > 0;) {
      const reply = readLookupReply(await this.read("lookup", (how) => lookupRequest(partition, keys, how), callers));
      for (const { entity } of reply.found) {
        const key = keyIn(entity);
        // A server may encode a key in another way than it was asked for.
        found.set(found.has(key) ? key : encodeKey(decodeKey(key)), gets.length > 1 ? detach(entity) : entity);
      }
      keys = reply.deferred;
    }
    return gets.map(({ key }) => found.get(key));
  }

  /** Completes an encoded key. */
  allocate(key: Bytes, caller: Caller): Promise<Bytes> {
    const { connection } = this;
    this.#allocations ??= new Batcher(MAX_ALLOCATED_KEYS, async (jobs) => {
      const request = idsRequest(
        connection.options.partition,
        jobs.map(({ item }) => item.key),
      );
      const reply = await connection.call(
        "allocateIds",
        request,
        jobs.map(({ item }) => item.caller),
      );
      allocatedKeys(reply).forEach((key, i) => jobs[i]!.resolve(encodeKey(decodeKey(key))));
    });
    return this.#allocations.add({ key, caller }, key.length + 4);
  }

  /**
   * Runs a write once the earlier ones to its key have ended. A write that a hook makes to the very key that called the
   * hook goes ahead at once. `key` is nothing for a write that has no key yet.
   */
  inTurn<T>(actor: Actor, key: Bytes | undefined, work: () => Promise<T>): Promise<T> {
    const isInLine = key !== undefined && !this.#holds(actor.turn, key);
    const start = isInLine ? () => inScope({ ...actor, turn: { session: this, key, outer: actor.turn } }, work) : work;
    const earlier = isInLine ? this.#turns.get(key) : undefined;
    const running = earlier ? earlier.then(start, start) : start();
    if (isInLine) this.#turns.set(key, running);
    this.#unfinished++;
    const end = (): void => {
      if (isInLine && this.#turns.get(key) === running) this.#turns.delete(key);
      if (--this.#unfinished === 0) this.#onIdle?.();
    };
    // The caller gets a promise that nobody else handles, so that a failure which it ignores is reported.
    return running.then(
      (result) => (end(), result),
      (error: unknown) => {
        end();
        throw error;
      },
    );
  }

  #holds(turn: Turn | undefined, key: Bytes): boolean {
    return turn !== undefined && ((turn.session === this && turn.key === key) || this.#holds(turn.outer, key));
  }

  /** What a get has to wait for, to see the writes that were started before it. A hook never waits: two could forever. */
  writesBefore({ turn }: Actor, key: Bytes): Promise<unknown> | undefined {
    return turn?.session === this ? undefined : this.#turns.get(key)?.catch(() => {});
  }

  /** Waits for the writes that were started and not awaited. */
  async settle(): Promise<void> {
    while (this.#unfinished > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }
}
