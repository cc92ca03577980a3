// A store that any number of servers use at once, over a database that has transactions.
//
// Updates. A group of updates is one transaction. It takes its members' guards, then one of the lanes, and then reads the
// greatest time that was ever committed. Its members get times above that, each congruent to the lane's number, so no two
// are equal. Their works run, and their writes commit together with the last of those times. An update that had to wait
// for another's guards, or began after it ended, therefore has the later time, whatever any clock says. An update without
// guards takes all lanes.
//
// Reads. Updates that do not conflict may commit in another order than that of their times. So a read at time T first
// settles T: it makes sure that T or a later time is committed, which every group from then on will see, and waits for the
// groups that hold a lane already. A read of the present knows what it is about, and waits only for the groups that touch it.
import type { Bytes } from "../../protocol/bytes.js";
import { StatusError } from "../../protocol/status.js";
import type { Batch, Guards, Present, Scope, Snapshot, Store } from "../store.js";
import { Timeline } from "../timeline.js";
import type { Backend } from "./backend.js";
import { claimsOf, claimsOfScope, MAX_CLAIMS, sizeOf } from "./claims.js";
import { Committer, type Update } from "./committer.js";
import { Convoy } from "./convoy.js";
import { DatabaseClock } from "./database-clock.js";
import { persist } from "./persist.js";
import { Presents } from "./presents.js";
import { Snapshots } from "./snapshots.js";
import { flatKey } from "./table-reader.js";

/** How far a settled time may lag the clock. Settling one that a commit has already passed needs no write. */
const SETTLED_LAG_MICROS = 100_000;

export class SharedStore implements Store {
  readonly durable = true;
  readonly shared = true;
  readonly #backend: Backend;
  readonly #clock: DatabaseClock;
  readonly #timeline: Timeline;
  readonly #committer: Committer;
  readonly #snapshots: Snapshots;
  readonly #presents: Presents;
  readonly #settling: Convoy<number, number>;
  #settled = 0;
  #closing: Promise<void> | undefined;

  private constructor(backend: Backend) {
    this.#backend = backend;
    this.#clock = new DatabaseClock(backend);
    this.#timeline = new Timeline(this.#clock.read);
    this.#committer = new Committer(backend, this.#timeline);
    this.#snapshots = new Snapshots(backend, this.#timeline);
    this.#presents = new Presents(backend, this.#timeline);
    this.#settling = new Convoy(
      async (load) => {
        const floor = load.reduce((greatest, { item }) => Math.max(greatest, item), 0);
        const time = await persist(() => backend.settle(floor));
        this.#settled = Math.max(this.#settled, time);
        this.#timeline.advanceTo(time);
        for (const ticket of load) ticket.resolve(time);
      },
      { width: 1 },
    );
  }

  /** Takes over the back end, and closes it if it fails. */
  static async open(backend: Backend): Promise<SharedStore> {
    const store = new SharedStore(backend);
    try {
      await persist(() => store.#clock.start());
      return store;
    } catch (error) {
      await backend.close();
      throw error;
    }
  }

  now(): number {
    return this.#timeline.now();
  }

  async settledTime(): Promise<number> {
    this.#checkOpen();
    return await this.#settling.add(this.now() - SETTLED_LAG_MICROS);
  }

  async snapshot(notBefore?: number): Promise<Snapshot> {
    this.#checkOpen();
    if (notBefore === undefined) return this.#snapshots.lazy();
    if (notBefore > this.#settled) await this.#settling.add(notBefore);
    return this.#snapshots.take("call", notBefore);
  }

  glance(): Promise<Snapshot> {
    return this.#closing ? Promise.reject(closed()) : Promise.resolve(this.#snapshots.glance());
  }

  present(scope: Scope | undefined, isOneGet: boolean): Present {
    this.#checkOpen();
    return this.#presents.open(scope && claimsOfScope(scope), isOneGet);
  }

  async pin(): Promise<Snapshot> {
    this.#checkOpen();
    return await this.#snapshots.take("pin", this.now());
  }

  async update<T>(work: (batch: Batch) => Promise<T> | T, getGuards?: () => Guards): Promise<T> {
    const guards = getGuards?.();
    const claims = guards && claimsOf(guards);
    const ahead = [...(claims?.rows ?? []), ...(guards?.peeks?.map(flatKey) ?? [])];
    return (await this.#commit({
      work,
      claims: claims && sizeOf(claims) <= MAX_CLAIMS ? claims : undefined,
      ahead,
    })) as T;
  }

  async clear(from: Bytes): Promise<void> {
    await this.#commit({ work: () => {}, claims: undefined, ahead: [], clearFrom: from });
  }

  close(): Promise<void> {
    this.#clock.stop();
    return (this.#closing ??= this.#committer.drain().then(() => this.#backend.close()));
  }

  #commit(update: Update): Promise<unknown> {
    this.#checkOpen();
    return this.#committer.commit(update);
  }

  #checkOpen(): void {
    if (this.#closing) throw closed();
  }
}

const closed = (): StatusError => new StatusError("UNAVAILABLE", "The store is closed.");
