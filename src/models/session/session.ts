// What the operations of one run, or of one attempt at a transaction, go through.
import { MAX_LOOKUP_KEYS } from "../../data/limits.js";
import { allocatedKeys, keyIn, readLookupReply } from "../../messages/replies.js";
import { idsRequest, lookupRequest } from "../../messages/requests.js";
import { type Bytes, detach } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { DatastoreMethod } from "../../protocol/datastore.js";
import { misuse } from "../errors.js";
import { decodeKey, encodeKey } from "../key.js";
import { type Actor, type Caller, type Observer } from "../scope.js";
import { Batcher, type Job } from "./batcher.js";
import type { Write } from "./commit.js";
import type { Connection } from "./connection.js";
import { Lines, type Turn } from "./lines.js";
import { Pending } from "./pending.js";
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
  /** Its writes and transactions, awaited or not. */
  readonly pending: Pending;
  readonly #gets = new Batcher<Get, Stored>(MAX_LOOKUP_KEYS, (jobs) => this.#load(jobs));
  #allocations: Batcher<{ key: Bytes; caller: Caller }, Bytes> | undefined;
  readonly #lines: Lines;

  constructor(
    readonly connection: Connection,
    isCaching: boolean,
  ) {
    this.cache = new RequestCache(isCaching);
    this.pending = new Pending(connection.pending);
    this.#lines = new Lines(this.pending);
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

  /** A get for the library's own use. It waits for no write, and no cache but a transaction's answers it. */
  readOwn(key: Bytes, kind: string, caller: Caller): Promise<Stored> {
    return this.get({ key, kind, local: this.cacheName === "transaction", shared: false, caller });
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
   * Runs a write in its turn. `key` is nothing for one that has no key yet. `work` must not throw, but reject, and must put
   * the turn in the scope of any user's code that it calls.
   */
  inTurn<T>(actor: Actor, key: Bytes | undefined, work: (turn: Turn | undefined) => Promise<T>): Promise<T> {
    if (actor.isReadOnly) throw misuse("This transaction is read-only.");
    return key === undefined ? this.pending.track(work(actor.turn)) : this.#lines.join(key, actor.turn, work);
  }

  /** What a read has to wait for, to see the writes that were started before it. A hook never waits: two could for ever. */
  writesBefore({ turn }: Actor, key?: Bytes): Promise<unknown> | undefined {
    return this.#lines.hasCalled(turn) ? undefined : this.#lines.ended(key);
  }
}
