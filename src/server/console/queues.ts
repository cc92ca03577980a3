// Task queues, as the Queues page shows and controls them.
import { Database } from "../../data/partition.js";
import { toBuffer } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import type { Task } from "../../tasks/task.js";
import type { TaskQueues } from "../../tasks/task-queues.js";
import type { HttpRequest } from "../router.js";
import type { QueueList, TaskDetail, TaskList, TaskSummary } from "./api.js";
import type { Scope } from "./scope.js";

/** Counting takes time in proportion, and the page asks every few seconds. */
const MAX_COUNT = 10_000;
const TASKS_ON_A_PAGE = 50;

/** A task that is to run now is as good as pending. */
const STATES = new Map([
  ["", undefined],
  ["pending", ["forced", "pending"]],
  ["running", ["running"]],
  ["failed", ["failed"]],
] as const);

const QUEUE_ACTIONS: Record<string, (queues: TaskQueues, name: string) => Promise<unknown>> = {
  pause: (queues, name) => queues.setPaused(name, true),
  resume: (queues, name) => queues.setPaused(name, false),
  purge: (queues, name) => queues.purge(name),
  retry: (queues, name) => queues.retryFailed(name),
};

async function queuesOf({ tasks }: Scope, { params, query }: HttpRequest): Promise<TaskQueues> {
  const { projectId, databaseId } = Database.of(params.project!, new URLSearchParams(query).get("database") ?? "");
  return (await tasks.load()).of({ projectId, databaseId });
}

const toMs = (micros: number): number => Math.floor(micros / 1000);

export async function listQueues(scope: Scope, request: HttpRequest): Promise<QueueList> {
  const all = await queuesOf(scope, request);
  const queues = [];
  for (const queue of await all.listQueues()) {
    scope.call.throwIfAbandoned();
    const { oldestDue, ...counts } = await all.statistics(queue.name, MAX_COUNT);
    queues.push({ ...queue, ...counts, oldestDue: oldestDue && toMs(oldestDue) });
  }
  return { queues, maxCount: MAX_COUNT };
}

export async function controlQueue(scope: Scope, request: HttpRequest): Promise<void> {
  await QUEUE_ACTIONS[request.params.action!]!(await queuesOf(scope, request), request.params.queue!);
}

export async function listTasks(scope: Scope, request: HttpRequest): Promise<TaskList> {
  const parameters = new URLSearchParams(request.query);
  const state = (parameters.get("state") ?? "") as Parameters<typeof STATES.get>[0];
  if (!STATES.has(state)) throw invalidArgument('"state" must be pending, running or failed.');
  const options = { states: STATES.get(state), limit: TASKS_ON_A_PAGE, after: parameters.get("after") ?? "" };
  const { tasks, next } = await (await queuesOf(scope, request)).listTasks(request.params.queue!, options);
  return { tasks: tasks.map(summaryOf), next };
}

export async function getTask(scope: Scope, request: HttpRequest): Promise<TaskDetail> {
  const task = await (await queuesOf(scope, request)).getTask(request.params.queue!, request.params.task!);
  return { ...summaryOf(task), headers: task.headers ?? [], body: toBuffer(task.body).toString("base64") };
}

export async function controlTask(scope: Scope, request: HttpRequest): Promise<void> {
  const { queue, task, action } = request.params;
  await (await queuesOf(scope, request))[action === "run" ? "runTask" : "deleteTask"](queue!, task!);
}

function summaryOf({
  name,
  state,
  url,
  method = "POST",
  handler,
  eta,
  created,
  attempts,
  lastFailure,
}: Task): TaskSummary {
  return {
    name,
    state: state === "running" || state === "failed" ? state : "pending",
    target: handler ?? `${method} ${url}`,
    eta: toMs(eta),
    created: toMs(created),
    attempts,
    lastFailure: lastFailure && {
      at: toMs(lastFailure.ended ?? lastFailure.started),
      status: lastFailure.status,
      error: lastFailure.error,
    },
  };
}
