import { describe, expect, test } from "vitest";
import { commitAtomically, K, MODES, refusedWhole, stored } from "../data/support.js";
import { entity, key, openDb, range, refused, STORES, upsert } from "../support/db.js";

const OTHER = key("Thing", "other");

/** K is `{ n: 2 }` at `latest`, and was `{ n: 1 }` at `stale`. */
async function written(mode) {
  const db = await openDb({ mode });
  const [stale] = (await db.put(K, { n: 1 })).mutationResults;
  const [latest] = (await db.put(K, { n: 2 })).mutationResults;
  return { db, stale, latest };
}

describe.each(MODES)("%s mode", (mode) => {
  describe.each([
    ["base_version", ({ version }) => ({ baseVersion: version })],
    ["update_time", ({ updateTime }) => ({ updateTime })],
  ])("%s", (_, basedOn) => {
    test.each([
      ["update", entity(K, { n: 3 }), { n: 3 }],
      ["upsert", entity(K, { n: 3 }), { n: 3 }],
      ["delete", K, undefined],
    ])("a stale %s is skipped or fails the commit, and a fresh one is applied", async (operation, target, after) => {
      const { db, stale, latest } = await written(mode);
      const mutation = (base, conflictResolutionStrategy) => ({
        [operation]: target,
        ...basedOn(base),
        conflictResolutionStrategy,
      });

      for (const [n, strategy] of [undefined, "SERVER_VALUE"].entries()) {
        const { mutationResults } = await db.commit([mutation(stale, strategy), upsert(OTHER, { n })]);
        expect(mutationResults[0]).toMatchObject({ conflictDetected: true, version: latest.version });
        expect(mutationResults[1].conflictDetected).toBeUndefined();
        expect(await db.get(OTHER)).toEqual({ n });
      }
      await refusedWhole(db, mutation(stale, "FAIL"), "version", "FAILED_PRECONDITION");
      expect(await stored(db)).toMatchObject(latest);

      expect((await db.commit([mutation(latest, "FAIL")])).mutationResults[0].conflictDetected).toBeUndefined();
      expect(await db.get(K)).toEqual(after);
    });

    test("conflicts with an entity that was deleted, or deleted and written again", async () => {
      const { db, latest } = await written(mode);
      const update = async () =>
        (await db.commit([{ update: entity(K, { n: 3 }), ...basedOn(latest) }])).mutationResults[0];
      await db.commit([{ delete: K }]);
      expect(await update()).toEqual({ conflictDetected: true, version: expect.any(String) });
      expect(await db.get(K)).toBeUndefined();
      await db.put(K, { n: 2 });
      expect((await update()).conflictDetected).toBe(true);
    });

    test("after a conflict, later mutations of the key are skipped too", async () => {
      const { db, stale, latest } = await written(mode);
      const twice = async (base) => {
        const reply = await commitAtomically(db, [
          { ...upsert(K, { n: 3 }), ...basedOn(base) },
          upsert(K, { n: 4 }),
          { ...upsert(K, { n: 5 }), ...basedOn(base) },
        ]);
        return [reply.mutationResults.map(({ conflictDetected = false }) => conflictDetected), await db.get(K)];
      };
      expect(await twice(stale)).toEqual([[true, true, true], { n: 2 }]);
      expect(await twice(latest)).toEqual([[false, false, false], { n: 5 }]);
    });
  });

  test.each(["insert", "upsert"])("base_version 0 makes %s write only what is missing", async (operation) => {
    const db = await openDb({ mode });
    const write = async (n) =>
      (await db.commit([{ [operation]: entity(K, { n }), baseVersion: "0" }])).mutationResults[0];
    const created = await write(1);
    expect(await write(2)).toEqual({ ...created, conflictDetected: true });
    expect(await db.get(K)).toEqual({ n: 1 });
  });

  test("a base that makes no sense is refused", async () => {
    const { db, stale, latest } = await written(mode);
    for (const [mutation, fragment] of [
      [{ ...upsert(K), conflictResolutionStrategy: "FAIL" }, "conflict_resolution_strategy"],
      [{ ...upsert(K), conflictResolutionStrategy: "SERVER_VALUE" }, "conflict_resolution_strategy"],
      [{ ...upsert(K), baseVersion: "1", conflictResolutionStrategy: 2 }, "conflict_resolution_strategy"],
      [{ ...upsert(key("Thing")), baseVersion: "0" }, "incomplete"],
      [{ ...upsert(K), baseVersion: "-1" }, "base_version"],
      [{ insert: entity(OTHER), baseVersion: "1" }, "base_version"],
      [{ update: entity(K), baseVersion: "0" }, "base_version"],
      [{ ...upsert(K), baseVersion: String(Number(latest.version) + 1) }, "base_version"],
    ]) {
      await refusedWhole(db, mutation, fragment);
    }
    const [a, b] = [latest, stale].map(({ version }) => ({ ...upsert(K), baseVersion: version }));
    for (const mutations of [
      [a, b],
      [a, upsert(K), b],
      [upsert(K), a, upsert(K), b],
    ]) {
      await refused(commitAtomically(db, mutations), "different base versions");
    }
    expect(await stored(db)).toMatchObject(latest);
  });
});

test("an update_time later than the stored one is a conflict", async () => {
  const { db } = await written("current");
  const { mutationResults } = await db.commit([{ ...upsert(K), updateTime: "9999-01-01T00:00:00Z" }]);
  expect(mutationResults[0].conflictDetected).toBe(true);
});

test.each(STORES)("of concurrent writers with one base, one wins on %s", async (store) => {
  const db = await openDb({ store });
  const [{ version }] = (await db.put(K)).mutationResults;
  const replies = await Promise.all(range(20).map((n) => db.commit([{ ...upsert(K, { n }), baseVersion: version }])));
  const winners = range(20).filter((n) => !replies[n].mutationResults[0].conflictDetected);
  expect(winners).toEqual([(await db.get(K)).n]);
});
