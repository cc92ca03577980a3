import { writeKey } from "../../data/key.js";
import type { Database } from "../../data/partition.js";
import { writeTime } from "../../data/time.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  CommitRequest_Mode as Mode,
  CommitRequestSchema,
  type CommitRequest,
} from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import { withSnapshot } from "../../store/store.js";
import { begin } from "../activity.js";
import { charge, commitBill } from "../billing.js";
import type { Context } from "../context.js";
import { databaseOf, decode } from "../request.js";
import type { Transaction } from "../transactions/transaction.js";
import { readMutations, type Mutation } from "./mutation.js";
import { validate, writeInTurn } from "./turn.js";
import type { Outcome } from "./write.js";

const MUTATION_RESULT = bytesTag(3);
const INDEX_UPDATES = varintTag(4);
const COMMIT_TIME = bytesTag(8);

const RESULT_KEY = bytesTag(3);
const RESULT_VERSION = varintTag(4);
const RESULT_CONFLICT = varintTag(5);
const RESULT_UPDATE_TIME = bytesTag(6);
const RESULT_CREATE_TIME = bytesTag(7);
const RESULT_TRANSFORM = bytesTag(8);

export async function commit(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(CommitRequestSchema, bytes);
  const database = databaseOf(request, call);
  const { case: selector, value } = request.transactionSelector;
  const activity = begin(call, database);
  if (selector) activity.transaction = selector === "transaction" ? value : "";
  if (!(request.mode in Mode)) throw invalidArgument(`Unknown commit mode ${request.mode}.`);
  if (request.mode === Mode.NON_TRANSACTIONAL) {
    if (selector) throw invalidArgument("non-transaction commit cannot specify a transaction");
  } else if (!selector) throw invalidArgument("transactional commit requires a transaction");
  if (selector === "singleUseTransaction" && value.mode.case === "readOnly") {
    throw invalidArgument("A single-use transaction must be read-write.");
  }
  if (selector !== "transaction") return commitMutations(context, database, request, undefined, call);

  const { transactions } = context;
  const transaction = await transactions.get(database, toBytes(value));
  try {
    const reply = await transactions.run(transaction, () =>
      commitMutations(context, database, request, transaction, call),
    );
    await transactions.end(transaction, request.mutations.length > 0);
    return reply;
  } catch (error) {
    const ending = transactions.end(transaction);
    // A store that is away would keep the caller waiting a second time.
    if (!(error instanceof StatusError && error.status === "UNAVAILABLE")) await ending;
    if (transaction.lostOn !== undefined) await transactions.backOff(transaction.lostOn);
    throw error;
  }
}

async function commitMutations(
  context: Context,
  database: Database,
  request: CommitRequest,
  transaction: Transaction | undefined,
  call: Call,
): Promise<Bytes> {
  const transactional = request.mode !== Mode.NON_TRANSACTIONAL;
  const commitTime = (time: number): Bytes => (transactional ? bytesField(COMMIT_TIME, writeTime(time)) : "");
  // A transaction that writes nothing takes its place in the serial order at its snapshot, so it cannot conflict.
  if (request.mutations.length === 0) {
    if (transaction?.isTorn) await withSnapshot(context.store, (snapshot) => validate(context, snapshot, transaction));
    return commitTime(transaction?.time ?? context.store.now());
  }
  if (transaction?.readOnly) throw invalidArgument("Cannot modify entities in a read-only transaction.");

  const mutations = await readMutations(request.mutations, database, context.rules, transactional, call);
  const activity = call.activity!;
  activity.keys = mutations.map(({ key }) => key);
  const { time, outcomes, changes, tallies, historyBytes } = await writeInTurn(
    context,
    database,
    mutations,
    transactional,
    transaction,
    call,
  );
  context.retention.add(historyBytes);
  activity.keys = outcomes.map(({ change }) => change.key);
  activity.changes = tallies;
  const indexUpdates = tallies.reduce((sum, tally) => sum + tally.indexUpdates, 0);

  let reply = "";
  let [deletes, transformed] = [0, 0];
  mutations.forEach((mutation, i) => {
    reply += bytesField(MUTATION_RESULT, resultOf(mutation, outcomes[i]!, time));
    if (mutation.operation === "delete") deletes++;
    if (mutation.transforms.length > 0) transformed++;
  });
  charge(
    call,
    commitBill({ puts: mutations.length - deletes, deletes, transformed, changed: changes.length, indexUpdates }),
  );
  return (
    reply + (indexUpdates > 0 ? varintField(INDEX_UPDATES, Math.min(indexUpdates, 2 ** 31 - 1)) : "") + commitTime(time)
  );
}

function resultOf(mutation: Mutation, { change, transformResults }: Outcome, time: number): Bytes {
  const { key, stamp } = change;
  let result = mutation.key.complete ? "" : bytesField(RESULT_KEY, writeKey(key.partition, key.path));
  result += varintField(RESULT_VERSION, stamp?.version ?? time);
  if (stamp && (mutation.operation !== "delete" || !transformResults)) {
    result += bytesField(RESULT_UPDATE_TIME, stamp.updateTime) + bytesField(RESULT_CREATE_TIME, stamp.createTime);
  }
  if (!transformResults) return result + varintField(RESULT_CONFLICT, 1);
  for (const value of transformResults) result += bytesField(RESULT_TRANSFORM, value);
  return result;
}
