import { KeyUses, readKey, writeKey } from "../data/key.js";
import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import {
  AllocateIdsRequestSchema,
  ReserveIdsRequestSchema,
} from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { bytesField, bytesTag } from "../protocol/wire.js";
import { begin } from "./activity.js";
import { allocationBill, charge } from "./billing.js";
import type { Context } from "./context.js";
import { IdAllocator } from "./id-allocator.js";
import * as ids from "./ids.js";
import { databaseOf, decode } from "./request.js";

const KEY = bytesTag(1);

/** Its ids are scattered under either policy, as in Google's legacy emulator. */
export async function allocateIds(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(AllocateIdsRequestSchema, bytes);
  const database = databaseOf(request, call);
  const keys = request.keys.map((key) => readKey(toBytes(key), database, KeyUses.allocate));
  begin(call, keys[0]?.partition ?? database).keys = keys;
  const allocated = await new IdAllocator(context).complete(database, keys, call, "scattered");
  charge(call, allocationBill(keys.length));
  return allocated.map(({ partition, path }) => bytesField(KEY, writeKey(partition, path))).join("");
}

export async function reserveIds({ store }: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(ReserveIdsRequestSchema, bytes);
  const database = databaseOf(request, call);
  const keys = request.keys.map((key) => readKey(toBytes(key), database, KeyUses.change));
  begin(call, keys[0]?.partition ?? database).keys = keys;
  await store.update(
    (batch) => ids.reserveIds(batch, database, keys),
    () => ({ rows: [] }),
  );
  return "";
}
