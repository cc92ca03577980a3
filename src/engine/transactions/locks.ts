// Pessimistic concurrency. Locks only decide who waits and who loses; validation at commit is what keeps results right.
//
// Reads take shared locks on keys and on query ranges. A commit that would change something locked waits if the holder
// is older, and aborts the holder if it is younger (wound-wait, as in Spanner). All waits lead to older transactions, so
// there are no deadlocks, and the oldest always wins.
//
// When many transactions read a key and then write it, all but one would do their work for nothing. So a key that has
// just been fought over is hot, and its readers queue up instead of sharing it.
import type { IndexedValues } from "../../data/indexed-values.js";
import { addressId, type Key } from "../../data/key.js";
import { LAST } from "../../data/ordering.js";
import { versionOf, type EntityRecord } from "../../data/record.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Shape } from "../../query/shape.js";
import { anchorsOfEntity, anchorsOfQuery } from "./anchors.js";
import { isOlder, oldestFirst, type Age, type ScanRange, type Transaction } from "./transaction.js";
import { isInScan } from "./validation.js";

export const HOT_MS = 2000;
const MAX_HOT_KEYS = 10_000;

export interface LockedChange {
  readonly key: Key;
  readonly earlier: EntityRecord | undefined;
  readonly before: IndexedValues | undefined;
  readonly after: IndexedValues | undefined;
}

/** Which transactions have claimed which names. */
class Claims {
  readonly #byName = new Map<string, Set<Transaction>>();
  readonly #byTransaction = new Map<Transaction, string[]>();

  get isEmpty(): boolean {
    return this.#byName.size === 0;
  }

  add(transaction: Transaction, name: string): void {
    let claimants = this.#byName.get(name);
    if (!claimants) this.#byName.set(name, (claimants = new Set()));
    if (claimants.has(transaction)) return;
    claimants.add(transaction);
    if (!this.#byTransaction.get(transaction)?.push(name)) this.#byTransaction.set(transaction, [name]);
  }

  has(name: string): boolean {
    return this.#byName.has(name);
  }

  on(name: string): Iterable<Transaction> {
    return this.#byName.get(name) ?? [];
  }

  release(transaction: Transaction): void {
    for (const name of this.#byTransaction.get(transaction) ?? []) {
      const claimants = this.#byName.get(name)!;
      claimants.delete(transaction);
      if (claimants.size === 0) this.#byName.delete(name);
    }
    this.#byTransaction.delete(transaction);
  }
}

export class Locks {
  /** By address id: the transactions that have read the key, or are waiting to. */
  readonly #keys = new Claims();
  /** The transactions that have queried, by partition id and kind (empty if kindless), and again by those and anchor. */
  readonly #kinds = new Claims();
  /** By address id: until when it is hot. */
  readonly #hot = new Map<Bytes, number>();

  /** Gives the hot keys among those claimed. */
  claimKeys(transaction: Transaction, ids: readonly Bytes[]): Bytes[] {
    for (const id of ids) this.#keys.add(transaction, id);
    const now = performance.now();
    return ids.filter((id) => (this.#hot.get(id) ?? 0) > now && !transaction.reads.keys.has(id));
  }

  /** Locks all rows of a query that is about to run. Its read set then says how many of them stay locked. */
  claimRows(transaction: Transaction, shape: Shape): void {
    transaction.runningScan = { shape, from: "", to: LAST };
    const kind = shape.partition.id + (shape.kind ?? "");
    this.#kinds.add(transaction, kind);
    for (const anchor of anchorsOfQuery(shape)) this.#kinds.add(transaction, `${kind}\0${anchor}`);
  }

  /** Who is ahead of a transaction in the queues for these keys, oldest first. */
  ahead(transaction: Transaction, ids: readonly Bytes[]): Transaction[] {
    const claimants = ids.flatMap((id) => [...this.#keys.on(id)]);
    const older = claimants.filter((other) => other.state === "committing" || isOlder(other.age, transaction.age));
    return oldestFirst(older);
  }

  /** The other open transactions that have read what a commit would change. */
  holdersOf(changes: readonly LockedChange[], age: Age, writer: Transaction | undefined): Set<Transaction> {
    const holders = new Set<Transaction>();
    const isRival = (other: Transaction): boolean => other !== writer && other.state === "open";
    for (const change of this.#keys.isEmpty ? [] : changes) {
      const id = addressId(change.key);
      for (const other of this.#keys.on(id)) {
        if (!isRival(other)) continue;
        if (hasReadKey(other, change)) holders.add(other);
        if (writer?.reads.keys.has(id)) this.heat(id);
      }
    }
    for (const change of this.#kinds.isEmpty ? [] : changes) {
      for (const other of this.#queriersOf(change)) {
        if (isRival(other) && hasScanned(other, change, age)) holders.add(other);
      }
    }
    return holders;
  }

  /** Those with a query that may find the entity in either state. */
  #queriersOf(change: LockedChange): Set<Transaction> {
    const { partition, kind } = change.key;
    const queriers = new Set<Transaction>();
    for (const name of [partition.id + kind, partition.id].filter((name) => this.#kinds.has(name))) {
      for (const anchor of [change.before, change.after].flatMap((state) => (state ? anchorsOfEntity(state) : []))) {
        for (const other of this.#kinds.on(`${name}\0${anchor}`)) queriers.add(other);
      }
    }
    return queriers;
  }

  heat(id: Bytes): void {
    if (this.#hot.size >= MAX_HOT_KEYS) this.#hot.clear();
    this.#hot.set(id, performance.now() + HOT_MS);
  }

  release(transaction: Transaction): void {
    this.#keys.release(transaction);
    this.#kinds.release(transaction);
  }

  forgetHeat(): void {
    this.#hot.clear();
  }
}

/** One that read an older version is beaten already, and must not make the writer lose as well. */
export function hasReadKey({ reads }: Transaction, { key, earlier }: LockedChange): boolean {
  return reads.keys.get(addressId(key))?.version === versionOf(earlier);
}

/** A query that is still running holds off younger writers, but is no reason to abort its transaction. */
export function hasScanned({ runningScan, reads, age }: Transaction, change: LockedChange, writer: Age): boolean {
  const scans = runningScan && isOlder(age, writer) ? [...reads.scans, runningScan] : reads.scans;
  return scans.some((scan) => touches(change, scan));
}

function touches({ key, before, after }: LockedChange, scan: ScanRange): boolean {
  const { partition, kind = key.kind } = scan.shape;
  return partition.id === key.partition.id && kind === key.kind && (isInScan(scan, before) || isInScan(scan, after));
}
