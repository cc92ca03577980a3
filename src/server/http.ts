// Plain HTTP requests, over HTTP/1.1 or HTTP/2.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { type Bytes, encodeUtf8 } from "../protocol/bytes.js";
import { Call } from "../protocol/call.js";
import { MAX_REQUEST_BYTES } from "../protocol/datastore.js";
import { invalidArgument, requestTooLarge, type StatusError } from "../protocol/status.js";
import { decompress } from "./decompress.js";
import { type Log, toStatusError } from "./errors.js";
import type { Gate } from "./operations/gate.js";
import type { Outcome, Visit } from "./operations/traffic.js";
import { endWith } from "./pieces.js";
import { errorReply } from "./rest.js";
import type { HttpReply, Route } from "./router.js";

type Request = IncomingMessage | Http2ServerRequest;
type Response = ServerResponse | Http2ServerResponse;

export type HttpHandler = (request: Request, response: Response) => void;

export function textReply(status: number, line: string): HttpReply {
  return { status, contentType: "text/plain; charset=utf-8", body: encodeUtf8(`${line}\n`) };
}

/** What the metrics call a reply that a route has made, rather than thrown. */
function outcomeOf({ status }: HttpReply): Outcome {
  if (status < 400) return "OK";
  return status === 404 ? "NOT_FOUND" : status === 503 ? "UNAVAILABLE" : "UNKNOWN";
}

export function httpHandler({ router, access, traffic, permit }: Gate, log: Log): HttpHandler {
  async function answer(
    request: Request,
    route: Route | undefined,
    path: string,
    call: Call,
    visit: Visit,
  ): Promise<HttpReply> {
    const { method: verb = "", url = "", headers } = request;
    const grant = access.check(route?.audience ?? "user", verb, headers, () => request.socket.remoteAddress);
    if (!route) return textReply(404, "Not Found");
    if (!route.isProbe) visit.admit();
    const params = paramsOf(route, path);
    let body = await readBody(request, visit);
    const encoding = headers["content-encoding"]?.toLowerCase();
    if (encoding && encoding !== "identity" && body.length > 0) {
      const compressed = body.length;
      body = await decompress(body, encoding);
      visit.hold(body.length - compressed);
    }
    const given = { headers, params, query: url.slice(path.length + 1), body, call };
    if (!grant) return route.handle(given);
    const check = (message: Uint8Array): Promise<void> => permit(grant, router.nameOf(route), { ...given, message });
    // Only the route can make its method's message.
    if (route.unary) return route.handle({ ...given, permit: check });
    await check(body);
    return route.handle(given);
  }

  return (request, response) => {
    // The two kinds of response agree on what is used here, but TypeScript cannot call a union of their overloads.
    const sink = response as ServerResponse;
    const { url = "" } = request;
    const [path = ""] = url.split("?", 1);
    const call = new Call();
    call.requestMetadata = request.headers;
    const route = router.route(request.method ?? "", path);
    const visit = traffic.begin(router.nameOf(route));
    const failure = (error: unknown): StatusError => {
      const refused = toStatusError(error, path, log);
      visit.end(refused.status);
      return refused;
    };
    const refusal = (error: unknown): HttpReply => errorReply(failure(error), request.headers);
    let waiting = true;
    sink.on("close", () => {
      if (waiting) call.cancel();
      waiting = false;
      visit.end("CANCELLED");
    });
    void answer(request, route, path, call, visit)
      .catch(refusal)
      .then((reply) => {
        if (!waiting) return;
        try {
          if (typeof reply.body === "string") visit.holdReply(reply.body.length, sink);
          sendHead(sink, reply, call.replyMetadata);
        } catch (error) {
          for (const name of sink.getHeaderNames()) sink.removeHeader(name);
          sendHead(sink, (reply = refusal(error)));
        }
        if (typeof reply.body === "string") {
          waiting = false;
          sendWhole(request, sink, reply.body);
          visit.end(outcomeOf(reply), call.bill);
        } else {
          // Once the status has gone out, only a broken stream can tell the reader of a failure.
          sendParts(sink, reply.body, call).then(
            () => visit.end("OK"),
            (error) => sink.destroy(failure(error)),
          );
        }
      });
  };
}

function paramsOf(route: Route, path: string): Record<string, string> {
  const params = route.path.exec(path)?.groups ?? {};
  try {
    for (const [name, value = ""] of Object.entries<string | undefined>(params))
      params[name] = decodeURIComponent(value);
  } catch {
    throw invalidArgument(`The path ${path} is not valid percent-encoded UTF-8.`);
  }
  return params;
}

/** Rejects as soon as the body is known to be too large, and never gives a part of one. */
function readBody(request: Request, visit: Visit): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > MAX_REQUEST_BYTES) return reject(requestTooLarge());
    let chunks: Buffer[] = [];
    let received = 0;
    let isRefused = false;
    const refuse = (error: StatusError): void => {
      chunks = [];
      isRefused = true;
      reject(error);
    };
    request.on("data", (chunk: Buffer) => {
      if (isRefused) return;
      if ((received += chunk.length) > MAX_REQUEST_BYTES) return refuse(requestTooLarge());
      try {
        visit.hold(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        refuse(error as StatusError);
      }
    });
    request.on("end", () => {
      // Over HTTP/2, a request that is cut off also ends. Nobody waits for its answer.
      if (request.aborted) return;
      resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
      chunks = [];
    });
  });
}

function sendHead(sink: ServerResponse, reply: HttpReply, metadata?: Record<string, string>): void {
  sink.writeHead(reply.status, {
    ...metadata,
    ...reply.headers,
    "content-type": reply.contentType,
    ...(typeof reply.body === "string" && { "content-length": reply.body.length }),
    "x-content-type-options": "nosniff",
  });
}

function sendWhole(request: Request, sink: ServerResponse, body: Bytes): void {
  if (request.readableEnded || request.httpVersionMajor === 2) {
    endWith(sink, body);
  } else {
    // Many clients read only after they have sent everything. Closing on them would lose the answer to a broken pipe.
    sink.write(body, "latin1");
    request.once("end", () => sink.end());
  }
  request.resume();
}

async function sendParts(sink: ServerResponse, parts: AsyncIterable<Bytes>, call: Call): Promise<void> {
  for await (const part of parts) {
    call.throwIfAbandoned();
    if (!sink.write(part, "latin1")) await call.waitFor(once(sink, "drain"));
  }
  sink.end();
}
