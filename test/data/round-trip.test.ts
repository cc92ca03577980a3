import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { from, key, openDb, range, STORES, where } from "../support/db.js";
import { entities, entityOf, keyIn, LOCAL, name, scalar } from "./arbitraries.js";
import { stored } from "./support.js";

describe.each(STORES)("on %s", (store) => {
  test("random entities come back exactly, and rewriting them changes nothing", async () => {
    const db = await openDb({ store });
    const property = fc.asyncProperty(entities(keyIn(...LOCAL), 2), async (entity) => {
      const { partitionId, path } = entity.key;
      const [written] = (await db.commit([{ upsert: entity }])).mutationResults;
      const found = await stored(db, entity.key);
      expect(found).toEqual({ entity, ...written });
      expect((await db.query(from(path.at(-1).kind), { partitionId })).entities).toEqual([entity]);
      expect(await db.commit([{ update: found.entity }])).toEqual({ mutationResults: [written] });
      await db.commit([{ delete: entity.key }]);
      expect(await stored(db, entity.key)).toBeUndefined();
    });
    await fc.assert(property, { seed: 20080407, numRuns: 100 });
    expect(db.logged).toEqual([]);
  });

  test("a filter finds every indexed value under every name", async () => {
    const db = await openDb({ store });
    const indexed = scalar.filter((v) => !v.excludeFromIndexes);
    const samples = fc.sample(fc.tuple(name, indexed), { seed: 20110510, numRuns: 150 });
    await db.commit(samples.map((sample, i) => ({ upsert: entityOf(key("Thing", i + 1), [sample]) })));
    for (const i of range(samples.length)) {
      const [name, value] = samples[i];
      expect(await db.ids(from("Thing", { filter: where(name, "=", value) })), JSON.stringify(samples[i])).toContain(
        i + 1,
      );
    }
  });
});
