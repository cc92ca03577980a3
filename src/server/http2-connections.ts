import {
  constants,
  createServer,
  type Http2Server,
  Http2ServerRequest,
  Http2ServerResponse,
  type Http2Session,
  type IncomingHttpHeaders,
  type ServerHttp2Stream,
} from "node:http2";
import type { Socket } from "node:net";
import { type GrpcHandler, isGrpc } from "./grpc.js";
import type { HttpHandler } from "./http.js";

/** With HTTP/2's default of 64 KiB, a large commit would wait for 160 round trips. */
const WINDOW_BYTES = 16 * 1024 * 1024;
const SWEEP_MS = 30_000;

const OPTIONS = {
  // Calls that wait for a lock each hold a stream, and must leave one for the commit that frees them.
  settings: { initialWindowSize: WINDOW_BYTES, maxConcurrentStreams: 10_000 },
  // Node counts unsent replies against this (in MB, 10 by default), and past it refuses new calls.
  maxSessionMemory: 2 ** 31,
  // Each missed deadline resets a stream. By default a connection is dropped after 1,000. Node 20 ignores these.
  streamResetBurst: 100_000,
  streamResetRate: 10_000,
};

/** Speaks HTTP/2 on the sockets that it is given: gRPC, and plain HTTP for any other content type. */
export class Http2Connections {
  readonly #server: Http2Server = createServer(OPTIONS);
  readonly #sessions = new Set<Http2Session>();
  /** Each open stream, with the number of sweeps before it. One timer for all of them keeps calls cheap. */
  readonly #streams = new Map<ServerHttp2Stream, number>();
  readonly #sweeper: NodeJS.Timeout;
  #sweeps = 0;

  constructor(handleGrpc: GrpcHandler, handleHttp: HttpHandler, requestTimeout: number) {
    const streams = this.#streams;
    function forget(this: ServerHttp2Stream): void {
      streams.delete(this);
    }
    this.#server.on("stream", (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => {
      if (stream.destroyed) return void stream.on("error", ignore);
      streams.set(stream, this.#sweeps);
      stream.on("error", ignore).on("close", forget);
      if (isGrpc(headers)) handleGrpc(stream, headers);
      else handleHttp(new Http2ServerRequest(stream, headers, {}, []), new Http2ServerResponse(stream));
    });
    this.#server.on("session", (session) => {
      this.#sessions.add(session);
      session.once("close", () => this.#sessions.delete(session));
      session.setLocalWindowSize(WINDOW_BYTES);
    });
    this.#sweeper = setInterval(() => this.#sweep(requestTimeout), SWEEP_MS).unref();
  }

  accept(socket: Socket): void {
    this.#server.emit("connection", socket);
  }

  /** Sends GOAWAY, and ends each connection once its calls have finished. */
  drain(): void {
    for (const session of this.#sessions) session.close();
  }

  dispose(): void {
    clearInterval(this.#sweeper);
  }

  /** Resets the streams whose request has still not ended. */
  #sweep(requestTimeout: number): void {
    for (const [stream, start] of this.#streams) {
      const overdue = (this.#sweeps - start) * SWEEP_MS >= requestTimeout;
      if (overdue && !stream.state.remoteClose) stream.close(constants.NGHTTP2_CANCEL);
    }
    this.#sweeps++;
  }
}

/** A stream's error is the client's doing, and its `close` event follows. */
function ignore(): void {}
