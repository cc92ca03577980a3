import { KeyUses, readKey } from "../../data/key.js";
import { allocationBill, charge } from "../../engine/billing.js";
import { fromReference } from "../../legacy/key.js";
import { idsRequest } from "../../messages/requests.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import {
  AllocateIdsResponseSchema,
  type AllocateIdsRequest,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { encode, given, type Caller } from "../method.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";

/** Gives a range of ids by its size or its end, or reserves the ids of some keys. */
export async function allocateIds(
  { datastore, ids }: Backend,
  request: AllocateIdsRequest,
  { call, span }: Caller,
): Promise<Bytes> {
  const [model, size, max] = [given(request, "modelKey"), given(request, "size"), given(request, "max")];
  const reserved = request.reserve.map(toBytes);
  if (reserved.length > 0) {
    if ((model ?? size ?? max) !== undefined)
      throw invalidArgument("Cannot allocate and reserve IDs in the same request");
    await datastore.reserveIds(idsRequest(App.ofReference(reserved[0]!).partition, reserved.map(fromReference)), call);
    return encode(AllocateIdsResponseSchema, { start: 0n, end: 0n });
  }

  if (!model) throw invalidArgument("The request has neither a model key nor keys to reserve.");
  if (size && max) throw invalidArgument("Both size and max cannot be set.");
  if (size !== undefined && !max && size <= 0n) throw invalidArgument("Size must be greater than 0.");
  if (max !== undefined && max < 0n) throw invalidArgument("Max must be greater than or equal to 0.");
  const { database } = App.ofReference(toBytes(model));
  readKey(fromReference(toBytes(model)), database, KeyUses.create);
  const { first, last } = await (size
    ? ids.takeRange(database, Number(size), call)
    : ids.takeUpTo(database, Number(max ?? 0)));
  span.count = last - first + 1;
  // App Engine billed the call, not the ids.
  charge(call, allocationBill(1));
  return encode(AllocateIdsResponseSchema, { start: BigInt(first), end: BigInt(last) });
}
