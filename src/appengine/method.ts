// What the services of App Engine's API have in common.
import { create, toBinary, type DescMessage, type MessageInitShape, type MessageShape } from "@bufbuild/protobuf";
import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import type { StatusError } from "../protocol/status.js";

export interface Caller {
  /** Whose cache and queues are meant. Only datastore_v3's requests name their app. */
  readonly project: string;
  readonly call: Call;
  /** The traces see calls of the v1 API by themselves. A method that makes none sets `count` here, to be seen too. */
  readonly span: { count?: number; found?: number; transaction?: Bytes };
}

/** Takes a decoded request and gives the encoded response. */
export interface Method<Schema extends DescMessage = DescMessage> {
  readonly schema: Schema;
  handle(request: MessageShape<Schema>, caller: Caller): Promise<Bytes>;
}

export interface ApiService {
  readonly methods: Readonly<Record<string, Method>>;
  /** The service's own code for a refusal from below. */
  codeOf(error: StatusError): number;
}

/** A refusal with one of a service's own codes, by which the libraries choose their exception. */
export class ApplicationError extends Error {
  override readonly name = "ApplicationError";

  constructor(
    readonly code: number,
    detail: string,
  ) {
    super(detail);
  }
}

export function method<Schema extends DescMessage>(schema: Schema, handle: Method<Schema>["handle"]): Method {
  return { schema, handle };
}

export function encode<Schema extends DescMessage>(schema: Schema, message: MessageInitShape<Schema>): Bytes {
  return toBytes(toBinary(schema, create(schema, message)));
}

/** A field's value if the sender set it, whatever its default. */
export function given<Message extends object, Field extends keyof Message>(
  message: Message,
  field: Field,
): Message[Field] | undefined {
  return Object.hasOwn(message, field) ? message[field] : undefined;
}
