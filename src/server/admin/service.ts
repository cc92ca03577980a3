// The admin API's names and paths. Its code loads at the first call.
import { encodeUtf8, toBuffer, toBytes, type Bytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import type { Instance } from "../instance.js";
import type { SettledOptions } from "../options.js";
import { restRoute } from "../rest.js";
import type { HttpReply, HttpRequest, Method, Route, Service, Unary } from "../router.js";
import type { Admin, MethodName } from "./admin.js";
import { ownRoute } from "./own-route.js";
import type { TransferEndpoints } from "./transfer/endpoints.js";

const PROJECT = "projects/(?<project>[^/]+)";
const INDEX = `${PROJECT}/indexes/(?<id>[^/]+)`;
const OPERATION = `${PROJECT}/operations/(?<id>[^/:]+)`;

/** Makes the request message from a REST call's encoded body and its URL. Of two values for a field, the later holds. */
type Bind = (body: Bytes, request: HttpRequest) => Bytes;
type Table = Partial<Record<MethodName, readonly [verb: string, path: string, bind: Bind]>>;

const text = (field: number, value = ""): Bytes => bytesField(bytesTag(field), encodeUtf8(value));
const bindIndex: Bind = (_, { params }) => text(1, params.project) + text(3, params.id);
const bindOperation: Bind = (body, { params }) => body + text(1, `projects/${params.project}/operations/${params.id}`);

/** The parameters of a list, given the number of the request's `filter`. The page's size and token follow it. */
function listFields(filterField: number, query: string): Bytes {
  const parameters = new URLSearchParams(query);
  const size = parameters.get("pageSize") || parameters.get("page_size") || "0";
  if (!/^\d+$/.test(size) || Number(size) >= 2 ** 31) throw invalidArgument("pageSize must be from 0 to 2147483647.");
  return (
    text(filterField, parameters.getAll("filter").join("")) +
    varintField(varintTag(filterField + 1), Number(size)) +
    text(filterField + 2, parameters.get("pageToken") ?? parameters.get("page_token") ?? "")
  );
}

const bindProject: Bind = (body, { params, call }) => {
  call.projectId = params.project;
  return body;
};

const ADMIN_METHODS: Table = {
  ExportEntities: ["POST", `${PROJECT}:export`, bindProject],
  ImportEntities: ["POST", `${PROJECT}:import`, bindProject],
  CreateIndex: [
    "POST",
    `${PROJECT}/indexes`,
    (body, { params }) => text(1, params.project) + bytesField(bytesTag(3), body),
  ],
  ListIndexes: ["GET", `${PROJECT}/indexes`, (_, { params, query }) => text(1, params.project) + listFields(3, query)],
  GetIndex: ["GET", INDEX, bindIndex],
  DeleteIndex: ["DELETE", INDEX, bindIndex],
};

const OPERATION_METHODS: Table = {
  ListOperations: [
    "GET",
    `${PROJECT}/operations`,
    (_, { params, query }) => text(4, `projects/${params.project}`) + listFields(1, query),
  ],
  GetOperation: ["GET", OPERATION, bindOperation],
  DeleteOperation: ["DELETE", OPERATION, bindOperation],
  CancelOperation: ["POST", `${OPERATION}:cancel`, bindOperation],
  WaitOperation: ["POST", `${OPERATION}:wait`, bindOperation],
};

export interface AdminServices {
  readonly services: Service[];
  /** Stops the exports and imports that are running. */
  close(): Promise<void>;
}

export function adminServices(instance: Instance, options: SettledOptions): AdminServices {
  let loadingEndpoints: Promise<TransferEndpoints> | undefined;
  const endpoints = (): Promise<TransferEndpoints> =>
    (loadingEndpoints ??= import("./transfer/endpoints.js").then(
      (module) => new module.TransferEndpoints(instance, options),
    ));
  let loading: Promise<Admin> | undefined;
  const load = (): Promise<Admin> =>
    (loading ??= Promise.all([import("./admin.js"), endpoints()]).then(
      ([{ Admin }, { transfers }]) => new Admin(instance.engine.indexes, options.indexFile, transfers),
    ));
  const v1 = (path: string): RegExp => new RegExp(`^(?:/datastore)?/v1/${path}$`);

  function service(name: string, table: Table): Service {
    const methods: Record<string, Method> = {};
    const routes: Route[] = [];
    for (const [key, [verb, path, bind]] of Object.entries(table)) {
      const method = key as MethodName;
      const unary: Unary = async (request, call) => (await load()).serve(method, request, call);
      methods[method] = { audience: "user", unary };
      routes.push(
        restRoute({
          verb,
          path: v1(path),
          unary,
          bind: (body, request) => toBuffer(bind(toBytes(body), request)),
          loadSchema: async () => (await import("./admin.js")).jsonSchemaOf(method),
        }),
      );
    }
    return { grpc: { name, methods }, routes };
  }

  const post = (path: string, handler: "snapshot" | "emulator"): Route => ({
    verb: "POST",
    path: new RegExp(`^${path}$`),
    audience: "user",
    handle: async (request): Promise<HttpReply> => (await endpoints())[handler](request),
  });
  const routes = [
    post(`/emulator/v1/${PROJECT}(?:/databases/[^/]*)?:(?<direction>export|import)`, "emulator"),
    post("/kindred/snapshot", "snapshot"),
    ownRoute("POST", "ids:adopt", async (body) => (await endpoints()).adoptIds(body)),
    ownRoute("GET", `${PROJECT}/indexes`, async (_, { params }) => (await load()).overview.of(params.project!)),
    ownRoute("DELETE", INDEX, async (_, { params }) => (await load()).overview.delete(params.project!, params.id!)),
  ];
  return {
    services: [
      service("google.datastore.admin.v1.DatastoreAdmin", ADMIN_METHODS),
      service("google.longrunning.Operations", OPERATION_METHODS),
      { routes },
    ],
    close: async () => (await loadingEndpoints)?.transfers.close(),
  };
}
