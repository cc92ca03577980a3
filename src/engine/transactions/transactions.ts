// The open transactions: their beginning, their end, and their waits for each other. This is the policy. Where they are
// kept is up to local.ts, for a store that one server has to itself, and to shared/.
import { addressId, type Address } from "../../data/key.js";
import type { Database } from "../../data/partition.js";
import type { Rules } from "../../data/rules.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { defaultOrder } from "../../query/order.js";
import type { Query } from "../../query/query.js";
import { type Shape, shapeOf } from "../../query/shape.js";
import type { Batch, Guards, Reader } from "../../store/store.js";
import { Backoff } from "./backoff.js";
import { bornOf, isTransactionId, writeTransactionId } from "./id.js";
import type { LockedChange } from "./locks.js";
import { type Age, Transaction } from "./transaction.js";

/** How long the readers of a hot key wait for a holder that makes no progress, before they share the key with it. */
const STALL_MS = 250;
/** The times for hot keys suit a store whose updates take up to this long. */
const QUICK_UPDATE_MS = 10;
/** On a shared store a transaction that queues counts as idle, so its wait must not stretch near that limit. */
const MAX_QUEUEING_MS = 20_000;

type Eventually<T> = T | Promise<T>;

export interface TransactionSettings {
  readonly pessimistic: boolean;
  readonly lockTimeoutMs: number;
  readonly lifetimeMs: number;
  /** Replaces the mode's own idle limit. */
  readonly idleTimeoutMs: number | undefined;
  readonly maxOpen: number;
  /** The clock by which transactions expire, and the one that gives them their ages. */
  readonly nowMs: () => number;
  readonly nowMicros: () => number;
}

export interface Way {
  /** An older transaction that the commit has to wait for. If there is none, it goes ahead. */
  readonly holder?: Transaction;
  /** Younger ones that it has beaten, and that are to be discarded once it has succeeded. */
  readonly losers?: readonly Transaction[];
}

/** A waiting commit's place among those that wait to write the same keys. */
export interface Place {
  /** Resolves once the older ones have gone, or at the deadline. */
  awaitTurn(deadline: number, call: Call): Promise<void>;
  /** Never fails. */
  leave(): Promise<void>;
}

export abstract class Transactions {
  readonly #backoff = new Backoff();
  #sequence = 0;

  constructor(
    private readonly rules: Rules,
    readonly settings: TransactionSettings,
  ) {}

  /** How many are open. */
  abstract readonly count: number;

  /** About how long an update of the store has lately taken, if a transaction's calls have to wait for such. */
  protected abstract readonly updateMs: number;

  /** The earliest snapshot that an open transaction may read. */
  abstract oldestTime(reader: Reader): Eventually<number>;

  /** Takes a transaction that has just begun. With `isReading`, `read` follows at once. */
  protected abstract add(transaction: Transaction, isReading: boolean): Eventually<void>;

  /** Requires a well-formed id. */
  protected abstract load(id: Bytes): Eventually<Transaction | undefined>;

  /** Runs one of a transaction's calls, if it is still open. */
  abstract run<T>(transaction: Transaction, work: () => Promise<T>): Promise<T>;

  /** As `run`, for a call that reads. What it has read and locked is recorded when this resolves. */
  abstract read<T>(transaction: Transaction, work: () => Promise<T>): Promise<T>;

  /** Frees what it holds. Its calls are answered ABORTED until its client ends it. */
  abstract abort(transaction: Transaction, conflicts?: readonly Bytes[]): void;

  /** Never fails. `hasWritten` says that a commit with mutations has succeeded. */
  abstract end(transaction: Transaction, hasWritten?: boolean): Eventually<void>;

  /** For a reset, which erases what a store holds of them. */
  abstract forgetAll(): void;

  abstract close(): Eventually<void>;

  /** Claims keys by their address ids, and gives the hot ones among them. */
  protected abstract claimKeys(transaction: Transaction, ids: readonly Bytes[]): Eventually<Bytes[]>;

  /** Who is ahead of a transaction in the queues for these keys, oldest first. */
  protected abstract ahead(transaction: Transaction, ids: readonly Bytes[]): Eventually<Transaction[]>;

  protected abstract claimRows(transaction: Transaction, shape: Shape): void;

  /** Gives false if `deadline` comes before `holder` lets go. Throws if the waiter is aborted meanwhile. */
  abstract waitFor(
    holder: Transaction,
    waiter: Transaction | undefined,
    deadline: number,
    call: Call,
  ): Promise<boolean>;

  /** For a commit that is about to wait. Nothing if waiters go on in order without one. */
  abstract takePlace(
    database: Database,
    keys: readonly Address[],
    age: Age,
    writer: Transaction | undefined,
  ): Eventually<Place | undefined>;

  /** What `confirm` and `clearWay` read and write, for a commit to these keys. */
  abstract guardsFor(keys: readonly (Address & { kind: string })[], writer: Transaction | undefined): Guards;

  /** The first step of a commit: throws unless the transaction is still as it was found. */
  abstract confirm(batch: Batch, writer: Transaction): Eventually<void>;

  /** The last step. */
  abstract clearWay(
    batch: Batch,
    changes: readonly LockedChange[],
    age: Age,
    writer: Transaction | undefined,
  ): Eventually<Way>;

  /** Takes note that a commit has written some entities as they were. Without locks it still came first, so their readers lose. */
  noteRewrites?(keys: () => readonly Address[], writer: Transaction | undefined): void;

  /** The age of a transaction, or of a lone commit, that starts now. */
  newAge(): Age {
    return { born: this.settings.nowMicros(), sequence: ++this.#sequence };
  }

  /** `previous` is only a hint, so any bytes will do. */
  async begin(
    database: Database,
    readOnly: boolean,
    time: number,
    previous: Bytes,
    isReading: boolean,
  ): Promise<Transaction> {
    const { maxOpen, nowMs } = this.settings;
    if (this.count >= maxOpen) {
      throw new StatusError("RESOURCE_EXHAUSTED", `Too many transactions are open: the limit is ${maxOpen}.`);
    }
    let age = this.newAge();
    const isRetry = isTransactionId(previous);
    if (isRetry) {
      age = { ...age, born: Math.min(age.born, bornOf(previous)) };
      // A retry must not wait for the attempt that it replaces.
      const replaced = await this.find(database, previous);
      if (replaced) await this.discard(replaced);
    }
    const transaction = new Transaction(
      writeTransactionId(time, age),
      database.id,
      readOnly,
      age,
      isRetry,
      time,
      nowMs(),
    );
    await this.add(transaction, isReading);
    return transaction;
  }

  /** Aborts a transaction from outside its own calls. Never fails. */
  abstract discard(transaction: Transaction): Eventually<void>;

  /** Nothing if it has ended or expired. Throws if the id is malformed. */
  async find(database: Database, id: Bytes): Promise<Transaction | undefined> {
    if (!isTransactionId(id)) throw invalidArgument("Invalid transaction.");
    const transaction = await this.load(id);
    if (transaction?.databaseId !== database.id) return undefined;
    if (!this.hasExpired(transaction)) return transaction;
    await this.end(transaction);
    return undefined;
  }

  async get(database: Database, id: Bytes): Promise<Transaction> {
    const transaction = await this.find(database, id);
    if (!transaction) throw expired();
    return transaction;
  }

  checkOpen({ state }: Pick<Transaction, "state">): void {
    if (state === "aborted") throw this.contention();
    if (state === "ended") throw expired();
  }

  contention(detail = ""): StatusError {
    return new StatusError("ABORTED", detail + this.rules.contentionMessage);
  }

  /** Holds back the answer to a commit that lost. With locks, the losers queue instead. */
  async backOff(subject: Bytes): Promise<void> {
    if (!this.settings.pessimistic) await this.#backoff.afterLoss(subject, Math.max(1, this.updateMs));
  }

  /** Locks keys that are about to be read. Gives true if they have been fought over, so the snapshot may well be stale. */
  async lockKeys(transaction: Transaction, addresses: readonly Address[], call: Call): Promise<boolean> {
    if (!this.settings.pessimistic || transaction.readOnly) return false;
    const hot = await this.claimKeys(transaction, addresses.map(addressId));
    if (hot.length === 0) return transaction.isRetry;
    const { lockTimeoutMs } = this.settings;
    const deadline =
      performance.now() + Math.max(lockTimeoutMs, Math.min(this.stretched(lockTimeoutMs), MAX_QUEUEING_MS));
    for (let ahead = await this.ahead(transaction, hot); ahead.length > 0;) {
      const head = ahead[0]!.id;
      const wasReleased = await this.waitFor(
        ahead.at(-1)!,
        transaction,
        Math.min(deadline, performance.now() + this.stretched(STALL_MS)),
        call,
      );
      ahead = await this.ahead(transaction, hot);
      if (!wasReleased && (ahead[0]?.id === head || performance.now() >= deadline)) break;
    }
    return true;
  }

  /** Locks the rows of a query that is about to run. Gives true as `lockKeys` does. */
  lockQuery(transaction: Transaction, query: Query): boolean {
    if (!this.settings.pessimistic || transaction.readOnly) return false;
    this.claimRows(transaction, shapeOf(query, defaultOrder(query), this.rules));
    return transaction.isRetry;
  }

  /** Queues move more slowly on a slow store. Readers that gave up on one would all but one abort, and slow it further. */
  protected stretched(ms: number): number {
    return ms * Math.max(1, this.updateMs / QUICK_UPDATE_MS);
  }

  protected hasExpired({ state, startedAt, idleSince, isPlace }: Transaction): boolean {
    const now = this.settings.nowMs();
    if (isPlace) return now - startedAt > this.settings.lockTimeoutMs;
    const idleLimit = this.settings.idleTimeoutMs ?? this.rules.idleLimitMs(idleSince - startedAt);
    return state !== "committing" && (now - startedAt > this.settings.lifetimeMs || now - idleSince > idleLimit);
  }
}

function expired(): StatusError {
  return invalidArgument("The referenced transaction has expired or is no longer valid.");
}
