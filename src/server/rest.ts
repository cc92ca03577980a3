// Google's two ways to call a gRPC method over plain HTTP: with protobuf bodies, and with JSON.
import type { IncomingHttpHeaders } from "node:http2";
import { encodeUtf8 } from "../protocol/bytes.js";
import type { JsonSchema } from "../protocol/json.js";
import { abridge, type StatusError } from "../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../protocol/wire.js";
import type { HttpReply, HttpRequest, Route, Unary } from "./router.js";

/** Java's client takes an error for INTERNAL unless its type is exactly this. */
const PROTOBUF = "application/x-protobuf";
const JSON_UTF8 = "application/json; charset=utf-8";
const PROTOBUF_TYPES = /^application\/(?:x-)?protobuf\s*(?:;|$)/i;
const MAX_MESSAGE_LENGTH = 16_000;

export interface RestMethod {
  readonly verb: string;
  readonly path: RegExp;
  readonly unary: Unary;
  /** Applies what the URL says to the encoded body or to the call, and gives the request message. */
  readonly bind: (body: Uint8Array, request: HttpRequest) => Uint8Array;
  /** Called at the first JSON request. */
  readonly loadSchema: () => Promise<JsonSchema>;
}

export function restRoute({ verb, path, unary, bind, loadSchema }: RestMethod): Route {
  let loading: Promise<[typeof import("../protocol/json.js"), JsonSchema]> | undefined;

  function run(body: Uint8Array, request: HttpRequest): ReturnType<Unary> {
    const { permit, call } = request;
    const message = bind(body, request);
    return permit ? permit(message).then(() => unary(message, call)) : unary(message, call);
  }

  async function handle(request: HttpRequest): Promise<HttpReply> {
    const { headers, body } = request;
    if (isProtobuf(headers)) return { status: 200, contentType: PROTOBUF, body: await run(body, request) };
    const [json, schema] = await (loading ??= Promise.all([import("../protocol/json.js"), loadSchema()]));
    const reply = await run(json.readJson(schema, body), request);
    return { status: 200, contentType: JSON_UTF8, body: json.writeJson(schema, reply) };
  }

  return { verb, path, audience: "user", unary, handle };
}

/** An error in the form that goes with the request's content type. */
export function errorReply(error: StatusError, requestHeaders: IncomingHttpHeaders): HttpReply {
  const { httpCode: status } = error;
  const message = abridge(error.message, MAX_MESSAGE_LENGTH);
  const headers = error.status === "UNAUTHENTICATED" ? { "www-authenticate": "Bearer" } : undefined;
  if (isProtobuf(requestHeaders)) {
    const rpcStatus = varintField(varintTag(1), error.grpcCode) + bytesField(bytesTag(2), encodeUtf8(message));
    return { status, headers, contentType: PROTOBUF, body: rpcStatus };
  }
  const json = JSON.stringify({ error: { code: status, message, status: error.status } });
  return { status, headers, contentType: JSON_UTF8, body: encodeUtf8(json) };
}

/** Any other type means JSON, so that `curl -d` works as it is. */
function isProtobuf(headers: IncomingHttpHeaders): boolean {
  return PROTOBUF_TYPES.test(headers["content-type"] ?? "");
}
