// The headers of one attempt, as App Engine and Cloud Tasks send them.
import { encodeUtf8 } from "../../protocol/bytes.js";
import { DELIVERY_HEADER } from "../../protocol/tasks.js";
import { isAppEngineStyle, type Task } from "../task.js";
import { NAMESPACE_HEADER } from "./signature.js";

/** Those that frame the request, and those that a handler trusts the queue for. A task's own are dropped. */
const RESERVED =
  /^(?:host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer|x-(?:google|appengine|cloudtasks|kindred)-.*)$/i;
/** App Engine's libraries put these in a task themselves. */
const FROM_LIBRARIES = /^x-appengine-(?:default-namespace|failfast)$/i;
const APP_ENGINE_AGENT = "AppEngine-Google; (+http://code.google.com/appengine)";

const ownHeader = ({ headers }: Task, wanted: string): string | undefined =>
  headers?.find(([name]) => name.toLowerCase() === wanted.toLowerCase())?.[1];

/** App Engine's libraries give it as a header. */
export function namespaceOf(task: Task): string {
  return task.namespace || (isAppEngineStyle(task) && ownHeader(task, NAMESPACE_HEADER)) || "";
}

/** Names and values in turn. The task must be running, so that its attempt is counted. */
export function headersOf(task: Task): string[] {
  const isAppEngine = isAppEngineStyle(task);
  const prefix = isAppEngine ? "X-AppEngine-" : "X-CloudTasks-";
  const headers = [DELIVERY_HEADER, "1"];
  const replaced = task.token?.audience === undefined ? ["user-agent"] : ["user-agent", "authorization"];
  for (const [name, text] of task.headers ?? []) {
    // Many servers hand an application `X_AppEngine_Cron` as if it were `X-AppEngine-Cron`.
    const isReserved = RESERVED.test(name.replaceAll("_", "-")) || replaced.includes(name.toLowerCase());
    if (!isReserved || (isAppEngine && FROM_LIBRARIES.test(name))) headers.push(name, encodeUtf8(text));
  }

  headers.push(`${prefix}QueueName`, task.queue, `${prefix}TaskName`, task.name);
  headers.push(`${prefix}TaskETA`, (task.eta / 1e6).toFixed(6));
  headers.push(`${prefix}TaskRetryCount`, String(task.attempts - 1));
  headers.push(`${prefix}TaskExecutionCount`, String(task.executions));
  if (task.lastFailure) {
    const { status, timedOut } = task.lastFailure;
    const reason = status === undefined ? "Instance Unavailable" : "App Error";
    headers.push(`${prefix}TaskPreviousResponse`, String(status ?? (timedOut && !isAppEngine ? 504 : 0)));
    headers.push(`${prefix}TaskRetryReason`, isAppEngine ? reason : "");
  }
  const namespace = namespaceOf(task);
  if (namespace) headers.push(NAMESPACE_HEADER, encodeUtf8(namespace));
  if (!isAppEngine) return [...headers, "User-Agent", "Google-Cloud-Tasks"];

  const agent = ownHeader(task, "User-Agent");
  headers.push("User-Agent", agent ? `${encodeUtf8(agent)} ${APP_ENGINE_AGENT}` : APP_ENGINE_AGENT);
  headers.push("X-AppEngine-User-IP", task.isCron ? "0.1.0.1" : "0.1.0.2");
  if (task.isCron) headers.push("X-AppEngine-Cron", "true");
  if (task.body !== "" && !ownHeader(task, "Content-Type")) headers.push("Content-Type", "application/octet-stream");
  return headers;
}
