// `db.tasks`: a look at the queues from the program, and in tests the controls that run them.
import { decodeUtf8 } from "../protocol/bytes.js";
import { checkSettings, misuse } from "../models/errors.js";
import { findScope } from "../models/scope.js";
import { TaskLink } from "../models/tasks/handlers.js";
import { decodePayload } from "../models/tasks/payload.js";
import { TaskHost } from "../tasks/host.js";
import type { TaskOptions } from "../tasks/options.js";
import type { Task } from "../tasks/task.js";
import type { Backend } from "./backend.js";

export interface DatabaseTaskOptions extends TaskOptions {
  /** False makes this process add tasks, and leave the running of their handlers to another. */
  readonly runTasks?: boolean;
}

const STATES = ["pending", "running", "failed"] as const;

export interface TaskInfo {
  readonly queue: string;
  readonly name: string;
  /** A `failed` task is out of retries. */
  readonly state: (typeof STATES)[number];
  /** These two for a task of a handler. */
  readonly handler?: string;
  readonly payload?: unknown;
  /** These for an HTTP request. The body is read as UTF-8. */
  readonly url?: string;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly namespace: string;
  /** When its next attempt is due. */
  readonly eta: Date;
  readonly attempts: number;
  /** Why its last attempt failed. */
  readonly error?: string;
}

/** One attempt. It has succeeded unless there is an `error`. */
export type TaskRun = Omit<TaskInfo, "state">;

export interface DatabaseTasks {
  /** The tasks that have not succeeded yet, by their times. It takes up to `limit` of them, by default 1000. */
  list(filter?: { queue?: string; state?: TaskInfo["state"]; limit?: number }): Promise<TaskInfo[]>;
  /** Makes a task due now, even in a paused queue. A failed task gets one more attempt. */
  runNow(task: Pick<TaskInfo, "queue" | "name">): Promise<void>;
  delete(task: Pick<TaskInfo, "queue" | "name">): Promise<void>;
  /** Keeps the process alive until the database is closed, for a worker that has nothing else to do. */
  work(): Promise<void>;
}

export interface TestTasks extends DatabaseTasks {
  /**
   * Runs the tasks and cron jobs that are due, and the tasks that those add, one at a time and each once. Gives them.
   * If any fails it rejects with that error, unless failures are allowed.
   */
  runDue(options?: { allowFailures?: boolean }): Promise<TaskRun[]>;
}

export interface OpenedTasks {
  readonly tasks: DatabaseTasks;
  readonly runDue: TestTasks["runDue"];
  /** Lets the handlers that are running end. It comes before the connection closes. */
  readonly close: () => Promise<void>;
}

/** Throws a SetupError if the options cannot be met. */
export async function openTasks(
  backend: Backend,
  options: DatabaseTaskOptions,
  isManual = false,
): Promise<OpenedTasks> {
  const { connection, instance, log } = backend;
  const { datastore, partition } = connection.options;
  const place = { project: partition.projectId, database: partition.databaseId };
  const host = instance?.tasks ?? new TaskHost(datastore, { ...options, ...place, log, remote: true });
  // With a target, a client also sends the HTTP tasks.
  if (!instance) await host.start((options.taskTarget ?? options.taskAllowHost) ? [partition] : []);
  const link = new TaskLink(connection, host, options.runTasks);
  if (!isManual) link.watch();

  let end!: () => void;
  const ended = new Promise<void>((resolve) => (end = resolve));
  return {
    tasks: {
      list: (filter) => list(link, filter),
      runNow: async ({ queue, name }) => void (await (await link.queues()).runTask(queue, name)),
      delete: async ({ queue, name }) => (await link.queues()).deleteTask(queue, name),
      work() {
        const timer = setInterval(() => {}, 2 ** 30);
        return ended.then(() => clearInterval(timer));
      },
    },
    runDue: (options) => runDue(link, options),
    close() {
      link.unwatch();
      return host.close().finally(end);
    },
  };
}

async function list(link: TaskLink, filter: Parameters<DatabaseTasks["list"]>[0] = {}): Promise<TaskInfo[]> {
  checkSettings("The filter of tasks", filter, ["queue", "state", "limit"]);
  const { queue, state, limit = 1000 } = filter;
  if (state !== undefined && !STATES.includes(state)) throw misuse(`A task's state is one of ${STATES.join(", ")}.`);
  const queues = await link.queues();
  const states = state === "pending" ? (["forced", "pending"] as const) : state && [state];
  const tasks: Task[] = [];
  for (const name of queue === undefined ? (await queues.listQueues()).map(({ name }) => name) : [queue]) {
    for (let after: string | undefined = ""; after !== undefined && tasks.length < limit;) {
      const page = await queues.listTasks(name, { states, after, limit: Math.min(limit - tasks.length, 1000) });
      tasks.push(...page.tasks);
      after = page.next;
    }
  }
  return tasks.sort((a, b) => a.eta - b.eta).map(infoOf);
}

async function runDue(link: TaskLink, options: { allowFailures?: boolean } = {}): Promise<TaskRun[]> {
  checkSettings("The options of runDue()", options, ["allowFailures"]);
  await link.queues();
  const reports = await (await link.host.load()).runDue();
  // The test's own run would go on seeing what it had read before.
  findScope()?.session.cache.clear();
  const failed = reports.find(({ outcome }) => outcome.error !== undefined);
  if (failed && !options.allowFailures) {
    const { task, outcome } = failed;
    throw outcome.cause instanceof Error
      ? outcome.cause
      : new Error(`The task ${task.handler ?? task.url} failed: ${outcome.error}`);
  }
  return reports.map(({ task, outcome }) => ({ ...runOf(task), error: outcome.error }));
}

function infoOf(task: Task): TaskInfo {
  return { ...runOf(task), state: task.state === "running" || task.state === "failed" ? task.state : "pending" };
}

function runOf(task: Task): TaskRun {
  const { queue, name, handler, url, method, headers = [], body, namespace = "", attempts } = task;
  return {
    queue,
    name,
    ...(handler === undefined
      ? { url, method, headers: Object.fromEntries(headers), body: decodeUtf8(body) }
      : { handler, payload: decodePayload(body) }),
    namespace,
    eta: new Date(task.eta / 1000),
    attempts,
    error: task.lastFailure?.error,
  };
}
