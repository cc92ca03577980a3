// The traces' JSON API; trace/report.ts has its types. The analysis loads at the first request.
import { rulesFor, type EngineOptions } from "../../engine/options.js";
import type { Recorder } from "../../trace/recorder.js";
import { ownRoute } from "../admin/own-route.js";
import type { Service } from "../router.js";

export function tracesService(recorder: Recorder, options: EngineOptions): Service {
  const mode = rulesFor(options).name;
  return {
    routes: [
      ownRoute("GET", "traces", async (_, { call }) =>
        (await import("../../trace/views/overview.js")).overviewOf(recorder, mode, call),
      ),
      ownRoute("GET", "traces/requests", async (_, { query, call }) =>
        (await import("../../trace/views/requests.js")).listRequests(
          recorder.archive,
          new URLSearchParams(query),
          call,
        ),
      ),
      ownRoute("GET", "traces/(?<id>[^/]+)", async (_, { params }) =>
        (await import("../../trace/views/requests.js")).findRequest(recorder.archive, params.id!),
      ),
      ownRoute("POST", "traces", async ({ requests }) =>
        (await import("../../trace/intake.js")).takeReports(recorder, requests),
      ),
      ownRoute("DELETE", "traces", () => recorder.clear()),
      ownRoute("GET", "patterns", async () => ({ patterns: (await import("./patterns.js")).listPatterns() })),
      ownRoute("POST", "patterns/(?<number>[^/]+):run", async (_, { params, call }) =>
        (await import("./patterns.js")).runPattern(params.number!, call),
      ),
    ],
  };
}
