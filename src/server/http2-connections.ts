import {
  constants,
  createServer,
  type Http2Server,
  Http2ServerRequest,
  Http2ServerResponse,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from "node:http2";
import type { Socket } from "node:net";
import { type GrpcHandler, isGrpc } from "./grpc.js";
import type { HttpHandler } from "./http.js";

/** With HTTP/2's default of 64 KiB, a large commit would wait for 160 round trips. */
const WINDOW_BYTES = 16 * 1024 * 1024;
const SWEEP_MS = 30_000;
/** After some protocol errors Node stops reading without a word, and would hold the socket for ever. */
const MAX_IDLE_MS = 30 * 60_000;
/**
 * Each cancellation or missed deadline resets a stream. After a burst of 1,000, nghttp2 ends the connection with an error
 * that fails its other calls. So well before that the client is asked, without an error, to move to a new connection.
 */
const MAX_RESETS = 500;

const OPTIONS = {
  settings: {
    initialWindowSize: WINDOW_BYTES,
    maxHeaderListSize: 64 * 1024,
    // Calls that wait for a lock each hold a stream, and must leave one for the commit that frees them.
    maxConcurrentStreams: 10_000,
  },
  // Node counts unsent replies against this (in MB, 10 by default), and past it refuses new calls.
  maxSessionMemory: 2 ** 31,
};

/** Speaks HTTP/2 on the sockets that it is given: gRPC, and plain HTTP for any other content type. */
export class Http2Connections {
  readonly #server: Http2Server = createServer(OPTIONS);
  /** Each session, with the number of sweeps before its latest call. */
  readonly #sessions = new Map<ServerHttp2Session, number>();
  /** Each open stream, with the number of sweeps before it. One timer for all of them keeps calls cheap. */
  readonly #streams = new Map<ServerHttp2Stream, number>();
  readonly #sweeper: NodeJS.Timeout;
  #sweeps = 0;

  constructor(
    private readonly handleGrpc: GrpcHandler,
    private readonly handleHttp: HttpHandler,
    requestTimeout: number,
  ) {
    this.#server.on("session", (session) => this.#serve(session));
    this.#sweeper = setInterval(() => this.#sweep(requestTimeout), SWEEP_MS).unref();
  }

  accept(socket: Socket): void {
    this.#server.emit("connection", socket);
  }

  /** Sends GOAWAY, and ends each connection once its calls have finished. */
  drain(): void {
    for (const session of this.#sessions.keys()) session.close();
  }

  dispose(): void {
    clearInterval(this.#sweeper);
  }

  #serve(session: ServerHttp2Session): void {
    this.#sessions.set(session, this.#sweeps);
    session.once("close", () => this.#sessions.delete(session));
    session.setLocalWindowSize(WINDOW_BYTES);

    const streams = this.#streams;
    let resets = 0;
    function onClose(this: ServerHttp2Stream): void {
      streams.delete(this);
      if (this.rstCode !== constants.NGHTTP2_NO_ERROR && ++resets === MAX_RESETS) session.close();
    }

    session.on("stream", (stream, headers) => {
      stream.on("error", ignore).on("close", onClose);
      if (stream.destroyed) return;
      streams.set(stream, this.#sweeps);
      this.#sessions.set(session, this.#sweeps);
      if (isGrpc(headers)) this.handleGrpc(stream, headers);
      else this.handleHttp(new Http2ServerRequest(stream, headers, {}, []), new Http2ServerResponse(stream));
    });
  }

  /** Resets the streams whose request has still not ended, and closes the sessions that have long been idle. */
  #sweep(requestTimeout: number): void {
    const timeSince = (sweep: number): number => (this.#sweeps - sweep) * SWEEP_MS;
    for (const [stream, start] of this.#streams) {
      if (timeSince(start) >= requestTimeout && !stream.state.remoteClose) stream.close(constants.NGHTTP2_CANCEL);
    }
    for (const [session, latest] of this.#sessions) if (timeSince(latest) >= MAX_IDLE_MS) session.close();
    this.#sweeps++;
  }
}

/** A stream's error is the client's doing, and its `close` event follows. */
function ignore(): void {}
