// The lanes are documents `{ _id: number, time }`. Beside them lies the queue. A transaction that meets another's guard
// fails at once, so one server with a backlog could keep a row to itself for ever. A loser therefore puts a wish in the
// queue, and every transaction gives way to the wishes before its own that it conflicts with.
import type { Document } from "mongodb";
import { LANES } from "../shared/backend.js";
import { DURABLE, LATEST, PASSING, type Database } from "./database.js";
import type { Needs } from "./guards.js";
import { LOCKS, QUEUE } from "./schema.js";

export interface Wish extends Needs {
  readonly id: string;
}

export interface LaneState {
  /** The greatest time of the lanes. */
  readonly latest: number;
  readonly wishes: readonly Wish[];
}

export class Lanes {
  /** Those that this server does not hold. The last is tried first, so that servers come to keep to their own. */
  readonly #free = Array.from({ length: LANES }, (_, lane) => ({ lane, order: Math.random() }))
    .sort((a, b) => a.order - b.order)
    .map(({ lane }) => lane);

  constructor(private readonly database: Database) {}

  /** Requires that this server has fewer transactions open than there are lanes. */
  pick(): number {
    return this.#free.pop()!;
  }

  giveBack(lane: number, wasContested: boolean): void {
    this.#free.splice(wasContested ? Math.random() * this.#free.length : Infinity, 0, lane);
  }

  async read(readConcern: Document = LATEST): Promise<LaneState> {
    const command = { find: LOCKS, filter: { _id: { $lte: QUEUE } }, projection: { _id: 0, holds: 0 }, readConcern };
    const found = await this.database.find<{ time?: number; wishes?: Wish[] }>(command);
    if (found.length !== LANES + 1) throw new Error(`the collection ${LOCKS} has been dropped or changed`);
    return {
      latest: Math.max(...found.map(({ time }) => time ?? 0)),
      wishes: found.flatMap(({ wishes }) => wishes ?? []),
    };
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

  #changeQueue(u: Document): Promise<unknown> {
    return this.database.run({ update: LOCKS, updates: [{ q: { _id: QUEUE }, u }], writeConcern: PASSING });
  }
}
