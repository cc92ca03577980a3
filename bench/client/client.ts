// A Datastore client for load. Requests are encoded before the clock starts, and replies decoded after it stops.
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Datastore } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { messageOf } from "../../src/protocol/status.js";
import { WrongAnswer } from "../failure.js";
import { JSON_TEXT, PROTOBUF, type Codec } from "./codec.js";
import type { Connection } from "./connection.js";
import { GRPC_PREFIX_BYTES, GrpcConnection } from "./grpc.js";
import { HttpConnection } from "./http.js";

export const PROJECT = "bench";
export const TRANSPORTS = ["grpc", "protobuf", "json"] as const;
export type Transport = (typeof TRANSPORTS)[number];

type Method = keyof typeof Datastore.method;
export type Input<M extends Method> = MessageInitShape<(typeof Datastore.method)[M]["input"]>;
export type Output<M extends Method> = MessageShape<(typeof Datastore.method)[M]["output"]>;

export interface Request<M extends Method> {
  readonly method: M;
  readonly path: string;
  readonly body: Buffer;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface Reply<M extends Method> {
  /** The encoded message. */
  bytes(): Buffer;
  decode(): Output<M>;
}

export class Client {
  readonly #codec: Codec;
  readonly #http: Connection;
  readonly #grpc: Connection | undefined;

  constructor(hostPort: string, transport: Transport) {
    this.#codec = transport === "json" ? JSON_TEXT : PROTOBUF;
    this.#http = new HttpConnection(hostPort, this.#codec.contentType);
    this.#grpc = transport === "grpc" ? new GrpcConnection(hostPort) : undefined;
  }

  encode<M extends Method>(method: M, message: Input<M>): Request<M> {
    const { name, input } = Datastore.method[method];
    const path = this.#grpc ? `/${Datastore.typeName}/${name}` : `/v1/projects/${PROJECT}:${method}`;
    return { method, path, body: this.#codec.encode(input, { ...message, projectId: PROJECT }) };
  }

  /** Adds fields that the request does not have yet, without encoding the rest again. */
  extend<M extends Method>(request: Request<M>, fields: Input<M>): Request<M> {
    const addition = this.#codec.encode(Datastore.method[request.method].input, fields);
    return { ...request, body: this.#codec.merge(request.body, addition) };
  }

  async send<M extends Method>({ method, path, body, headers }: Request<M>): Promise<Reply<M>> {
    const chunks = await (this.#grpc ?? this.#http).post(path, body, headers);
    const bytes = (): Buffer => Buffer.concat(chunks).subarray(this.#grpc ? GRPC_PREFIX_BYTES : 0);
    return { bytes, decode: () => this.#decode(method, bytes()) };
  }

  async call<M extends Method>(method: M, message: Input<M>): Promise<Output<M>> {
    return (await this.send(this.encode(method, message))).decode();
  }

  /** Erases everything that the server holds. */
  async reset(): Promise<void> {
    await this.#http.post("/reset", Buffer.alloc(0));
  }

  close(): void {
    this.#http.close();
    this.#grpc?.close();
  }

  #decode<M extends Method>(method: M, bytes: Buffer): Output<M> {
    try {
      return this.#codec.decode(Datastore.method[method].output, bytes) as Output<M>;
    } catch (error) {
      throw new WrongAnswer(`The reply to ${method} is malformed: ${messageOf(error)}`);
    }
  }
}
