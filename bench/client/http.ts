import { Agent, request, type IncomingMessage } from "node:http";
import { StatusSchema } from "../../src/protocol/generated/full/google/rpc/status_pb.js";
import { Refusal } from "../failure.js";
import { PROTOBUF } from "./codec.js";
import { addressOf, refusalWithCode, SILENCE_MS, unavailable, type Connection } from "./connection.js";

/** HTTP/1.1 with keep-alive: one socket for each call in flight. */
export class HttpConnection implements Connection {
  readonly #agent = new Agent({ keepAlive: true, timeout: SILENCE_MS });
  readonly #address;

  constructor(
    hostPort: string,
    private readonly contentType: string,
  ) {
    this.#address = addressOf(hostPort);
  }

  post(path: string, body: Buffer, extraHeaders?: Readonly<Record<string, string>>): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      const fail = (error: Error): void => reject(unavailable(error));
      const headers = { "content-type": this.contentType, "content-length": body.length, ...extraHeaders };
      const call = request({ ...this.#address, method: "POST", path, headers, agent: this.#agent }, (reply) => {
        const chunks: Buffer[] = [];
        reply.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", fail);
        reply.on("end", () => {
          if (reply.statusCode === 200) resolve(chunks);
          else reject(refusalOf(reply, Buffer.concat(chunks)));
        });
      });
      call.on("timeout", () => call.destroy(new Error("The server did not answer.")));
      call.on("error", fail).end(body);
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}

function refusalOf(reply: IncomingMessage, body: Buffer): Refusal {
  try {
    if (reply.headers["content-type"] === PROTOBUF.contentType) {
      const { code, message } = PROTOBUF.decode(StatusSchema, body);
      return refusalWithCode(code, message);
    }
    const { error } = JSON.parse(body.toString()) as { error: { status: string; message: string } };
    return new Refusal(error.status, error.message);
  } catch {
    // Not an error in Google's form, such as the 404 of a server that has no HTTP API.
    return new Refusal(`HTTP ${reply.statusCode}`, body.toString().slice(0, 200));
  }
}
