// Turns the ways in which a connection or a stream can fail into statuses.
import { decodeStatusMessage } from "../protocol/grpc-framing.js";
import { messageOf, type Status, StatusError, statusOfGrpcCode, UnsentError } from "../protocol/status.js";
import type { Endpoint } from "./endpoint.js";
import type { Headers } from "./metadata.js";

/** What gRPC makes of an HTTP error, which comes from a proxy or from some other kind of server. */
const HTTP_STATUSES: Readonly<Record<string, Status>> = {
  400: "INTERNAL",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "UNIMPLEMENTED",
  429: "UNAVAILABLE",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "UNAVAILABLE",
};

export function cannotConnect(error: unknown, { url: { origin, protocol } }: Endpoint): UnsentError {
  const { code = "" } = error as NodeJS.ErrnoException;
  const cause = messageOf(error).trim() || code;
  const fail = (message: string): UnsentError => new UnsentError("UNAVAILABLE", message, { cause: error });
  if (code === "ECONNREFUSED") return fail(`No server answers at ${origin}. Run kindred start, or check the address.`);
  if (/^(EPROTO|ERR_SSL_)/.test(code)) return fail(`${origin} does not speak TLS, or does not offer HTTP/2 over it.`);
  if (/CERT|VERIFY/.test(code)) return fail(`Cannot trust ${origin}: ${cause}. Name its certificate as the CA file.`);
  const mayNeedTls = protocol === "http:" && /^(ECONNRESET|EPIPE|ERR_HTTP2_)/.test(code);
  const advice = mayNeedTls ? " It is stopping, speaks no gRPC, or wants TLS: then use an https:// address." : "";
  return fail(`Cannot connect to ${origin}: ${cause}.${advice}`);
}

export function turnedAway({ url }: Endpoint): UnsentError {
  return new UnsentError("UNAVAILABLE", `${url.origin} takes no new calls.`);
}

export function connectionLost(error: unknown, { url }: Endpoint): StatusError {
  const cause = error === undefined ? "" : ` (${messageOf(error)})`;
  return new StatusError("UNAVAILABLE", `The connection to ${url.origin} was lost before the reply came${cause}.`);
}

/** The error that a reply stands for, given headers that hold a `grpc-status` other than 0 or an HTTP error. */
export function refusal(headers: Headers, { url, signInAdvice }: Endpoint): StatusError {
  const { "grpc-status": code, "grpc-message": words = "", ":status": httpStatus } = headers;
  if (code === undefined) {
    const message = `${url.origin} does not answer as a Datastore server does (HTTP ${String(httpStatus)}).`;
    return new StatusError(HTTP_STATUSES[String(httpStatus)] ?? "UNKNOWN", message);
  }
  const status = statusOfGrpcCode(Number(code));
  const message = decodeStatusMessage(String(words)) || `${url.origin} answers ${status}.`;
  return new StatusError(status, status === "UNAUTHENTICATED" ? `${url.origin}: ${message} ${signInAdvice}` : message);
}
