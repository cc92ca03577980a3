import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import {
  BeginTransactionRequestSchema,
  RollbackRequestSchema,
} from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { bytesField, bytesTag } from "../protocol/wire.js";
import type { Context } from "./context.js";
import { databaseOf, decode } from "./request.js";
import { startTransaction } from "./open-view.js";

const TRANSACTION = bytesTag(1);

export async function beginTransaction(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(BeginTransactionRequestSchema, bytes);
  const { id } = await startTransaction(context, databaseOf(request, call), request.transactionOptions);
  return bytesField(TRANSACTION, id);
}

/** It takes any well-formed id, since clients roll back after a failed commit, and an error would hide the first. */
export function rollback({ transactions }: Context, bytes: Uint8Array, call: Call): Bytes {
  const request = decode(RollbackRequestSchema, bytes);
  const transaction = transactions.find(databaseOf(request, call), toBytes(request.transaction));
  if (transaction && transaction.state !== "committing") transactions.end(transaction);
  return "";
}
