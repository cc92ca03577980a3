// An export or an import as the admin API shows it.
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { anyPack, EmptySchema, timestampFromMs } from "@bufbuild/protobuf/wkt";
import {
  CommonMetadata_State as State,
  ExportEntitiesMetadataSchema,
  ExportEntitiesResponseSchema,
  ImportEntitiesMetadataSchema,
  OperationType,
} from "../../../protocol/generated/full/google/datastore/admin/v1/datastore_admin_pb.js";
import type { OperationSchema } from "../../../protocol/generated/full/google/longrunning/operations_pb.js";
import { StatusError } from "../../../protocol/status.js";
import type { TransferRecord } from "./transfers.js";

type OperationInit = MessageInitShape<typeof OperationSchema>;

export function transferMessage(record: TransferRecord): OperationInit {
  const { projectId, id, type, url, labels, kinds = [], namespaceIds = [], startTime, endTime, progress } = record;
  const state = stateOf(record);
  const share = (done: number, total: number): { workCompleted: bigint; workEstimated: bigint } => ({
    workCompleted: BigInt(done),
    workEstimated: BigInt(state === State.SUCCESSFUL ? done : total),
  });
  const common = {
    common: {
      startTime: timestampFromMs(startTime),
      endTime: endTime === undefined ? undefined : timestampFromMs(endTime),
      operationType: type === "export" ? OperationType.EXPORT_ENTITIES : OperationType.IMPORT_ENTITIES,
      labels,
      state,
    },
    progressEntities: share(progress.entities, progress.totalEntities),
    progressBytes: share(progress.bytes, progress.totalBytes),
    entityFilter: { kinds: [...kinds], namespaceIds: [...namespaceIds] },
  };
  return {
    name: `projects/${projectId}/operations/${id}`,
    metadata:
      type === "export"
        ? anyPack(
            ExportEntitiesMetadataSchema,
            create(ExportEntitiesMetadataSchema, { ...common, outputUrlPrefix: url }),
          )
        : anyPack(ImportEntitiesMetadataSchema, create(ImportEntitiesMetadataSchema, { ...common, inputUrl: url })),
    done: endTime !== undefined,
    result: endTime === undefined ? undefined : resultOf(record),
  };
}

function stateOf({ endTime, error, isCancelling }: TransferRecord): State {
  if (endTime === undefined) return isCancelling ? State.CANCELLING : State.PROCESSING;
  if (!error) return State.SUCCESSFUL;
  return error.status === "CANCELLED" ? State.CANCELLED : State.FAILED;
}

function resultOf({ type, error, outputUrl }: TransferRecord): OperationInit["result"] {
  if (error)
    return { case: "error", value: { code: new StatusError(error.status, "").grpcCode, message: error.message } };
  const value =
    type === "export"
      ? anyPack(ExportEntitiesResponseSchema, create(ExportEntitiesResponseSchema, { outputUrl }))
      : anyPack(EmptySchema, create(EmptySchema));
  return { case: "response", value };
}
