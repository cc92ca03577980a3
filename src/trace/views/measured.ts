import type { Echo } from "../echo.js";
import type { AppReport } from "../record.js";
import type { RequestTrace } from "../report.js";
import { RecordedRequest } from "../request.js";
import { Usage } from "../usage.js";
import { RequestView } from "./request.js";

/** The trace of calls whose records have come back to their client. */
export function traceOf(echoes: readonly Echo[], report: AppReport): RequestTrace {
  const request = new RecordedRequest(0, "request", report.start);
  request.app = report;
  const usage = new Usage();
  for (const { call, known } of echoes) {
    request.add(call);
    usage.add(call);
    usage.learn(call, known);
  }
  return new RequestView("measured", request, usage).trace();
}
