// A call's record on its way back to the client that asked for it, in a header.
import type { RecordedCall } from "./record.js";
import type { Known } from "./usage.js";

/** Half of what Node takes in all the headers of an HTTP/2 reply. */
const MAX_HEADER_BYTES = 32_000;

export interface Echo {
  readonly call: RecordedCall;
  readonly known: readonly Known[];
}

/** A record that is too large keeps its counts, and loses its lists. */
export function writeEcho(call: RecordedCall, known: readonly Known[]): string {
  const whole = toAscii({ call, known });
  if (whole.length <= MAX_HEADER_BYTES) return whole;
  return toAscii({ call: { ...call, keys: undefined, query: undefined, changes: undefined }, known: [] });
}

export function readEcho(header: string): Echo {
  return JSON.parse(header) as Echo;
}

function toAscii(echo: Echo): string {
  return JSON.stringify(echo).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
