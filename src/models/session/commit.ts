import { joinEntity } from "../../data/value.js";
import { committedKeys } from "../../messages/replies.js";
import { commitRequest, mutation } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import { Call } from "../../protocol/call.js";
import { MAX_REQUEST_BYTES } from "../../protocol/datastore.js";
import { invalidArgument, isOutcomeUnknown, StatusError } from "../../protocol/status.js";
import { UnknownOutcomeError } from "../errors.js";
import { decodeKey, encodeKey } from "../key.js";
import type { Caller } from "../scope.js";
import type { Connection } from "./connection.js";
import type { RequestCache, Stored } from "./request-cache.js";

export interface Write {
  readonly operation: "insert" | "upsert" | "delete";
  /** Encoded. */
  readonly key: Bytes;
  readonly kind: string;
  readonly isComplete: boolean;
  /** An encoded Entity without its key. Empty for a delete. */
  readonly properties: Bytes;
  /** Whether the shared cache may hold the entity. */
  readonly shared: boolean;
  readonly caller: Caller;
}

/** What a get gives after the write. */
export function resultOf({ operation, key, properties }: Write, completed = key): Stored {
  return operation === "delete" ? null : joinEntity(completed) + properties;
}

/** Makes one commit, and keeps both caches right around it. Gives the key of each write. */
export async function commit(
  connection: Connection,
  cache: RequestCache,
  mode: Bytes,
  writes: readonly Write[],
  callers: readonly Caller[],
): Promise<Bytes[]> {
  const { partition, cache: sharedCache } = connection.options;
  const results = writes.map((write) => resultOf(write));
  const mutations = writes.map((write, i) => mutation(write.operation, results[i] ?? write.key));
  const request = commitRequest(partition, mode, mutations);
  if (request.length > MAX_REQUEST_BYTES) {
    throw invalidArgument(`The writes take ${request.length} bytes, and one commit may have ${MAX_REQUEST_BYTES}.`);
  }
  const existing = writes.filter(({ isComplete }) => isComplete);
  // The shared cache never records that an entity is absent, so one with a new id needs no lock.
  const toLock = sharedCache ? existing.filter(({ shared }) => shared).map(({ key }) => key) : [];
  let locks = toLock.length > 0 ? await sharedCache?.lock(toLock) : undefined;
  for (const { key } of existing) cache.beginWrite(key);
  try {
    const reply = await connection.call("commit", request, callers, new Call(locks?.deadline));
    const completed = existing.length < writes.length ? committedKeys(reply) : [];
    return writes.map((write, i) => {
      const key = write.isComplete ? write.key : encodeKey(decodeKey(completed[i]!));
      cache.endWrite(key, write.isComplete ? results[i] : resultOf(write, key));
      return key;
    });
  } catch (error) {
    for (const { key } of existing) cache.endWrite(key, undefined);
    if (!isOutcomeUnknown(error)) throw error;
    // The commit may yet arrive, so its locks are left to expire.
    locks = undefined;
    throw error instanceof StatusError ? new UnknownOutcomeError(error) : error;
  } finally {
    if (locks) await locks.release();
  }
}
