import { Refusal } from "../failure.js";

/** How long a server may stay silent. Building an index of a million entities is one silence. */
export const SILENCE_MS = 600_000;

/** Carries encoded messages. A reply stays in pieces, since most are never looked at. */
export interface Connection {
  /** Rejects with a `Refusal` unless the status is OK. */
  post(path: string, body: Buffer, extraHeaders?: Readonly<Record<string, string>>): Promise<Buffer[]>;
  close(): void;
}

export function addressOf(hostPort: string): { host: string; port: number } {
  const colon = hostPort.lastIndexOf(":");
  return { host: hostPort.slice(0, colon).replace(/[[\]]/g, ""), port: Number(hostPort.slice(colon + 1)) };
}

const STATUS_NAMES = `OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED
  RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS
  UNAUTHENTICATED`.split(/\s+/);

export function refusalWithCode(code: number, detail: string): Refusal {
  return new Refusal(STATUS_NAMES[code] ?? `status ${code}`, detail);
}

export function unavailable(error: Error): Refusal {
  return new Refusal("UNAVAILABLE", error.message);
}
