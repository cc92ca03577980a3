// Which failed calls are sent again, and when.
import { toBytes } from "../protocol/bytes.js";
import type { DatastoreMethod } from "../protocol/datastore.js";
import { StatusError, UnsentError } from "../protocol/status.js";
import { bytesTag, WireReader } from "../protocol/wire.js";

/** The longest wait before each retry. Together they outlast a server's restart. */
const BACKOFF_MS = [10, 100, 200, 400, 800, 1600, 1600, 1600];
/** A server that has never answered is more likely misnamed than restarting. */
const RETRIES_BEFORE_FIRST_CONTACT = 2;

/** Field 1 of all three read requests, and two of its own fields. */
const READ_OPTIONS = bytesTag(1);
const TRANSACTION = bytesTag(2);
const NEW_TRANSACTION = bytesTag(3);

/** Whether a call that failed with `error` is worth sending again, and can do no harm even if it was carried out. */
export function mayRetry(method: DatastoreMethod, request: Uint8Array, error: unknown): boolean {
  if (!(error instanceof StatusError) || error.status !== "UNAVAILABLE") return false;
  if (error instanceof UnsentError) return true;
  switch (method) {
    case "lookup":
    case "runQuery":
    case "runAggregationQuery":
      return !readsInTransaction(request);
    case "allocateIds":
    case "reserveIds":
    case "beginTransaction":
      return true;
    case "commit":
    case "rollback":
      return false;
  }
}

/** The wait after `retries` earlier retries, or undefined if those were enough. */
export function backoffMs(retries: number, hasConnected: boolean): number | undefined {
  const longest = hasConnected || retries < RETRIES_BEFORE_FIRST_CONTACT ? BACKOFF_MS[retries] : undefined;
  return longest && longest * (0.5 + Math.random() / 2);
}

function readsInTransaction(request: Uint8Array): boolean {
  const fields = new WireReader(toBytes(request));
  for (let tag; (tag = fields.tag());) {
    if (tag !== READ_OPTIONS) fields.skip(tag);
    else {
      const options = fields.message();
      for (let option; (option = options.tag()); options.skip(option)) {
        if (option === TRANSACTION || option === NEW_TRANSACTION) return true;
      }
    }
  }
  return false;
}
