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
import { versionOf, type EntityRecord } from "../../data/record.js";
import type { Bytes } from "../../protocol/bytes.js";
import { isOlder, type Age, type Transaction } from "./transaction.js";
import { isInScan } from "./validation.js";

const HOT_MS = 2000;
const MAX_HOT_KEYS = 10_000;

export interface LockedChange {
  readonly key: Key;
  readonly earlier: EntityRecord | undefined;
  readonly before: IndexedValues | undefined;
  readonly after: IndexedValues | undefined;
}

export class Locks {
  /** By address id: the transactions that have read the key, or are waiting to. */
  readonly #claims = new Map<Bytes, Set<Transaction>>();
  readonly #claimed = new Map<Transaction, Bytes[]>();
  readonly #scanners = new Set<Transaction>();
  /** By address id: until when it is hot. */
  readonly #hot = new Map<Bytes, number>();

  /** Gives the hot keys among those claimed. */
  claimKeys(transaction: Transaction, ids: readonly Bytes[]): Bytes[] {
    let claimed = this.#claimed.get(transaction);
    if (!claimed) this.#claimed.set(transaction, (claimed = []));
    for (const id of ids) {
      let claimants = this.#claims.get(id);
      if (!claimants) this.#claims.set(id, (claimants = new Set()));
      if (claimants.size < claimants.add(transaction).size) claimed.push(id);
    }
    const now = performance.now();
    return ids.filter((id) => (this.#hot.get(id) ?? 0) > now && !transaction.reads.keys.has(id));
  }

  claimScans(transaction: Transaction): void {
    this.#scanners.add(transaction);
  }

  /** Who is ahead of a transaction in the queues for these keys, oldest first. */
  ahead(transaction: Transaction, ids: readonly Bytes[]): Transaction[] {
    const claimants = ids.flatMap((id) => [...(this.#claims.get(id) ?? [])]);
    const older = claimants.filter((other) => other.state === "committing" || isOlder(other.age, transaction.age));
    return older.sort((a, b) => (isOlder(a.age, b.age) ? -1 : 1));
  }

  /** The other open transactions that have read what a commit would change. */
  holdersOf(changes: readonly LockedChange[], age: Age, writer: Transaction | undefined): Set<Transaction> {
    const holders = new Set<Transaction>();
    const isRival = (other: Transaction): boolean => other !== writer && other.state === "open";
    for (const { key, earlier } of this.#claims.size > 0 ? changes : []) {
      const id = addressId(key);
      for (const other of this.#claims.get(id) ?? []) {
        if (!isRival(other)) continue;
        // One that read an older version is beaten already, and must not make the writer lose as well.
        if (other.reads.keys.get(id)?.version === versionOf(earlier)) holders.add(other);
        if (writer?.reads.keys.has(id)) this.heat(id);
      }
    }
    for (const other of this.#scanners) {
      // A query that is still running holds off younger writers, but is no reason to abort its transaction.
      const { runningScan, reads } = other;
      const scans = runningScan && isOlder(other.age, age) ? [...reads.scans, runningScan] : reads.scans;
      const isTouched = ({ key, before, after }: LockedChange): boolean =>
        scans.some(
          (scan) =>
            scan.shape.partition.id === key.partition.id &&
            (scan.shape.kind ?? key.kind) === key.kind &&
            (isInScan(scan, before) || isInScan(scan, after)),
        );
      if (isRival(other) && changes.some(isTouched)) holders.add(other);
    }
    return holders;
  }

  heat(id: Bytes): void {
    if (this.#hot.size >= MAX_HOT_KEYS) this.#hot.clear();
    this.#hot.set(id, performance.now() + HOT_MS);
  }

  release(transaction: Transaction): void {
    for (const id of this.#claimed.get(transaction) ?? []) {
      const claimants = this.#claims.get(id)!;
      claimants.delete(transaction);
      if (claimants.size === 0) this.#claims.delete(id);
    }
    this.#claimed.delete(transaction);
    this.#scanners.delete(transaction);
  }

  forgetHeat(): void {
    this.#hot.clear();
  }
}
