// The names and paths of Cloud Tasks v2. Its code loads at the first call.
import { toBuffer, toBytes } from "../../protocol/bytes.js";
import { lazy } from "../../protocol/lazy.js";
import type { TaskHost } from "../../tasks/host.js";
import { restRoute } from "../rest.js";
import type { Method, Route, Service, Unary } from "../router.js";
import { bindUrl } from "./bind.js";
import type { MethodName } from "./cloud-tasks.js";

// A project id may hold a colon of its own.
const LOCATION = "projects/[^/]+/locations/[^/]+";
const QUEUE = `${LOCATION}/queues/[^/:]+`;
const TASK = `${QUEUE}/tasks/[^/:]+`;

const PATHS: Record<MethodName, readonly [verb: string, resource: string, suffix?: string]> = {
  ListQueues: ["GET", LOCATION, "/queues"],
  GetQueue: ["GET", QUEUE],
  CreateQueue: ["POST", LOCATION, "/queues"],
  UpdateQueue: ["PATCH", QUEUE],
  DeleteQueue: ["DELETE", QUEUE],
  PurgeQueue: ["POST", QUEUE, ":purge"],
  PauseQueue: ["POST", QUEUE, ":pause"],
  ResumeQueue: ["POST", QUEUE, ":resume"],
  GetIamPolicy: ["POST", QUEUE, ":getIamPolicy"],
  SetIamPolicy: ["POST", QUEUE, ":setIamPolicy"],
  TestIamPermissions: ["POST", QUEUE, ":testIamPermissions"],
  ListTasks: ["GET", QUEUE, "/tasks"],
  GetTask: ["GET", TASK],
  CreateTask: ["POST", QUEUE, "/tasks"],
  DeleteTask: ["DELETE", TASK],
  RunTask: ["POST", TASK, ":run"],
};

const load = lazy(() => import("./cloud-tasks.js"));

export function cloudTasksService(host: TaskHost): Service {
  const methods: Record<string, Method> = {};
  const routes: Route[] = [];
  for (const [key, [verb, resource, suffix = ""]] of Object.entries(PATHS)) {
    const name = key as MethodName;
    const unary: Unary = async (request) => (await load()).serve(await host.load(), name, request);
    methods[name] = { audience: "user", unary };
    routes.push(
      restRoute({
        verb,
        path: new RegExp(`^/v2/(?<resource>${resource})${suffix}$`),
        unary,
        bind: (body, { params, query }) => toBuffer(bindUrl(name, toBytes(body), params.resource!, query)),
        loadSchema: async () => (await load()).jsonSchemaOf(name),
      }),
    );
  }
  return { grpc: { name: "google.cloud.tasks.v2.CloudTasks", methods }, routes };
}
