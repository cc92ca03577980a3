import { currentScope } from "../../models/scope.js";
import type { Call } from "../../protocol/call.js";
import { readEcho, type Echo } from "../echo.js";
import { ECHO_HEADER } from "../headers.js";

/** Whether the operation that is starting may carry Kindred's own headers. Google is sent none of them. */
export const takesOwnHeaders = (): boolean => currentScope().session.connection.options.peer !== "google";

export function addHeaders(call: Call, headers: Readonly<Record<string, string | undefined>>): void {
  call.requestMetadata = { ...call.requestMetadata, ...headers };
}

export const askForEcho = (call: Call): void => addHeaders(call, { [ECHO_HEADER]: "1" });

/** Nothing unless a Kindred has answered the call. */
export function echoOf({ replyMetadata }: Call): Echo | undefined {
  const header = replyMetadata?.[ECHO_HEADER];
  return header === undefined ? undefined : readEcho(header);
}

let pool = "";

export function randomHex(digits: 16 | 32): string {
  // Asking for random bytes is slow, however few they are.
  if (pool.length < digits) pool = process.getBuiltinModule("node:crypto").randomBytes(2048).toString("hex");
  const hex = pool.slice(0, digits);
  pool = pool.slice(digits);
  return hex;
}
