import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import {
  BeginTransactionRequestSchema,
  RollbackRequestSchema,
} from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { bytesField, bytesTag } from "../protocol/wire.js";
import { begin } from "./activity.js";
import type { Context } from "./context.js";
import { databaseOf, decode } from "./request.js";
import { startTransaction } from "./open-view.js";

const TRANSACTION = bytesTag(1);

export async function beginTransaction(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(BeginTransactionRequestSchema, bytes);
  const database = databaseOf(request, call);
  const { id } = await startTransaction(context, database, request.transactionOptions);
  begin(call, database).transaction = id;
  return bytesField(TRANSACTION, id);
}

/** It takes any well-formed id, since clients roll back after a failed commit, and an error would hide the first. */
export async function rollback({ transactions }: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(RollbackRequestSchema, bytes);
  const database = databaseOf(request, call);
  begin(call, database).transaction = request.transaction;
  const transaction = await transactions.find(database, toBytes(request.transaction));
  if (transaction && transaction.state !== "committing") await transactions.end(transaction);
  return "";
}
