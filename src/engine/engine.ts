import type { Database, Partition } from "../data/partition.js";
import type { Rules } from "../data/rules.js";
import type { CheckReport } from "../index/check.js";
import { partitionsNamed } from "../index/directory.js";
import { IndexManager } from "../index/manager.js";
import { FIRST_DATA_TABLE } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { wallMicros } from "../protocol/clock.js";
import { type Datastore, datastoreOf, type DatastoreMethod } from "../protocol/datastore.js";
import { StatusError } from "../protocol/status.js";
import { storeName } from "../store/location.js";
import { openStore } from "../store/open-store.js";
import { type Store, withSnapshot } from "../store/store.js";
import type { Context } from "./context.js";
import { Faults, type Fault } from "./faults.js";
import { checkFormat } from "./format.js";
import type { HANDLERS } from "./handlers.js";
import { IdAllocator } from "./id-allocator.js";
import { rulesFor, type EngineOptions } from "./options.js";
import { Retention } from "./retention.js";
import { Statistics } from "./statistics.js";
import { LocalTransactions } from "./transactions/local.js";
import { UnappliedWrites } from "./unapplied.js";

const TRANSACTION_LIFETIME_MS = 270_000;
const DEFAULT_MAX_TRANSACTIONS = 50_000;

// The handlers bring Google's message descriptors, which would take a fifth of a start to load.
let handlers: typeof HANDLERS | undefined;

async function loadHandlers(): Promise<typeof HANDLERS> {
  return (handlers = (await import("./handlers.js")).HANDLERS);
}

/** For the end of a server's start: loads the handlers while the first client is still connecting. */
export function prepareForCalls(): void {
  if (!handlers) setImmediate(() => void loadHandlers());
}

export interface Engine extends Datastore {
  /** Whether the data outlives the process. */
  readonly durable: boolean;
  /** Whether other servers may be using it too. */
  readonly shared: boolean;
  readonly rules: Rules;
  readonly indexes: IndexManager;
  readonly ids: IdAllocator;
  /** The same data for Kindred's own work. Its calls take no faults, see every write, and draw none of the chances. */
  readonly internal: Datastore;
  /** On a shared store, an estimate for all servers. */
  openTransactions(): number;
  /** Whether this is an open transaction that may write. */
  isReadWrite(database: Database, transaction: Bytes): Promise<boolean>;
  /** The databases that have entities in this namespace. */
  databasesWith(namespace: string): Promise<Partition[]>;
  /** Compares every index row with the entities, in one snapshot, while calls go on. `repair` mends what differs. */
  check(repair: boolean, call: Call): Promise<CheckReport>;
  /** Makes coming calls fail. Memory stores only. */
  injectFault(fault: Fault): void;
  clearFaults(): void;
  /** Keeps writes from global queries until `releaseWrites`, or a strong read of their group. Classic mode only. */
  holdWrites(): void;
  releaseWrites(): void;
  /** Removes all entities, history, transactions and faults, and restarts ids. Index definitions stay. */
  reset(): Promise<void>;
  close(): Promise<void>;
}

/** Resolves when the indexes of the index file are ready. Throws a SetupError, and leaves nothing open, if it cannot. */
export async function openEngine(options: EngineOptions): Promise<Engine> {
  const rules = rulesFor(options);
  const context = await createContext(await openStore(options.store, options.clock), rules, options);
  const engine = createEngine(context);
  try {
    await checkFormat(context.store, storeName(options.store));
    await context.indexes.resume();
    await context.indexFile?.start();
    return engine;
  } catch (error) {
    await engine.close();
    throw error;
  }
}

async function createContext(store: Store, rules: Rules, options: EngineOptions): Promise<Context> {
  const { log = () => {}, requireIndexes = store.shared, transactionIdleTimeout, clock } = options;
  const indexes = new IndexManager(store, log);
  const settings = {
    pessimistic: !rules.entityGroups && options.concurrencyMode !== "optimistic",
    lockTimeoutMs: (options.lockTimeout ?? 2) * 1000,
    lifetimeMs: TRANSACTION_LIFETIME_MS,
    idleTimeoutMs: transactionIdleTimeout && transactionIdleTimeout * 1000,
    maxOpen: options.maxTransactions ?? DEFAULT_MAX_TRANSACTIONS,
  };
  // Servers agree on the time of a shared store, and on no other.
  const transactions = store.shared
    ? new (await import("./transactions/shared/shared.js")).SharedTransactions(
        rules,
        { ...settings, nowMs: () => store.now() / 1000, nowMicros: () => store.now() },
        store,
      )
    : new LocalTransactions(rules, {
        ...settings,
        nowMs: clock ? () => clock() / 1000 : () => performance.now(),
        nowMicros: wallMicros,
      });
  const limits = {
    seconds: options.historySeconds ?? 3600,
    bytes: (options.historyMib ?? (store.durable ? 256 : 64)) * 2 ** 20,
  };
  return {
    store,
    rules,
    indexes,
    indexFile: options.indexFile
      ? new (await import("../index/file-keeper.js")).IndexFileKeeper(options.indexFile, requireIndexes, indexes, log)
      : undefined,
    requireIndexes,
    idPolicy: options.autoIdPolicy ?? "scattered",
    idLeases: store.shared ? new (await import("./id-leases.js")).IdLeases(store) : undefined,
    transactions,
    retention: new Retention(store, limits, (reader) => transactions.oldestTime(reader), log),
    unapplied: new UnappliedWrites(
      options.consistency ?? 1,
      options.consistencySeed ?? Math.floor(Math.random() * 2 ** 32),
    ),
    statistics: new Statistics(store, indexes.catalogue, rules),
  };
}

function handlerOf(context: Context, method: DatastoreMethod): Datastore[DatastoreMethod] {
  return async (request, call) => {
    call.throwIfAbandoned();
    return await (handlers ?? (await loadHandlers()))[method](context, request, call);
  };
}

function createEngine(context: Context): Engine {
  const { store, rules, indexes, indexFile, transactions, retention, unapplied, statistics } = context;
  const faults = new Faults(context);
  const settled = { ...context, unapplied: new UnappliedWrites(1, 0) };
  return {
    ...datastoreOf((method) => {
      const handle = handlerOf(context, method);
      return (request, call) =>
        faults.isEmpty ? handle(request, call) : faults.intercept(method, request, call, () => handle(request, call));
    }),
    internal: datastoreOf((method) => handlerOf(settled, method)),
    databasesWith: (namespace) => withSnapshot(store, (snapshot) => partitionsNamed(snapshot, namespace)),
    durable: store.durable,
    shared: store.shared,
    openTransactions: () => transactions.count,
    isReadWrite: async (database, id) => (await transactions.find(database, id))?.readOnly === false,
    rules,
    indexes,
    ids: new IdAllocator(context),
    check: async (repair, call) =>
      (await import("../index/check.js")).checkIndexes(store, indexes.catalogue, repair, call),
    injectFault: (fault) => faults.add(fault),
    clearFaults: () => faults.clear(),
    holdWrites() {
      if (!rules.entityGroups)
        throw new StatusError("FAILED_PRECONDITION", "Writes can be held only with --mode classic.");
      if (store.shared) throw new StatusError("FAILED_PRECONDITION", "Writes cannot be held on a shared store.");
      unapplied.hold();
    },
    releaseWrites: () => unapplied.release(),
    async reset() {
      await store.clear(FIRST_DATA_TABLE);
      transactions.forgetAll();
      unapplied.reset();
      statistics.forget();
      faults.clear();
    },
    async close() {
      await Promise.all([transactions.close(), indexFile?.close(), indexes.close(), retention.close()]);
      await store.close();
    },
  };
}
