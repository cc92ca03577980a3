import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from "node:http2";
import { unescape } from "node:querystring";
import { refusalWithCode, SILENCE_MS, unavailable, type Connection } from "./connection.js";

export const GRPC_PREFIX_BYTES = 5;

/** Wide enough that flow control never holds a reply back, as in Google's clients. */
const WINDOW_BYTES = 1 << 26;

export function grpcFrame(message: Buffer): Buffer {
  const frame = Buffer.allocUnsafe(GRPC_PREFIX_BYTES + message.length);
  frame[0] = 0;
  frame.writeUInt32BE(message.length, 1);
  message.copy(frame, GRPC_PREFIX_BYTES);
  return frame;
}

/** Unary gRPC calls on one HTTP/2 connection. Replies keep their prefix. */
export class GrpcConnection implements Connection {
  #session: ClientHttp2Session | undefined;

  constructor(private readonly hostPort: string) {}

  post(path: string, body: Buffer, extraHeaders?: Readonly<Record<string, string>>): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      const headers = { ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" };
      const stream = this.#open().request({ ...headers, ...extraHeaders });
      const chunks: Buffer[] = [];
      // A refusal may come with headers alone.
      let last: IncomingHttpHeaders = {};
      const keep = (received: IncomingHttpHeaders): void => void (last = received);
      stream.on("response", keep).on("trailers", keep);
      stream.on("data", (chunk: Buffer) => chunks.push(chunk));
      stream.on("error", (error: Error) => reject(unavailable(error)));
      stream.on("close", () => {
        const code = last["grpc-status"];
        if (code === "0") resolve(chunks);
        else if (code === undefined) reject(unavailable(new Error("The call ended without a gRPC status.")));
        else reject(refusalWithCode(Number(code), unescape(String(last["grpc-message"] ?? ""))));
      });
      stream.end(grpcFrame(body));
    });
  }

  close(): void {
    this.#session?.destroy();
  }

  #open(): ClientHttp2Session {
    if (this.#session && !this.#session.closed && !this.#session.destroyed) return this.#session;
    const session = connect(`http://${this.hostPort}`, {
      settings: { initialWindowSize: WINDOW_BYTES },
      maxSessionMemory: 1024,
    });
    session.on("connect", () => session.setLocalWindowSize(WINDOW_BYTES));
    // Each open stream gets the error too.
    session.on("error", () => {});
    session.setTimeout(SILENCE_MS, () => session.destroy(new Error("The server did not answer.")));
    return (this.#session = session);
  }
}
