// App Engine's transactions, each on top of one of the v1 API.
import { readCanonicalKey } from "../../data/index-value.js";
import { addressId } from "../../data/key.js";
import type { Partition } from "../../data/partition.js";
import { groupOf } from "../../data/path.js";
import { begunTransaction } from "../../messages/replies.js";
import {
  beginRequest,
  CommitMode,
  commitRequest,
  lookupRequest,
  ReadOptions,
  rollbackRequest,
  TransactionOptions,
} from "../../messages/requests.js";
import { toBuffer, toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  BeginTransactionRequest_Mode as Mode,
  TransactionSchema,
  type BeginTransactionRequest,
  type Transaction,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { bytesTag } from "../../protocol/wire.js";
import { encode } from "../method.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";
import { readingAt } from "./consistency.js";
import { costField } from "./cost.js";
import type { OpenTransaction, OpenTransactions } from "./open-transactions.js";

const MAX_TASKS = 5;
/** Half of the shortest time for which the engine lets a transaction sit idle. */
const KEEP_ALIVE_MICROS = 5e6;
const COMMIT_COST = bytesTag(1);

/** One call of the v1 API that reads. */
export interface Read {
  readonly run: (readOptions: Bytes) => Promise<Bytes>;
  /** The encoded Timestamp of the state that a reply shows. */
  readonly timeOf: (reply: Bytes) => Bytes;
}

export class Transactions {
  constructor(
    private readonly backend: Backend,
    private readonly open: OpenTransactions,
  ) {}

  async begin({ app, database, mode, crossGroup, previous }: BeginTransactionRequest, call: Call): Promise<Bytes> {
    const readOnly = mode === Mode.READ_ONLY;
    if (previous && readOnly) throw invalidArgument("previous_transaction can only be set in READ_WRITE mode");
    if (previous) this.open.remove(previous.handle);
    const options = readOnly
      ? TransactionOptions.readOnly()
      : TransactionOptions.readWrite(previous && toBytes(previous.id));
    const request = beginRequest(App.of(app, database).partition, options);
    const id = begunTransaction(await this.backend.datastore.beginTransaction(request, call));
    const { handle } = this.open.add({ id, app, database, readOnly, crossGroup });
    return encode(TransactionSchema, { handle, app, id: toBuffer(id) });
  }

  /** Gives the transaction, once it is known that it may touch the groups of the encoded Keys, which are complete. */
  enter({ handle }: Transaction, keys: readonly Bytes[]): OpenTransaction {
    const transaction = this.open.get(handle);
    if (transaction.crossGroup) return transaction;
    let { group } = transaction;
    for (const { partition, path } of keys.map(readCanonicalKey)) {
      const touched = addressId({ partition, path: groupOf(path) });
      if ((group ??= touched) !== touched) {
        throw invalidArgument("cross-group transaction need to be explicitly specified (xg=True)");
      }
    }
    transaction.group = group;
    return transaction;
  }

  /**
   * The libraries retry a transaction only if its commit fails, but with locks a read can lose too. Such a transaction
   * goes on reading the state that it has seen, and fails at its commit.
   */
  async read(transaction: OpenTransaction, { run, timeOf }: Read): Promise<Bytes> {
    transaction.touchedAt = this.open.now();
    let reply: Bytes | undefined;
    try {
      if (!transaction.lost) reply = await run(ReadOptions.transaction(transaction.id));
    } catch (error) {
      if (!this.backend.rules.readTime || !isConflict(error)) throw error;
      transaction.lost = true;
    }
    reply ??= await run(transaction.readTime && readingAt(transaction.readTime));
    transaction.readTime = timeOf(reply);
    return reply;
  }

  /** Holds encoded Mutations, by the address that each changes, until the commit. */
  async write(transaction: OpenTransaction, app: App, writes: ReadonlyMap<Bytes, Bytes>, call: Call): Promise<void> {
    if (transaction.readOnly) throw invalidArgument("Cannot modify entities in a read-only transaction.");
    if (app.id !== transaction.app) {
      throw invalidArgument(`Transactions cannot span applications (expected ${transaction.app}, got ${app.id})`);
    }
    await this.#keepAlive(transaction, call);
    this.open.write(transaction, writes);
  }

  /** Holds the encoded Mutations that add tasks until the commit. */
  async enqueue(transaction: OpenTransaction, tasks: readonly Bytes[], call: Call): Promise<void> {
    await this.#keepAlive(transaction, call);
    if (transaction.readOnly) throw invalidArgument("Cannot add actions in a read-only transaction.");
    if (transaction.tasks.length + tasks.length > MAX_TASKS) {
      throw invalidArgument(`Too many messages, maximum allowed ${MAX_TASKS}`);
    }
    this.open.enqueue(transaction, tasks);
  }

  async commit({ handle }: Transaction, call: Call): Promise<Bytes> {
    const transaction = this.open.get(handle);
    const { id, writes, tasks, lost } = transaction;
    const { datastore, rules } = this.backend;
    if (lost) {
      await this.rollback({ handle }, call);
      throw new StatusError("ABORTED", rules.contentionMessage);
    }
    this.open.remove(handle);
    const mutations = [...writes.values(), ...tasks];
    await datastore.commit(commitRequest(partitionOf(transaction), CommitMode.transaction(id), mutations), call);
    return costField(COMMIT_COST, call);
  }

  /** It takes any handle, since the libraries roll back after a commit that failed. */
  async rollback({ handle }: Pick<Transaction, "handle">, call: Call): Promise<Bytes> {
    const transaction = this.open.remove(handle);
    if (transaction)
      await this.backend.datastore.rollback(rollbackRequest(partitionOf(transaction), transaction.id), call);
    return "";
  }

  /** The engine does not see held writes, and would take a transaction that only writes for idle. */
  async #keepAlive(transaction: OpenTransaction, call: Call): Promise<void> {
    if (transaction.lost || this.open.now() - transaction.touchedAt < KEEP_ALIVE_MICROS) return;
    transaction.touchedAt = this.open.now();
    const request = lookupRequest(partitionOf(transaction), [], ReadOptions.transaction(transaction.id));
    await this.backend.datastore.lookup(request, call).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }
}

export const partitionOf = ({ app, database }: OpenTransaction): Partition => App.of(app, database).partition;

const isConflict = (error: unknown): boolean => error instanceof StatusError && error.status === "ABORTED";
