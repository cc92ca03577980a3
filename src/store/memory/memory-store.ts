import type { Bytes } from "../../protocol/bytes.js";
import type { Clock } from "../../protocol/clock.js";
import { BufferedBatch, type Write } from "../buffered-batch.js";
import { getEach } from "../get-each.js";
import {
  timeOfSnapshot,
  type Batch,
  type Range,
  type Row,
  type ScanOptions,
  type Snapshot,
  type Store,
} from "../store.js";
import { Timeline } from "../timeline.js";
import { Turns } from "../turns.js";
import { Table } from "./table.js";

/** The table whose keys are the names of the others. */
const DIRECTORY = "";

/** Reads the live tables, except those that have changed since it was taken. Until one does, it costs nothing. */
class MemorySnapshot implements Snapshot {
  readonly seekCost = 16;
  #frozen: Map<Bytes, Table | undefined> | undefined;

  constructor(
    private readonly tables: ReadonlyMap<Bytes, Table>,
    readonly time: number,
    private readonly open: Set<MemorySnapshot>,
  ) {}

  /** Must be called before the table changes. */
  preserve(name: Bytes): void {
    this.#frozen ??= new Map();
    if (!this.#frozen.has(name)) this.#frozen.set(name, this.tables.get(name)?.freeze());
  }

  get(name: Bytes, keys: readonly Bytes[], maxBytes = Infinity): Promise<(Bytes | undefined)[]> {
    const table = this.#table(name);
    return Promise.resolve(getEach(keys, maxBytes, (key) => table?.get(key)));
  }

  scan(name: Bytes, range: Range, limit: number, options?: ScanOptions): Promise<Row[]> {
    return Promise.resolve(this.#table(name)?.scan(range, limit, options?.reverse ?? false) ?? []);
  }

  nextTable(from: Bytes): Promise<Bytes | undefined> {
    return Promise.resolve(this.#table(DIRECTORY)?.firstKeyFrom(from));
  }

  close(): void {
    this.open.delete(this);
  }

  #table(name: Bytes): Table | undefined {
    return this.#frozen?.has(name) ? this.#frozen.get(name) : this.tables.get(name);
  }
}

export class MemoryStore implements Store {
  readonly durable = false;
  readonly shared = false;
  readonly #tables = new Map<Bytes, Table>();
  readonly #snapshots = new Set<MemorySnapshot>();
  /** Never told of a change, so it always reads the present. */
  readonly #present = new MemorySnapshot(this.#tables, Infinity, this.#snapshots);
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
    const time = this.#running ? this.#running.time - 1 : this.#timeline.now();
    const snapshot = new MemorySnapshot(this.#tables, time, this.#snapshots);
    this.#snapshots.add(snapshot);
    return snapshot;
  }

  glance(): Promise<Snapshot> {
    return this.snapshot();
  }

  pin(): Promise<Snapshot> {
    return this.snapshot();
  }

  update<T>(work: (batch: Batch) => Promise<T> | T): Promise<T> {
    return this.#turns.take(async () => {
      const batch = new BufferedBatch(this.#present, this.#timeline.next());
      this.#running = batch;
      try {
        const result = await work(batch);
        for (const write of batch.writes) this.#apply(write);
        return result;
      } finally {
        this.#running = undefined;
      }
    });
  }

  clear(from: Bytes): Promise<void> {
    return this.#turns.take(() => {
      for (const name of this.#tables.keys()) if (name >= from) this.#drop(name);
    });
  }

  close(): Promise<void> {
    return this.#turns.take(() => {
      for (const name of this.#tables.keys()) this.#preserve(name);
      this.#tables.clear();
    });
  }

  #apply({ table: name, key, value }: Write): void {
    this.#preserve(name);
    let table = this.#tables.get(name);
    if (!table) {
      if (value === undefined) return;
      this.#tables.set(name, (table = new Table()));
      if (name !== DIRECTORY) this.#apply({ table: DIRECTORY, key: name, value: "" });
    }
    table.set(key, value);
    if (value === undefined && table.isEmpty && name !== DIRECTORY) this.#drop(name);
  }

  #drop(name: Bytes): void {
    this.#preserve(name);
    this.#tables.delete(name);
    this.#apply({ table: DIRECTORY, key: name, value: undefined });
  }

  #preserve(name: Bytes): void {
    if (this.#snapshots.size > 0) for (const snapshot of this.#snapshots) snapshot.preserve(name);
  }
}
