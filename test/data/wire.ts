// For bytes that no protobuf library would produce: an engine in process, and messages built field by field.
import { fromBinary, fromJsonString, toBinary, toJson } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { onTestFinished } from "vitest";
import { openEngine } from "../../src/engine/engine.js";
import { toBuffer } from "../../src/protocol/bytes.js";
import { Call } from "../../src/protocol/call.js";
import { Datastore } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";

/** The detour through text drops undefined fields. */
export const encode = (schema, json) => Buffer.from(toBinary(schema, fromJsonString(schema, JSON.stringify(json))));
export const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
export const varint = (field, n) => new BinaryWriter().tag(field, WireType.Varint).int64(n).finish();
export const message = (field, ...parts) =>
  new BinaryWriter()
    .tag(field, WireType.LengthDelimited)
    .bytes(join(...parts))
    .finish();

export const property = (name, ...value) => message(3, message(1, name), message(2, ...value));

const PROJECT = message(8, "demo");
export const commitRequest = (...mutation) => join(PROJECT, varint(5, 2), message(6, ...mutation));
export const upsertRequest = (...entity) => commitRequest(message(6, ...entity));
export const keysRequest = (field, key) => join(PROJECT, message(field, key));

export async function openWire(options = {}) {
  const engine = await openEngine({ store: "memory", ...options });
  onTestFinished(() => engine.close());
  const bytes = async (method, request) => toBuffer(await engine[method](request, new Call()));
  /** Takes bytes or JSON, and gives JSON. */
  async function call(method, request) {
    const { input, output } = Datastore.method[method];
    const encoded = request instanceof Uint8Array ? request : encode(input, { projectId: "demo", ...request });
    return toJson(output, fromBinary(output, await bytes(method, encoded)));
  }
  return { engine, bytes, call };
}
