import type { AsyncResource } from "node:async_hooks";
import type { Clock } from "../protocol/clock.js";
import type { Datastore } from "../protocol/datastore.js";
import type { Targets } from "./delivery/targets.js";
import type { QueueSettings } from "./queue.js";
import type { Task } from "./task.js";

/** How an attempt ended. It has succeeded unless there is an `error`. */
export interface Outcome {
  readonly error?: string;
  /** What a handler threw. */
  readonly cause?: unknown;
  /** The HTTP status, if a response came. */
  readonly status?: number;
  readonly timedOut?: boolean;
  /** No retry can help. */
  readonly permanent?: boolean;
  /** The target asks to be left alone for this long. */
  readonly retryAfterSeconds?: number;
}

/** An attempt in progress. `result` never rejects, and settles only when the work has really stopped. */
export interface Delivery {
  readonly result: Promise<Outcome>;
  /** Asks for it to stop. */
  readonly abort: (reason: Error) => void;
}

/** The functions of the program that run tasks with a `handler`. */
export interface Handlers {
  /** Whether this process runs that handler's tasks, in that database. */
  has(handler: string, database: DatabaseName): boolean;
  deliver(task: Task): Delivery;
}

/** The attempts that this process has made. */
export interface AttemptCounts {
  running: number;
  succeeded: number;
  failed: number;
}

export interface DatabaseName {
  readonly projectId: string;
  readonly databaseId: string;
}

/** What the queues of all databases share. */
export interface Setting {
  readonly datastore: Datastore;
  readonly clock: Clock;
  readonly log: (message: string) => void;
  /** Whether other processes write to the same data unseen, so that dispatchers poll, and share the queues' limits. */
  readonly shared: boolean;
  /** Whether the data lies behind another server, which may know queues that this process does not. */
  readonly remote: boolean;
  /** Nothing runs by itself. */
  readonly manual: boolean;
  /** Where dispatchers run, so that they inherit nothing from the request that happens to wake them. */
  readonly background: AsyncResource;
  readonly counts: AttemptCounts;
  readonly targets: Targets;
  /** Sends a task with a URL to the given service. Absent if that is left to another process. */
  readonly send: ((task: Task, service: string | undefined) => Delivery) | undefined;
  handlers: Handlers | undefined;
  /** The queue file's, if there is one. Replaced when it changes. */
  declared: ReadonlyMap<string, QueueSettings> | undefined;
}
