// The headers of one attempt, as App Engine and Cloud Tasks send them.
import { encodeUtf8 } from "../../protocol/bytes.js";
import { DELIVERY_HEADER } from "../../protocol/tasks.js";
import { isAppEngineStyle, type Task } from "../task.js";

/** Those that frame the request, and those that a handler trusts the queue for. A task's own are dropped. */
const RESERVED =
  /^(?:host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer|x-(?:google|appengine|cloudtasks|kindred)-.*)$/;
/** App Engine's libraries put these in a task themselves. */
const FROM_LIBRARIES = /^x-appengine-(?:current-namespace|default-namespace|failfast)$/;

export const NAMESPACE_HEADER = "x-appengine-current-namespace";

/** By their names in lower case. The task must be running, so that its attempt is counted. */
export function headersOf(task: Task): Record<string, string | string[]> {
  const isAppEngine = isAppEngineStyle(task);
  const headers = Object.create(null) as Record<string, string | string[]>;
  for (const [given, text] of task.headers ?? []) {
    // Many servers hand an application `X_AppEngine_Cron` as if it were `X-AppEngine-Cron`.
    const name = given.toLowerCase();
    if (RESERVED.test(name.replaceAll("_", "-")) && !(isAppEngine && FROM_LIBRARIES.test(name))) continue;
    const earlier = headers[name];
    headers[name] = earlier === undefined ? encodeUtf8(text) : [earlier, encodeUtf8(text)].flat();
  }

  const prefix = isAppEngine ? "x-appengine-" : "x-cloudtasks-";
  headers[DELIVERY_HEADER] = "1";
  headers[`${prefix}queuename`] = task.queue;
  headers[`${prefix}taskname`] = task.name;
  headers[`${prefix}tasketa`] = (task.eta / 1e6).toFixed(6);
  headers[`${prefix}taskretrycount`] = String(task.attempts - 1);
  headers[`${prefix}taskexecutioncount`] = String(task.executions);
  if (task.lastFailure) {
    const { status, timedOut } = task.lastFailure;
    const reason = status === undefined ? "Instance Unavailable" : "App Error";
    headers[`${prefix}taskpreviousresponse`] = String(status ?? (timedOut && !isAppEngine ? 504 : 0));
    headers[`${prefix}taskretryreason`] = isAppEngine ? reason : "";
  }
  if (task.namespace) headers[NAMESPACE_HEADER] = task.namespace;
  if (task.body !== "" && isAppEngine) headers["content-type"] ??= "application/octet-stream";
  if (!isAppEngine) return Object.assign(headers, { "user-agent": "Google-Cloud-Tasks" });

  const { isCron } = task;
  if (isCron) headers["x-appengine-cron"] = "true";
  headers["x-appengine-user-ip"] = isCron ? "0.1.0.1" : "0.1.0.2";
  headers["user-agent"] = [headers["user-agent"] ?? [], "AppEngine-Google; (+http://code.google.com/appengine)"]
    .flat()
    .join(" ");
  return headers;
}
