// Transactions in the memory of the one server that has the store.
import { clearInterval, setInterval } from "node:timers";
import { type Address, addressId } from "../../data/key.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { Shape } from "../../query/shape.js";
import type { Batch, Guards } from "../../store/store.js";
import { Locks, type LockedChange } from "./locks.js";
import { type Age, isOlder, type Transaction } from "./transaction.js";
import { Transactions, type Way } from "./transactions.js";

const SWEEP_MS = 250;

export class LocalTransactions extends Transactions {
  protected readonly updateMs = 0;
  readonly #open = new Map<Bytes, Transaction>();
  readonly #locks = new Locks();
  #sweeper: NodeJS.Timeout | undefined;

  get count(): number {
    return this.#open.size;
  }

  oldestTime(): number {
    let oldest = Infinity;
    for (const { state, time, reads } of this.#open.values()) {
      if (state === "open") oldest = Math.min(oldest, reads.scans[0]?.time ?? time);
    }
    return oldest;
  }

  protected add(transaction: Transaction): void {
    this.#open.set(transaction.id, transaction);
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
  }

  protected load(id: Bytes): Transaction | undefined {
    return this.#open.get(id);
  }

  /** A call runs after the transaction's earlier ones. */
  run<T>(transaction: Transaction, work: () => Promise<T>): Promise<T> {
    return transaction.turns.take(async () => {
      this.checkOpen(transaction);
      transaction.idleSince = Infinity;
      try {
        return await work();
      } finally {
        transaction.idleSince = this.settings.nowMs();
        transaction.runningScan = undefined;
      }
    });
  }

  read<T>(transaction: Transaction, work: () => Promise<T>): Promise<T> {
    return this.run(transaction, work);
  }

  abort(transaction: Transaction, conflicts: readonly Bytes[] = []): void {
    if (this.settings.pessimistic) for (const id of conflicts) this.#locks.heat(id);
    transaction.lostOn ??= conflicts[0];
    if (transaction.state === "open") this.#release(transaction, "aborted");
  }

  discard(transaction: Transaction): void {
    this.abort(transaction);
  }

  end(transaction: Transaction): void {
    this.#open.delete(transaction.id);
    this.#release(transaction, "ended");
  }

  forgetAll(): void {
    for (const transaction of this.#open.values()) this.end(transaction);
    this.#locks.forgetHeat();
    this.#sweep();
  }

  close(): void {
    this.forgetAll();
  }

  protected claimKeys(transaction: Transaction, ids: readonly Bytes[]): Bytes[] {
    return this.#locks.claimKeys(transaction, ids);
  }

  protected ahead(transaction: Transaction, ids: readonly Bytes[]): Transaction[] {
    return this.#locks.ahead(transaction, ids);
  }

  protected claimRows(transaction: Transaction, shape: Shape): void {
    this.#locks.claimRows(transaction, shape);
  }

  async waitFor(holder: Transaction, waiter: Transaction | undefined, deadline: number, call: Call): Promise<boolean> {
    const released = Promise.race([holder.released, (waiter ?? holder).released]);
    const wasReleased = await call.waitUpTo(released, deadline - performance.now());
    if (waiter) this.checkOpen(waiter);
    return wasReleased;
  }

  takePlace(): undefined {}

  guardsFor(): Guards {
    return { rows: [] };
  }

  confirm(_: Batch, writer: Transaction): void {
    if (writer.hasLostToRewrite) this.abort(writer);
    this.checkOpen(writer);
  }

  override noteRewrites(keys: () => readonly Address[], writer: Transaction | undefined): void {
    if (this.settings.pessimistic || this.count === 0) return;
    const ids = new Set(keys().map(addressId));
    for (const other of ids.size > 0 ? this.#open.values() : []) {
      if (other !== writer && [...other.reads.keys.keys()].some((id) => ids.has(id))) other.hasLostToRewrite = true;
    }
  }

  /** It aborts the younger transactions that are in the way at once. */
  clearWay(_: Batch, changes: readonly LockedChange[], age: Age, writer: Transaction | undefined): Way {
    if (writer) this.checkOpen(writer);
    const holders = this.settings.pessimistic && this.count > 0 ? [...this.#locks.holdersOf(changes, age, writer)] : [];
    const older = holders.find((holder) => isOlder(holder.age, age));
    if (older) return { holder: older };
    for (const holder of holders) this.abort(holder);
    if (writer) writer.state = "committing";
    return {};
  }

  #release(transaction: Transaction, state: "aborted" | "ended"): void {
    transaction.state = state;
    this.#locks.release(transaction);
    transaction.release();
  }

  #sweep(): void {
    for (const transaction of this.#open.values()) if (this.hasExpired(transaction)) this.end(transaction);
    if (this.#open.size > 0) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }
}
