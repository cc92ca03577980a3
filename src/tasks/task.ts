// Times are microseconds since 1970.
import type { Bytes } from "../protocol/bytes.js";
import type { Retry } from "./retry.js";

/** A task to add. It has either a `url` or a `handler`. */
export interface NewTask {
  /** By default `default`, or the handler's own. */
  readonly queue?: string;
  /** Makes the task unique in its queue, while it lives and for a time after. */
  readonly name?: string;
  /** A path goes to a task target, with App Engine's headers; a full URL has Cloud Tasks' headers. */
  readonly url?: string;
  /** The name of a function in the program, which gets the body. */
  readonly handler?: string;
  /** By default POST. */
  readonly method?: string;
  readonly headers?: readonly Header[];
  readonly body?: Bytes;
  /** Chooses among the task targets. It may be `version.service`. */
  readonly service?: string;
  /** The namespace in which the handler is meant to work. */
  readonly namespace?: string;
  /** It does not run before this time. */
  readonly eta?: number;
  /** How long one attempt may take. By default 10 minutes. */
  readonly deadlineSeconds?: number;
  /** Overrides these settings of the queue. */
  readonly retry?: Partial<Retry>;
  /** If there is no task target at all, it waits for one instead of being refused. */
  readonly mayWait?: boolean;
  /** Only a cron job's run may be in the cron queue, whose header handlers trust. */
  readonly isCron?: boolean;
  /** Cloud Tasks' `oidc_token`, or with no audience its `oauth_token`, which is only kept. */
  readonly token?: { readonly email: string; readonly audience?: string; readonly scope?: string };
}

export type Header = readonly [name: string, value: string];

/** A `forced` task runs next, whatever its queue's state and limits. A `tombstone` only holds a name. */
export const STATES = ["failed", "forced", "pending", "running", "tombstone"] as const;
export type State = (typeof STATES)[number];

export interface Attempt {
  readonly scheduled: number;
  readonly started: number;
  /** The rest is known once it has failed. */
  readonly ended?: number;
  /** The HTTP status, if a response came. */
  readonly status?: number;
  readonly timedOut?: boolean;
  readonly error?: string;
}

export interface Task extends NewTask {
  readonly queue: string;
  readonly name: string;
  /** Whether a user chose the name, so that it leaves a tombstone. */
  readonly named: boolean;
  readonly state: State;
  /** When something happens to it next: it may run, its lease ends, its tombstone goes. If it has failed, when it did. */
  readonly due: number;
  /** The time for which the current or next attempt was scheduled. */
  readonly eta: number;
  readonly created: number;
  readonly body: Bytes;
  /** Attempts that have begun. */
  readonly attempts: number;
  /** Those of them that got a response. */
  readonly responses: number;
  /** Those that count as executed: the same, but for a full URL's responses of 500 and above. */
  readonly executions: number;
  readonly firstAttempt?: Attempt;
  /** The latest that has failed. */
  readonly lastFailure?: Attempt;
  /** When the current attempt began, while it is running. */
  readonly started?: number;
}

/** Tasks are built on this. V8 copies an object quickly only if the copy gains no property. */
export const BLANK_TASK: Readonly<Record<keyof Task, undefined>> = {
  queue: undefined,
  name: undefined,
  named: undefined,
  state: undefined,
  due: undefined,
  eta: undefined,
  created: undefined,
  url: undefined,
  handler: undefined,
  method: undefined,
  headers: undefined,
  body: undefined,
  service: undefined,
  namespace: undefined,
  deadlineSeconds: undefined,
  retry: undefined,
  mayWait: undefined,
  isCron: undefined,
  token: undefined,
  attempts: undefined,
  responses: undefined,
  executions: undefined,
  firstAttempt: undefined,
  lastFailure: undefined,
  started: undefined,
};

export const DEFAULT_DEADLINE_SECONDS = 600;

export const isAppEngineStyle = ({ url }: NewTask): boolean => url?.startsWith("/") ?? false;

/** Unique in a database. */
export const idOf = ({ queue, name }: Pick<Task, "queue" | "name">): string => `${queue}/${name}`;

/** What is left of a task that has ended: its name until the given time, if a user chose it. */
export function remainsOf({ queue, name, named, eta, created }: Task, until: number): Task | undefined {
  if (!named) return undefined;
  const blank = { body: "", attempts: 0, responses: 0, executions: 0 };
  return { queue, name, named, eta, created, ...blank, state: "tombstone", due: until };
}
