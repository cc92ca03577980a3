// Cloud Tasks' Task message, to and from a task.
import type { MessageInitShape } from "@bufbuild/protobuf";
import { quote } from "../../data/names.js";
import { toBuffer, toBytes } from "../../protocol/bytes.js";
import { HttpMethod, type HttpRequest } from "../../protocol/generated/full/google/cloud/tasks/v2/target_pb.js";
import type {
  AttemptSchema,
  Task as TaskMessage,
  TaskSchema,
} from "../../protocol/generated/full/google/cloud/tasks/v2/task_pb.js";
import { Task_View } from "../../protocol/generated/full/google/cloud/tasks/v2/task_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { type Attempt, DEFAULT_DEADLINE_SECONDS, isAppEngineStyle, type NewTask, type Task } from "../../tasks/task.js";
import { durationOf, microsIn, secondsIn, timestampOf } from "./times.js";

const MAX_DELAY_DAYS = 30;
const MIN_DEADLINE_SECONDS = 15;
const MAX_HTTP_DEADLINE_SECONDS = 1800;

/** The gRPC code that stands for an HTTP status. */
const CODES: Readonly<Record<number, number>> = {
  400: 3,
  401: 16,
  403: 7,
  404: 5,
  409: 10,
  429: 8,
  499: 1,
  500: 13,
  501: 12,
  503: 14,
  504: 4,
};
const [UNKNOWN, DEADLINE_EXCEEDED, UNAVAILABLE] = [2, 4, 14];

type TaskInit = MessageInitShape<typeof TaskSchema>;

interface Routing {
  readonly service?: string;
  readonly version?: string;
}

export function serviceIn({ service, version }: Routing = {}): string | undefined {
  return version ? `${version}.${service || "default"}` : service || undefined;
}

export function routingOf(target = ""): Routing {
  const [service, version] = target.split(".").reverse();
  return { service, version };
}

/** Everything but its queue and name. */
export function taskIn({ messageType, scheduleTime, dispatchDeadline }: TaskMessage, now: number): NewTask {
  if (messageType.case === undefined)
    throw invalidArgument("A task needs an http_request or an app_engine_http_request.");
  const { httpMethod, headers, body } = messageType.value;
  const eta = Math.max(scheduleTime ? microsIn(scheduleTime) : now, now);
  if (eta > now + MAX_DELAY_DAYS * 86_400e6) {
    throw invalidArgument(`The schedule_time is more than ${MAX_DELAY_DAYS} days in the future.`);
  }
  const deadlineSeconds = secondsIn(dispatchDeadline);
  const isHttp = messageType.case === "httpRequest";
  if (
    deadlineSeconds !== undefined &&
    (deadlineSeconds < MIN_DEADLINE_SECONDS || (isHttp && deadlineSeconds > MAX_HTTP_DEADLINE_SECONDS))
  ) {
    throw invalidArgument(`The dispatch_deadline must be from 15 seconds to ${isHttp ? "30 minutes" : "24 hours"}.`);
  }
  const common = {
    method: HttpMethod[httpMethod || HttpMethod.POST] ?? String(httpMethod),
    // Unlike App Engine's own API, this one lets a caller set none of them.
    headers: Object.entries(headers).filter(([name]) => !/^x-appengine-/i.test(name)),
    body: toBytes(body),
    eta,
    deadlineSeconds,
  };
  if (isHttp) {
    const { url, authorizationHeader: token } = messageType.value;
    if (!/^https?:\/\//i.test(url)) throw invalidArgument(`The url ${quote(url)} must begin with http:// or https://.`);
    return { url, token: tokenIn(token), ...common };
  }
  const { relativeUri, appEngineRouting } = messageType.value;
  if (!/^(?:\/|$)/.test(relativeUri))
    throw invalidArgument(`The relative_uri ${quote(relativeUri)} must begin with "/".`);
  return { url: relativeUri || "/", service: serviceIn(appEngineRouting), ...common };
}

function tokenIn({ case: type, value }: HttpRequest["authorizationHeader"]): Task["token"] {
  if (type === undefined) return undefined;
  const email = value.serviceAccountEmail;
  return type === "oidcToken" ? { email, audience: value.audience } : { email, scope: value.scope };
}

export function taskMessage(queueName: string, task: Task, requested: Task_View): TaskInit {
  const { state, eta, started, firstAttempt, lastFailure } = task;
  const view = requested === Task_View.FULL ? Task_View.FULL : Task_View.BASIC;
  // A task that has just been told to run is reported as dispatched.
  const isForced = state === "forced";
  const current = state === "running" || isForced ? { scheduled: eta, started: started ?? eta } : undefined;
  const first = firstAttempt ?? current;
  return {
    name: `${queueName}/tasks/${task.name}`,
    messageType: requestOf(task, view),
    scheduleTime: timestampOf(eta),
    createTime: timestampOf(task.created - (task.created % 1e6)),
    dispatchDeadline: durationOf(task.deadlineSeconds ?? DEFAULT_DEADLINE_SECONDS),
    dispatchCount: task.attempts + Number(isForced),
    responseCount: task.responses,
    firstAttempt: first && { dispatchTime: timestampOf(first.started) },
    lastAttempt: attemptMessage(current ?? lastFailure, task.handler ? UNKNOWN : UNAVAILABLE),
    view,
  };
}

/** A handler's task has none. */
function requestOf(task: Task, view: Task_View): TaskInit["messageType"] {
  const { url, method, token } = task;
  if (url === undefined) return undefined;
  const body = toBuffer(task.body);
  const common = {
    httpMethod: HttpMethod[method as keyof typeof HttpMethod],
    headers: Object.fromEntries(task.headers ?? []),
  };
  if (!isAppEngineStyle(task)) {
    const type = token?.audience === undefined ? "oauthToken" : "oidcToken";
    const authorizationHeader =
      token && ({ case: type, value: { ...token, serviceAccountEmail: token.email } } as const);
    return { case: "httpRequest", value: { url, body, authorizationHeader, ...common } };
  }
  const value = { relativeUri: url, appEngineRouting: routingOf(task.service), ...common };
  return { case: "appEngineHttpRequest", value: view === Task_View.FULL ? { ...value, body } : value };
}

/** `usual` is the code of a failure that has no HTTP status. */
function attemptMessage(
  attempt: Attempt | undefined,
  usual: number,
): MessageInitShape<typeof AttemptSchema> | undefined {
  if (!attempt) return undefined;
  const { scheduled, started, ended, status, timedOut, error: message } = attempt;
  const unanswered = timedOut ? DEADLINE_EXCEEDED : usual;
  return {
    scheduleTime: timestampOf(scheduled),
    dispatchTime: timestampOf(started),
    responseTime: timestampOf(ended),
    responseStatus:
      ended === undefined ? undefined : { code: status ? (CODES[status] ?? UNKNOWN) : unanswered, message },
  };
}
