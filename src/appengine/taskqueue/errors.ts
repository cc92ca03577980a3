import { ErrorCode } from "../../protocol/generated/own/appengine/taskqueue_pb.js";
import type { StatusError } from "../../protocol/status.js";
import { TaskError, type Refusal } from "../../tasks/errors.js";
import { ApplicationError } from "../method.js";

const CODES: Record<Refusal, ErrorCode> = {
  invalidName: ErrorCode.INVALID_TASK_NAME,
  invalidUrl: ErrorCode.INVALID_URL,
  invalidHeader: ErrorCode.INVALID_REQUEST,
  invalidEta: ErrorCode.INVALID_ETA,
  invalidTask: ErrorCode.INVALID_REQUEST,
  tooLarge: ErrorCode.TASK_TOO_LARGE,
  refusedTarget: ErrorCode.INVALID_URL,
  invalidQueue: ErrorCode.INVALID_QUEUE_NAME,
  unknownQueue: ErrorCode.UNKNOWN_QUEUE,
  pullQueue: ErrorCode.INVALID_QUEUE_MODE,
  unknownTask: ErrorCode.UNKNOWN_TASK,
  exists: ErrorCode.TASK_ALREADY_EXISTS,
  tombstoned: ErrorCode.TOMBSTONED_TASK,
};

export function taskCodeOf(error: StatusError | ApplicationError): ErrorCode {
  if (error instanceof ApplicationError) return error.code;
  if (error instanceof TaskError) return CODES[error.reason];
  if (error.status === "INVALID_ARGUMENT") return ErrorCode.INVALID_REQUEST;
  if (error.status === "PERMISSION_DENIED") return ErrorCode.PERMISSION_DENIED;
  return error.status === "INTERNAL" ? ErrorCode.INTERNAL_ERROR : ErrorCode.TRANSIENT_ERROR;
}
