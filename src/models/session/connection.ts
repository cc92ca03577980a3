import { setImmediate } from "node:timers/promises";
import type { EntityCache } from "../../cache/entity-cache.js";
import type { Partition } from "../../data/partition.js";
import type { Bytes } from "../../protocol/bytes.js";
import { Call } from "../../protocol/call.js";
import type { Clock } from "../../protocol/clock.js";
import type { Datastore, DatastoreMethod } from "../../protocol/datastore.js";
import { misuse } from "../errors.js";
import { type Caller, detached, type Observer } from "../scope.js";
import { Lines } from "./lines.js";
import { Pending } from "./pending.js";

/** How long a program may go on with an engine in its process, whose calls never wait, before timers and I/O get a turn. */
const SLICE_MS = 10;

export interface ConnectionOptions {
  readonly datastore: Datastore;
  /** The project, the database and the default namespace. */
  readonly partition: Partition;
  readonly clock: Clock;
  /** Where the other end is. Google does not promise that a commit outside a transaction is all or nothing. */
  readonly peer: "embedded" | "server" | "google";
  /** The server's mode, if it is known. */
  readonly mode?: "current" | "classic";
  readonly cache?: EntityCache;
}

/** What all runs against one database share. */
export class Connection {
  isClosed = false;
  /** The writes of all its runs. */
  readonly pending = new Pending();
  /** The additions to counters that all its runs have under way. */
  readonly shards = new Lines(this.pending);
  /** Whether the server has the operators and aggregations of current mode. Set when that is first asked. */
  isCurrent: Promise<boolean> | undefined;
  #sliceEnd = performance.now() + SLICE_MS;

  constructor(readonly options: ConnectionOptions) {
    this.isCurrent = options.mode && Promise.resolve(options.mode === "current");
  }

  /** Makes one call on behalf of some operations, through the observers of each. */
  call(method: DatastoreMethod, request: Uint8Array, callers: readonly Caller[], call = new Call()): Promise<Bytes> {
    let send = (): Promise<Bytes> => detached(() => this.#send(method, request, call));
    if (callers.every((caller) => caller.length === 0)) return send();
    const sites = new Map<Observer, unknown[]>();
    for (const { observer, site } of callers.flat()) if (!sites.get(observer)?.push(site)) sites.set(observer, [site]);
    for (const [observer, own] of [...sites].reverse()) {
      const inner = send;
      send = () => observer.call(method, request, call, own, inner);
    }
    return send();
  }

  #send(method: DatastoreMethod, request: Uint8Array, call: Call): Promise<Bytes> {
    const { datastore, peer } = this.options;
    if (this.isClosed) return Promise.reject(misuse("The database is closed."));
    if (peer !== "embedded" || performance.now() < this.#sliceEnd) return datastore[method](request, call);
    return setImmediate().then(() => {
      this.#sliceEnd = performance.now() + SLICE_MS;
      return datastore[method](request, call);
    });
  }
}
