// Put and Delete. Outside a transaction each is a commit; inside one its mutations are checked and held.
import { canonicalProperties, topLevel } from "../../data/canonical.js";
import { addressId, KeyUses, readKey, writeKey, type Key } from "../../data/key.js";
import { joinEntity, splitEntity } from "../../data/value.js";
import { fromLegacyEntity } from "../../legacy/entity.js";
import { fromReference } from "../../legacy/key.js";
import { noteOrder } from "../../legacy/order.js";
import { committedKeys, keyIn } from "../../messages/replies.js";
import { CommitMode, commitRequest, mutation } from "../../messages/requests.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  DeleteResponseSchema,
  PutResponseSchema,
  type DeleteRequest,
  type PutRequest,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { bytesField, bytesTag } from "../../protocol/wire.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";
import { costField } from "./cost.js";
import type { Transactions } from "./transactions.js";

const PUT_KEY = bytesTag(PutResponseSchema.field.key.number);
const PUT_COST = bytesTag(PutResponseSchema.field.cost.number);
const DELETE_COST = bytesTag(DeleteResponseSchema.field.cost.number);

export async function put(
  backend: Backend,
  transactions: Transactions,
  request: PutRequest,
  call: Call,
): Promise<Bytes> {
  if (request.entity.length === 0) return "";
  const protos = request.entity.map(toBytes);
  const app = App.ofEntity(protos[0]!);
  const entities: Bytes[] = [];
  for (const proto of protos) {
    if (entities.length % 64 === 63 && call.isPauseDue()) await call.pause();
    entities.push(fromLegacyEntity(noteOrder(proto)));
  }
  const keyFields = (keys: Bytes[]): Bytes => keys.map((key) => bytesField(PUT_KEY, app.reference(key))).join("");
  if (!request.transaction)
    return keyFields(await commitPuts(backend, app, entities, call)) + costField(PUT_COST, call);

  const place = topLevel(app.database, backend.rules);
  const parts = entities.map((entity) => splitEntity(entity));
  const properties = parts.map(({ properties }) => canonicalProperties(properties, place));
  const sent = parts.map(({ key = "" }) => readKey(key, app.database, KeyUses.create));
  const addresses = await complete(backend, app, sent, call);
  const keys = addresses.map(({ partition, path }) => writeKey(partition, path));
  const writes = addresses.map(
    (address, i) => [addressId(address), mutation("upsert", joinEntity(keys[i], properties[i]))] as const,
  );
  await transactions.write(request.transaction, app, keys, new Map(writes), call);
  return keyFields(keys);
}

/** Gives the entities' complete keys. Of several with one key the last is written, where v1 would refuse them. */
async function commitPuts({ datastore }: Backend, app: App, entities: Bytes[], call: Call): Promise<Bytes[]> {
  const keys = entities.map(keyIn);
  const lastWith = new Map(keys.map((key, i) => [key, i]));
  const isReplaced = (i: number): boolean =>
    lastWith.get(keys[i]!) !== i && readKey(keys[i]!, app.database, KeyUses.create).complete;
  const written = [...keys.keys()].filter((i) => !isReplaced(i));
  const mutations = written.map((i) => mutation("upsert", entities[i]!));
  const reply = await datastore.commit(commitRequest(app.partition, CommitMode.nonTransactional, mutations), call);
  committedKeys(reply).forEach((key, n) => {
    if (key !== "") keys[written[n]!] = key;
  });
  return keys;
}

async function complete({ ids }: Backend, app: App, keys: Key[], call: Call): Promise<Key[]> {
  const incomplete = keys.filter(({ complete }) => !complete);
  if (incomplete.length === 0) return keys;
  const completed = (await ids.complete(app.database, incomplete, call)).values();
  return keys.map((key) => (key.complete ? key : completed.next().value!));
}

export async function remove(
  { datastore }: Backend,
  transactions: Transactions,
  request: DeleteRequest,
  call: Call,
): Promise<Bytes> {
  if (request.key.length === 0) return "";
  const references = request.key.map(toBytes);
  const app = App.ofReference(references[0]!);
  const keys = [...new Set(references.map(fromReference))];
  if (!request.transaction) {
    const mutations = keys.map((key) => mutation("delete", key));
    await datastore.commit(commitRequest(app.partition, CommitMode.nonTransactional, mutations), call);
    return costField(DELETE_COST, call);
  }
  const writes = keys.map(
    (key) => [addressId(readKey(key, app.database, KeyUses.change)), mutation("delete", key)] as const,
  );
  await transactions.write(request.transaction, app, keys, new Map(writes), call);
  return "";
}
