// gRPC calls on node:http2 streams. This is the hot path: a unary call makes no timer and one promise of its own.
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Stream } from "node:http2";
import type { Bytes } from "../protocol/bytes.js";
import { Call } from "../protocol/call.js";
import { deadlineOf, encodeStatusMessage, frame, FrameReader } from "../protocol/grpc-framing.js";
import { invalidArgument, StatusError } from "../protocol/status.js";
import { decompress } from "./decompress.js";
import { type Log, toStatusError } from "./errors.js";
import type { Gate } from "./operations/gate.js";
import type { Visit } from "./operations/traffic.js";
import { endWith } from "./pieces.js";
import type { Method } from "./router.js";

const CONTENT_TYPE = /^application\/grpc(?:\+proto)?(?:;|$)/;
const REPLY_HEADERS = { ":status": 200, "content-type": "application/grpc" };
const WITH_TRAILERS = { endStream: false, waitForTrailers: true, sendDate: false };
const HEADERS_ONLY = { endStream: true, sendDate: false };
const OK = { "grpc-status": "0" };

export type GrpcHandler = (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void;

export function isGrpc(headers: IncomingHttpHeaders): boolean {
  return headers[":method"] === "POST" && CONTENT_TYPE.test(headers["content-type"] ?? "");
}

export function grpcHandler({ router, access, traffic, permit }: Gate, log: Log): GrpcHandler {
  return (stream, headers) => {
    const path = headers[":path"] ?? "";
    const method = router.method(path);
    const name = router.nameOf(method);
    const reply = new Reply(stream, path, traffic.begin(name), log);
    try {
      const grant = access.check(
        method?.audience ?? "user",
        "POST",
        headers,
        () => stream.session?.socket.remoteAddress,
      );
      if (!method) throw new StatusError("UNIMPLEMENTED", `The method ${path} is not implemented.`);
      if (method.audience !== "anyone") reply.visit.admit();
      const call = new Call(deadlineOf(headers["grpc-timeout"] as string | undefined));
      call.requestMetadata = headers;
      const permitted = grant ? guarded(method, (message) => permit(grant, name, { message, call })) : method;
      receive(stream, headers["grpc-encoding"] as string | undefined, permitted, call, reply);
    } catch (error) {
      reply.fail(error);
    }
  };
}

/** The method that runs only if `permit` resolves. */
function guarded(method: Method, permit: (message: Uint8Array) => Promise<void>): Method {
  const { audience } = method;
  if ("unary" in method) {
    return { audience, unary: (request, call) => permit(request).then(() => method.unary(request, call)) };
  }
  return {
    audience,
    async *stream(request, call) {
      await permit(request);
      yield* method.stream(request, call);
    },
  };
}

/** Reads the request to its end, so that nothing is done for one that turns out malformed, and then runs the method. */
function receive(
  stream: ServerHttp2Stream,
  encoding: string | undefined,
  method: Method,
  call: Call,
  reply: Reply,
): void {
  let request: FrameReader | undefined = new FrameReader("request");
  stream.on("data", (chunk: Buffer) => {
    try {
      request?.add(chunk);
      reply.visit.hold(chunk.length);
    } catch (error) {
      // The client may keep the stream open, and what it has sent no longer counts against the limit.
      request = undefined;
      reply.fail(error);
    }
  });
  stream.on("end", () => {
    // A stream that the client resets also ends.
    if (!request || reply.ended) return;
    try {
      const message = request.take();
      if (!request.compressed) return run(method, message, call, reply);
      if (encoding === undefined || encoding === "identity") {
        throw invalidArgument("The gRPC message is flagged as compressed, but grpc-encoding names no compression.");
      }
      decompress(message, encoding)
        .then((inflated) => {
          reply.visit.hold(inflated.length - message.length);
          run(method, inflated, call, reply);
        })
        .catch((error: unknown) => reply.fail(error));
    } catch (error) {
      reply.fail(error);
    }
  });
  stream.on("close", () => {
    if (reply.complete) return;
    call.cancel();
    reply.visit.end(performance.now() < call.deadline ? "CANCELLED" : "DEADLINE_EXCEEDED");
  });
}

function run(method: Method, request: Uint8Array, call: Call, reply: Reply): void {
  const fail = (error: unknown): void => reply.fail(error, call);
  if ("unary" in method) method.unary(request, call).then((message) => reply.end(message, call), fail);
  else reply.pipe(method.stream(request, call), call).catch(fail);
}

/** The sending half of a call. What is sent after the call has ended, or the client has gone, is dropped. */
class Reply {
  /** Whether the status has been decided. */
  complete = false;

  constructor(
    private readonly stream: ServerHttp2Stream,
    private readonly path: string,
    readonly visit: Visit,
    private readonly log: Log,
  ) {}

  get ended(): boolean {
    return this.complete || this.stream.closed || this.stream.destroyed;
  }

  /** Sends the only message. Never throws. */
  end(message: Bytes, call: Call): void {
    if (this.ended) return;
    try {
      this.visit.holdReply(message.length, this.stream);
      this.#begin(call);
      this.complete = true;
      endWith(this.stream.on("wantTrailers", sendOk), frame(message));
      this.visit.end("OK", call.bill);
    } catch (error) {
      this.fail(error);
    }
  }

  /** Sends each message as it comes, without waiting for a slow reader: meant for short streams. */
  async pipe(messages: AsyncIterable<Bytes>, call: Call): Promise<void> {
    for await (const message of messages) {
      if (this.ended) return;
      if (!this.stream.headersSent) this.#begin(call);
      this.stream.write(frame(message), "latin1");
    }
    this.#finish(OK);
    this.visit.end("OK");
  }

  /** Never throws. */
  fail(error: unknown, call?: Call): void {
    const { status, grpcCode, message } = toStatusError(error, this.path, this.log);
    this.visit.end(status);
    try {
      this.#finish({
        ...call?.replyMetadata,
        "grpc-status": grpcCode,
        "grpc-message": encodeStatusMessage(message),
        "grpc-accept-encoding": "identity,gzip,deflate",
      });
    } catch (badMetadata) {
      this.fail(badMetadata);
    }
  }

  #begin({ replyMetadata }: Call): void {
    this.stream.respond(replyMetadata ? { ...replyMetadata, ...REPLY_HEADERS } : REPLY_HEADERS, WITH_TRAILERS);
  }

  #finish(status: OutgoingHttpHeaders): void {
    if (this.ended) return;
    const { stream } = this;
    if (stream.headersSent) stream.on("wantTrailers", () => sendTrailers(stream, status)).end();
    else stream.respond({ ...status, ...REPLY_HEADERS }, HEADERS_ONLY);
    this.complete = true;
    // The rest of the request is read and dropped. A reset could overtake the status.
    stream.resume();
  }
}

function sendOk(this: ServerHttp2Stream): void {
  sendTrailers(this, OK);
}

function sendTrailers(stream: ServerHttp2Stream, trailers: OutgoingHttpHeaders): void {
  if (!stream.closed && !stream.destroyed) stream.sendTrailers(trailers);
}
