import { fromJson, toBinary } from "@bufbuild/protobuf";
import { toBytes } from "../../src/protocol/bytes.js";

/** Encodes proto3 JSON, keeping the sign of zero. */
export const wireOf = (schema, json) => toBytes(toBinary(schema, fromJson(schema, json, { recursionLimit: 1000 })));
