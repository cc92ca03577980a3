// How transactions and their locks lie in a shared store. Servers of different versions read each other's rows.
import { addressId } from "../../../data/key.js";
import { Partition } from "../../../data/partition.js";
import { LOCKS_TABLE, TRANSACTIONS_TABLE } from "../../../index/tables.js";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../../../protocol/bytes.js";
import type { Batch, Reader, RowId } from "../../../store/store.js";
import { type Age, type ScanRead, Transaction, type VersionRead } from "../transaction.js";

/** Partitions are given by their ids. */
interface TransactionRow {
  readonly databaseId: Bytes;
  readonly readOnly: boolean;
  readonly age: Age;
  readonly isRetry: boolean;
  readonly state: "open" | "aborted";
  readonly time: number;
  readonly startedAt: number;
  readonly idleSince: number;
  readonly isTorn: boolean;
  readonly isPlace?: boolean;
  readonly revision: number;
  readonly claims: readonly Bytes[];
  readonly keys: readonly VersionRow[];
  readonly groups: readonly VersionRow[];
  readonly scans: readonly (Omit<ScanRead, "shape"> & {
    shape: Omit<ScanRead["shape"], "partition">;
    partition: Bytes;
  })[];
}

type VersionRow = readonly [partition: Bytes, path: Bytes, version: number];

/** What a row has besides the transaction, and what the transaction was when it was read from there. */
export interface Filing {
  /** Counts the writes of the row. 0 if there has been none. */
  readonly revision: number;
  /** The names of the locks that list it. */
  readonly claims: ReadonlySet<Bytes>;
  readonly time: number;
  readonly idleSince: number;
  readonly scans: number;
  readonly reads: number;
}

export interface Filed {
  readonly transaction: Transaction;
  readonly filing: Filing;
}

export interface Lock {
  /** The ids of the transactions that have read what it names, or are waiting to. Some may have ended. */
  holders: Bytes[];
  /** Until when its readers queue. */
  hotUntil: number;
}

export const transactionRow = (id: Bytes): RowId => ({ table: TRANSACTIONS_TABLE, key: id });
export const lockRow = (name: Bytes): RowId => ({ table: LOCKS_TABLE, key: name });

/** The lock of the queries of a kind, or of kindless ones. That of an entity is its address id, which begins otherwise. */
export const kindLock = ({ id }: Partition, kind = ""): Bytes => `*${id}${encodeUtf8(kind)}`;

export function filingOf(transaction: Transaction, revision: number, claims: ReadonlySet<Bytes>): Filing {
  const { time, idleSince, reads } = transaction;
  return { revision, claims, time, idleSince, scans: reads.scans.length, reads: reads.keys.size + reads.groups.size };
}

const versionRows = (reads: ReadonlyMap<Bytes, VersionRead>): VersionRow[] =>
  Array.from(reads.values(), ({ partition, path, version }) => [partition.id, path, version]);

export function encodeTransaction({ transaction, filing }: Filed): Bytes {
  const { databaseId, readOnly, age, isRetry, time, startedAt, idleSince, isTorn, isPlace, reads } = transaction;
  const row: TransactionRow = {
    ...{ databaseId, readOnly, age, isRetry, time, startedAt, idleSince, isTorn, isPlace },
    state: transaction.state === "aborted" ? "aborted" : "open",
    revision: filing.revision,
    claims: [...filing.claims],
    keys: versionRows(reads.keys),
    groups: versionRows(reads.groups),
    scans: reads.scans.map(({ shape: { partition, ...shape }, ...scan }) => ({
      ...scan,
      shape,
      partition: partition.id,
    })),
  };
  return encodeUtf8(JSON.stringify(row));
}

export function decodeTransaction(id: Bytes, stored: Bytes): Filed {
  const row = JSON.parse(decodeUtf8(stored)) as TransactionRow;
  const transaction = new Transaction(id, row.databaseId, row.readOnly, row.age, row.isRetry, row.time, row.startedAt);
  Object.assign(transaction, {
    state: row.state,
    idleSince: row.idleSince,
    isTorn: row.isTorn,
    isPlace: !!row.isPlace,
  });
  let latest: Partition | undefined;
  const partitionOf = (id: Bytes): Partition => (latest?.id === id ? latest : (latest = Partition.decode(id)));
  const { reads } = transaction;
  for (const name of ["keys", "groups"] as const) {
    for (const [partition, path, version] of row[name]) {
      const read = { partition: partitionOf(partition), path, version };
      reads[name].set(addressId(read), read);
    }
  }
  for (const { partition, shape, ...scan } of row.scans) {
    reads.scans.push({ ...scan, shape: { ...shape, partition: partitionOf(partition) } });
  }
  return { transaction, filing: filingOf(transaction, row.revision, new Set(row.claims)) };
}

/** Leaves out those that have no row. */
export async function readTransactions(reader: Reader, ids: readonly Bytes[]): Promise<Filed[]> {
  const rows = ids.length > 0 ? await reader.get(TRANSACTIONS_TABLE, ids) : [];
  return rows.flatMap((row, i) => (row === undefined ? [] : decodeTransaction(ids[i]!, row)));
}

export const decodeLock = (row: Bytes): Lock => JSON.parse(decodeUtf8(row)) as Lock;

export async function readLocks(reader: Reader, names: readonly Bytes[]): Promise<Lock[]> {
  const rows = names.length > 0 ? await reader.get(LOCKS_TABLE, names) : [];
  return rows.map((row) => (row === undefined ? { holders: [], hotUntil: 0 } : decodeLock(row)));
}

/** A lock that has no holder and is cold has no row. */
export function writeLock(batch: Batch, name: Bytes, lock: Lock, now: number): void {
  if (lock.holders.length === 0 && lock.hotUntil <= now) batch.delete(LOCKS_TABLE, name);
  else batch.put(LOCKS_TABLE, name, encodeUtf8(JSON.stringify(lock)));
}
