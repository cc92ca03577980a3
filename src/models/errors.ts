import { messageOf, StatusError } from "../protocol/status.js";
import type { Key } from "./key.js";

export interface Issue {
  /** Where the value is: `email`, `home.zip`, `tags[2]`. */
  readonly path: string;
  readonly message: string;
}

/** An entity does not fit its model. Nothing of it was written. */
export class ValidationError extends StatusError {
  override readonly name = "ValidationError";

  constructor(
    kind: string,
    readonly issues: readonly Issue[],
    /** Nothing for an entity that has no id yet. */
    readonly key?: Key,
  ) {
    const shown = issues.slice(0, 10).map(({ path, message }) => (path ? `${path}: ${message}` : message));
    super(
      "INVALID_ARGUMENT",
      `Invalid ${key?.toString() ?? kind}. ${shown.join("; ")}${issues.length > shown.length ? "; ..." : ""}`,
    );
  }
}

/** A stored entity cannot be read as its model has it. */
export class MisfitError extends StatusError {
  override readonly name = "MisfitError";

  constructor(
    readonly key: Key,
    cause: string,
  ) {
    super("FAILED_PRECONDITION", `The stored ${key.toString()} does not fit its model. ${cause}.`);
  }
}

/** Another entity holds a value of a unique field. Nothing of this one was written. */
export class UniqueError extends StatusError {
  override readonly name = "UniqueError";

  constructor(
    readonly field: string,
    readonly owner: Key,
  ) {
    super("ALREADY_EXISTS", `Another ${owner.kind} already has this ${field}.`);
  }
}

/** A commit got no clear answer, so it may or may not have been applied. It is never sent again. */
export class UnknownOutcomeError extends StatusError {
  override readonly name = "UnknownOutcomeError";

  constructor(cause: StatusError) {
    super(cause.status, `The commit may or may not have been applied. ${cause.message}`, { cause });
  }
}

/** The writes are committed, but code that ran afterwards has failed. */
export class AfterCommitError extends Error {
  override readonly name = "AfterCommitError";

  constructor(cause: unknown) {
    super(`The writes are committed, but an after-commit callback failed: ${messageOf(cause)}`, { cause });
  }
}

/** The program has used the library in a way that cannot work. */
export function misuse(message: string): StatusError {
  return new StatusError("FAILED_PRECONDITION", message);
}

/** Refuses a name that would otherwise be passed over. */
export function checkSettings(subject: string, settings: object, names: readonly string[]): void {
  if (typeof settings !== "object" || settings === null) throw misuse(`${subject} must be an object.`);
  const stray = Object.keys(settings).find((name) => !names.includes(name));
  if (stray !== undefined) throw misuse(`${subject} cannot have '${stray}', only ${names.join(", ")}.`);
}

export function hasStatus(error: unknown, ...statuses: readonly StatusError["status"][]): error is StatusError {
  return error instanceof StatusError && statuses.includes(error.status);
}
