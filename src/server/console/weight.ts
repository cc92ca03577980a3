// An entity's size and write cost, by the rules that a commit applies.
import { canonicalProperties, topLevel } from "../../data/canonical.js";
import { IndexedValues } from "../../data/indexed-values.js";
import { KeyUses, readKey, writeKey, type Key } from "../../data/key.js";
import { Database } from "../../data/partition.js";
import { withId } from "../../data/path.js";
import { entitySize } from "../../data/size.js";
import { joinEntity, splitEntity, type Property } from "../../data/value.js";
import { commitBill } from "../../engine/billing.js";
import { Tally } from "../../engine/commit/tally.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import { EntitySchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { withSnapshot } from "../../store/store.js";
import type { Entity, Weight } from "./api.js";
import { readMessage } from "./input.js";
import type { Scope } from "./scope.js";

/** `entity` is canonical, and has this key and these properties. */
export async function weigh(
  { engine, rules }: Scope,
  entity: Bytes,
  key: Key,
  properties: readonly Property[],
): Promise<Weight> {
  const { store, catalogue } = engine.indexes;
  const indexes = await withSnapshot(store, (snapshot) => catalogue.of(snapshot, key.partition, key.kind));
  const tally = new Tally(key.partition.namespaceId, key.kind, indexes, rules);
  tally.add(undefined, new IndexedValues(key.path, properties), properties.length);
  const { indexUpdates } = tally;
  const { classic } = commitBill({ puts: 1, deletes: 0, transformed: 0, changed: 1, indexUpdates });
  return { bytes: entitySize(entity), writes: classic.writes };
}

/** Weighs `entity`, which need not be stored. It refuses the keys and values that a commit would. */
export function weighDraft(scope: Scope, body: Record<string, unknown>): Promise<Weight> {
  const draft = splitEntity(toBytes(readMessage(EntitySchema, body.entity)));
  const { projectId = "", databaseId = "" } = (body.entity as Entity | undefined)?.key?.partitionId ?? {};
  const database = Database.of(projectId, databaseId);
  const given = readKey(draft.key ?? "", database, KeyUses.create);
  const wireKey = writeKey(given.partition, given.complete ? given.path : withId(given.path, 1));
  const properties = canonicalProperties(draft.properties, topLevel(database, scope.rules));
  return weigh(scope, joinEntity(wireKey, properties), readKey(wireKey, database, KeyUses.create), properties);
}
