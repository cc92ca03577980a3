import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import type { DatastoreMethod } from "../protocol/datastore.js";
import type { Context } from "./context.js";
import { commit } from "./commit/commit.js";
import { allocateIds, reserveIds } from "./id-calls.js";
import { lookup } from "./lookup.js";
import { runAggregationQuery } from "./queries/run-aggregation-query.js";
import { runQuery } from "./queries/run-query.js";
import { beginTransaction, rollback } from "./transaction-calls.js";

type Handler = (context: Context, request: Uint8Array, call: Call) => Promise<Bytes> | Bytes;

export const HANDLERS: Record<DatastoreMethod, Handler> = {
  lookup,
  runQuery,
  runAggregationQuery,
  beginTransaction,
  commit,
  rollback,
  allocateIds,
  reserveIds,
};
