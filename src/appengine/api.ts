// App Engine's own API: finds the method that an envelope names, and puts its answer or refusal into another.
import type { Cache } from "../cache/cache.js";
import { decode } from "../engine/request.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { wallMicros, type Clock } from "../protocol/clock.js";
import { RpcCode } from "../protocol/generated/own/appengine/envelope_pb.js";
import { messageOf, StatusError } from "../protocol/status.js";
import type { Tasks } from "../tasks/tasks.js";
import type { Recorder } from "../trace/recorder.js";
import type { Backend } from "./datastore/backend.js";
import { TransactionsInMemory } from "./datastore/open/in-memory.js";
import { TransactionsInStore } from "./datastore/open/in-store.js";
import type { OpenTransactions } from "./datastore/open/open-transactions.js";
import { datastoreService } from "./datastore/service.js";
import { Transactions } from "./datastore/transactions.js";
import { failure, success, type Envelope } from "./envelope.js";
import { Memcache } from "./memcache/memcache.js";
import { memcacheService } from "./memcache/service.js";
import { ApplicationError, type ApiService, type Caller } from "./method.js";
import { permit } from "./permissions.js";
import { taskqueueService } from "./taskqueue/service.js";

export interface Foundations extends Backend {
  /** Without one, memcache refuses every call. */
  readonly cache: Cache | undefined;
  readonly log: (message: string) => void;
  readonly recorder: Recorder;
  readonly clock: Clock;
  readonly loadTasks: () => Promise<Tasks>;
}

const NO_CACHE =
  "App Engine's memcache is off: servers that share a store must share a cache, or ndb would read stale entities. " +
  "Start with --memcache redis://HOST:PORT or memcached://HOST:PORT, or with --memcache memory if there is only one.";

const nameOf = ({ service, method }: Envelope): string => `${service}.${method}`;

export class AppEngineApi {
  readonly #services: ReadonlyMap<string, ApiService>;
  readonly #open: OpenTransactions;
  readonly #memcaches = new Map<string, Memcache>();
  #hasLoggedNoCache = false;

  constructor(private readonly foundations: Foundations) {
    const { store } = foundations.indexes;
    this.#open = store.shared ? new TransactionsInStore(store) : new TransactionsInMemory(foundations.clock);
    const transactions = new Transactions(foundations, this.#open);
    this.#services = new Map([
      ["datastore_v3", datastoreService(foundations, transactions)],
      ["memcache", memcacheService((project) => this.#memcacheOf(project))],
      ["taskqueue", taskqueueService(foundations.loadTasks, transactions)],
    ]);
  }

  /** Gives the encoded envelope of the answer. It rejects only for a bug. */
  async answer(envelope: Envelope, project: string, call: Call): Promise<Bytes> {
    const service = this.#services.get(envelope.service);
    const method = service && Object.hasOwn(service.methods, envelope.method) && service.methods[envelope.method];
    if (!method) return failure("rpcError", RpcCode.CALL_NOT_FOUND, this.#notServed(envelope));
    let request;
    try {
      request = decode(method.schema, envelope.request);
    } catch (error) {
      return failure("rpcError", RpcCode.PARSE_ERROR, messageOf(error));
    }

    const span: Caller["span"] = {};
    const startMicros = wallMicros();
    let refusal: string | undefined;
    try {
      const caller = { project, call, span };
      if (call.rights !== "all") await permit(nameOf(envelope), request, caller, this.#open);
      return success(await method.handle(request, caller));
    } catch (error) {
      refusal = error instanceof StatusError ? error.status : "REFUSED";
      if (error instanceof ApplicationError) return failure("applicationError", error.code, error.message);
      if (error instanceof StatusError) return failure("applicationError", service.codeOf(error), error.message);
      throw error;
    } finally {
      const { count, found, transaction } = span;
      if (count !== undefined) {
        const noted = { name: nameOf(envelope), startMicros, count, found, transaction, error: refusal };
        this.foundations.recorder.addServiceCall(call, noted);
      }
    }
  }

  /** Forgets what goes with the data: ndb keeps copies of entities in memcache. */
  async reset(): Promise<void> {
    this.#open.forget();
    await Promise.all([...this.#memcaches.values()].map((memcache) => memcache.flush()));
    this.#memcaches.clear();
  }

  #memcacheOf(project: string): Memcache {
    const { cache, clock, log } = this.foundations;
    if (!cache) {
      // The libraries take a refusal for a miss, and show nobody its message.
      if (!this.#hasLoggedNoCache) log(NO_CACHE);
      this.#hasLoggedNoCache = true;
      throw new StatusError("UNAVAILABLE", NO_CACHE);
    }
    let memcache = this.#memcaches.get(project);
    if (!memcache) this.#memcaches.set(project, (memcache = new Memcache(cache.area(`memcache/${project}`), clock)));
    return memcache;
  }

  #notServed({ service, method }: Envelope): string {
    return this.#services.has(service)
      ? `Kindred does not serve the call ${service}.${method}.`
      : `Kindred does not serve the service "${service}". It serves ${[...this.#services.keys()].join(", ")}.`;
  }
}
