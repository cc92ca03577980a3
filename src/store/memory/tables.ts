// The tables of a memory store, and views of them. A commit takes effect at once, but its rows may be put in place
// afterwards, a few at a time. Whoever reads a table before that first puts in the rest of that table's rows.
import type { Bytes } from "../../protocol/bytes.js";
import type { Write } from "../buffered-batch.js";
import { getEach } from "../get-each.js";
import type { Range, Row, ScanOptions, Snapshot } from "../store.js";
import { Table } from "./table.js";

/** The table whose keys are the names of the others. */
const DIRECTORY = "";

/** Reads the live tables, except those that have changed since it was taken. Until one does, it costs nothing. */
class MemorySnapshot implements Snapshot {
  readonly seekCost = 16;
  #frozen: Map<Bytes, Table | undefined> | undefined;

  constructor(
    private readonly tables: Tables,
    readonly time: number,
    private readonly open: Set<MemorySnapshot>,
  ) {}

  /** Must be called before the table changes. */
  preserve(name: Bytes): void {
    this.#frozen ??= new Map();
    if (!this.#frozen.has(name)) this.#frozen.set(name, this.tables.live(name)?.freeze());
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
    return this.#frozen?.has(name) ? this.#frozen.get(name) : this.tables.live(name);
  }
}

export class Tables {
  readonly #directory = new Table();
  readonly #byName = new Map<Bytes, Table>([[DIRECTORY, this.#directory]]);
  readonly #snapshots = new Set<MemorySnapshot>();
  /** By table, the committed writes of which some are not in place yet. */
  readonly #backlog = new Map<Bytes, { readonly writes: Write[]; placed: number }>();
  /** Never told of a change, so it always reads the present. */
  readonly present: Snapshot = new MemorySnapshot(this, Infinity, this.#snapshots);

  snapshot(time: number): Snapshot {
    const snapshot = new MemorySnapshot(this, time, this.#snapshots);
    this.#snapshots.add(snapshot);
    return snapshot;
  }

  /** The table with all that has been committed to it. */
  live(name: Bytes): Table | undefined {
    if (this.#backlog.size > 0) {
      if (name === DIRECTORY) this.place(Infinity);
      else this.#placeIn(name, Infinity);
    }
    return this.#byName.get(name);
  }

  /** Requires that the rows of the commit before it are in place. */
  commit(writes: readonly Write[]): void {
    if (writes.length > 0) this.#preserve(DIRECTORY);
    for (const write of writes) {
      if (this.#backlog.get(write.table)?.writes.push(write)) continue;
      this.#preserve(write.table);
      this.#backlog.set(write.table, { writes: [write], placed: 0 });
    }
  }

  /** Puts up to `count` committed rows in place. Gives true if none is left. */
  place(count: number): boolean {
    for (const name of this.#backlog.keys()) {
      count -= this.#placeIn(name, count);
      if (count === 0) break;
    }
    return this.#backlog.size === 0;
  }

  /** Removes the tables whose names are not less than `from`, which must not be empty. */
  clear(from: Bytes): void {
    this.#preserve(DIRECTORY);
    for (const name of this.#byName.keys()) {
      if (name < from) continue;
      this.#preserve(name);
      this.#enter(name, undefined);
    }
  }

  /** Gives the number of rows placed. */
  #placeIn(name: Bytes, count: number): number {
    const backlog = this.#backlog.get(name);
    if (!backlog) return 0;
    const { writes, placed } = backlog;
    const end = (backlog.placed = Math.min(placed + count, writes.length));
    if (end === writes.length) this.#backlog.delete(name);
    const known = this.#byName.get(name);
    const table = known ?? new Table();
    for (let i = placed; i < end; i++) table.set(writes[i]!.key, writes[i]!.value);
    if (table.isEmpty) this.#enter(name, undefined);
    else if (!known) this.#enter(name, table);
    return end - placed;
  }

  #enter(name: Bytes, table: Table | undefined): void {
    if (table) this.#byName.set(name, table);
    else this.#byName.delete(name);
    this.#directory.set(name, table && "");
  }

  #preserve(name: Bytes): void {
    if (this.#snapshots.size > 0) for (const snapshot of this.#snapshots) snapshot.preserve(name);
  }
}
