import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { CostSchema } from "../../protocol/generated/own/appengine/datastore_pb.js";
import { bytesField, varintField, varintTag } from "../../protocol/wire.js";

const INDEX_WRITES = varintTag(CostSchema.field.indexWrites.number);
const ENTITY_WRITES = varintTag(CostSchema.field.entityWrites.number);

/** The field of a response that holds the Cost of the commit which the call has just made. */
export function costField(tag: number, { bill }: Call): Bytes {
  return bytesField(
    tag,
    varintField(INDEX_WRITES, bill?.indexWrites ?? 0) + varintField(ENTITY_WRITES, bill?.entityWrites ?? 0),
  );
}
