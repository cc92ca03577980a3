// The only state of datastore_v3. In this API each write of a transaction is a call of its own, while v1 takes them all
// with the commit, so they are held until then: in memory, or in a store that several servers share.
import type { Bytes } from "../../../protocol/bytes.js";
import { MAX_REQUEST_BYTES } from "../../../protocol/datastore.js";
import { invalidArgument, type StatusError } from "../../../protocol/status.js";

/** No transaction of the engine lives longer. */
export const LIFETIME_MICROS = 270e6;
/** What a write is taken to weigh besides its content. */
const WRITE_OVERHEAD_BYTES = 128;

/** Plain data. Times are in microseconds. */
export interface OpenTransaction {
  /** Its id in the v1 API. */
  readonly id: Bytes;
  readonly app: string;
  readonly database: string;
  readonly readOnly: boolean;
  readonly crossGroup: boolean;
  /** A time at or after which the engine has heard of it. */
  readonly touchedAt: number;
  /** Unless `crossGroup`, the address of the one group that it has touched, or empty. */
  readonly group: Bytes;
  readonly heldBytes: number;
  readonly tasks: number;
  /** The encoded Timestamp of the state that it has read so far. */
  readonly readTime: Bytes;
  /** Whether it has lost a conflict, which the app learns when it commits. */
  readonly lost: boolean;
}

/** Encoded Mutations, by what they change. A later one replaces an earlier one of the same name. */
export type Writes = ReadonlyMap<Bytes, Bytes>;

export interface Ended {
  readonly transaction: OpenTransaction;
  readonly mutations: readonly Bytes[];
}

export interface OpenTransactions {
  now(): number;
  /** Gives its handle. */
  add(transaction: OpenTransaction): Promise<bigint>;
  get(handle: bigint): Promise<OpenTransaction | undefined>;
  /** Changes it and holds the writes, or does neither and rejects. `change` may run more than once. */
  update(handle: bigint, change: (transaction: OpenTransaction) => OpenTransaction, writes?: Writes): Promise<void>;
  /** Of several calls, only one gets it. */
  remove(handle: bigint): Promise<Ended | undefined>;
  /** Goes with a reset of the data. */
  forget(): void;
}

export const expired = (): StatusError =>
  invalidArgument("The referenced transaction has expired or is no longer valid.");

/** The transaction once it holds `writes` in place of `replaced`. Throws if a commit could not take them. */
export function holding(
  transaction: OpenTransaction,
  writes: Writes,
  replaced: readonly (Bytes | undefined)[],
): OpenTransaction {
  const heldBytes = transaction.heldBytes + weightOf([...writes.values()]) - weightOf(replaced);
  if (heldBytes > MAX_REQUEST_BYTES) {
    throw invalidArgument(`The transaction is too big. It can write ${MAX_REQUEST_BYTES} bytes at most.`);
  }
  return { ...transaction, heldBytes };
}

function weightOf(mutations: readonly (Bytes | undefined)[]): number {
  return mutations.reduce((sum, mutation) => sum + (mutation ? mutation.length + WRITE_OVERHEAD_BYTES : 0), 0);
}
