import { KeyUses, readKey } from "../data/key.js";
import type { Database } from "../data/partition.js";
import { splitEntity } from "../data/value.js";
import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import type { DatastoreMethod } from "../protocol/datastore.js";
import * as messages from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { databaseOf, decode } from "./request.js";

/** What a fault can be matched against. */
export interface Subject {
  readonly database: Database;
  readonly kinds: readonly string[];
  readonly transaction: Uint8Array | undefined;
}

const SCHEMAS = {
  lookup: messages.LookupRequestSchema,
  runQuery: messages.RunQueryRequestSchema,
  runAggregationQuery: messages.RunAggregationQueryRequestSchema,
  beginTransaction: messages.BeginTransactionRequestSchema,
  commit: messages.CommitRequestSchema,
  rollback: messages.RollbackRequestSchema,
  allocateIds: messages.AllocateIdsRequestSchema,
  reserveIds: messages.ReserveIdsRequestSchema,
};

export function subjectOf(method: DatastoreMethod, bytes: Uint8Array, call: Call): Subject {
  const request = decode(SCHEMAS[method], bytes);
  const database = databaseOf(request, call);
  let keys: Bytes[] = "keys" in request ? request.keys.map(toBytes) : [];
  if ("mutations" in request) {
    keys = request.mutations.flatMap(({ operation }) => {
      if (!operation.case) return [];
      return operation.case === "delete" ? toBytes(operation.value) : (splitEntity(toBytes(operation.value)).key ?? []);
    });
  }
  const kinds = keys.map((key) => readKey(key, database, KeyUses.embedded).kind);
  if ("queryType" in request && request.queryType.case !== "gqlQuery") {
    const { queryType } = request;
    const query = queryType.case === "aggregationQuery" ? queryType.value.queryType.value : queryType.value;
    kinds.push(...(query?.kind.slice(0, 1).map(({ name }) => name) ?? []));
  }
  const selector =
    "mutations" in request
      ? request.transactionSelector
      : "readOptions" in request
        ? request.readOptions?.consistencyType
        : undefined;
  return { database, kinds, transaction: selector?.case === "transaction" ? selector.value : undefined };
}
