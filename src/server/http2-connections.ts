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
import { clearInterval, setInterval } from "node:timers";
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

/** What a session is doing. Times are counted in sweeps. */
interface Activity {
  latestCall: number;
  /** In reused slots, since the churn of a Map would add a tenth to the cost of a call. */
  readonly open: ({ readonly stream: ServerHttp2Stream; readonly start: number } | undefined)[];
}

/** Speaks HTTP/2 on the sockets that it is given: gRPC, and plain HTTP for any other content type. */
export class Http2Connections {
  readonly #server: Http2Server = createServer(OPTIONS);
  readonly #sessions = new Map<ServerHttp2Session, Activity>();
  /** One timer for all streams keeps calls cheap. */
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
    const activity: Activity = { latestCall: this.#sweeps, open: [] };
    this.#sessions.set(session, activity);
    session.once("close", () => this.#sessions.delete(session));
    session.setLocalWindowSize(WINDOW_BYTES);

    const freeSlots: number[] = [];
    let resets = 0;
    session.on("stream", (stream, headers) => {
      stream.on("error", ignore);
      const slot = freeSlots.pop() ?? activity.open.length;
      activity.open[slot] = { stream, start: this.#sweeps };
      activity.latestCall = this.#sweeps;
      stream.on("close", () => {
        activity.open[slot] = undefined;
        freeSlots.push(slot);
        if (stream.rstCode !== constants.NGHTTP2_NO_ERROR && ++resets === MAX_RESETS) session.close();
      });
      if (stream.destroyed) return;
      if (isGrpc(headers)) this.handleGrpc(stream, headers);
      else this.handleHttp(new Http2ServerRequest(stream, headers, {}, []), new Http2ServerResponse(stream));
    });
  }

  /** Resets the streams whose request has still not ended, and closes the sessions that have long been idle. */
  #sweep(requestTimeout: number): void {
    const timeSince = (sweep: number): number => (this.#sweeps - sweep) * SWEEP_MS;
    for (const [session, { latestCall, open }] of this.#sessions) {
      for (const { stream, start } of open.filter((slot) => slot !== undefined)) {
        if (timeSince(start) >= requestTimeout && !stream.state.remoteClose) stream.close(constants.NGHTTP2_CANCEL);
      }
      if (timeSince(latestCall) >= MAX_IDLE_MS) session.close();
    }
    this.#sweeps++;
  }
}

/** A stream's error is the client's doing, and its `close` event follows. */
function ignore(): void {}
