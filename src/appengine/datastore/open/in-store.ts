// Open transactions where every server finds them. A transaction's row, which guards its writes, is under its handle;
// each write follows under the handle and a digest of its name. A handle begins with its minute, so old rows lie first.
import { createHash, randomInt } from "node:crypto";
import { LAST } from "../../../data/ordering.js";
import type { Bytes } from "../../../protocol/bytes.js";
import { getOne, pagesOf, withGlance, type Guards, type Reader, type Store } from "../../../store/store.js";
import {
  expired,
  holding,
  LIFETIME_MICROS,
  type Ended,
  type OpenTransaction,
  type OpenTransactions,
  type Writes,
} from "./open-transactions.js";

/** A reset clears it with the data. */
export const HELD_TABLE = "#appengine";

const MINUTE_MICROS = 60e6;
const RANDOM_BITS = 38;
const SWEEP_ROWS = 500;

const firstHandleAt = (time: number): bigint => BigInt(Math.floor(time / MINUTE_MICROS)) << BigInt(RANDOM_BITS);
const keyOf = (handle: bigint): Bytes => handle.toString(16).padStart(16, "0");
const guarding = (key: Bytes) => (): Guards => ({ rows: [{ table: HELD_TABLE, key }] });

export class TransactionsInStore implements OpenTransactions {
  #nextSweep = 0;

  constructor(private readonly store: Store) {}

  now(): number {
    return this.store.now();
  }

  async add(transaction: OpenTransaction): Promise<bigint> {
    if (this.now() >= this.#nextSweep) await this.#sweep();
    for (;;) {
      const handle = firstHandleAt(this.now()) + BigInt(randomInt(2 ** RANDOM_BITS));
      const key = keyOf(handle);
      const isAdded = await this.store.update(async (batch) => {
        if (await read(batch, key)) return false;
        batch.put(HELD_TABLE, key, JSON.stringify(transaction));
        return true;
      }, guarding(key));
      if (isAdded) return handle;
    }
  }

  get(handle: bigint): Promise<OpenTransaction | undefined> {
    return withGlance(this.store, (reader) => read(reader, keyOf(handle)));
  }

  update(
    handle: bigint,
    change: (transaction: OpenTransaction) => OpenTransaction,
    writes: Writes = new Map(),
  ): Promise<void> {
    const key = keyOf(handle);
    const keys = [...writes.keys()].map((name) => key + createHash("sha256").update(name).digest("base64url"));
    return this.store.update(async (batch) => {
      const transaction = await read(batch, key);
      if (!transaction) throw expired();
      const replaced = transaction.heldBytes > 0 && keys.length > 0 ? await batch.get(HELD_TABLE, keys) : [];
      batch.put(HELD_TABLE, key, JSON.stringify(holding(change(transaction), writes, replaced)));
      [...writes.values()].forEach((mutation, i) => batch.put(HELD_TABLE, keys[i]!, mutation));
    }, guarding(key));
  }

  remove(handle: bigint): Promise<Ended | undefined> {
    const key = keyOf(handle);
    return this.store.update(async (batch) => {
      const transaction = await read(batch, key);
      if (!transaction) return undefined;
      batch.delete(HELD_TABLE, key);
      const mutations: Bytes[] = [];
      if (transaction.heldBytes === 0) return { transaction, mutations };
      for await (const rows of pagesOf(batch, HELD_TABLE, { from: `${key}\0`, to: key + LAST })) {
        for (const row of rows) {
          mutations.push(row.value);
          batch.delete(HELD_TABLE, row.key);
        }
      }
      return { transaction, mutations };
    }, guarding(key));
  }

  forget(): void {}

  /** Removes what apps have abandoned. The engine has ended those transactions, so none of them can commit in part. */
  async #sweep(): Promise<void> {
    this.#nextSweep = this.now() + MINUTE_MICROS;
    const range = { from: "", to: keyOf(firstHandleAt(this.now() - LIFETIME_MICROS - MINUTE_MICROS)) };
    const swept = await this.store.update(
      async (batch) => {
        const rows = await batch.scan(HELD_TABLE, range, SWEEP_ROWS, { keysOnly: true });
        for (const { key } of rows) batch.delete(HELD_TABLE, key);
        return rows.length;
      },
      () => ({ rows: [], excludes: [HELD_TABLE] }),
    );
    if (swept === SWEEP_ROWS) this.#nextSweep = 0;
  }
}

async function read(reader: Reader, key: Bytes): Promise<OpenTransaction | undefined> {
  const row = await getOne(reader, HELD_TABLE, key);
  return row === undefined ? undefined : (JSON.parse(row) as OpenTransaction);
}
