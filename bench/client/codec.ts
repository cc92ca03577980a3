import {
  create,
  fromBinary,
  fromJsonString,
  toBinary,
  toJsonString,
  type DescMessage,
  type MessageInitShape,
  type MessageShape,
} from "@bufbuild/protobuf";

export interface Codec {
  readonly contentType: string;
  encode<D extends DescMessage>(schema: D, message: MessageInitShape<D>): Buffer;
  decode<D extends DescMessage>(schema: D, bytes: Buffer): MessageShape<D>;
  /** One message with the fields of both. Neither may be empty, and they may share no field. */
  merge(first: Buffer, second: Buffer): Buffer;
}

export const PROTOBUF: Codec = {
  contentType: "application/x-protobuf",
  encode: (schema, message) => Buffer.from(toBinary(schema, create(schema, message))),
  decode: (schema, bytes) => fromBinary(schema, bytes),
  merge: (first, second) => Buffer.concat([first, second]),
};

export const JSON_TEXT: Codec = {
  contentType: "application/json",
  encode: (schema, message) => Buffer.from(toJsonString(schema, create(schema, message))),
  decode: (schema, bytes) => fromJsonString(schema, bytes.toString(), { ignoreUnknownFields: true }),
  merge: (first, second) => Buffer.concat([first.subarray(0, -1), Buffer.from(","), second.subarray(1)]),
};
