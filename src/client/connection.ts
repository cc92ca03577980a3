// Unary gRPC calls on one HTTP/2 connection. It never keeps the process alive: each call's timer does that.
import { once } from "node:events";
import { type ClientHttp2Session, connect, constants, type OutgoingHttpHeaders, type Settings } from "node:http2";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { clearInterval, setImmediate, setInterval } from "node:timers";
import { connect as connectTls } from "node:tls";
import { type Bytes, toBytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { FrameReader } from "../protocol/grpc-framing.js";
import { messageOf, StatusError } from "../protocol/status.js";
import type { Endpoint } from "./endpoint.js";
import { cannotConnect, connectionLost, refusal, turnedAway } from "./failures.js";
import { type Headers, keepReplyMetadata } from "./metadata.js";

/** Wide enough that flow control does not hold a reply back. */
const WINDOW_BYTES = 16 * 1024 * 1024;
/** Routers forget an idle connection without telling either end, and a commit sent on it would be left in doubt. */
const MAX_IDLE_MS = 120_000;
/** Servers take a burst of resets for an attack, and end the connection with the other calls on it. */
const MAX_RESETS = 400;
const MAX_STREAM_ID = 2 ** 30;

/** A call that has been sent. */
export interface Exchange {
  readonly reply: Promise<Bytes>;
  /** Tells the server that nobody waits any longer. Does nothing once `reply` has settled. */
  abandon(): void;
}

export class Connection {
  /** Resolves once the server has spoken HTTP/2. Rejects with an `UnsentError`. */
  readonly ready: Promise<void>;
  readonly #socket: Socket;
  readonly #session: ClientHttp2Session;
  /** How many more calls the server takes at once. */
  room = 0;
  #calls = 0;
  #resets = 0;
  #retired = false;
  #lastUsed = performance.now();
  /** The server has acted on no stream after this one, and will not. */
  #lastAccepted = Infinity;
  /** Whether a call has been given up on since the server was last heard. */
  #suspect = false;

  /** @param patienceMs How long the server may be silent before it is pinged, and then before it is taken for dead. */
  constructor(
    private readonly endpoint: Endpoint,
    patienceMs: number,
  ) {
    const socket = (this.#socket = dial(endpoint).unref());
    const session = (this.#session = connect(endpoint.url, {
      createConnection: () => socket,
      settings: { initialWindowSize: WINDOW_BYTES, enablePush: false },
      // Node counts unsent requests against this (in MB), and past it fails calls.
      maxSessionMemory: 2 ** 31,
    }));
    session.on("goaway", (_: number, lastStreamId: number) => (this.#lastAccepted = lastStreamId));
    this.ready = new Promise((resolve, reject) => {
      const fail = (error: unknown): void => {
        reject(cannotConnect(error, endpoint));
        this.destroy();
      };
      session.on("error", fail);
      session.on("close", () => fail(Object.assign(new Error("it closed the connection"), { code: "ECONNRESET" })));
      session.once("remoteSettings", ({ maxConcurrentStreams = Infinity }: Settings) => {
        if (!session.destroyed) session.setLocalWindowSize(WINDOW_BYTES);
        this.room = maxConcurrentStreams;
        resolve();
      });
    });
    this.#watch(patienceMs);
  }

  /** Whether new calls may be sent. Once false, it stays so. */
  get usable(): boolean {
    if (this.#calls === 0 && performance.now() - this.#lastUsed > MAX_IDLE_MS) this.destroy();
    return !this.#retired && !this.#session.closed && !this.#session.destroyed;
  }

  get closed(): boolean {
    return this.#session.destroyed;
  }

  /** Requires a connection that is ready and usable. */
  send(headers: OutgoingHttpHeaders, framed: readonly Uint8Array[], call: Call): Exchange {
    const stream = this.#session.request(headers);
    const id = stream.id!;
    if (id > MAX_STREAM_ID) this.#retired = true;
    this.#calls++;
    this.room--;

    let open = true;
    const finish = (): void => {
      if (!open) return;
      open = false;
      this.room++;
      if (--this.#calls > 0) return;
      this.#lastUsed = performance.now();
      if (this.#retired) this.destroy();
    };
    const abandon = (): void => {
      if (!open) return;
      this.#suspect = true;
      if (++this.#resets <= MAX_RESETS) stream.close(constants.NGHTTP2_CANCEL);
      else this.#retired = true;
      finish();
    };

    const reply = new Promise<Bytes>((resolve, reject) => {
      const message = new FrameReader("reply");
      let status: Headers | undefined;
      let failure: unknown;
      const malformed = (error: unknown): void => {
        reject(new StatusError("INTERNAL", `${this.endpoint.url.origin} breaks gRPC's rules. ${messageOf(error)}`));
        abandon();
      };
      const onHeaders = (received: Headers): void => {
        if (!open) return;
        keepReplyMetadata(call, received);
        const code = received["grpc-status"];
        if (code === "0") status = received;
        else if (code !== undefined || !String(received["content-type"]).startsWith("application/grpc")) {
          reject(refusal(received, this.endpoint));
          if (code === undefined) abandon();
          else finish();
        }
      };
      stream.on("response", onHeaders).on("trailers", onHeaders);
      stream.on("data", (chunk: Buffer) => {
        try {
          if (open) message.add(chunk);
        } catch (error) {
          malformed(error);
        }
      });
      stream.on("error", (error: Error) => (failure = error));
      stream.on("close", () => {
        if (!open) return;
        finish();
        try {
          if (status && message.compressed) malformed("It compressed a reply without being asked to.");
          else if (status) resolve(toBytes(message.take()));
          else if (stream.rstCode === constants.NGHTTP2_REFUSED_STREAM || id > this.#lastAccepted) {
            reject(turnedAway(this.endpoint));
          } else reject(connectionLost(failure, this.endpoint));
        } catch (error) {
          malformed(error);
        }
      });
    });
    for (const piece of framed.slice(0, -1)) stream.write(piece);
    stream.end(framed.at(-1));
    return { reply, abandon };
  }

  /** Makes a plain HTTP request, and gives its status. Requires a connection that is ready and usable. */
  async post(headers: OutgoingHttpHeaders, body: string, signal: AbortSignal): Promise<number> {
    const stream = this.#session.request({ ...headers, ":method": "POST" }, { signal });
    let status: number | undefined;
    stream.on("response", (received: Headers) => (status = Number(received[":status"])));
    this.#lastUsed = performance.now();
    const failure = await once(stream.end(body).resume(), "close").then(
      () => undefined,
      (error: unknown) => error,
    );
    if (status === undefined) throw connectionLost(failure, this.endpoint);
    return status;
  }

  destroy(error?: Error): void {
    this.#session.destroy(error);
    // The session would wait for its last bytes to be taken, which a dead server never does.
    this.#socket.destroy();
  }

  #watch(patienceMs: number): void {
    let heard = 0;
    let pinged = false;
    const check = (): void => {
      if (this.#session.destroyed) return;
      const { bytesRead } = this.#socket;
      if (bytesRead > heard) {
        heard = bytesRead;
        pinged = false;
      } else if (pinged || heard === 0) {
        this.destroy(new Error("the server does not answer"));
      } else if (this.#calls > 0 || this.#suspect) {
        this.#suspect = false;
        pinged = true;
        this.#session.ping(() => {});
      }
    };
    // If it is this process that was held up, what has come meanwhile is read before the immediate runs.
    const timer = setInterval(() => setImmediate(check), patienceMs).unref();
    this.#session.on("close", () => clearInterval(timer));
  }
}

function dial({ url, ca }: Endpoint): Socket {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (url.protocol === "http:") return connectTcp({ host, port: Number(url.port || 80) });
  const servername = isIP(host) ? undefined : host;
  return connectTls({ host, port: Number(url.port || 443), servername, ca, ALPNProtocols: ["h2"] });
}
