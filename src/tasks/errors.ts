import { type Status, StatusError } from "../protocol/status.js";

const STATUSES = {
  invalidName: "INVALID_ARGUMENT",
  invalidUrl: "INVALID_ARGUMENT",
  invalidHeader: "INVALID_ARGUMENT",
  invalidEta: "INVALID_ARGUMENT",
  invalidTask: "INVALID_ARGUMENT",
  tooLarge: "INVALID_ARGUMENT",
  refusedTarget: "INVALID_ARGUMENT",
  invalidQueue: "INVALID_ARGUMENT",
  unknownQueue: "NOT_FOUND",
  pullQueue: "FAILED_PRECONDITION",
  unknownTask: "NOT_FOUND",
  /** A task of that name is waiting, running or has failed. */
  exists: "ALREADY_EXISTS",
  /** A task of that name has finished or was deleted, not long ago. */
  tombstoned: "ALREADY_EXISTS",
} as const satisfies Record<string, Status>;

export type Refusal = keyof typeof STATUSES;

/** A refusal whose cause an API with codes of its own can tell without reading the message. */
export class TaskError extends StatusError {
  constructor(
    readonly reason: Refusal,
    message: string,
  ) {
    super(STATUSES[reason], message);
  }
}
