// Every failure of an export or an import that its user can mend is a StatusError.
import { abridge, invalidArgument, messageOf, StatusError } from "../protocol/status.js";

/** A place in a file: `users.csv, line 7`. */
export interface Place {
  readonly file: string;
  readonly unit: "line" | "record";
  readonly at: number;
}

export const describePlace = ({ file, unit, at }: Place): string => `${file}, ${unit} ${at}`;

export function faultAt(place: Place, cause: string): StatusError {
  return invalidArgument(`${describePlace(place)}: ${sentence(abridge(cause, 600))}`);
}

export const sentence = (text: string): string => (/[.?]$/.test(text) ? text : `${text}.`);

/** Turns the failure of a system call into a StatusError. Any other error comes back as it is. */
export function explained(error: unknown): unknown {
  const { code, syscall, path } = error as NodeJS.ErrnoException;
  if (syscall === undefined) return error;
  if (code === "ENOENT") return new StatusError("NOT_FOUND", `${path} does not exist.`, { cause: error });
  const status = code === "ENOSPC" ? "RESOURCE_EXHAUSTED" : "FAILED_PRECONDITION";
  return new StatusError(status, sentence(messageOf(error)), { cause: error });
}

/** Adds to an error's message what became of the work. A bug stays as it is. */
export function withOutcome(error: unknown, outcome: string): unknown {
  const known = explained(error);
  if (!(known instanceof StatusError)) return known;
  return new StatusError(known.status, `${sentence(known.message)} ${outcome}`, { cause: error });
}
