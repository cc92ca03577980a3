// Joins a database to the traces: its runs make spans, and its requests' reports have somewhere to go.
import { run } from "../models/session/run-session.js";
import { linkOf } from "../models/tasks/handlers.js";
import { library } from "../trace/app/opened.js";
import { Reporter, type Deliver } from "../trace/app/reporter.js";
import { serveTask } from "../trace/app/served.js";
import { withSpans } from "../trace/app/spans.js";
import type { Backend } from "./backend.js";
import { reporters, type Runner } from "./middleware/request.js";

export { measure, type Measurement } from "../trace/app/measure.js";
export type { Advice, Cost, Operations, RequestTrace, Step } from "../trace/report.js";
export { expressMiddleware } from "./middleware/express.js";
export { honoMiddleware } from "./middleware/hono.js";
export { httpMiddleware } from "./middleware/http.js";
export type { MiddlewareOptions } from "./middleware/request.js";

/** How a server that is not Kindred, or that does not know us, answers a report. */
const UNWELCOME = [401, 403, 404, 405, 415, 501];

/** A database's `run`, and what has to happen before its backend closes. */
export function tracingOn(backend: Backend): Runner & { close(): Promise<void> } {
  library.hasOpened = true;
  const deliver = deliveryTo(backend);
  const reporter = deliver && new Reporter(deliver);
  const tracedRun: Runner["run"] = (work, options) => withSpans(() => run(backend.connection, work, options));
  linkOf(backend.connection).runHandler = (handler, work, options) =>
    serveTask(reporter, handler, () => tracedRun(work, options));
  reporters.set(tracedRun, reporter);
  return { run: tracedRun, close: async () => reporter?.close() };
}

/** Nothing for Google, and for an embedded database that records nothing. */
function deliveryTo({ instance, client }: Backend): Deliver | undefined {
  if (client?.post) {
    return async (requests) => !UNWELCOME.includes(await client.post!("/kindred/traces", JSON.stringify({ requests })));
  }
  if (!instance?.recorder.isOn) return undefined;
  return async (reports) => {
    (await import("../trace/intake.js")).takeReports(instance.recorder, reports);
    return true;
  };
}
