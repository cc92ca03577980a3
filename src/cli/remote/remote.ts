// Calls a running server over HTTP. `fetch` would give up on a reply after five minutes, and takes no CA file.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { fromBinary } from "@bufbuild/protobuf";
import { BROWSE_HEADER } from "../../protocol/call.js";
import { StatusSchema } from "../../protocol/generated/full/google/rpc/status_pb.js";
import { messageOf, SetupError, statusOfGrpcCode, type Status } from "../../protocol/status.js";
import type { RemoteFlags } from "./flags.js";
import { findTarget, type Target } from "./target.js";
import { printable } from "./text.js";

const PROTOBUF = "application/x-protobuf";
const JSON_TYPE = "application/json";
const STREAM_TYPE = "application/octet-stream";
const CONNECT_TIMEOUT_MS = 10_000;

/** The server has answered with an error. */
export class Refusal extends SetupError {
  constructor(
    readonly status: Status,
    message: string,
  ) {
    super(message.trimEnd().split("\n").map(printable).join("\n"));
  }
}

/** The request has not reached a server that would act on it. */
export class Unreached extends SetupError {}

/** Each call waits for as long as the server works, and fails with a `SetupError`. */
export class Remote {
  readonly target: Target;
  /** The start of a path, after `/v1/` or `/kindred/`. */
  readonly projectPath: string;

  /** @param isHousekeeping Whether its calls stay out of the server's traces. */
  constructor(
    flags: RemoteFlags,
    private readonly isHousekeeping = false,
  ) {
    this.target = findTarget(flags);
    this.projectPath = pathOf(this.target.project);
  }

  /** Calls a Datastore method with its encoded request. */
  call(method: string, request: Uint8Array, signal?: AbortSignal, project = this.target.project): Promise<Buffer> {
    return buffer(this.#send("POST", `/v1/${pathOf(project)}:${method}`, PROTOBUF, request, signal));
  }

  async json<Reply>(verb: string, path: string, request?: object): Promise<Reply> {
    const reply = await buffer(this.#send(verb, path, JSON_TYPE, request && Buffer.from(JSON.stringify(request))));
    return JSON.parse(reply.toString()) as Reply;
  }

  /** Posts JSON, and gives the bytes of the answer no faster than they are taken. */
  stream(path: string, request: object, signal: AbortSignal): AsyncIterable<Buffer> {
    return this.#send("POST", path, JSON_TYPE, Buffer.from(JSON.stringify(request)), signal, STREAM_TYPE);
  }

  async *#send(
    verb: string,
    path: string,
    type: string,
    body?: Uint8Array,
    signal?: AbortSignal,
    replyType = type,
  ): AsyncGenerator<Buffer> {
    const { url, name, token, ca } = this.target;
    const headers = {
      "content-type": type,
      ...(token && { authorization: `Bearer ${token}` }),
      ...(this.isHousekeeping && { [BROWSE_HEADER]: "1" }),
    };
    const client = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
    const request = client.request(url, { method: verb, path, headers, ca, signal, timeout: CONNECT_TIMEOUT_MS });
    request.on("timeout", () => request.socket?.connecting && request.destroy(new Error("it takes no connection")));

    let response: IncomingMessage | undefined;
    let reply: Buffer;
    try {
      [response] = (await once(request.end(body), "response")) as [IncomingMessage];
      // From here on, the response reports a failure.
      request.on("error", () => {});
      if (response.statusCode === 200 && response.headers["content-type"]?.startsWith(replyType)) {
        yield* response as AsyncIterable<Buffer>;
        return;
      }
      reply = await buffer(response);
    } catch (error) {
      signal?.throwIfAborted();
      if (response) throw new SetupError(`${name} has stopped in the middle of its answer.`);
      const { code = "" } = error as NodeJS.ErrnoException;
      const Failure = /^(?:ECONNREFUSED|ENOTFOUND|EPROTO)$|CERT|VERIFY/.test(code) ? Unreached : SetupError;
      throw new Failure(describeFailure(error as NodeJS.ErrnoException, this.target));
    }

    const { statusCode = 0 } = response;
    if (statusCode === 401) {
      throw new Unreached(
        token ? `${name} refuses the token in KINDRED_TOKEN.` : `${name} needs a token. Set KINDRED_TOKEN.`,
      );
    }
    if (statusCode === 200 || !response.headers["content-type"]?.startsWith(type)) {
      throw new Unreached(`${name} does not answer ${verb} ${path} as Kindred does (HTTP ${statusCode}).`);
    }
    const { status = "UNKNOWN", message = `${name} answers with HTTP ${statusCode}.` } = errorIn(type, reply);
    throw new Refusal(status, message);
  }
}

const pathOf = (project: string): string => `projects/${encodeURIComponent(project)}`;

function errorIn(type: string, reply: Buffer): { status?: Status; message?: string } {
  if (type === JSON_TYPE) return (JSON.parse(reply.toString()) as { error?: object }).error ?? {};
  const { code, message } = fromBinary(StatusSchema, reply);
  return { status: statusOfGrpcCode(code), message };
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
