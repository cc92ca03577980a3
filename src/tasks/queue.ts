import { quote } from "../data/names.js";
import { TaskError } from "./errors.js";
import { DEFAULT_RETRY, type Retry } from "./retry.js";

/** Stored as JSON, in format 1. */
export interface QueueSettings {
  readonly mode: "push" | "pull";
  /** Attempts a second. 0 stops the queue. */
  readonly rate: number;
  readonly bucketSize: number;
  readonly maxConcurrent: number;
  /** The service that gets its App Engine-style tasks, whatever they name. */
  readonly target?: string;
  readonly retry: Retry;
}

export interface Queue extends QueueSettings {
  readonly name: string;
  /** `builtIn` queues need no declaration. A `dropped` one has tasks, but is declared no longer. */
  readonly origin: "file" | "api" | "builtIn" | "dropped";
  readonly state: "running" | "paused" | "disabled";
  /** When it was last purged. */
  readonly purged?: number;
}

export const DEFAULT_QUEUE = "default";
/** App Engine's name for it. No queue that a user declares can have it. */
export const CRON_QUEUE = "__cron";

export const APP_ENGINE_SETTINGS: QueueSettings = {
  mode: "push",
  rate: 5,
  bucketSize: 5,
  maxConcurrent: 1000,
  retry: DEFAULT_RETRY,
};

export const CLOUD_TASKS_SETTINGS: QueueSettings = {
  ...APP_ENGINE_SETTINGS,
  rate: 500,
  bucketSize: 100,
  retry: { ...DEFAULT_RETRY, maxAttempts: 100 },
};

export const MAX_BUCKET_SIZE = 500;
export const MAX_CONCURRENT = 5000;

export const isQueueName = (name: string): boolean => /^[A-Za-z\d-]{1,100}$/.test(name);

export function checkQueueName(name: string): void {
  if (isQueueName(name)) return;
  throw new TaskError("invalidQueue", `The queue name ${quote(name)} must be 1 to 100 letters, digits or hyphens.`);
}

export function checkHandlerName(name: string): void {
  if (/^[\w.-]{1,100}$/.test(name)) return;
  throw new TaskError("invalidName", `The handler name ${quote(name)} must be 1 to 100 letters, digits, dots, - or _.`);
}

/** The queue that a handler's tasks use unless they name another. It needs no declaration. */
export const ownQueueOf = (handler: string): string => handler.replace(/[^A-Za-z\d]/g, "-");

export const isDispatching = ({ state, mode, rate }: Queue): boolean =>
  state === "running" && mode === "push" && rate > 0;

/** How long the name of a finished task stays taken, as at Google. */
export const tombstoneSeconds = ({ origin }: Queue): number => (origin === "api" ? 3600 : 9 * 86_400);
