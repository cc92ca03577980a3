import type { Bytes } from "../../protocol/bytes.js";
import type { Write } from "../buffered-batch.js";
import { getEach } from "../get-each.js";
import { scanThrough } from "../scan-through.js";
import type { Range, Reader, Row, ScanOptions } from "../store.js";
import type { LevelReader } from "./level-reader.js";

/** Updates that reach the disk together, with one fsync. */
export class Group {
  /** By table and key. A row without a value is deleted. */
  readonly tables = new Map<Bytes, Map<Bytes, Bytes | undefined>>();
  lastTime: number;
  readonly written: Promise<void>;
  succeed!: () => void;
  fail!: (error: Error) => void;

  constructor(readonly firstTime: number) {
    this.lastTime = firstTime;
    this.written = new Promise((resolve, reject) => ([this.succeed, this.fail] = [resolve, reject]));
  }

  add(writes: readonly Write[], time: number): void {
    this.lastTime = time;
    for (const { table, key, value } of writes) {
      let rows = this.tables.get(table);
      if (!rows) this.tables.set(table, (rows = new Map<Bytes, Bytes | undefined>()));
      rows.set(key, value);
    }
  }
}

/** Reads LevelDB as it will be once the groups, oldest first, are written. No group may grow during a read. */
export class QueuedReader implements Reader {
  constructor(
    private readonly stored: LevelReader,
    private readonly groups: readonly Group[],
  ) {}

  get seekCost(): number {
    return this.stored.seekCost;
  }

  get(table: Bytes, keys: readonly Bytes[], maxBytes = Infinity): Promise<(Bytes | undefined)[]> {
    const queued = this.groups.map((group) => group.tables.get(table));
    const read = (key: Bytes): Bytes | undefined => {
      const newest = queued.findLast((rows) => rows?.has(key));
      return newest ? newest.get(key) : this.stored.getNow(table, key);
    };
    return Promise.resolve(getEach(keys, maxBytes, read));
  }

  scan(table: Bytes, range: Range, limit: number, options?: ScanOptions): Promise<Row[]> {
    const queued = this.groups.flatMap((group) => [...(group.tables.get(table) ?? [])]);
    return scanThrough(queued, (...rest) => this.stored.scan(table, range, ...rest), range, limit, options);
  }

  /** Only background work asks this, and it can wait for the disk. */
  async nextTable(from: Bytes): Promise<Bytes | undefined> {
    await this.groups.at(-1)?.written;
    return this.stored.nextTable(from);
  }
}
