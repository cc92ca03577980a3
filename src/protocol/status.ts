import { MAX_REQUEST_BYTES } from "./datastore.js";

/** The canonical status codes: gRPC's number, then HTTP's. */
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
  OUT_OF_RANGE: [11, 400],
  UNIMPLEMENTED: [12, 501],
  INTERNAL: [13, 500],
  UNAVAILABLE: [14, 503],
  DATA_LOSS: [15, 500],
  UNAUTHENTICATED: [16, 401],
} as const;

export type Status = keyof typeof STATUSES;

/** A refusal that the caller is meant to read. Any other error that escapes a call is a bug of ours. */
export class StatusError extends Error {
  override readonly name: string = "StatusError";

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

/** A call failed before any server could act on it. */
export class UnsentError extends StatusError {}

const INCONCLUSIVE: readonly Status[] = [
  "CANCELLED",
  "UNKNOWN",
  "DEADLINE_EXCEEDED",
  "INTERNAL",
  "UNAVAILABLE",
  "DATA_LOSS",
];

/** Whether a commit that failed with `error` may have been applied all the same, or may yet be. */
export function isOutcomeUnknown(error: unknown): boolean {
  return !(error instanceof StatusError) || (INCONCLUSIVE.includes(error.status) && !(error instanceof UnsentError));
}

export function statusOfGrpcCode(code: number): Status {
  return (Object.keys(STATUSES) as Status[]).find((status) => STATUSES[status][0] === code) ?? "UNKNOWN";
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
