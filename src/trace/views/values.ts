// The messages that --trace-values keeps, as JSON.
import { fromBinary, toJson, type DescMessage } from "@bufbuild/protobuf";
import { Datastore } from "../../protocol/generated/full/google/datastore/v1/datastore_pb.js";
import type { RecordedCall } from "../record.js";
import type { Step } from "../report.js";

export function valuesOf({ name, values }: RecordedCall): Step["values"] {
  const method = Datastore.methods.find((method) => method.name === name);
  if (!values || !method) return undefined;
  return { request: json(method.input, values.request), reply: json(method.output, values.reply), error: values.error };
}

function json(schema: DescMessage, bytes: Uint8Array | undefined): unknown {
  try {
    return bytes && toJson(schema, fromBinary(schema, bytes));
  } catch {
    // The engine has refused it as well, and the step's error says why.
    return undefined;
  }
}
