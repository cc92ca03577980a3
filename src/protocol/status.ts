/** The canonical status codes that Kindred gives: gRPC's number, then HTTP's. */
const STATUSES = {
  CANCELLED: [1, 499],
  UNKNOWN: [2, 500],
  INVALID_ARGUMENT: [3, 400],
  DEADLINE_EXCEEDED: [4, 504],
  NOT_FOUND: [5, 404],
  ALREADY_EXISTS: [6, 409],
  PERMISSION_DENIED: [7, 403],
  RESOURCE_EXHAUSTED: [8, 429],
  FAILED_PRECONDITION: [9, 400],
  ABORTED: [10, 409],
  UNIMPLEMENTED: [12, 501],
  INTERNAL: [13, 500],
  UNAVAILABLE: [14, 503],
  UNAUTHENTICATED: [16, 401],
} as const;

export type Status = keyof typeof STATUSES;

/** A refusal that the caller is meant to read. Any other error that escapes a call is a bug of ours. */
export class StatusError extends Error {
  override readonly name = "StatusError";

  constructor(
    readonly status: Status,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get grpcCode(): number {
    return STATUSES[this.status][0];
  }

  get httpCode(): number {
    return STATUSES[this.status][1];
  }
}

export function invalidArgument(message: string): StatusError {
  return new StatusError("INVALID_ARGUMENT", message);
}

/** Kindred cannot start or go on as it was set up. The message is one line, and says what to do. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
