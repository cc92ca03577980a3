// What the engine asks of storage: tables of rows sorted by key. A store knows nothing of entities.
//
// A table is named by non-empty bytes without 0x00, and exists while it has a row. Times are microseconds since 1970.
import type { Bytes } from "../protocol/bytes.js";

/** The keys from `from` up to, but not including, `to`. */
export interface Range {
  readonly from: Bytes;
  readonly to: Bytes;
}

export interface Row {
  readonly key: Bytes;
  readonly value: Bytes;
}

export interface ScanOptions {
  /** Start at the end of the range, and go backwards. */
  readonly reverse?: boolean;
  /** The caller will not look at the values, so the store need not fetch them. */
  readonly keysOnly?: boolean;
  /** The store may stop after the row that takes the values past this many bytes. Only no rows then means no more. */
  readonly maxBytes?: number;
}

export interface Reader {
  /** About how many rows of a scan cost as much as starting another. */
  readonly seekCost: number;
  /** The values of `keys`, in order. It stops early, after the value that takes their total past `maxBytes`. */
  get(table: Bytes, keys: readonly Bytes[], maxBytes?: number): Promise<(Bytes | undefined)[]>;
  /** The first `limit` rows of the range. Fewer means that there are no more. */
  scan(table: Bytes, range: Range, limit: number, options?: ScanOptions): Promise<Row[]>;
  /** The first table whose name is not less than `from`, which must not be empty. */
  nextTable(from: Bytes): Promise<Bytes | undefined>;
}

/** An unchanging view of what is durable. It is cheap, is meant to last for one call, and must be closed. */
export interface Snapshot extends Reader {
  /**
   * It holds no update later than this. On an embedded store it holds all others too, and none can follow.
   *
   * A shared store promises that only up to the `notBefore` that was asked for: beyond it, an update in flight may yet
   * commit at an earlier time than this. Without `notBefore` it is taken by its first read, which may move this forward.
   */
  readonly time: number;
  close(): void;
}

/**
 * What a read is about: it concerns the updates that hold one of these rows together with any name, those that share or
 * exclude one of these names, and those without guards.
 */
export interface Scope {
  readonly rows: readonly RowId[];
  readonly names: readonly Bytes[];
}

/** A shared store's snapshot of the present, for a read that has to say of what time it is. */
export interface Present extends Snapshot {
  /**
   * Not before any update that was acknowledged, and not after `time`. The snapshot holds all updates up to this that its
   * scope concerns, and none can follow. Set by the first read.
   */
  readonly exactTime: number;
  /** Stands in for a first read, unless there has been one. */
  take(): Promise<void>;
}

/**
 * One update in the making. Its reads see all earlier updates, durable yet or not, but never its own writes. On a shared
 * store, rows that its guards do not protect may change between two of its reads.
 */
export interface Batch extends Reader {
  /** No other update's, and greater than that of every update that ended before or that it had to wait for. */
  readonly time: number;
  put(table: Bytes, key: Bytes, value: Bytes): void;
  delete(table: Bytes, key: Bytes): void;
}

export interface RowId {
  readonly table: Bytes;
  readonly key: Bytes;
}

/** What an update on a shared store keeps other updates away from. */
export interface Guards {
  /** No other update that holds one of these rows runs meanwhile. They are read in the round trip that takes them. */
  readonly rows: readonly RowId[];
  /** Any number of updates may share a name. Names are opaque, and have nothing to do with rows. */
  readonly shares?: readonly Bytes[];
  /** An update that excludes a name runs apart from all that share or exclude it. */
  readonly excludes?: readonly Bytes[];
  /** Rows to read in that same round trip, without holding them. */
  readonly peeks?: readonly RowId[];
}

export interface Store {
  /** Whether the data outlives the process. */
  readonly durable: boolean;
  /** Whether other processes may be using the same data. */
  readonly shared: boolean;
  /** The wall clock (a shared store's is the database's), or the latest time seen here if that is later. */
  now(): number;
  /** A recent time that is not before any acknowledged update, and at or before which nothing more can commit. */
  settledTime(): Promise<number>;
  /** With `notBefore`, which must have passed, first waits until nothing more can commit at or before that time. */
  snapshot(notBefore?: number): Promise<Snapshot>;
  /**
   * A snapshot of the present for one `get` and no other read, which a shared store answers with one statement. There, each
   * value may be of an instant of its own, or of an update that is not yet durable, and the time says nothing about them.
   */
  glance(): Promise<Snapshot>;
  /**
   * Only a shared store has this. Its first read waits for the updates in flight that `scope` concerns, or without one for
   * all. `isOneGet` promises one `get`, and no other read unless `time` turns out to be after `exactTime`.
   */
  present?(scope: Scope | undefined, isOneGet: boolean): Present;
  /**
   * A snapshot of the present that may stay open for hours, whatever is written or cleared meanwhile. It must hold up no
   * update. A store that cannot keep it any longer fails its reads with UNAVAILABLE, and never shows other rows.
   */
  pin(): Promise<Snapshot>;
  /**
   * Runs `work` as if no other update ran meanwhile, and writes all that it wrote, or nothing if it throws. Settles once
   * its writes, and those it could have read, are durable.
   *
   * With `guards`, a shared store keeps it apart only from the updates that they name, and from those without guards. It
   * may run `work` again, so `work` must change nothing but its batch, and must not wait for the store in other ways.
   */
  update<T>(work: (batch: Batch) => Promise<T> | T, guards?: () => Guards): Promise<T>;
  /** Removes every table whose name is not less than `from`, in turn with the updates, and all or nothing. */
  clear(from: Bytes): Promise<void>;
  /** Waits for the updates that have begun. */
  close(): Promise<void>;
}

export async function getOne(reader: Reader, table: Bytes, key: Bytes): Promise<Bytes | undefined> {
  return (await reader.get(table, [key]))[0];
}

export async function withSnapshot<T>(store: Store, read: (snapshot: Snapshot) => Promise<T>): Promise<T> {
  const snapshot = await store.snapshot();
  try {
    return await read(snapshot);
  } finally {
    snapshot.close();
  }
}

export async function withGlance<T>(store: Store, get: (reader: Reader) => Promise<T>): Promise<T> {
  const glance = await store.glance();
  return get(glance).finally(() => glance.close());
}

/** `Store.settledTime`, for a store whose snapshots all have settled times. */
export function timeOfSnapshot(store: Store): Promise<number> {
  return withSnapshot(store, ({ time }) => Promise.resolve(time));
}

const PAGE_ROWS = 256;

/** All rows of a range, a page at a time. */
export async function* pagesOf(reader: Reader, table: Bytes, { from, to }: Range): AsyncGenerator<Row[]> {
  for (;;) {
    const rows = await reader.scan(table, { from, to }, PAGE_ROWS);
    if (rows.length > 0) yield rows;
    if (rows.length < PAGE_ROWS) return;
    from = `${rows[PAGE_ROWS - 1]!.key}\0`;
  }
}

/** The names of the tables that begin with `prefix`, from the first that is not less than `from`. */
export async function* tablesOf(reader: Reader, prefix: Bytes, from = prefix): AsyncGenerator<Bytes> {
  for (let table = await reader.nextTable(from); table?.startsWith(prefix);) {
    yield table;
    table = await reader.nextTable(`${table}\x01`);
  }
}
