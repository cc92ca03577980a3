import fc from "fast-check";
import { expect, test } from "vitest";
import { protoOf } from "../../src/legacy/transcoder.js";
import { canonicalProperties, topLevel } from "../../src/data/canonical.js";
import { KeyUses, readKey, writeKey } from "../../src/data/key.js";
import { Database } from "../../src/data/partition.js";
import { RULES } from "../../src/data/rules.js";
import { joinEntity, splitEntity } from "../../src/data/value.js";
import { toLegacyEntity } from "../../src/legacy/entity.js";
import { EntitySchema } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { entities, keyIn, LOCAL } from "../data/arbitraries.js";
import { wireOf } from "./support.js";
import { keyOf } from "../appengine/support.js";

const OPTIONS = [{}, { appOf: (project) => `s~${project}` }, { appOf: (project) => project, projected: true }];

/** As the engine would give it. */
function canonical(json) {
  const database = Database.of(json.key.partitionId.projectId, json.key.partitionId.databaseId ?? "");
  const { key, properties } = splitEntity(wireOf(EntitySchema, json));
  const { partition, path } = readKey(key, database, KeyUses.embedded);
  return joinEntity(writeKey(partition, path), canonicalProperties(properties, topLevel(database, RULES.current)));
}

function expectSameBytes(json) {
  const entity = canonical(json);
  for (const options of OPTIONS) expect(protoOf(entity, options) === toLegacyEntity(entity, options)).toBe(true);
}

test("the short cut gives the same bytes as the long way", () => {
  const property = fc.property(entities(keyIn(...LOCAL), 1), (entity) => {
    expectSameBytes(entity);
    // One rare value sends the whole entity the long way, so each is also tried alone.
    for (const [name, value] of Object.entries(entity.properties ?? {})) {
      expectSameBytes({ key: entity.key, properties: { [name]: value } });
    }
  });
  fc.assert(property, { seed: 20120628, numRuns: Number(process.env.KINDRED_ROUNDS ?? 500) });
});

test("it does so at every length where the encoding or its room changes", () => {
  const around = (length) => Array.from({ length: 60 }, (_, i) => length - 50 + i);
  for (const length of [...around(128), ...around(1490)]) {
    const name = "n".repeat(length);
    expectSameBytes({ key: keyOf("A", name, "B", name), properties: { [name]: { keyValue: keyOf("A", name) } } });
    const values = Array(length % 60).fill({ nullValue: null });
    expectSameBytes({ key: keyOf(name, name), properties: { [name]: { arrayValue: { values } } } });
  }
  for (const length of [...around(128), ...around(15_990), ...around(16_384)]) {
    const text = { stringValue: "x".repeat(length), excludeFromIndexes: true };
    expectSameBytes({ key: keyOf("A", "a"), properties: { text } });
  }
});
