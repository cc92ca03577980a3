import { ErrorCode } from "../../protocol/generated/own/appengine/datastore_pb.js";
import type { Status, StatusError } from "../../protocol/status.js";

const CODES: Partial<Record<Status, ErrorCode>> = {
  INVALID_ARGUMENT: ErrorCode.BAD_REQUEST,
  ALREADY_EXISTS: ErrorCode.BAD_REQUEST,
  NOT_FOUND: ErrorCode.BAD_REQUEST,
  FAILED_PRECONDITION: ErrorCode.BAD_REQUEST,
  ABORTED: ErrorCode.CONCURRENT_TRANSACTION,
  CANCELLED: ErrorCode.TIMEOUT,
  DEADLINE_EXCEEDED: ErrorCode.TIMEOUT,
  UNAVAILABLE: ErrorCode.TIMEOUT,
  // As App Engine answers an app that asks for another's data. The libraries have no exception for the code of this name.
  PERMISSION_DENIED: ErrorCode.BAD_REQUEST,
  RESOURCE_EXHAUSTED: ErrorCode.RESOURCE_EXHAUSTED,
};

/** Production's two messages, which the engine repeats. */
const LACKS_INDEX = /^(?:no matching index found|The index for this query is not ready)/;

export function datastoreCodeOf({ status, message }: StatusError): ErrorCode {
  if (status === "FAILED_PRECONDITION" && LACKS_INDEX.test(message)) return ErrorCode.NEED_INDEX;
  return CODES[status] ?? ErrorCode.INTERNAL_ERROR;
}
