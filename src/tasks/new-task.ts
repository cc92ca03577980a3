// Checks a task that is being added, as far as that needs no queue and no target.
import { randomInt } from "node:crypto";
import { quote } from "../data/names.js";
import { TaskError } from "./errors.js";
import { checkHandlerName, checkQueueName, CRON_QUEUE, DEFAULT_QUEUE, ownQueueOf } from "./queue.js";
import { faultInRetry, MAX_SECONDS } from "./retry.js";
import { BLANK_TASK, type Header, type NewTask, type Task } from "./task.js";

/** Body and headers together. It leaves room in an entity for the rest. */
const MAX_TASK_BYTES = 1_000_000;
const MAX_HEADER_BYTES = 80 * 1024;
const MAX_URL_LENGTH = 2083;
const MAX_DEADLINE_SECONDS = 86_415;

const METHODS = ["POST", "GET", "HEAD", "PUT", "DELETE", "PATCH", "OPTIONS"];
export const METHODS_WITH_BODY = ["POST", "PUT", "PATCH"];
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const CONTROL = /[\0-\x08\x0a-\x1f\x7f]/;

/** A number of 16 digits below those that Datastore allocates, so that it can also stand as an outbox entity's id. */
const randomTaskId = (): number => 2 ** 51 + randomInt(2 ** 25) * 2 ** 26 + randomInt(2 ** 26);

export function checkTaskName(name: string): void {
  if (/^[\w-]{1,500}$/.test(name)) return;
  throw new TaskError("invalidName", `The task name ${quote(name)} must be 1 to 500 letters, digits, - or _.`);
}

/** Throws a TaskError. */
export function createTask(given: NewTask, now: number): Task {
  const { handler, body = "", eta = now } = given;
  const queue = given.queue ?? (handler === undefined ? DEFAULT_QUEUE : ownQueueOf(handler));
  const task: Task = {
    ...BLANK_TASK,
    ...given,
    queue,
    name: given.name ?? String(randomTaskId()),
    named: given.name !== undefined,
    method: handler === undefined ? (given.method?.toUpperCase() ?? "POST") : undefined,
    body,
    state: "pending",
    // Pollers have passed the earlier times.
    due: Math.max(Math.ceil(eta), now),
    eta: Math.ceil(eta),
    created: now,
    attempts: 0,
    responses: 0,
    executions: 0,
  };
  if (!(eta >= 0 && eta <= now + MAX_SECONDS * 1e6)) {
    throw new TaskError("invalidEta", "A task's ETA must be a time from 1970 to 100 years from now.");
  }
  checkTask(task);
  return task;
}

export function checkTask(task: Task): void {
  const { queue, name, url, handler, method = "", headers = [], body, namespace = "", service = "" } = task;
  if (handler !== undefined) checkHandlerName(handler);
  if (queue !== CRON_QUEUE || !task.isCron) checkQueueName(queue);
  checkTaskName(name);
  if ((url === undefined) === (handler === undefined)) throw invalid("A task needs either a url or a handler.");
  if (url !== undefined) {
    checkUrl(url);
    if (!METHODS.includes(method)) throw invalid(`The method ${quote(method)} is not one of ${METHODS.join(", ")}.`);
    if (body !== "" && !METHODS_WITH_BODY.includes(method)) throw invalid(`A ${method} task cannot have a body.`);
  }
  if (!/^[\w.-]{0,100}$/.test(namespace)) throw invalid(`${quote(namespace)} is not a namespace.`);
  if (!/^[\w.-]{0,200}$/.test(service)) throw invalid(`${quote(service)} is not the name of a service.`);
  const { deadlineSeconds = 1, retry = {} } = task;
  if (!(deadlineSeconds > 0 && deadlineSeconds <= MAX_DEADLINE_SECONDS)) {
    throw invalid("A task's deadline must be above 0 and at most 24 hours.");
  }
  const fault = faultInRetry(retry);
  if (fault) throw invalid(`The task's retry settings are not valid: ${fault}.`);
  const size = body.length + sizeOfHeaders(headers) + (task.token ? Buffer.byteLength(JSON.stringify(task.token)) : 0);
  if (size > MAX_TASK_BYTES) {
    throw new TaskError(
      "tooLarge",
      `The task has ${size} bytes, over the limit of ${MAX_TASK_BYTES}. Pass a key instead.`,
    );
  }
}

function checkUrl(url: string): void {
  const refuse = (cause: string): TaskError => new TaskError("invalidUrl", `The task's URL ${quote(url)} ${cause}.`);
  if (url.length > MAX_URL_LENGTH) throw refuse(`is longer than ${MAX_URL_LENGTH} characters`);
  if (/[\0-\x20\x7f]/.test(url)) throw refuse("has a space or a control character; percent-encode it");
  if (url.startsWith("/")) return;
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw refuse('must be a path that begins with "/", or an http:// or https:// URL');
  }
  const { username, password } = new URL(url);
  if (username || password) throw refuse("has a user name or password; send an Authorization header instead");
}

/** Checks them too. */
function sizeOfHeaders(headers: readonly Header[]): number {
  let size = 0;
  for (const [name, value] of headers) {
    if (!HEADER_NAME.test(name)) throw new TaskError("invalidHeader", `${JSON.stringify(name)} is not a header name.`);
    if (CONTROL.test(value)) {
      throw new TaskError("invalidHeader", `The header ${name} has a line break or another control character.`);
    }
    size += Buffer.byteLength(JSON.stringify([name, value]));
  }
  if (size > MAX_HEADER_BYTES) throw new TaskError("tooLarge", "The task's headers are larger than 80 KiB.");
  return size;
}

const invalid = (message: string): TaskError => new TaskError("invalidTask", message);
