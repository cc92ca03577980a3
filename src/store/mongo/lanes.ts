// The lanes are documents `{ _id: number, time }`. Beside them lies the queue. A transaction that meets another's guard
// fails at once, so one server with a backlog could keep a row to itself for ever. A loser therefore puts a wish in the
// queue, and every transaction gives way to the wishes before its own that it conflicts with.
import type { Document, Timestamp } from "mongodb";
import { LANES } from "../shared/backend.js";
import { DURABLE, LATEST, PASSING, type Database } from "./database.js";
import type { Needs } from "./guards.js";
import type { Notice } from "./notices.js";
import { LOCKS, QUEUE } from "./schema.js";

export interface Wish extends Needs {
  readonly id: string;
}

export interface LaneState {
  /** The greatest time of the lanes. */
  readonly latest: number;
  readonly wishes: readonly Wish[];
}

/** What every reply says of time. */
interface Stamped {
  readonly operationTime: Timestamp;
  /** Proves to any router that the cluster's time has come that far. A cluster that has no keys yet gives none. */
  readonly $clusterTime: Document | undefined;
}

export interface Probed extends Stamped {
  readonly latest: number;
}

interface ProbeReply extends Stamped {
  readonly cursor: { readonly firstBatch: readonly Stored[] };
}

interface Stored {
  readonly _id: number;
  readonly time?: number;
  readonly wishes?: readonly Wish[];
}

const PROBE = {
  find: LOCKS,
  filter: { _id: { $lte: QUEUE } },
  sort: { time: -1 },
  projection: { _id: 0, time: 1 },
  limit: 1,
  singleBatch: true,
  readConcern: LATEST,
};

const EXISTS = { $exists: true };

const latestOf = (found: readonly Stored[], floor: number): number =>
  Math.max(floor, ...found.map(({ time }) => time ?? 0));

export class Lanes {
  /** Those that this server does not hold. The last is tried first, so that servers come to keep to their own. */
  readonly #free = Array.from({ length: LANES }, (_, lane) => ({ lane, order: Math.random() }))
    .sort((a, b) => a.order - b.order)
    .map(({ lane }) => lane);
  /** The greatest time that a read has found. */
  #seen = 0;

  constructor(private readonly database: Database) {}

  /** Requires that this server has fewer transactions open than there are lanes. */
  pick(): number {
    return this.#free.pop()!;
  }

  giveBack(lane: number, wasContested: boolean): void {
    this.#free.splice(wasContested ? Math.random() * this.#free.length : Infinity, 0, lane);
  }

  async read(): Promise<LaneState> {
    const found = await this.#find({ $lte: QUEUE }, this.#seen, { readConcern: LATEST });
    this.#seen = latestOf(found, this.#seen);
    return { latest: this.#seen, wishes: found.flatMap(({ wishes }) => wishes ?? []) };
  }

  /** `snapshot` has the fields of a command that reads one. The time that this gives is at least `floor`. */
  async readAt(snapshot: Document, floor: number): Promise<{ latest: number; notices: Notice[] }> {
    const found = await this.#find({ $gte: 0 }, floor, snapshot);
    return { latest: latestOf(found, floor), notices: found.filter((stored): stored is Notice => "token" in stored) };
  }

  /** Gives the greatest time that every transaction from now on will find, and then the shard's last timestamp. */
  async probe(): Promise<Probed> {
    const { cursor, ...stamps } = await this.database.run<ProbeReply>(PROBE);
    return { ...stamps, latest: cursor.firstBatch[0]?.time ?? 0 };
  }

  /** Every transaction from then on finds this time or a later one. It waits for none that is open. */
  raise(time: number): Promise<unknown> {
    return this.#changeQueue({ $max: { time } }, DURABLE);
  }

  /** As `Backend.settle`. Outside a transaction, a write waits for the one that has written its document. */
  async settle(floor: number): Promise<number> {
    const time = Math.max(floor, (await this.read()).latest);
    const raise = { q: { _id: { $lt: LANES }, time: { $lt: time } }, u: { $set: { time } }, multi: true };
    await this.database.run({ update: LOCKS, updates: [raise], writeConcern: DURABLE });
    return time;
  }

  enqueue(wish: Wish): Promise<unknown> {
    return this.#changeQueue({ $push: { wishes: wish } });
  }

  dequeue(ids: readonly string[]): Promise<unknown> {
    return this.#changeQueue({ $pull: { wishes: { id: { $in: ids } } } });
  }

  #changeQueue(u: Document, writeConcern: Document = PASSING): Promise<unknown> {
    return this.database.run({ update: LOCKS, updates: [{ q: { _id: QUEUE }, u }], writeConcern });
  }

  /** Leaves out the lanes that are not past `floor`, and the notices that are down. */
  async #find(ids: Document, floor: number, reading: Document): Promise<Stored[]> {
    const filter = { _id: ids, $or: [{ time: { $gt: floor } }, { wishes: EXISTS }, { token: EXISTS }] };
    const found = await this.database.find<Stored>({
      find: LOCKS,
      filter,
      projection: { holds: 0, at: 0 },
      ...reading,
    });
    if (!found.some(({ wishes }) => wishes)) throw new Error(`the collection ${LOCKS} has been dropped or changed`);
    return found;
  }
}
