// A call's metadata are the headers that neither HTTP/2 nor gRPC has a use of its own for.
import type { OutgoingHttpHeaders } from "node:http2";
import type { Call } from "../protocol/call.js";
import { invalidArgument } from "../protocol/status.js";

export type Headers = NonNullable<Call["requestMetadata"]>;

const RESERVED =
  /^(?::|grpc-|content-|(?:te|host|date|authorization|connection|keep-alive|transfer-encoding|upgrade)$)/;

export function addRequestMetadata(headers: OutgoingHttpHeaders, metadata: Headers): void {
  for (const name in metadata) {
    const value = metadata[name];
    if (value === undefined || RESERVED.test(name)) continue;
    // Node would drop or garble such a header without a word.
    if (!/^[\da-z_.-]+$/.test(name) || /[^ -~]/.test(String(value))) {
      throw invalidArgument(`The header ${JSON.stringify(name)} needs a lower-case name and a printable ASCII value.`);
    }
    headers[name] = value;
  }
}

export function keepReplyMetadata(call: Call, headers: Headers): void {
  for (const name in headers) {
    if (!RESERVED.test(name)) (call.replyMetadata ??= {})[name] = String(headers[name]);
  }
}
