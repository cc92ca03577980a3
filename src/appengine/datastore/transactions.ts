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
import { expired, type OpenTransaction, type OpenTransactions, type Writes } from "./open/open-transactions.js";

const MAX_TASKS = 5;
/** Half of the shortest time for which the engine lets a transaction sit idle. */
const KEEP_ALIVE_MICROS = 5e6;
const COMMIT_COST = bytesTag(1);

/** One call of the v1 API that reads. */
export interface Read {
  /** The encoded Keys of what it reads, or of its ancestor. */
  readonly keys: readonly Bytes[];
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
    if (previous) await this.open.remove(previous.handle);
    const options = readOnly
      ? TransactionOptions.readOnly()
      : TransactionOptions.readWrite(previous && toBytes(previous.id));
    const request = beginRequest(App.of(app, database).partition, options);
    const id = begunTransaction(await this.backend.datastore.beginTransaction(request, call));
    const untouched = { touchedAt: this.open.now(), group: "", heldBytes: 0, tasks: 0, readTime: "", lost: false };
    const handle = await this.open.add({ id, app, database, readOnly, crossGroup, ...untouched });
    return encode(TransactionSchema, { handle, app, id: toBuffer(id) });
  }

  async get({ handle, app }: Transaction): Promise<OpenTransaction> {
    const transaction = await this.open.get(handle);
    if (transaction?.app !== app) throw expired();
    return transaction;
  }

  /**
   * The libraries retry a transaction only if its commit fails, but with locks a read can lose too. Such a transaction
   * goes on reading the state that it has seen, and fails at its commit.
   */
  async read(named: Transaction, { keys, run, timeOf }: Read): Promise<Bytes> {
    const transaction = await this.get(named);
    const group = groupAfter(transaction, keys);
    const touchedAt = this.open.now();
    let reply: Bytes | undefined;
    try {
      if (!transaction.lost) reply = await run(ReadOptions.transaction(transaction.id));
    } catch (error) {
      if (!this.backend.rules.readTime || !isConflict(error)) throw error;
    }
    const lost = reply === undefined;
    reply ??= await run(transaction.readTime && readingAt(transaction.readTime));
    const readTime = timeOf(reply);
    if (group !== transaction.group || readTime !== transaction.readTime || lost !== transaction.lost) {
      await this.open.update(named.handle, (latest) => ({
        ...latest,
        group: groupAfter(latest, keys),
        touchedAt,
        readTime,
        lost: lost || latest.lost,
      }));
    }
    return reply;
  }

  /** Holds the writes, which change the entities of the encoded Keys, until the commit. */
  async write(named: Transaction, app: App, keys: readonly Bytes[], writes: Writes, call: Call): Promise<void> {
    const transaction = await this.get(named);
    if (transaction.readOnly) throw invalidArgument("Cannot modify entities in a read-only transaction.");
    if (app.id !== transaction.app) {
      throw invalidArgument(`Transactions cannot span applications (expected ${transaction.app}, got ${app.id})`);
    }
    const touchedAt = await this.#keepAlive(transaction, call);
    await this.open.update(
      named.handle,
      (latest) => ({ ...latest, touchedAt, group: groupAfter(latest, keys) }),
      writes,
    );
  }

  /** Holds the encoded Mutations that add tasks, by the tasks' names, until the commit. */
  async enqueue({ handle }: Transaction, transaction: OpenTransaction, tasks: Writes, call: Call): Promise<void> {
    if (transaction.readOnly) throw invalidArgument("Cannot add actions in a read-only transaction.");
    const touchedAt = await this.#keepAlive(transaction, call);
    const change = (latest: OpenTransaction): OpenTransaction => {
      if (latest.tasks + tasks.size > MAX_TASKS)
        throw invalidArgument(`Too many messages, maximum allowed ${MAX_TASKS}`);
      return { ...latest, touchedAt, tasks: latest.tasks + tasks.size };
    };
    await this.open.update(handle, change, tasks);
  }

  async commit({ handle, app }: Transaction, call: Call): Promise<Bytes> {
    const ended = await this.open.remove(handle);
    if (ended?.transaction.app !== app) throw expired();
    const { transaction, mutations } = ended;
    const { datastore, rules } = this.backend;
    if (transaction.lost) {
      await this.#rollBack(transaction, call);
      throw new StatusError("ABORTED", rules.contentionMessage);
    }
    await datastore.commit(
      commitRequest(partitionOf(transaction), CommitMode.transaction(transaction.id), mutations),
      call,
    );
    return costField(COMMIT_COST, call);
  }

  /** It takes any handle, since the libraries roll back after a commit that failed. */
  async rollback({ handle }: Transaction, call: Call): Promise<Bytes> {
    const ended = await this.open.remove(handle);
    if (ended) await this.#rollBack(ended.transaction, call);
    return "";
  }

  #rollBack(transaction: OpenTransaction, call: Call): Promise<Bytes> {
    return this.backend.datastore.rollback(rollbackRequest(partitionOf(transaction), transaction.id), call);
  }

  /** The engine does not see held writes, and would take a transaction that only writes for idle. Gives `touchedAt`. */
  async #keepAlive(transaction: OpenTransaction, call: Call): Promise<number> {
    const now = this.open.now();
    if (transaction.lost || now - transaction.touchedAt < KEEP_ALIVE_MICROS) return transaction.touchedAt;
    const request = lookupRequest(partitionOf(transaction), [], ReadOptions.transaction(transaction.id));
    await this.backend.datastore.lookup(request, call).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
    return now;
  }
}

/** Its `group` once it has touched the encoded Keys. Throws if that takes a cross-group transaction. */
function groupAfter({ crossGroup, group }: OpenTransaction, keys: readonly Bytes[]): Bytes {
  for (const { partition, path } of crossGroup ? [] : keys.map(readCanonicalKey)) {
    const touched = addressId({ partition, path: groupOf(path) });
    if ((group ||= touched) !== touched) {
      throw invalidArgument("cross-group transaction need to be explicitly specified (xg=True)");
    }
  }
  return group;
}

export const partitionOf = ({ app, database }: OpenTransaction): Partition => App.of(app, database).partition;

const isConflict = (error: unknown): boolean => error instanceof StatusError && error.status === "ABORTED";
