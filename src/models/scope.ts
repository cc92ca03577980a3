// What `db.run` gives the code inside it, carried through its awaits: the database, the namespace, the transaction.
import { AsyncLocalStorage } from "node:async_hooks";
import { Partition } from "../data/partition.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import type { DatastoreMethod } from "../protocol/datastore.js";
import { invalidArgument } from "../protocol/status.js";
import { misuse } from "./errors.js";
import type { Turn } from "./session/lines.js";
import type { Session } from "./session/session.js";

/** Watches what the library does on behalf of some code. */
export interface Observer {
  /** Called synchronously when user code starts an operation. What it gives comes back in `sites`. */
  site(): unknown;
  /** Wraps each call. It may set `call.requestMetadata` before `send`, and read the call afterwards. */
  call(
    method: DatastoreMethod,
    request: Uint8Array,
    call: Call,
    sites: readonly unknown[],
    send: () => Promise<Bytes>,
  ): Promise<Bytes>;
  cacheHit(cache: "request" | "transaction" | "shared", keys: readonly Bytes[], site: unknown): void;
  /** A read in a transaction goes to the server, which cannot see the writes of that kind that the transaction has made. */
  readsPastWrites?(kind: string, site: unknown): void;
  /** A counter that is stored as this kind is being added to. */
  addsToCounter?(kind: string): void;
  /** A query has decoded whole entities. Their fields may be redefined as getters. `call` is the last that it made. */
  loaded?(entities: readonly object[], fields: readonly FieldSummary[], call: Call): void;
}

export interface FieldSummary {
  readonly name: string;
  readonly storedAs: string;
  readonly indexed: boolean;
  /** Whether a projection could give it as it is, once it is indexed. */
  readonly projectable: boolean;
}

/** Who is to be told about an operation, each with the place that it came from. */
export type Caller = readonly { readonly observer: Observer; readonly site: unknown }[];

export interface Scope {
  readonly session: Session;
  readonly partition: Partition;
  readonly observers: readonly Observer[];
  /** The write that has called the code in this scope. */
  readonly turn: Turn | undefined;
  readonly isReadOnly: boolean;
}

/** The scope in which one operation began. */
export interface Actor extends Scope {
  readonly caller: Caller;
}

/** Observers can be added outside `db.run`, and then watch each run inside them. */
const storage = new AsyncLocalStorage<Scope | { session?: undefined; observers: readonly Observer[] } | undefined>();

export const NOBODY: Caller = [];

export function findScope(): Scope | undefined {
  const store = storage.getStore();
  return store?.session && store;
}

export function currentScope(): Scope {
  const scope = findScope();
  if (scope) return scope;
  throw misuse("There is no database here. Use models inside db.run(async () => { ... }).");
}

/** Call it before the operation's first await, while the user's code is still on the stack. */
export function currentActor(): Actor {
  const { session, partition, observers, turn, isReadOnly } = currentScope();
  const caller = observers.length === 0 ? NOBODY : observers.map((observer) => ({ observer, site: observer.site() }));
  return { session, partition, observers, turn, isReadOnly, caller };
}

export function currentObservers(): readonly Observer[] {
  return storage.getStore()?.observers ?? [];
}

export function inScope<T>(scope: Scope, work: () => T): T {
  return storage.run(scope, work);
}

/** Runs `work` with no scope, so that timers and sockets which it creates neither inherit one nor keep it alive. */
export function detached<T>(work: () => T): T {
  return storage.run(undefined, work);
}

export function observe<T>(observer: Observer, work: () => T): T {
  return storage.run({ ...storage.getStore(), observers: [...currentObservers(), observer] }, work);
}

export function inNamespace({ projectId, databaseId }: Partition, namespace: string): Partition {
  if (typeof namespace !== "string") throw invalidArgument(`A namespace must be a string, not ${String(namespace)}.`);
  return new Partition(projectId, databaseId, namespace);
}

/** Runs `work` in another namespace. It stays in the current transaction, if there is one. */
export function withNamespace<T>(namespace: string, work: () => T): T {
  const scope = currentScope();
  return inScope({ ...scope, partition: inNamespace(scope.partition, namespace) }, work);
}

/** Lifts the toll that scopes take on every promise of the process, until the next run. Requires that none is under way. */
export function suspendScopes(): void {
  storage.disable();
}
