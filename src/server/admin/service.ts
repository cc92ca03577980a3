// The admin API's names and paths. Its code loads at the first call.
import type { IndexManager } from "../../index/manager.js";
import { encodeUtf8, toBuffer, toBytes, type Bytes } from "../../protocol/bytes.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import { restRoute } from "../rest.js";
import type { HttpRequest, Method, Route, Service, Unary } from "../router.js";
import type { Admin, MethodName } from "./admin.js";
import { ownRoute } from "./own-route.js";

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

const INDEX_METHODS: Table = {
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

function refuseTransfer(): never {
  throw new StatusError("UNIMPLEMENTED", "Kindred does not export or import entities.");
}

export function adminServices(indexes: IndexManager, indexFile: string | undefined): Service[] {
  let loading: Promise<Admin> | undefined;
  const load = (): Promise<Admin> =>
    (loading ??= import("./admin.js").then(({ Admin }) => new Admin(indexes, indexFile)));
  const v1 = (path: string): RegExp => new RegExp(`^(?:/datastore)?/v1/${path}$`);

  function service(name: string, table: Table, methods: Record<string, Method> = {}): Service {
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

  const transfer: Method = { audience: "user", unary: refuseTransfer };
  return [
    service("google.datastore.admin.v1.DatastoreAdmin", INDEX_METHODS, {
      ExportEntities: transfer,
      ImportEntities: transfer,
    }),
    service("google.longrunning.Operations", OPERATION_METHODS),
    {
      routes: [
        { verb: "POST", path: v1(`${PROJECT}:(?:export|import)`), audience: "user", handle: refuseTransfer },
        ownRoute("GET", `${PROJECT}/indexes`, async (_, { params }) => (await load()).overview.of(params.project!)),
        ownRoute("DELETE", INDEX, async (_, { params }) => (await load()).overview.delete(params.project!, params.id!)),
      ],
    },
  ];
}
