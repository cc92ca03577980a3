// The open transactions of this server: their beginning, their end, and their waits for each other.
import { clearInterval, setInterval } from "node:timers";
import { addressId, type Address } from "../../data/key.js";
import type { Database } from "../../data/partition.js";
import type { Rules } from "../../data/rules.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { wallMicros } from "../../protocol/clock.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { defaultOrder } from "../../query/order.js";
import type { Query } from "../../query/query.js";
import { shapeOf } from "../../query/shape.js";
import { Backoff } from "./backoff.js";
import { bornOf, isTransactionId, writeTransactionId } from "./id.js";
import { Locks, type LockedChange } from "./locks.js";
import { isOlder, Transaction, type Age } from "./transaction.js";

const SWEEP_MS = 250;
/** How long the readers of a hot key wait for a holder that makes no progress, before they share the key with it. */
const STALL_MS = 250;

export interface TransactionSettings {
  readonly pessimistic: boolean;
  readonly lockTimeoutMs: number;
  readonly lifetimeMs: number;
  /** Replaces the mode's own idle limit. */
  readonly idleTimeoutMs: number | undefined;
  /** The clock by which transactions expire. */
  readonly nowMs: () => number;
}

export class Transactions {
  readonly #open = new Map<Bytes, Transaction>();
  readonly #locks: Locks | undefined;
  readonly #backoff = new Backoff();
  #sequence = 0;
  #sweeper: NodeJS.Timeout | undefined;

  constructor(
    private readonly rules: Rules,
    readonly settings: TransactionSettings,
  ) {
    this.#locks = settings.pessimistic ? new Locks() : undefined;
  }

  /** The age of a transaction, or of a lone commit, that starts now. */
  newAge(): Age {
    return { born: wallMicros(), sequence: ++this.#sequence };
  }

  /** `previous` is only a hint, so any bytes will do. */
  begin(database: Database, readOnly: boolean, time: number, previous: Bytes): Transaction {
    let age = this.newAge();
    const isRetry = isTransactionId(previous);
    if (isRetry) {
      age = { ...age, born: Math.min(age.born, bornOf(previous)) };
      // A retry must not wait for the attempt that it replaces.
      const replaced = this.#open.get(previous);
      if (replaced?.databaseId === database.id) this.abort(replaced);
    }
    const id = writeTransactionId(time, age);
    const transaction = new Transaction(id, database.id, readOnly, age, isRetry, time, this.settings.nowMs());
    this.#open.set(transaction.id, transaction);
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
    return transaction;
  }

  /** Nothing if it has ended or expired. Throws if the id is malformed. */
  find(database: Database, id: Bytes): Transaction | undefined {
    if (!isTransactionId(id)) throw invalidArgument("Invalid transaction.");
    const transaction = this.#open.get(id);
    if (transaction && this.#hasExpired(transaction)) this.end(transaction);
    return transaction?.databaseId === database.id && transaction.state !== "ended" ? transaction : undefined;
  }

  get(database: Database, id: Bytes): Transaction {
    const transaction = this.find(database, id);
    if (!transaction) throw expired();
    return transaction;
  }

  /** Runs one of a transaction's calls, after its earlier ones, if it is still open by then. */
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

  checkOpen({ state }: Transaction): void {
    if (state === "aborted") throw this.contention();
    if (state === "ended") throw expired();
  }

  contention(detail = ""): StatusError {
    return new StatusError("ABORTED", detail + this.rules.contentionMessage);
  }

  /** Frees what it holds. Its calls are answered ABORTED until its client ends it. */
  abort(transaction: Transaction, conflicts: readonly Bytes[] = []): void {
    for (const id of conflicts) this.#locks?.heat(id);
    transaction.lostOn ??= conflicts[0];
    if (transaction.state === "open") this.#release(transaction, "aborted");
  }

  /** Holds back the answer to a commit that lost. With locks, the losers queue instead. */
  async backOff(subject: Bytes): Promise<void> {
    if (!this.#locks) await this.#backoff.afterLoss(subject);
  }

  end(transaction: Transaction): void {
    this.#open.delete(transaction.id);
    this.#release(transaction, "ended");
  }

  endAll(): void {
    for (const transaction of this.#open.values()) this.end(transaction);
    this.#locks?.forgetHeat();
    this.#sweep();
  }

  /** The earliest snapshot that an open transaction reads. */
  oldestTime(): number {
    let oldest = Infinity;
    for (const { state, time, reads } of this.#open.values()) {
      if (state === "open") oldest = Math.min(oldest, reads.scans[0]?.time ?? time);
    }
    return oldest;
  }

  /** Locks keys that are about to be read. Gives true if they have been fought over, so the snapshot may well be stale. */
  async lockKeys(transaction: Transaction, addresses: readonly Address[], call: Call): Promise<boolean> {
    const locks = this.#locks;
    if (!locks || transaction.readOnly) return false;
    const hot = locks.claimKeys(transaction, addresses.map(addressId));
    if (hot.length === 0) return transaction.isRetry;
    const deadline = performance.now() + this.settings.lockTimeoutMs;
    for (let ahead = locks.ahead(transaction, hot); ahead.length > 0;) {
      const head = ahead[0];
      const wasReleased = await this.waitFor(
        ahead.at(-1)!,
        transaction,
        Math.min(deadline, performance.now() + STALL_MS),
        call,
      );
      ahead = locks.ahead(transaction, hot);
      if (!wasReleased && (ahead[0] === head || performance.now() >= deadline)) break;
    }
    return true;
  }

  /** Locks the rows of a query that is about to run. Gives true as `lockKeys` does. */
  lockQuery(transaction: Transaction, query: Query): boolean {
    if (!this.#locks || transaction.readOnly) return false;
    this.#locks.claimRows(transaction, shapeOf(query, defaultOrder(query), this.rules));
    return transaction.isRetry;
  }

  /** Gives a transaction that a commit has to wait for. If there is none, it aborts the younger ones in the way. */
  clearWayFor(changes: readonly LockedChange[], age: Age, writer: Transaction | undefined): Transaction | undefined {
    if (!this.#locks || this.#open.size === 0) return undefined;
    const holders = [...this.#locks.holdersOf(changes, age, writer)];
    const older = holders.find((holder) => isOlder(holder.age, age));
    if (!older) for (const holder of holders) this.abort(holder);
    return older;
  }

  /** Gives false if `deadline` comes before `holder` lets go. Throws if the waiter is aborted meanwhile. */
  async waitFor(holder: Transaction, waiter: Transaction | undefined, deadline: number, call: Call): Promise<boolean> {
    const released = Promise.race([holder.released, (waiter ?? holder).released]);
    const wasReleased = await call.waitUpTo(released, deadline - performance.now());
    if (waiter) this.checkOpen(waiter);
    return wasReleased;
  }

  #release(transaction: Transaction, state: "aborted" | "ended"): void {
    transaction.state = state;
    this.#locks?.release(transaction);
    transaction.release();
  }

  #hasExpired({ state, startedAt, idleSince }: Transaction): boolean {
    const now = this.settings.nowMs();
    const idleLimit = this.settings.idleTimeoutMs ?? this.rules.idleLimitMs(idleSince - startedAt);
    return state !== "committing" && (now - startedAt > this.settings.lifetimeMs || now - idleSince > idleLimit);
  }

  #sweep(): void {
    for (const transaction of this.#open.values()) if (this.#hasExpired(transaction)) this.end(transaction);
    if (this.#open.size > 0) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }
}

function expired(): StatusError {
  return invalidArgument("The referenced transaction has expired or is no longer valid.");
}
