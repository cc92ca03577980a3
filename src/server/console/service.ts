// The console's paths. Its code, and the web app, load at the first request.
import { rulesFor } from "../../engine/options.js";
import { BROWSE_HEADER } from "../../protocol/call.js";
import { ownRoute } from "../admin/own-route.js";
import { textReply } from "../http.js";
import type { Instance } from "../instance.js";
import type { SettledOptions } from "../options.js";
import type { Route, Service } from "../router.js";
import type { ServerInfo } from "./api.js";
import type { HANDLERS } from "./handlers.js";

const PROJECT = "projects/(?<project>[^/]+)";
const QUEUE = `${PROJECT}/queues/(?<queue>[^/:]+)`;
const TASK = `${QUEUE}/tasks/(?<task>[^/:]+)`;

export function consoleService(instance: Instance, options: SettledOptions): Service {
  const { engine, datastore, tasks } = instance;
  const rules = rulesFor(options);

  const info: ServerInfo = { mode: rules.name, durable: engine.durable, project: options.project };

  const api = (verb: string, path: string, name: keyof typeof HANDLERS): Route =>
    ownRoute(verb, `console/${path}`, async (body, request) => {
      const { call } = request;
      call.requestMetadata = { [BROWSE_HEADER]: "1" };
      return (await import("./handlers.js")).HANDLERS[name]({ engine, datastore, tasks, rules, call }, request, body);
    });

  return {
    routes: [
      {
        verb: "GET",
        path: /^\/console$/,
        audience: "anyone",
        // Relative, so that it holds behind a proxy that adds a prefix.
        handle: ({ query }) => ({
          ...textReply(308, "Moved"),
          headers: { location: `console/${query && `?${query}`}` },
        }),
      },
      {
        verb: "GET",
        path: /^\/console\/(?<name>[^/]*)$/,
        audience: "anyone",
        handle: async ({ params }) => (await import("./files.js")).fileReply(params.name!),
      },
      ownRoute("GET", "console/server", () => Promise.resolve(info)),
      api("GET", "(?<level>projects|databases|namespaces|kinds)", "names"),
      api("POST", "page", "page"),
      api("POST", "count", "count"),
      api("POST", "scan", "scan"),
      api("POST", "weigh", "weigh"),
      api("POST", `${PROJECT}/save`, "save"),
      api("GET", `${PROJECT}/indexes`, "indexTexts"),
      api("GET", `${PROJECT}/indexes/(?<id>[^/]+)/size`, "indexSize"),
      api("GET", `${PROJECT}/queues`, "listQueues"),
      api("POST", `${QUEUE}:(?<action>pause|resume|purge|retry)`, "controlQueue"),
      api("GET", `${QUEUE}/tasks`, "listTasks"),
      api("GET", TASK, "getTask"),
      api("POST", `${TASK}:(?<action>run|delete)`, "controlTask"),
    ],
  };
}
