import { messageOf, StatusError } from "../protocol/status.js";

export type Log = (message: string) => void;

/** How the log's entry for a bug begins. */
export const BUG_PREFIX = "Internal error in ";

/** What the caller of `path` is told about `error`. The details of a bug go to the log, not to the caller. */
export function toStatusError(error: unknown, path: string, log: Log): StatusError {
  if (error instanceof StatusError) return error;
  log(`${BUG_PREFIX}${path}: ${(error instanceof Error && error.stack) || messageOf(error)}`);
  return new StatusError("INTERNAL", "Internal error. The server's log has the details.");
}
