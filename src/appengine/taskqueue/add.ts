import { ErrorCode, type AddRequest } from "../../protocol/generated/own/appengine/taskqueue_pb.js";
import type { Transaction } from "../../protocol/generated/own/appengine/datastore_pb.js";
import { StatusError } from "../../protocol/status.js";
import { TaskError } from "../../tasks/errors.js";
import { idOf, type NewTask, type Task } from "../../tasks/task.js";
import type { Tasks } from "../../tasks/tasks.js";
import { App } from "../datastore/app.js";
import { datastoreCodeOf } from "../datastore/errors.js";
import { partitionOf, type Transactions } from "../datastore/transactions.js";
import { ApplicationError, type Caller } from "../method.js";
import { taskOf } from "./task.js";

const MAX_TASKS = 100;

/** Gives each task as it was added, or why it was not. */
export async function addTasks(
  tasks: Tasks,
  transactions: Transactions,
  requests: readonly AddRequest[],
  caller: Caller,
): Promise<(Task | TaskError)[]> {
  caller.span.count = requests.length;
  if (requests.length > MAX_TASKS) {
    throw new ApplicationError(
      ErrorCode.TOO_MANY_TASKS,
      `No more than ${MAX_TASKS} tasks can be added in a single call`,
    );
  }
  const transaction = requests[0]?.transaction;
  if (requests.some((request) => request.transaction?.handle !== transaction?.handle)) {
    throw new ApplicationError(ErrorCode.INVALID_REQUEST, "Cannot add requests to different transactions");
  }
  const wanted = requests.map((request) => taskOf(request, tasks));
  if (transaction) return addInTransaction(tasks, transactions, transaction, wanted, caller);

  const results = await tasks.of(App.of(caller.project).database).intake.add(wanted);
  const fault = results.find((result) => result instanceof TaskError && result.status !== "ALREADY_EXISTS");
  // Only a failure of the whole call has a message, and it means that no task was added.
  if (fault instanceof TaskError && results.every((result) => result instanceof TaskError)) throw fault;
  return results;
}

async function addInTransaction(
  tasks: Tasks,
  transactions: Transactions,
  handle: Transaction,
  wanted: readonly NewTask[],
  { call, span }: Caller,
): Promise<Task[]> {
  try {
    const transaction = await transactions.get(handle);
    span.transaction = transaction.id;
    const { intake } = tasks.of(partitionOf(transaction));
    const prepared = await Promise.all(wanted.map((task) => intake.prepare(task)));
    const writes = new Map(prepared.map(({ task, mutation }) => [idOf(task), mutation]));
    await transactions.enqueue(handle, transaction, writes, call);
    return prepared.map(({ task }) => task);
  } catch (error) {
    if (!(error instanceof StatusError) || error instanceof TaskError) throw error;
    throw new ApplicationError(ErrorCode.DATASTORE_ERROR + datastoreCodeOf(error), error.message);
  }
}
