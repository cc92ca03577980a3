// The handlers that the program has defined, and their link to each open database. A program runs its own handlers'
// tasks through the Datastore interface, so it needs no endpoint, and no Kindred server.
import { messageOf } from "../../protocol/status.js";
import type { TaskHost } from "../../tasks/host.js";
import type { Delivery, Handlers, Outcome } from "../../tasks/setting.js";
import type { TaskQueues } from "../../tasks/task-queues.js";
import type { Task } from "../../tasks/task.js";
import { misuse } from "../errors.js";
import type { Connection } from "../session/connection.js";
import { run, type RunOptions } from "../session/run-session.js";
import { decodePayload } from "./payload.js";

/** Thrown by a handler, it ends the retries. The task is kept as failed. */
export class PermanentTaskError extends Error {
  override readonly name = "PermanentTaskError";
}

export interface TaskContext {
  /** The same in every attempt, so it can serve to tell a repeat. */
  readonly name: string;
  readonly queue: string;
  /** From 1. */
  readonly attempt: number;
  /** Fires when the deadline has passed, the task is deleted or taken over, or the database closes. */
  readonly signal: AbortSignal;
}

export interface Definition {
  /** The handler's source text, which tells a module that is loaded twice from two handlers with one name. */
  readonly source: string;
  handle(payload: unknown, context: TaskContext): Promise<unknown>;
}

const definitions = new Map<string, Definition>();
const listeners = new Set<() => void>();
const links = new WeakMap<Connection, TaskLink>();

/** It replaces an earlier one of that name, as when a development server reloads a module. */
export function define(name: string, definition: Definition): void {
  definitions.set(name, definition);
  for (const listener of listeners) listener();
}

export function checkCurrent(name: string, { source }: Definition): void {
  if (definitions.get(name)?.source !== source) throw misuse(`Two tasks are called "${name}". Give each its own name.`);
}

export function linkOf(connection: Connection): TaskLink {
  const link = links.get(connection);
  if (link) return link;
  throw misuse("This database has no task queues.");
}

/** Gives a connection its task queues. They are loaded only if the program defines or adds a task. */
export class TaskLink implements Handlers {
  readonly #listener = (): void => void this.#start().catch(() => {});
  #starting: Promise<void> | undefined;

  /** Runs one attempt of a handler. A database replaces it with one that also traces the attempt. */
  runHandler = (_handler: string, work: () => Promise<unknown>, options: RunOptions): Promise<unknown> =>
    run(this.connection, work, options);

  /** @param runsHandlers False in a process that only adds tasks. */
  constructor(
    private readonly connection: Connection,
    readonly host: TaskHost,
    private readonly runsHandlers = true,
  ) {
    links.set(connection, this);
  }

  /** From now on, runs the tasks of the handlers that are or will be defined, without waiting for a call. */
  watch(): void {
    if (!this.runsHandlers) return;
    listeners.add(this.#listener);
    if (definitions.size > 0) this.#listener();
  }

  unwatch(): void {
    listeners.delete(this.#listener);
  }

  async queues(): Promise<TaskQueues> {
    await (this.#starting ?? this.#start());
    return (await this.host.load()).of(this.connection.options.partition);
  }

  has(handler: string, { projectId, databaseId }: Parameters<Handlers["has"]>[1]): boolean {
    const { partition } = this.connection.options;
    return definitions.has(handler) && projectId === partition.projectId && databaseId === partition.databaseId;
  }

  deliver({ handler, name, queue, attempts: attempt, namespace = "", body }: Task): Delivery {
    const controller = new AbortController();
    const context = {
      name,
      queue,
      attempt,
      get signal() {
        return controller.signal;
      },
    };
    const work = (): Promise<unknown> => definitions.get(handler!)!.handle(decodePayload(body), context);
    const result = this.runHandler(handler!, work, { namespace }).then(() => ({}), failure);
    return { result, abort: (reason) => controller.abort(reason) };
  }

  #start(): Promise<void> {
    return (this.#starting = this.host.load().then((tasks) => {
      if (!this.runsHandlers) return;
      tasks.setHandlers(this);
      tasks.of(this.connection.options.partition);
    }));
  }
}

function failure(cause: unknown): Outcome {
  const error = (cause instanceof Error && cause.stack) || messageOf(cause);
  return { error, cause, permanent: cause instanceof PermanentTaskError };
}
