import { ReadOptions } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { GetRequest, Query } from "../../protocol/generated/own/appengine/datastore_pb.js";
import { bytesField, bytesTag } from "../../protocol/wire.js";
import { given } from "../method.js";

/** The encoded ReadOptions of a read outside a transaction. */
export function consistencyOf(request: GetRequest | Query): Bytes {
  const mayBeStale = !(given(request, "strong") ?? given(request, "failoverMs") === undefined);
  return mayBeStale ? ReadOptions.eventual : ReadOptions.usual;
}

/** The encoded ReadOptions of a read at an encoded Timestamp. */
export const readingAt = (time: Bytes): Bytes => bytesField(bytesTag(4), time);
