import { fromBinary, type DescMessage, type MessageShape } from "@bufbuild/protobuf";
import { Database } from "../data/partition.js";
import { readMask, type Mask } from "../data/property-path.js";
import type { Rules } from "../data/rules.js";
import type { Call } from "../protocol/call.js";
import type { PropertyMask } from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { invalidArgument, messageOf } from "../protocol/status.js";

/** A filter takes two levels for each one of its own, and may nest as deep as it may have parts. */
const READ_OPTIONS = { readUnknownFields: false, recursionLimit: 210 };

/** Replies stay under the 4 MiB that gRPC clients take by default, with room for what surrounds the entities. */
export const MAX_REPLY_BYTES = 4 * 1024 * 1024 - 64 * 1024;

export function decode<Schema extends DescMessage>(schema: Schema, bytes: Uint8Array): MessageShape<Schema> {
  try {
    return fromBinary(schema, bytes, READ_OPTIONS);
  } catch (error) {
    throw invalidArgument(`The request is not a valid ${schema.name}: ${messageOf(error)}.`);
  }
}

export function databaseOf(request: { projectId: string; databaseId: string }, call: Call): Database {
  return Database.of(call.projectId ?? request.projectId, request.databaseId);
}

/** Refuses a feature that the mode's Datastore did not have. */
export function checkSupported(isSupported: boolean, feature: string, rules: Rules): void {
  if (!isSupported) throw invalidArgument(`${feature} is not supported in ${rules.name} mode.`);
}

export function maskOf(message: PropertyMask | undefined, rules: Rules): Mask | undefined {
  if (!message) return undefined;
  checkSupported(rules.masks, "property_mask", rules);
  return readMask(message.paths);
}
