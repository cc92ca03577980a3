// Calls a running server over HTTP. `fetch` would give up on a reply after five minutes, and takes no CA file.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { fromBinary } from "@bufbuild/protobuf";
import { StatusSchema } from "../../protocol/generated/full/google/rpc/status_pb.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import type { RemoteFlags } from "./flags.js";
import { findTarget, type Target } from "./target.js";
import { printable } from "./text.js";

const PROTOBUF = "application/x-protobuf";
const JSON_TYPE = "application/json";
const CONNECT_TIMEOUT_MS = 10_000;

/** The server has answered with an error. */
export class Refusal extends SetupError {
  constructor(
    readonly httpStatus: number,
    message: string,
  ) {
    super(message.trimEnd().split("\n").map(printable).join("\n"));
  }
}

/** Each call waits for as long as the server works, and fails with a `SetupError`. */
export class Remote {
  readonly target: Target;
  /** The start of a path, after `/v1/` or `/kindred/`. */
  readonly projectPath: string;

  constructor(flags: RemoteFlags) {
    this.target = findTarget(flags);
    this.projectPath = `projects/${encodeURIComponent(this.target.project)}`;
  }

  /** Calls a Datastore method with its encoded request. */
  call(method: string, request: Uint8Array, signal?: AbortSignal): Promise<Buffer> {
    return this.#send("POST", `/v1/${this.projectPath}:${method}`, PROTOBUF, request, signal);
  }

  async json<Reply>(verb: string, path: string, request?: object): Promise<Reply> {
    const reply = await this.#send(verb, path, JSON_TYPE, request && Buffer.from(JSON.stringify(request)));
    return JSON.parse(reply.toString()) as Reply;
  }

  async #send(verb: string, path: string, type: string, body?: Uint8Array, signal?: AbortSignal): Promise<Buffer> {
    const { url, name, token, ca } = this.target;
    const headers = { "content-type": type, ...(token && { authorization: `Bearer ${token}` }) };
    const client = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
    const request = client.request(url, { method: verb, path, headers, ca, signal, timeout: CONNECT_TIMEOUT_MS });
    request.on("timeout", () => request.socket?.connecting && request.destroy(new Error("it takes no connection")));

    let response: IncomingMessage;
    let reply: Buffer;
    try {
      [response] = (await once(request.end(body), "response")) as [IncomingMessage];
      // From here on, the response reports a failure.
      request.on("error", () => {});
      reply = await buffer(response);
    } catch (error) {
      signal?.throwIfAborted();
      throw new SetupError(describeFailure(error as NodeJS.ErrnoException, this.target));
    }

    const { statusCode = 0 } = response;
    if (statusCode === 401) {
      throw new SetupError(
        token ? `${name} refuses the token in KINDRED_TOKEN.` : `${name} needs a token. Set KINDRED_TOKEN.`,
      );
    }
    if (!response.headers["content-type"]?.startsWith(type)) {
      throw new SetupError(`${name} does not answer ${verb} ${path} as Kindred does (HTTP ${statusCode}).`);
    }
    if (statusCode === 200) return reply;
    throw new Refusal(statusCode, errorMessage(type, reply) ?? `${name} answers with HTTP ${statusCode}.`);
  }
}

function errorMessage(type: string, reply: Buffer): string | undefined {
  if (type === PROTOBUF) return fromBinary(StatusSchema, reply).message;
  return (JSON.parse(reply.toString()) as { error?: { message?: string } }).error?.message;
}

function describeFailure(error: NodeJS.ErrnoException, { url, name }: Target): string {
  const { code = "" } = error;
  const cause = printable(messageOf(error).trim() || code);
  if (code === "ECONNREFUSED") return `No server answers at ${name}. Run kindred start, or give --host-port.`;
  if (code === "EPROTO") return `${name} does not speak TLS.`;
  if (/CERT|VERIFY/.test(code)) return `Cannot trust ${name}: ${cause}. Give its certificate with --ca-file.`;
  const mayNeedTls = url.protocol === "http:" && /^(ECONNRESET|HPE_)/.test(code);
  const advice = mayNeedTls ? " It has stopped, or else wants TLS: give --ca-file or an https:// address." : "";
  return `No answer from ${name}: ${cause}.${advice}`;
}
