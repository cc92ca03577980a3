import { addressId, KeyUses, readKey, writeKey, type Key } from "../data/key.js";
import { MAX_LOOKUP_KEYS } from "../data/limits.js";
import { isReserved } from "../data/names.js";
import { groupOf, rootPath } from "../data/path.js";
import { bareResult, type EntityRecord } from "../data/record.js";
import { writeTime } from "../data/time.js";
import { integerValue, joinEntity } from "../data/value.js";
import { toBytes, type Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { LookupRequestSchema } from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { invalidArgument } from "../protocol/status.js";
import { bytesField, bytesTag } from "../protocol/wire.js";
import { applyMask } from "../query/results.js";
import { GROUP_KIND, isStatisticsKind, virtualRecord } from "../query/virtual/kinds.js";
import { beginRead, noteView } from "./activity.js";
import { charge, lookupBill } from "./billing.js";
import type { Context } from "./context.js";
import { withView } from "./open-view.js";
import { databaseOf, decode, maskOf, MAX_REPLY_BYTES } from "./request.js";
import type { View } from "./view.js";

const FOUND = bytesTag(1);
const MISSING = bytesTag(2);
const DEFERRED = bytesTag(3);
const TRANSACTION = bytesTag(5);
const READ_TIME = bytesTag(7);

/** What a key gains on its way into a reply, besides its partition. */
const KEY_WRAPPING_BYTES = 32;

export async function lookup(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const request = decode(LookupRequestSchema, bytes);
  const database = databaseOf(request, call);
  if (request.keys.length > MAX_LOOKUP_KEYS) {
    throw invalidArgument(`cannot get more than ${MAX_LOOKUP_KEYS} keys in a single call`);
  }
  const keys = distinct(request.keys.map((key) => readKey(toBytes(key), database, KeyUses.lookup)));
  const mask = maskOf(request.propertyMask, context.rules);
  const activity = beginRead(call, keys[0]?.partition ?? database, request.readOptions);
  activity.keys = keys;

  const isOneRead = keys.every(({ partition, kind }) => partition.id === keys[0]!.partition.id && !isReserved(kind));
  const target = { type: "keys", addresses: keys, isOneRead } as const;
  return withView(context, database, request.readOptions, target, call, async (view) => {
    noteView(activity, view);
    // Every key comes back in one form or another, so the entities get the room that the keys leave.
    let room = keys.reduce(
      (left, { partition }) => left - partition.wire.length - KEY_WRAPPING_BYTES,
      MAX_REPLY_BYTES - bytes.length,
    );
    const records = await view.records(keys, Math.max(room, 0));
    let reply = "";
    let answered = 0;
    let found = 0;
    for (; answered < records.length; answered++) {
      const key = keys[answered]!;
      const record = isReserved(key.kind) ? await virtualEntity(context, view, key, call) : records[answered];
      const result = record === undefined ? undefined : applyMask(record, mask);
      room -= result?.length ?? 0;
      if (result !== undefined && room < 0 && answered > 0) break;
      reply += result ? bytesField(FOUND, result) : bytesField(MISSING, bareResult(joinEntity(keyOf(key)), view.time));
      if (result) found++;
      view.noteRecord(key, records[answered]);
    }
    for (const key of keys.slice(answered)) reply += bytesField(DEFERRED, keyOf(key));
    if (view.begun) reply += bytesField(TRANSACTION, view.begun);
    if (answered < keys.length) activity.keys = keys.slice(0, answered);
    activity.found = found;
    charge(call, lookupBill(answered));
    return reply + bytesField(READ_TIME, writeTime(view.time));
  });
}

const keyOf = ({ partition, path }: Key): Bytes => writeKey(partition, path);

/** A key that is asked for twice is answered once. */
function distinct(keys: Key[]): Key[] {
  return keys.length < 2 ? keys : [...new Map(keys.map((key) => [addressId(key), key])).values()];
}

async function virtualEntity(context: Context, view: View, key: Key, call: Call): Promise<EntityRecord | undefined> {
  const { partition, path, kind } = key;
  if (isStatisticsKind(kind)) return (await context.statistics.read(partition, kind, call)).get(path);
  const root = groupOf(path);
  if (!context.rules.entityGroups || path !== root + rootPath(GROUP_KIND, 1)) return undefined;
  const version = await view.groupVersion({ partition, path: root });
  return version ? virtualRecord(partition, path, version, { __version__: integerValue(version) }) : undefined;
}
