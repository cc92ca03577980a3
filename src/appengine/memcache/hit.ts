// One item of a GetResponse. ndb makes this call before every read, so it is written by hand.
import { groupField, groupTag } from "../../legacy/groups.js";
import type { Bytes } from "../../protocol/bytes.js";
import {
  GetResponse_ItemSchema as ItemSchema,
  GetResponseSchema,
  type GetRequest,
} from "../../protocol/generated/own/appengine/memcache_pb.js";
import { bytesField, bytesTag, doubleTag, varint } from "../../protocol/wire.js";
import { encode } from "../method.js";
import type { Item } from "./item.js";

const ITEM = groupTag(GetResponseSchema.field.item.number);
const KEY = bytesTag(ItemSchema.field.key.number);
const VALUE = bytesTag(ItemSchema.field.value.number);
/** A fixed32 and a fixed64. */
const FLAGS = varint((ItemSchema.field.flags.number << 3) | 5);
const CAS_ID = varint(doubleTag(ItemSchema.field.casId.number));

const fixed32 = (n: number): Bytes => String.fromCharCode(n & 0xff, (n >> 8) & 0xff, (n >> 16) & 0xff, n >>> 24);

export function hitField(key: Bytes, item: Item, { forCas, forPeek }: GetRequest): Bytes {
  let fields = bytesField(KEY, key) + bytesField(VALUE, item.value) + FLAGS + fixed32(item.flags);
  if (forCas) fields += CAS_ID + fixed32(item.version) + fixed32(item.version / 2 ** 32);
  return groupField(ITEM, forPeek ? fields + peek(item) : fields);
}

/** Reads leave no mark on an item, so its last access is its last write. */
function peek({ stored, expires, locked }: Item): Bytes {
  const seconds = (micros: number): bigint | undefined => (micros === 0 ? undefined : BigInt(Math.floor(micros / 1e6)));
  return encode(ItemSchema, {
    isDeleteLocked: locked,
    timestamps: { lastAccess: seconds(stored), expires: seconds(expires), deleteLock: seconds(locked ? expires : 0) },
  });
}
