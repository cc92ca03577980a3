// Between the admin API's messages and Kindred's indexes and operations.
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { anyPack, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { SCATTER_PROPERTY } from "../../data/indexed-values.js";
import { checkName, KEY_PROPERTY, quote } from "../../data/names.js";
import { isBuiltInIndex } from "../../index/advice.js";
import type { StoredIndex } from "../../index/catalogue.js";
import type { Column, IndexDefinition } from "../../index/definition.js";
import { encodeUtf8 } from "../../protocol/bytes.js";
import {
  CommonMetadata_State as OperationState,
  IndexOperationMetadataSchema,
  OperationType,
} from "../../protocol/generated/full/google/datastore/admin/v1/datastore_admin_pb.js";
import {
  Index_AncestorMode as AncestorMode,
  Index_Direction as Direction,
  Index_State as IndexState,
  IndexSchema,
  type Index,
  type Index_IndexedProperty,
} from "../../protocol/generated/full/google/datastore/admin/v1/index_pb.js";
import type { OperationSchema } from "../../protocol/generated/full/google/longrunning/operations_pb.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import type { Operation } from "./operation-log.js";

const MAX_PROPERTIES = 100;
const INDEX_STATES = { building: IndexState.CREATING, ready: IndexState.READY, deleting: IndexState.DELETING };

/** Refuses what production refuses. The fields that are output only are ignored. */
export function definitionOf(index: Index | undefined): IndexDefinition {
  if (!index) throw invalidArgument("The request has no index.");
  const { kind, ancestor, properties } = index;
  checkName(encodeUtf8(kind), "index's kind", false);
  if (ancestor !== AncestorMode.NONE && ancestor !== AncestorMode.ALL_ANCESTORS) {
    throw invalidArgument("The index's ancestor mode must be NONE or ALL_ANCESTORS.");
  }
  if (properties.length === 0 || properties.length > MAX_PROPERTIES) {
    throw invalidArgument(`An index must have from 1 to ${MAX_PROPERTIES} properties, not ${properties.length}.`);
  }
  const definition = { kind, ancestor: ancestor === AncestorMode.ALL_ANCESTORS, columns: properties.map(columnOf) };
  if (isBuiltInIndex(definition)) {
    throw invalidArgument("This index is not necessary: single property indexes are built in, and cannot be created.");
  }
  return definition;
}

function columnOf({ name, direction }: Index_IndexedProperty): Column {
  checkName(encodeUtf8(name), "indexed property's name", name === KEY_PROPERTY || name === SCATTER_PROPERTY);
  if (direction !== Direction.ASCENDING && direction !== Direction.DESCENDING) {
    throw invalidArgument(`The direction of the indexed property ${quote(name)} must be ASCENDING or DESCENDING.`);
  }
  return { name, descending: direction === Direction.DESCENDING };
}

export function indexMessage(projectId: string, { id, kind, ancestor, columns, state }: StoredIndex): Index {
  return create(IndexSchema, {
    projectId,
    indexId: id,
    kind,
    ancestor: ancestor ? AncestorMode.ALL_ANCESTORS : AncestorMode.NONE,
    properties: columns.map(({ name, descending }) => ({
      name,
      direction: descending ? Direction.DESCENDING : Direction.ASCENDING,
    })),
    state: INDEX_STATES[state],
  });
}

export function operationMessage(operation: Operation): MessageInitShape<typeof OperationSchema> {
  const { projectId, id, type, index, state, startTime, endTime, entitiesDone, entitiesTotal } = operation;
  const metadata = create(IndexOperationMetadataSchema, {
    common: {
      startTime: timestampFromMs(startTime),
      endTime: endTime === undefined ? undefined : timestampFromMs(endTime),
      operationType: type === "create" ? OperationType.CREATE_INDEX : OperationType.DELETE_INDEX,
      state: OperationState[state],
    },
    progressEntities: { workCompleted: BigInt(entitiesDone), workEstimated: BigInt(entitiesTotal) },
    indexId: index.id,
  });
  return {
    name: `projects/${projectId}/operations/${id}`,
    metadata: anyPack(IndexOperationMetadataSchema, metadata),
    done: endTime !== undefined,
    result: resultOf(operation),
  };
}

function resultOf({ projectId, type, index, state }: Operation): MessageInitShape<typeof OperationSchema>["result"] {
  if (state === "CANCELLED") {
    const { grpcCode, message } = new StatusError("CANCELLED", "The creation of the index was cancelled.");
    return { case: "error", value: { code: grpcCode, message } };
  }
  if (state !== "SUCCESSFUL") return undefined;
  const result = indexMessage(projectId, { ...index, state: type === "create" ? "ready" : "deleting" });
  return { case: "response", value: anyPack(IndexSchema, result) };
}
