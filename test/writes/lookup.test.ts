// The client takes replies of up to 4 MiB, as gRPC's clients do by default.
import { describe, expect, test } from "vitest";
import { filled, K, text } from "../data/support.js";
import { idOf, key, openDb, range, refused, STORES, unindexed, upsert } from "../support/db.js";

/** Asks again for deferred keys, as clients do. */
async function lookupAll(db, keys, request = {}) {
  const all = { found: [], missing: [], calls: 0 };
  for (; keys.length > 0; all.calls++) {
    const { found = [], missing = [], deferred = [] } = await db.call("lookup", { ...request, keys });
    expect(found.length + missing.length + deferred.length).toBe(keys.length);
    expect(deferred.length).toBeLessThan(keys.length);
    all.found.push(...found.map(({ entity }) => entity));
    all.missing.push(...missing.map(({ entity }) => entity));
    keys = deferred;
  }
  return all;
}

const numbered = (count) => range(count).map((i) => key("Thing", i + 1));
const ids = (entities) => entities.map(idOf).sort((a, b) => a - b);
const filling = (keys, bytes) => keys.map((k) => upsert(k, { p: unindexed(text(bytes)) }));

test("found and missing keys are told apart, and no keys give an empty reply", async () => {
  const db = await openDb();
  await db.put(K, { n: 1 });
  const { found, missing, readTime } = await db.call("lookup", { keys: [key("Thing", "b"), K, K] });
  expect(found[0].entity.key).toEqual(filled(K));
  expect(missing).toEqual([{ entity: { key: filled(key("Thing", "b")) }, version: expect.any(String) }]);
  expect(Date.parse(readTime)).toBeGreaterThanOrEqual(Date.parse(found[0].updateTime));
  expect(Object.keys(await db.call("lookup", {}))).toEqual(["readTime"]);
});

describe.each(STORES)("on %s", (store) => {
  test.each([
    [9, 1_048_487],
    [1000, 4200],
  ])("%i entities of %i bytes come in several replies", async (count, bytes) => {
    const db = await openDb({ store });
    const keys = numbered(count);
    await db.commit(filling(keys.toSpliced(5, 1), bytes));
    const { found, missing, calls } = await lookupAll(db, keys);
    expect([ids(found), ids(missing)]).toEqual([keys.toSpliced(5, 1).map((key) => idOf({ key })), [6]]);
    expect(calls).toBeGreaterThan(1);
    expect(calls).toBeLessThan(5);
  });

  test("a snapshot's entities are deferred by the size that they had then", async () => {
    const db = await openDb({ store });
    const keys = numbered(6);
    await db.commit(filling(keys, 1_000_000));
    const transaction = await db.begin({ readOnly: {} });
    await db.commit(keys.map((k) => ({ delete: k })));
    expect(ids((await lookupAll(db, keys, { readOptions: { transaction } })).found)).toEqual([1, 2, 3, 4, 5, 6]);
  });
});

test("1,000 small entities come in one reply", async () => {
  const db = await openDb();
  await db.commit(filling(numbered(1000), 500));
  expect((await lookupAll(db, numbered(1000))).calls).toBe(1);
});

test("deferred keys count towards the reply's size as they are encoded", async () => {
  const db = await openDb();
  const { path } = key(...range(99).flatMap(() => ["K", -1]));
  const keys = numbered(1000).map((k) => ({ path: [...path, ...k.path] }));
  await db.commit(filling(keys.slice(0, 12), 250_000));
  expect((await lookupAll(db, keys)).found).toHaveLength(12);
});

test("a key that was deferred in a transaction is validated once it is read", async () => {
  const db = await openDb({ concurrencyMode: "optimistic" });
  const keys = numbered(6);
  await db.commit(filling(keys, 1_000_000));
  const { transaction, deferred } = await db.call("lookup", { keys, readOptions: { newTransaction: {} } });
  await lookupAll(db, deferred, { readOptions: { transaction } });
  await db.put(deferred[0]);
  await refused(db.commit([upsert(K)], transaction), "contention", "ABORTED");
});
