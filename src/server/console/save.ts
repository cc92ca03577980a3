// Saves an edit. JSON has one spelling for all NaNs, so a plain commit would change those that were left alone.
import { fromBinary, toJson, type JsonObject } from "@bufbuild/protobuf";
import { Database } from "../../data/partition.js";
import {
  joinArray,
  joinEntity,
  joinValue,
  numberIn,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Value,
} from "../../data/value.js";
import { readLookupReply } from "../../messages/replies.js";
import { CommitMode, commitRequest, lookupRequest, mutation } from "../../messages/requests.js";
import { toBuffer, toBytes, type Bytes } from "../../protocol/bytes.js";
import {
  CommitResponseSchema,
  MutationSchema,
} from "../../protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { EntitySchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import type { Entity } from "./api.js";
import { readMessage } from "./input.js";
import type { Scope } from "./scope.js";

/** Replaces `entity` if it still has `baseVersion`. Gives the commit's reply. */
export async function save(
  { datastore, call }: Scope,
  projectId: string,
  { entity, baseVersion }: Record<string, unknown>,
): Promise<JsonObject> {
  if (typeof baseVersion !== "string") throw invalidArgument('"baseVersion" must be a string.');
  const edited = toBytes(readMessage(EntitySchema, entity));
  const databaseId = (entity as Entity | undefined)?.key?.partitionId?.databaseId ?? "";
  const partition = Database.of(projectId, databaseId).partition("", "", "");
  const lookup = lookupRequest(partition, [splitEntity(edited).key ?? ""], "");
  const [stored] = readLookupReply(await datastore.lookup(lookup, call)).found;
  const upsert =
    mutation("upsert", withStoredNaNs(edited, stored?.entity ?? "")) +
    toBytes(readMessage(MutationSchema, { baseVersion }));
  const reply = await datastore.commit(commitRequest(partition, CommitMode.nonTransactional, [upsert]), call);
  return toJson(CommitResponseSchema, fromBinary(CommitResponseSchema, toBuffer(reply))) as JsonObject;
}

/** The edited entity, in which each NaN has the bits of the stored NaN in its place, if there is one. */
function withStoredNaNs(edited: Bytes, stored: Bytes): Bytes {
  const { key, properties } = splitEntity(edited);
  const before = new Map(splitEntity(stored).properties.map(({ name, value }) => [name, value]));
  return joinEntity(
    key,
    properties.map(({ name, value }) => ({ name, value: restored(value, before.get(name)) })),
  );
}

function restored(wire: Bytes, storedWire: Bytes = ""): Bytes {
  const [value, stored] = [splitValue(wire), splitValue(storedWire)];
  const holding = (content: Bytes): Bytes => joinValue({ ...value, content });
  if (value.type !== stored.type) return wire;
  if (value.type === Type.entity) return holding(withStoredNaNs(value.content, stored.content));
  if (value.type !== Type.array) return isNaNValue(value) && isNaNValue(stored) ? holding(stored.content) : wire;
  const before = splitArray(stored.content);
  return holding(joinArray(splitArray(value.content).map((element, i) => restored(element, before[i]))));
}

const isNaNValue = (value: Value): boolean => Number.isNaN(numberIn(value));
