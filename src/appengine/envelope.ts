// The envelope is on the path of every call, so it is read and written by hand.
import { decodeUtf8, toBytes, type Bytes } from "../protocol/bytes.js";
import { RequestSchema, ResponseSchema } from "../protocol/generated/own/appengine/envelope_pb.js";
import { bytesField, bytesTag, WireReader } from "../protocol/wire.js";
import { encode } from "./method.js";

const SERVICE = bytesTag(RequestSchema.field.service.number);
const METHOD = bytesTag(RequestSchema.field.method.number);
const REQUEST = bytesTag(RequestSchema.field.request.number);
const TICKET = bytesTag(RequestSchema.field.ticket.number);
const RESPONSE = bytesTag(ResponseSchema.field.response.number);

const MAX_DETAIL_LENGTH = 16_000;

export interface Envelope {
  service: string;
  method: string;
  request: Uint8Array;
  ticket: string;
}

/** Throws INVALID_ARGUMENT if the body is not protobuf. */
export function readEnvelope(body: Uint8Array): Envelope {
  const envelope: Envelope = { service: "", method: "", request: body.subarray(0, 0), ticket: "" };
  const reader = new WireReader(toBytes(body));
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === SERVICE) envelope.service = decodeUtf8(reader.bytes());
    else if (tag === METHOD) envelope.method = decodeUtf8(reader.bytes());
    else if (tag === TICKET) envelope.ticket = decodeUtf8(reader.bytes());
    else if (tag !== REQUEST) reader.skip(tag);
    else {
      const { position, end } = reader.message();
      envelope.request = body.subarray(position, end);
    }
  }
  return envelope;
}

export const success = (response: Bytes): Bytes => bytesField(RESPONSE, response);

export function failure(kind: "applicationError" | "rpcError", code: number, detail: string): Bytes {
  detail = detail.slice(0, MAX_DETAIL_LENGTH);
  // Python puts an RPC error's detail into a format string.
  if (kind === "rpcError") detail = detail.replaceAll("%", "\uff05");
  return encode(ResponseSchema, { [kind]: { code, detail } });
}
