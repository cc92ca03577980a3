import { setImmediate } from "node:timers/promises";
import type { Bytes } from "../../protocol/bytes.js";
import type { Clock } from "../../protocol/clock.js";
import { BufferedBatch, WRITES_PER_SLICE } from "../buffered-batch.js";
import { timeOfSnapshot, type Batch, type Snapshot, type Store } from "../store.js";
import { Timeline } from "../timeline.js";
import { Turns } from "../turns.js";
import { Tables } from "./tables.js";

/** The least name that a table can have. */
const FIRST_TABLE = "\x01";

export class MemoryStore implements Store {
  readonly durable = false;
  readonly shared = false;
  readonly #tables = new Tables();
  readonly #timeline: Timeline;
  readonly #turns = new Turns();
  #running: Batch | undefined;

  constructor(clock: Clock) {
    this.#timeline = new Timeline(clock);
  }

  now(): number {
    return this.#timeline.now();
  }

  settledTime(): Promise<number> {
    return timeOfSnapshot(this);
  }

  async snapshot(notBefore = 0): Promise<Snapshot> {
    this.#timeline.advanceTo(notBefore);
    if (this.#running && this.#running.time <= notBefore) await this.#turns.take(() => {});
    return this.#tables.snapshot(this.#running ? this.#running.time - 1 : this.#timeline.now());
  }

  glance(): Promise<Snapshot> {
    return this.snapshot();
  }

  pin(): Promise<Snapshot> {
    return this.snapshot();
  }

  update<T>(work: (batch: Batch) => Promise<T> | T): Promise<T> {
    return this.#turns.take(async () => {
      const batch = new BufferedBatch(this.#tables.present, this.#timeline.next());
      let result: T;
      this.#running = batch;
      try {
        result = await work(batch);
        this.#tables.commit(batch.writes);
      } finally {
        this.#running = undefined;
      }
      while (!this.#tables.place(WRITES_PER_SLICE)) await setImmediate();
      return result;
    });
  }

  clear(from: Bytes): Promise<void> {
    return this.#turns.take(() => this.#tables.clear(from));
  }

  close(): Promise<void> {
    return this.clear(FIRST_TABLE);
  }
}
