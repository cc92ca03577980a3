// The methods of DatastoreAdmin and Operations.
import { create, createRegistry, toBinary, type MessageInitShape, type MessageShape } from "@bufbuild/protobuf";
import { durationMs, EmptySchema } from "@bufbuild/protobuf/wkt";
import { quote } from "../../data/names.js";
import { decode } from "../../engine/request.js";
import { describeIndex } from "../../index/definition.js";
import type { IndexManager } from "../../index/manager.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  DatastoreAdmin,
  ExportEntitiesMetadataSchema,
  ExportEntitiesResponseSchema,
  ImportEntitiesMetadataSchema,
  IndexOperationMetadataSchema,
} from "../../protocol/generated/full/google/datastore/admin/v1/datastore_admin_pb.js";
import { IndexSchema } from "../../protocol/generated/full/google/datastore/admin/v1/index_pb.js";
import { Operations, type OperationSchema } from "../../protocol/generated/full/google/longrunning/operations_pb.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import type { JsonSchema } from "../../protocol/json.js";
import { EntityCounts } from "./entity-counts.js";
import { definitionOf, indexMessage, operationMessage } from "./messages.js";
import { OperationLog, type Operation } from "./operation-log.js";
import type { OperationRecord } from "./operation-table.js";
import { Overview } from "./overview.js";
import { pageOf } from "./paging.js";
import { checkProject, findIndex } from "./project.js";
import { transferMessage } from "./transfer/messages.js";
import type { TransferRecord, Transfers } from "./transfer/transfers.js";

const METHODS = {
  ExportEntities: DatastoreAdmin.method.exportEntities,
  ImportEntities: DatastoreAdmin.method.importEntities,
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

const registry = createRegistry(
  IndexSchema,
  IndexOperationMetadataSchema,
  ExportEntitiesMetadataSchema,
  ExportEntitiesResponseSchema,
  ImportEntitiesMetadataSchema,
  EmptySchema,
);

/** A wait ends this long before its call's deadline, so that the answer arrives. */
const REPLY_MARGIN_MS = 100;
/** How long a gRPC call waits for its export or import, before it leaves the client to poll. */
const TRANSFER_WAIT_MS = 1000;

/** An operation of either sort. */
interface Tracked {
  readonly record: OperationRecord;
  message(): MessageInitShape<typeof OperationSchema>;
  cancel(): Promise<void> | void;
  forget(): Promise<void>;
  whenEnded(): Promise<unknown>;
}

const timeLeft = (call: Call): number => call.deadline - performance.now() - REPLY_MARGIN_MS;

export function jsonSchemaOf(method: MethodName): JsonSchema {
  const { input, output } = METHODS[method];
  return { input: method === "CreateIndex" ? IndexSchema : input, output, registry };
}

export class Admin {
  readonly overview: Overview;
  readonly #handlers: Handlers;

  constructor(indexes: IndexManager, indexFile: string | undefined, transfers: Transfers) {
    const counts = new EntityCounts(indexes.store);
    const operations = new OperationLog(indexes, counts);
    this.overview = new Overview(indexes, operations, counts, indexFile);
    this.#handlers = handlers(indexes, operations, transfers);
  }

  async serve(method: MethodName, request: Uint8Array, call: Call): Promise<Bytes> {
    const { input, output } = METHODS[method];
    const reply = await this.#handlers[method](decode(input, request) as never, call);
    return toBytes(toBinary(output, create(output, reply)));
  }
}

function handlers(indexes: IndexManager, operations: OperationLog, transfers: Transfers): Handlers {
  const ofIndex = (record: Operation): Tracked => ({
    record,
    message: () => operationMessage(record),
    cancel: () => operations.cancel(record),
    forget: () => operations.forget(record),
    whenEnded: () => operations.whenEnded(record),
  });
  const ofTransfer = (record: TransferRecord): Tracked => ({
    record,
    message: () => transferMessage(record),
    cancel: () => transfers.cancel(record),
    forget: () => transfers.forget(record),
    whenEnded: () => transfers.whenEnded(record),
  });

  async function findOperation(name: string): Promise<Tracked> {
    const [, projectId, id] = /^projects\/([^/]+)\/operations\/([^/]+)$/.exec(name) ?? [];
    if (!projectId || !id) throw invalidArgument(`${quote(name)} is not of the form projects/P/operations/ID.`);
    const operation = await operations.find(checkProject(projectId), id);
    if (operation) return ofIndex(operation);
    const transfer = await transfers.find(projectId, id);
    if (transfer) return ofTransfer(transfer);
    throw new StatusError("NOT_FOUND", `Operation ${quote(name)} does not exist.`);
  }

  /** Over HTTP it answers when the work is done, since scripts written for Google's emulator count on that. */
  async function answer(begun: TransferRecord, call: Call): Promise<MessageInitShape<typeof OperationSchema>> {
    const patience = call.projectId === undefined ? TRANSFER_WAIT_MS : Infinity;
    return transferMessage(await transfers.outcome(begun, call, Math.min(patience, timeLeft(call))));
  }

  return {
    async ExportEntities({ projectId, labels, entityFilter, outputUrlPrefix }, call) {
      const request = { projectId: call.projectId ?? projectId, labels, ...entityFilter, url: outputUrlPrefix };
      return answer(await transfers.export(request), call);
    },

    async ImportEntities({ projectId, labels, entityFilter, inputUrl }, call) {
      const request = { projectId: call.projectId ?? projectId, labels, ...entityFilter, url: inputUrl };
      return answer(await transfers.import(request), call);
    },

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
      return (await findOperation(name)).message();
    },

    async ListOperations(request) {
      const [, projectId] = /^projects\/([^/]+)(?:\/operations)?$/.exec(request.name) ?? [];
      if (!projectId) throw invalidArgument(`${quote(request.name)} is not of the form projects/P.`);
      if (request.returnPartialSuccess)
        throw new StatusError("UNIMPLEMENTED", "return_partial_success is not supported.");
      checkProject(projectId);
      const all = [
        ...(await operations.list(projectId)).map(ofIndex),
        ...(await transfers.list(projectId)).map(ofTransfer),
      ];
      const [page, nextPageToken] = pageOf(all, ({ record }) => `${record.startTime}-${record.id}`, request);
      return { operations: page.map((operation) => operation.message()), nextPageToken };
    },

    async CancelOperation({ name }) {
      await (await findOperation(name)).cancel();
      return {};
    },

    async DeleteOperation({ name }) {
      await (await findOperation(name)).forget();
      return {};
    },

    async WaitOperation({ name, timeout }, call) {
      const asked = timeout ? durationMs(timeout) : Infinity;
      if (asked < 0) throw invalidArgument("The timeout must not be negative.");
      await call.waitUpTo((await findOperation(name)).whenEnded(), Math.min(asked, timeLeft(call)));
      return (await findOperation(name)).message();
    },
  };
}
