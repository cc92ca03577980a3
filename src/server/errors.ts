import { MAX_REQUEST_BYTES } from "../protocol/datastore.js";
import { invalidArgument, messageOf, StatusError } from "../protocol/status.js";

export type Log = (message: string) => void;

/** What the caller of `path` is told about `error`. The details of a bug go to the log, not to the caller. */
export function toStatusError(error: unknown, path: string, log: Log): StatusError {
  if (error instanceof StatusError) return error;
  log(`Internal error in ${path}: ${(error instanceof Error && error.stack) || messageOf(error)}`);
  return new StatusError("INTERNAL", "Internal error. The server's log has the details.");
}

/** The status and wording of Google's front end. */
export function requestTooLarge(): StatusError {
  return invalidArgument(`Request payload size exceeds the limit: ${MAX_REQUEST_BYTES} bytes.`);
}

/** Cuts the middle out of a message longer than `length`. That is where it quotes input; its ends name the cause. */
export function abridge(message: string, length: number): string {
  if (message.length <= length) return message;
  const head = message.slice(0, length / 2).replace(/[\ud800-\udbff]$/, "");
  const tail = message.slice(-length / 2).replace(/^[\udc00-\udfff]/, "");
  return `${head} [...] ${tail}`;
}
