import { EmptySchema } from "../../protocol/generated/own/appengine/envelope_pb.js";
import {
  AddRequestSchema,
  AddResponseSchema,
  BulkAddRequestSchema,
  BulkAddResponseSchema,
  DeleteRequestSchema,
  DeleteResponseSchema,
  ErrorCode,
  FetchQueueStatsRequestSchema,
  FetchQueueStatsResponseSchema,
  PurgeQueueRequestSchema,
} from "../../protocol/generated/own/appengine/taskqueue_pb.js";
import { TaskError } from "../../tasks/errors.js";
import type { TaskQueues } from "../../tasks/task-queues.js";
import type { Task } from "../../tasks/task.js";
import type { Tasks } from "../../tasks/tasks.js";
import { App } from "../datastore/app.js";
import type { Transactions } from "../datastore/transactions.js";
import { encode, method, type ApiService, type Caller } from "../method.js";
import { addTasks } from "./add.js";
import { taskCodeOf } from "./errors.js";
import { pullQueueRefusal } from "./task.js";

export function taskqueueService(loadTasks: () => Promise<Tasks>, transactions: Transactions): ApiService {
  async function queuesOf({ project, span }: Caller, count: number): Promise<TaskQueues> {
    span.count = count;
    return (await loadTasks()).of(App.of(project).database);
  }
  const leasing = method(EmptySchema, () => Promise.reject(pullQueueRefusal()));

  return {
    codeOf: taskCodeOf,
    methods: {
      Add: method(AddRequestSchema, async (request, caller) => {
        const [result] = await addTasks(await loadTasks(), transactions, [request], caller);
        if (result instanceof TaskError) throw result;
        return encode(AddResponseSchema, { chosenName: chosenName(result!) });
      }),
      BulkAdd: method(BulkAddRequestSchema, async ({ task }, caller) => {
        const results = await addTasks(await loadTasks(), transactions, task, caller);
        return encode(BulkAddResponseSchema, {
          result: results.map((result) =>
            result instanceof TaskError
              ? { code: taskCodeOf(result) }
              : { code: ErrorCode.OK, chosenName: chosenName(result) },
          ),
        });
      }),
      Delete: method(DeleteRequestSchema, async ({ queue, name: names }, caller) => {
        const queues = await queuesOf(caller, names.length);
        await queues.getQueue(queue);
        const code = await inTurn(names, caller, (name) => deleteTask(queues, queue, name));
        return encode(DeleteResponseSchema, { code });
      }),
      PurgeQueue: method(PurgeQueueRequestSchema, async ({ queue }, caller) => {
        await (await queuesOf(caller, 0)).purge(queue);
        return "";
      }),
      FetchQueueStats: method(FetchQueueStatsRequestSchema, async ({ queue: names }, caller) => {
        const queues = await queuesOf(caller, 0);
        const stats = await inTurn(names, caller, (name) => statisticsOf(queues, name));
        return encode(FetchQueueStatsResponseSchema, { stats });
      }),
      QueryAndOwnTasks: leasing,
      ModifyTaskLease: leasing,
    },
  };
}

const chosenName = ({ named, name }: Task): string | undefined => (named ? undefined : name);

async function inTurn<T>(names: readonly string[], { call }: Caller, work: (name: string) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (const name of names) {
    if (call.isPauseDue()) await call.pause();
    results.push(await work(name));
  }
  return results;
}

async function deleteTask(queues: TaskQueues, queue: string, name: string): Promise<ErrorCode> {
  try {
    await queues.deleteTask(queue, name);
    return ErrorCode.OK;
  } catch (error) {
    if (!(error instanceof TaskError)) throw error;
    const isTombstoned = error.reason === "unknownTask" && (await queues.findTask(queue, name));
    return isTombstoned ? ErrorCode.TOMBSTONED_TASK : taskCodeOf(error);
  }
}

async function statisticsOf(queues: TaskQueues, name: string): Promise<{ tasks: number; oldestEtaUsec: bigint }> {
  const { pending, running, oldestDue = -1 } = await queues.statistics(name);
  return { tasks: pending + running, oldestEtaUsec: BigInt(oldestDue) };
}
