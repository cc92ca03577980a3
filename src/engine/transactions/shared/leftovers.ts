// What clients that went away, and servers that died, have left among the rows of transactions.
import { LAST } from "../../../data/ordering.js";
import { LOCKS_TABLE, TRANSACTIONS_TABLE } from "../../../index/tables.js";
import type { Bytes } from "../../../protocol/bytes.js";
import { pagesOf, type Reader, type Store } from "../../../store/store.js";
import type { Transaction } from "../transaction.js";
import { decodeLock, decodeTransaction, type Filed, lockRow, readLocks, readTransactions, writeLock } from "./rows.js";

export const ALL_ROWS = { from: "", to: LAST };

export interface Leftovers {
  /** How many transactions have a row. */
  readonly count: number;
  readonly expired: readonly Filed[];
  /** The names of the locks that list none of them. */
  readonly locks: readonly Bytes[];
}

export async function findLeftovers(
  reader: Reader,
  hasExpired: (transaction: Transaction) => boolean,
): Promise<Leftovers> {
  const ids = new Set<Bytes>();
  const expired: Filed[] = [];
  const locks: Bytes[] = [];
  for await (const rows of pagesOf(reader, TRANSACTIONS_TABLE, ALL_ROWS)) {
    for (const { key, value } of rows) {
      const filed = decodeTransaction(key, value);
      ids.add(key);
      if (hasExpired(filed.transaction)) expired.push(filed);
    }
  }
  for await (const rows of pagesOf(reader, LOCKS_TABLE, ALL_ROWS)) {
    for (const { key, value } of rows) if (!decodeLock(value).holders.some((id) => ids.has(id))) locks.push(key);
  }
  return { count: ids.size, expired, locks };
}

/** Takes the transactions that have ended out of a lock. */
export function pruneLock(store: Store, name: Bytes, nowMs: number): Promise<void> {
  return store.update(
    async (batch) => {
      const lock = (await readLocks(batch, [name]))[0]!;
      const holders = (await readTransactions(batch, lock.holders)).map(({ transaction }) => transaction.id);
      writeLock(batch, name, { ...lock, holders }, nowMs);
    },
    () => ({ rows: [lockRow(name)] }),
  );
}
