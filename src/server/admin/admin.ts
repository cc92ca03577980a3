// The methods of DatastoreAdmin and Operations.
import { create, createRegistry, toBinary, type MessageInitShape, type MessageShape } from "@bufbuild/protobuf";
import { durationMs } from "@bufbuild/protobuf/wkt";
import { quote } from "../../data/names.js";
import { decode } from "../../engine/request.js";
import { describeIndex } from "../../index/definition.js";
import type { IndexManager } from "../../index/manager.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  DatastoreAdmin,
  IndexOperationMetadataSchema,
} from "../../protocol/generated/full/google/datastore/admin/v1/datastore_admin_pb.js";
import { IndexSchema } from "../../protocol/generated/full/google/datastore/admin/v1/index_pb.js";
import { Operations } from "../../protocol/generated/full/google/longrunning/operations_pb.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import type { JsonSchema } from "../../protocol/json.js";
import { EntityCounts } from "./entity-counts.js";
import { definitionOf, indexMessage, operationMessage } from "./messages.js";
import { OperationLog, type Operation } from "./operation-log.js";
import { Overview } from "./overview.js";
import { pageOf } from "./paging.js";
import { checkProject, findIndex } from "./project.js";

const METHODS = {
  CreateIndex: DatastoreAdmin.method.createIndex,
  GetIndex: DatastoreAdmin.method.getIndex,
  ListIndexes: DatastoreAdmin.method.listIndexes,
  DeleteIndex: DatastoreAdmin.method.deleteIndex,
  GetOperation: Operations.method.getOperation,
  ListOperations: Operations.method.listOperations,
  CancelOperation: Operations.method.cancelOperation,
  DeleteOperation: Operations.method.deleteOperation,
  WaitOperation: Operations.method.waitOperation,
};

export type MethodName = keyof typeof METHODS;

type Handlers = {
  [Name in MethodName]: (
    request: MessageShape<(typeof METHODS)[Name]["input"]>,
    call: Call,
  ) => Promise<MessageInitShape<(typeof METHODS)[Name]["output"]>>;
};

const registry = createRegistry(IndexSchema, IndexOperationMetadataSchema);

/** A wait ends this long before its call's deadline, so that the answer arrives. */
const REPLY_MARGIN_MS = 100;

export function jsonSchemaOf(method: MethodName): JsonSchema {
  const { input, output } = METHODS[method];
  return { input: method === "CreateIndex" ? IndexSchema : input, output, registry };
}

export class Admin {
  readonly overview: Overview;
  readonly #handlers: Handlers;

  constructor(indexes: IndexManager, indexFile: string | undefined) {
    const counts = new EntityCounts(indexes.store);
    const operations = new OperationLog(indexes, counts);
    this.overview = new Overview(indexes, operations, counts, indexFile);
    this.#handlers = handlers(indexes, operations);
  }

  async serve(method: MethodName, request: Uint8Array, call: Call): Promise<Bytes> {
    const { input, output } = METHODS[method];
    const reply = await this.#handlers[method](decode(input, request) as never, call);
    return toBytes(toBinary(output, create(output, reply)));
  }
}

function handlers(indexes: IndexManager, operations: OperationLog): Handlers {
  async function findOperation(name: string): Promise<Operation> {
    const [, projectId, id] = /^projects\/([^/]+)\/operations\/([^/]+)$/.exec(name) ?? [];
    if (!projectId || !id) throw invalidArgument(`${quote(name)} is not of the form projects/P/operations/ID.`);
    const operation = await operations.find(checkProject(projectId), id);
    if (!operation) throw new StatusError("NOT_FOUND", `Operation ${quote(name)} does not exist.`);
    return operation;
  }

  return {
    async CreateIndex({ projectId, index }) {
      return operationMessage(await operations.createIndex(checkProject(projectId), definitionOf(index)));
    },

    async GetIndex({ projectId, indexId }) {
      return indexMessage(projectId, await findIndex(indexes, projectId, indexId));
    },

    async ListIndexes(request) {
      const { projectId } = request;
      const [page, nextPageToken] = pageOf(await indexes.list(checkProject(projectId)), ({ id }) => id, request);
      return { indexes: page.map((index) => indexMessage(projectId, index)), nextPageToken };
    },

    async DeleteIndex({ projectId, indexId }) {
      const index = await findIndex(indexes, projectId, indexId);
      if (index.state !== "ready") {
        const obstacle = index.state === "building" ? "is being created. Wait, or cancel that" : "is being deleted";
        throw new StatusError("FAILED_PRECONDITION", `Index ${describeIndex(index)} ${obstacle}.`);
      }
      return operationMessage(await operations.deleteIndex(projectId, index));
    },

    async GetOperation({ name }) {
      return operationMessage(await findOperation(name));
    },

    async ListOperations(request) {
      const [, projectId] = /^projects\/([^/]+)(?:\/operations)?$/.exec(request.name) ?? [];
      if (!projectId) throw invalidArgument(`${quote(request.name)} is not of the form projects/P.`);
      if (request.returnPartialSuccess)
        throw new StatusError("UNIMPLEMENTED", "return_partial_success is not supported.");
      const all = await operations.list(checkProject(projectId));
      const [page, nextPageToken] = pageOf(all, ({ startTime, id }) => `${startTime}-${id}`, request);
      return { operations: page.map(operationMessage), nextPageToken };
    },

    async CancelOperation({ name }) {
      await operations.cancel(await findOperation(name));
      return {};
    },

    async DeleteOperation({ name }) {
      await operations.forget(await findOperation(name));
      return {};
    },

    async WaitOperation({ name, timeout }, call) {
      const asked = timeout ? durationMs(timeout) : Infinity;
      if (asked < 0) throw invalidArgument("The timeout must not be negative.");
      const allowed = call.deadline - performance.now() - REPLY_MARGIN_MS;
      const ended = operations.whenEnded(await findOperation(name));
      await call.waitUpTo(ended, Math.min(asked, allowed));
      return operationMessage(await findOperation(name));
    },
  };
}
