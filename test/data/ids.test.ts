import { describe, expect, test } from "vitest";
import { from, idOf, key, openDb, range, refused, STORES, upsert } from "../support/db.js";
import { filled, inPartition } from "./support.js";

/** 2^52, plus the counter with its 51 bits reversed. */
const scattered = (counter) => 2 ** 52 + parseInt([...counter.toString(2).padStart(51, "0")].reverse().join(""), 2);

async function allocate(db, count, request = {}) {
  const { keys } = await db.call("allocateIds", { ...request, keys: range(count).map(() => key("Task")) });
  return keys.map((key) => idOf({ key }));
}

async function insert(db, count, kind = "Task") {
  return (await db.commit(range(count).map(() => ({ insert: { key: key(kind) } })))).mutationResults.map(idOf);
}

test("ids follow production's formula, from commits and AllocateIds alike", async () => {
  const db = await openDb();
  expect(await insert(db, 3)).toEqual([5629499534213120, 5066549580791808, 6192449487634432]);
  expect([...(await allocate(db, 300)), ...(await insert(db, 2, "Other"))]).toEqual(
    range(302).map((i) => scattered(i + 4)),
  );
});

test("AllocateIds completes keys in order, and creates nothing", async () => {
  const db = await openDb();
  const keys = (id) => [key("B", id(1)), inPartition({ namespaceId: "n" }, key("A", id(2))), key("P", "p", "A", id(3))];
  expect(await db.call("allocateIds", { keys: keys(() => undefined) })).toEqual({ keys: keys(scattered).map(filled) });
  expect(await db.call("allocateIds", {})).toEqual({});
  expect(await db.ids(from())).toEqual([]);
});

describe.each(STORES)("on %s", (store) => {
  test("concurrent calls never share an id, even beside commits that fail", async () => {
    const db = await openDb({ store });
    const failing = () => refused(db.commit([upsert(key("Task")), { update: { key: key("No", 1) } }]), "", "NOT_FOUND");
    const calls = range(30).flatMap(() => [allocate(db, 3), failing().then(() => []), insert(db, 2)]);
    expect(new Set((await Promise.all(calls)).flat()).size).toBe(150);
    expect(await db.ids(from("Task"))).toHaveLength(60);
  });

  describe.each([
    ["scattered", scattered],
    ["sequential", (counter) => counter],
  ])("%s ids", (autoIdPolicy, nth) => {
    test("pass over those that are reserved, stored, or named in the same commit", async () => {
      const db = await openDb({ store, autoIdPolicy });
      await db.call("reserveIds", { keys: [key("Task", nth(1)), key("Task", nth(3)), key("Task", -1)] });
      await db.put(key("Task", nth(2)), { mine: true });
      const { mutationResults } = await db.commit([upsert(key("Task")), upsert(key("Task", nth(4)), { mine: true })]);
      expect(idOf(mutationResults[0])).toBe(nth(5));
      for (const n of [2, 4]) expect(await db.get(key("Task", nth(n)))).toEqual({ mine: true });
      expect(await db.ids(from("Task"))).toHaveLength(3);
    });

    test("start again after a reset, which also forgets reservations", async () => {
      const db = await openDb({ store, autoIdPolicy, allowReset: true });
      expect(await insert(db, 2)).toEqual([1, 2].map(nth));
      await db.call("reserveIds", { keys: [key("Task", nth(3))] });
      await db.server.reset();
      expect(await insert(db, 3)).toEqual([1, 2, 3].map(nth));
    });
  });
});

test("AllocateIds passes over reserved and stored ids, and a reserved id can still be written", async () => {
  const db = await openDb();
  await db.call("reserveIds", { keys: [key("Task", scattered(1))] });
  await db.put(key("Task", scattered(2)));
  expect(await allocate(db, 1)).toEqual([scattered(3)]);
  expect((await db.commit([{ insert: { key: key("Task", scattered(1)) } }])).mutationResults).toHaveLength(1);
});

test("under the sequential policy AllocateIds still scatters, as in the legacy emulator", async () => {
  const db = await openDb({ autoIdPolicy: "sequential" });
  expect([await insert(db, 2), await allocate(db, 1), await insert(db, 1, "Other")]).toEqual([
    [1, 2],
    [scattered(1)],
    [3],
  ]);
});

test("each database counts for itself", async () => {
  const db = await openDb();
  for (const request of [{}, { databaseId: "second" }, { projectId: "other" }]) {
    expect(await allocate(db, 1, request)).toEqual([scattered(1)]);
  }
});

test("no id comes twice across restarts and changes of policy, even if nothing holds it", async () => {
  let store = "disk";
  const reserved = [scattered(12), 5];
  const ids = [...reserved];
  for (const autoIdPolicy of ["scattered", "scattered", "sequential", "sequential", "scattered"]) {
    const db = await openDb({ store, autoIdPolicy });
    if (store === "disk") await db.call("reserveIds", { keys: reserved.map((id) => key("Task", id)) });
    const inserted = await insert(db, 3);
    await db.commit(inserted.map((id) => ({ delete: key("Task", id) })));
    ids.push(...inserted, ...(await allocate(db, 2)));
    await db.server.close();
    store = db.store;
  }
  expect(new Set(ids).size).toBe(27);
});
