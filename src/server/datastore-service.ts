import { type Datastore, DATASTORE_METHODS, rpcName } from "../protocol/datastore.js";
import { restRoute } from "./rest.js";
import type { HttpRequest, Method, Route, Service, Unary } from "./router.js";

export function datastoreService(datastore: Datastore): Service {
  const methods: Record<string, Method> = {};
  const routes: Route[] = [];
  for (const name of DATASTORE_METHODS) {
    const unary: Unary = (request, call) => datastore[name](request, call);
    methods[rpcName(name)] = { audience: "user", unary };
    routes.push(
      restRoute({
        verb: "POST",
        // The prefix is that of DATASTORE_EMULATOR_HOST_PATH. A project id may hold a colon of its own.
        path: new RegExp(`^(?:/datastore)?/v1/projects/(?<projectId>[^/]+):${name}$`),
        unary,
        bind: bindProject,
        loadSchema: async () =>
          (await import("../protocol/generated/full/google/datastore/v1/datastore_pb.js")).Datastore.method[name],
      }),
    );
  }
  return { grpc: { name: "google.datastore.v1.Datastore", methods }, routes };
}

function bindProject(body: Uint8Array, { params, call }: HttpRequest): Uint8Array {
  call.projectId = params.projectId;
  return body;
}
