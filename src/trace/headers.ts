// The headers by which a client places its calls in the traces.
import type { Call } from "../protocol/call.js";

export const TRACEPARENT_HEADER = "traceparent";
/** Calls with the same value form one request. It outranks `traceparent`, as one trace may span many requests. */
export const REQUEST_HEADER = "kindred-request";
/** The path of the call's request, as `/users/:id` or `GET /users/:id`. */
export const PATH_HEADER = "kindred-path";
/** In a request, with any value, it asks for the call's record. In the reply it holds that, as an `Echo` in JSON. */
export const ECHO_HEADER = "kindred-call";

export interface SpanIds {
  readonly traceId: string;
  readonly spanId: string;
  readonly sampled: boolean;
}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(?:(?<!^00.*)-.{0,99})?$/;

/** Gives nothing for a header that W3C Trace Context says to ignore. */
export function readTraceparent(header: unknown): SpanIds | undefined {
  if (typeof header !== "string" || !TRACEPARENT.test(header)) return undefined;
  return { traceId: header.slice(3, 35), spanId: header.slice(36, 52), sampled: "13579bdf".includes(header[54]!) };
}

export function headerOf({ requestMetadata }: Call, name: string): string | undefined {
  const value = requestMetadata?.[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}
