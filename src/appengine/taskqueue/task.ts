// Translates a request to add a task, and holds it to App Engine's limits, which are narrower than the queues' own.
import { decodeUtf8, toBytes } from "../../protocol/bytes.js";
import {
  AddRequest_Method as Method,
  AddRequest_Mode as Mode,
  ErrorCode,
  type AddRequest,
  type RetryParameters,
} from "../../protocol/generated/own/appengine/taskqueue_pb.js";
import type { Retry } from "../../tasks/retry.js";
import type { Header, NewTask } from "../../tasks/task.js";
import type { Tasks } from "../../tasks/tasks.js";
import { ApplicationError, given } from "../method.js";

const MAX_BODY_BYTES = 100 * 1024;
const MAX_DELAY_MICROS = 30 * 86_400e6;
/** The libraries write a task's target in front of the app's own host name. */
const APP_HOST = /(?:^|\.)(?:localhost|[\w-]+(?:\.\w+\.r)?\.appspot\.com)(?::\d+)?$/i;

/** Throws an ApplicationError. */
export function taskOf(request: AddRequest, tasks: Tasks): NewTask {
  const { queue, name, url, method, body, retry, transaction } = request;
  const eta = Number(request.etaUsec);
  if (request.mode === Mode.PULL) throw pullQueueRefusal();
  if (!url.startsWith("/")) throw new ApplicationError(ErrorCode.INVALID_URL, 'A task\'s URL must begin with "/".');
  if (transaction && name !== "") {
    throw new ApplicationError(ErrorCode.INVALID_TASK_NAME, "A task bound to a transaction cannot be named.");
  }
  if (eta - tasks.now() > MAX_DELAY_MICROS)
    throw new ApplicationError(ErrorCode.INVALID_ETA, "ETA too far in the future");
  if (body.length > MAX_BODY_BYTES) {
    throw new ApplicationError(ErrorCode.TASK_TOO_LARGE, `A task's body can have ${MAX_BODY_BYTES} bytes at most.`);
  }

  const headers = request.header.map(({ key, value }): Header => [key, decodeUtf8(toBytes(value))]);
  const host = headers.find(([name]) => name.toLowerCase() === "host")?.[1];
  return {
    queue,
    name: name || undefined,
    url,
    method: Method[method],
    headers,
    body: toBytes(body),
    service: host && (targetIn(host) ?? tasks.serviceAt(host)),
    eta,
    deadlineSeconds: Number(request.dispatchDeadlineUsec) / 1e6 || undefined,
    retry: retry && retryOf(retry),
    mayWait: true,
  };
}

export const pullQueueRefusal = (): ApplicationError =>
  new ApplicationError(ErrorCode.INVALID_QUEUE_MODE, "Kindred has push queues only.");

/** `service` or `version.service`. */
function targetIn(host: string): string | undefined {
  const dotted = host.replaceAll("-dot-", ".");
  return dotted.slice(0, Math.max(dotted.search(APP_HOST), 0)) || undefined;
}

function retryOf(parameters: RetryParameters): Partial<Retry> {
  const [retries, age] = [given(parameters, "retryLimit"), given(parameters, "ageLimitSec")];
  return {
    maxAttempts: retries === undefined ? undefined : retries + 1,
    maxAgeSeconds: age === undefined ? undefined : Number(age),
    minBackoffSeconds: given(parameters, "minBackoffSec"),
    maxBackoffSeconds: given(parameters, "maxBackoffSec"),
    maxDoublings: given(parameters, "maxDoublings"),
  };
}
