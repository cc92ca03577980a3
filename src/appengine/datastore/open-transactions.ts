// The only state of datastore_v3. In this API each write of a transaction is a call of its own, while v1 takes them all
// with the commit, so they wait here. It is plain data under a random handle, which a shared store could hold as well.
import { randomBytes } from "node:crypto";
import { MAX_REQUEST_BYTES } from "../../protocol/datastore.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Clock } from "../../protocol/clock.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";

/** No transaction of the engine lives longer. */
const LIFETIME_MICROS = 270e6;
const MAX_HELD_BYTES = 512 * 2 ** 20;
/** What a transaction, and each of its writes, is taken to weigh besides its content. */
const OVERHEAD_BYTES = 1024;
const WRITE_OVERHEAD_BYTES = 128;

export interface OpenTransaction {
  readonly handle: bigint;
  /** Its id in the v1 API. */
  readonly id: Bytes;
  readonly app: string;
  readonly database: string;
  readonly readOnly: boolean;
  readonly crossGroup: boolean;
  readonly begunAt: number;
  /** When the engine last heard of it. */
  touchedAt: number;
  /** Unless `crossGroup`, the address of the one group that it has touched. */
  group: Bytes | undefined;
  /** Encoded Mutations by the address that they change. A later write replaces an earlier one. */
  readonly writes: Map<Bytes, Bytes>;
  writtenBytes: number;
  /** The encoded Mutations that add its tasks. */
  readonly tasks: Bytes[];
  /** The encoded Timestamp of the state that it has read so far. */
  readTime: Bytes;
  /** Whether it has lost a conflict, which the app learns when it commits. */
  lost: boolean;
}

type Beginning = Pick<OpenTransaction, "id" | "app" | "database" | "readOnly" | "crossGroup">;

export class OpenTransactions {
  /** Oldest first. */
  readonly #open = new Map<bigint, OpenTransaction>();
  #heldBytes = 0;

  constructor(readonly now: Clock) {}

  add(beginning: Beginning): OpenTransaction {
    const begunAt = this.now();
    for (const oldest of this.#open.values()) {
      if (begunAt - oldest.begunAt <= LIFETIME_MICROS) break;
      this.remove(oldest.handle);
    }
    this.#hold(OVERHEAD_BYTES);
    const transaction: OpenTransaction = {
      ...beginning,
      handle: randomBytes(8).readBigUInt64LE() >> 1n,
      begunAt,
      touchedAt: begunAt,
      group: undefined,
      writes: new Map(),
      writtenBytes: 0,
      tasks: [],
      readTime: "",
      lost: false,
    };
    this.#open.set(transaction.handle, transaction);
    return transaction;
  }

  get(handle: bigint): OpenTransaction {
    const transaction = this.#open.get(handle);
    if (!transaction) throw invalidArgument("The referenced transaction has expired or is no longer valid.");
    return transaction;
  }

  /** Holds all of the writes, or throws. */
  write({ handle }: OpenTransaction, writes: ReadonlyMap<Bytes, Bytes>): void {
    const transaction = this.get(handle);
    let growth = 0;
    for (const [address, mutation] of writes) growth += weightOf(mutation) - weightOf(transaction.writes.get(address));
    this.#grow(transaction, growth);
    for (const [address, mutation] of writes) transaction.writes.set(address, mutation);
  }

  /** Holds all of the tasks, or throws. */
  enqueue({ handle }: OpenTransaction, tasks: readonly Bytes[]): void {
    const transaction = this.get(handle);
    this.#grow(
      transaction,
      tasks.reduce((sum, mutation) => sum + weightOf(mutation), 0),
    );
    transaction.tasks.push(...tasks);
  }

  remove(handle: bigint): OpenTransaction | undefined {
    const transaction = this.#open.get(handle);
    if (transaction) this.#heldBytes -= OVERHEAD_BYTES + transaction.writtenBytes;
    this.#open.delete(handle);
    return transaction;
  }

  clear(): void {
    this.#open.clear();
    this.#heldBytes = 0;
  }

  #grow(transaction: OpenTransaction, bytes: number): void {
    if (transaction.writtenBytes + bytes > MAX_REQUEST_BYTES) {
      throw invalidArgument(`The transaction is too big. It can write ${MAX_REQUEST_BYTES} bytes at most.`);
    }
    this.#hold(bytes);
    transaction.writtenBytes += bytes;
  }

  #hold(bytes: number): void {
    if (this.#heldBytes + bytes > MAX_HELD_BYTES) {
      throw new StatusError("RESOURCE_EXHAUSTED", "Too many transactions are open. Commit or roll some back.");
    }
    this.#heldBytes += bytes;
  }
}

const weightOf = (mutation: Bytes | undefined): number => (mutation ? mutation.length + WRITE_OVERHEAD_BYTES : 0);
