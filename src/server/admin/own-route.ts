// Kindred's own endpoints lie under /kindred/, and take and give plain JSON objects.
import { encodeUtf8 } from "../../protocol/bytes.js";
import { invalidArgument, messageOf } from "../../protocol/status.js";
import type { HttpReply, HttpRequest, Route } from "../router.js";

type Handler = (body: Record<string, unknown>, request: HttpRequest) => Promise<object | void> | void;

/** `path` is a pattern for what follows `/kindred/`. An empty body is `{}`, and so is the reply if `handler` gives none. */
export function ownRoute(verb: string, path: string, handler: Handler): Route {
  return {
    verb,
    path: new RegExp(`^/kindred/${path}$`),
    audience: "user",
    async handle(request) {
      return jsonReply((await handler(readObject(request.body), request)) ?? {});
    },
  };
}

export function jsonReply(json: object): HttpReply {
  return { status: 200, contentType: "application/json; charset=utf-8", body: encodeUtf8(JSON.stringify(json)) };
}

export function readObject(body: Buffer): Record<string, unknown> {
  try {
    const json: unknown = JSON.parse(body.toString().trim() || "{}");
    if (typeof json !== "object" || json === null || Array.isArray(json)) throw new Error("It is not an object.");
    return json as Record<string, unknown>;
  } catch (error) {
    throw invalidArgument(`Invalid JSON payload received. ${messageOf(error)}`);
  }
}
