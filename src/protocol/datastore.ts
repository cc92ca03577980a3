import type { Bytes } from "./bytes.js";
import type { Call } from "./call.js";

export const DATASTORE_METHODS = [
  "lookup",
  "runQuery",
  "runAggregationQuery",
  "beginTransaction",
  "commit",
  "rollback",
  "allocateIds",
  "reserveIds",
] as const;

export type DatastoreMethod = (typeof DATASTORE_METHODS)[number];

/** As the service spells it: `RunQuery`. */
export const rpcName = (method: DatastoreMethod): string => method.charAt(0).toUpperCase() + method.slice(1);

/** The largest request that Datastore takes, once decompressed. */
export const MAX_REQUEST_BYTES = 10 * 1024 * 1024;

/**
 * The eight calls of Datastore v1. Each takes its encoded request message and gives its encoded response, so that
 * entities pass through the layers undecoded. A refusal is a rejection with a `StatusError`.
 */
export type Datastore = Record<DatastoreMethod, (request: Uint8Array, call: Call) => Promise<Bytes>>;

/** The Datastore whose calls `make` gives. */
export function datastoreOf(make: (method: DatastoreMethod) => Datastore[DatastoreMethod]): Datastore {
  return Object.fromEntries(DATASTORE_METHODS.map((method) => [method, make(method)])) as Datastore;
}
