import { randomBytes } from "node:crypto";
import type { Bytes } from "../../../protocol/bytes.js";
import type { Clock } from "../../../protocol/clock.js";
import { StatusError } from "../../../protocol/status.js";
import {
  expired,
  holding,
  LIFETIME_MICROS,
  type Ended,
  type OpenTransaction,
  type OpenTransactions,
  type Writes,
} from "./open-transactions.js";

const MAX_HELD_BYTES = 512 * 2 ** 20;
/** What a transaction is taken to weigh besides its writes. */
const OVERHEAD_BYTES = 1024;

interface Entry {
  transaction: OpenTransaction;
  readonly begunAt: number;
  readonly writes: Map<Bytes, Bytes>;
}

export class TransactionsInMemory implements OpenTransactions {
  /** Oldest first. */
  readonly #open = new Map<bigint, Entry>();
  #heldBytes = 0;

  constructor(readonly now: Clock) {}

  add(transaction: OpenTransaction): Promise<bigint> {
    return new Promise((resolve) => {
      const begunAt = this.now();
      for (const [handle, oldest] of this.#open) {
        if (begunAt - oldest.begunAt <= LIFETIME_MICROS) break;
        void this.remove(handle);
      }
      this.#hold(OVERHEAD_BYTES);
      const handle = randomBytes(8).readBigUInt64LE() >> 1n;
      this.#open.set(handle, { transaction, begunAt, writes: new Map() });
      resolve(handle);
    });
  }

  get(handle: bigint): Promise<OpenTransaction | undefined> {
    return Promise.resolve(this.#open.get(handle)?.transaction);
  }

  update(
    handle: bigint,
    change: (transaction: OpenTransaction) => OpenTransaction,
    writes: Writes = new Map(),
  ): Promise<void> {
    return new Promise((resolve) => {
      const entry = this.#open.get(handle);
      if (!entry) throw expired();
      const replaced = [...writes.keys()].map((name) => entry.writes.get(name));
      const changed = holding(change(entry.transaction), writes, replaced);
      this.#hold(changed.heldBytes - entry.transaction.heldBytes);
      entry.transaction = changed;
      for (const [name, mutation] of writes) entry.writes.set(name, mutation);
      resolve();
    });
  }

  remove(handle: bigint): Promise<Ended | undefined> {
    const entry = this.#open.get(handle);
    if (entry) this.#heldBytes -= OVERHEAD_BYTES + entry.transaction.heldBytes;
    this.#open.delete(handle);
    return Promise.resolve(entry && { transaction: entry.transaction, mutations: [...entry.writes.values()] });
  }

  forget(): void {
    this.#open.clear();
    this.#heldBytes = 0;
  }

  #hold(bytes: number): void {
    if (this.#heldBytes + bytes > MAX_HELD_BYTES) {
      throw new StatusError("RESOURCE_EXHAUSTED", "Too many transactions are open. Commit or roll some back.");
    }
    this.#heldBytes += bytes;
  }
}
