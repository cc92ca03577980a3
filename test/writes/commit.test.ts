import { describe, expect, test } from "vitest";
import { commitAtomically, filled, K, MODES, refusedWhole, stored } from "../data/support.js";
import { entity, from, idOf, key, openDb, range, refused, STORES, upsert, where } from "../support/db.js";

const mutation = (operation, properties = {}, k = K) => ({
  [operation]: operation === "delete" ? k : entity(k, properties),
});
const OPERATIONS = ["insert", "update", "upsert", "delete"];

describe.each(MODES)("%s mode", (mode) => {
  test.each([
    [{}, "transactional commit requires a transaction"],
    [{ mode: "TRANSACTIONAL" }, "transactional commit requires a transaction"],
    [{ mode: "NON_TRANSACTIONAL", transaction: "AAAA" }, "non-transaction commit cannot specify a transaction"],
    [{ mode: "NON_TRANSACTIONAL", singleUseTransaction: {} }, "non-transaction commit cannot specify a transaction"],
    [{ singleUseTransaction: { readOnly: {} } }, "read-write"],
    [{ transaction: "AAAA" }, "Invalid transaction."],
    [{ mode: 7, singleUseTransaction: {} }, "mode"],
  ])("a commit with %j is refused", async (request, fragment) => {
    const db = await openDb({ mode });
    await refused(db.call("commit", { ...request, mutations: [upsert(K)] }), fragment);
    expect(await db.get(K)).toBeUndefined();
  });

  test("only a transactional commit has a commit time, with or without mutations", async () => {
    const db = await openDb({ mode });
    for (const count of [0, 1]) {
      for (const [n, request] of [
        { mode: "NON_TRANSACTIONAL" },
        { mode: "TRANSACTIONAL", transaction: await db.begin() },
        { singleUseTransaction: {} },
        { mode: "TRANSACTIONAL", singleUseTransaction: { readWrite: {} } },
      ].entries()) {
        const reply = await db.call("commit", { ...request, mutations: range(count).map(() => upsert(K, { n })) });
        expect(reply.mutationResults ?? []).toHaveLength(count);
        expect("commitTime" in reply).toBe(n > 0);
        if (n > 0 && count > 0) expect(reply.commitTime).toBe(reply.mutationResults[0].updateTime);
      }
    }
  });

  test.each([
    ["insert", "missing", { b: 2 }],
    ["insert", "stored", "ALREADY_EXISTS", "entity already exists"],
    ["update", "missing", "NOT_FOUND", "no entity to update"],
    ["update", "stored", { b: 2 }],
    ["upsert", "missing", { b: 2 }],
    ["upsert", "stored", { b: 2 }],
    ["delete", "missing", undefined],
    ["delete", "stored", undefined],
  ])("%s of a %s entity gives %j", async (operation, state, outcome, fragment = undefined) => {
    const db = await openDb({ mode });
    const before = state === "stored" ? { a: 1 } : undefined;
    if (before) await db.put(K, before);
    if (fragment) await refusedWhole(db, mutation(operation, { b: 2 }), fragment, outcome);
    else await db.commit([mutation(operation, { b: 2 })]);
    expect(await db.get(K)).toEqual(fragment ? before : outcome);
  });

  test("a mutation needs an operation", async () => {
    await refusedWhole(await openDb({ mode }), {}, "Mutation is missing operation.");
  });

  const REFUSED_PAIRS = ["insert insert", "update insert", "upsert insert", "delete update"];
  test.each(OPERATIONS.flatMap((a) => OPERATIONS.map((b) => [a, b])))("%s and then %s of one key", async (a, b) => {
    const db = await openDb({ mode });
    const before = a === "insert" ? undefined : { n: 0 };
    if (before) await db.put(K, before);
    // The second key is spelled differently.
    const mutations = [mutation(a, { n: 1 }), mutation(b, { n: 2 }, filled(K))];
    await refused(
      db.commit(mutations),
      "A non-transactional commit may not contain multiple mutations affecting the same entity.",
    );

    let expected = b === "delete" ? undefined : { n: 2 };
    if (REFUSED_PAIRS.includes(`${a} ${b}`)) {
      await refused(commitAtomically(db, mutations), "");
      expected = before;
    } else expect((await commitAtomically(db, mutations)).mutationResults).toHaveLength(2);
    expect(await db.get(K)).toEqual(expected);
    for (const n of [0, 1, 2]) {
      expect(await db.ids(from("Thing", { filter: where("n", "=", n) }))).toEqual(expected?.n === n ? ["a"] : []);
    }
  });

  test("an insert may follow a delete that follows an insert", async () => {
    const db = await openDb({ mode });
    await commitAtomically(db, [mutation("insert", { n: 1 }), mutation("delete"), mutation("insert", { n: 2 })]);
    expect(await db.get(K)).toEqual({ n: 2 });
  });

  test("a result has a key only if its id was allocated, and incomplete keys never collide", async () => {
    const db = await openDb({ mode });
    const child = key("Shelf", "top", "Jar");
    const { mutationResults } = await db.commit([
      upsert(K),
      mutation("insert", { n: 1 }, child),
      { delete: key("Jar", 1) },
      upsert(child, { n: 3 }),
    ]);
    expect(mutationResults.map((result) => "key" in result)).toEqual([false, true, false, true]);
    for (const n of [1, 3]) {
      expect(mutationResults[n].key).toEqual(filled(key("Shelf", "top", "Jar", idOf(mutationResults[n]))));
      expect(await db.get(mutationResults[n].key)).toEqual({ n });
    }
  });
});

describe.each(STORES)("on %s", (store) => {
  test("versions grow through creation, change, deletion and creation again", async () => {
    const db = await openDb({ store });
    const result = async (m) => (await db.commit([m])).mutationResults[0];
    const missing = async () => (await db.call("lookup", { keys: [K] })).missing[0];

    const never = await missing();
    const nothing = await result({ delete: K });
    const created = await result(upsert(K, { n: 1 }));
    const changed = await result(upsert(K, { n: 2 }));
    expect(await result(upsert(K, { n: 2 }))).toEqual(changed);
    expect(await stored(db)).toMatchObject(changed);
    const deleted = await result({ delete: K });
    const gone = await missing();
    const again = await result(upsert(K, { n: 2 }));

    expect(never).toEqual({ entity: { key: filled(K) }, version: expect.any(String) });
    for (const absent of [nothing, deleted]) expect(Object.keys(absent)).toEqual(["version"]);
    for (const fresh of [created, again]) expect(fresh.createTime).toBe(fresh.updateTime);
    expect(changed.createTime).toBe(created.createTime);
    expect(changed.updateTime).not.toBe(created.updateTime);
    for (const chain of [
      [never, created],
      [nothing, created, changed, deleted, again],
      [changed, gone, again],
    ]) {
      chain.forEach(({ version }, i) => expect(Number(version)).toBeGreaterThan(Number(chain[i - 1]?.version ?? 0)));
    }
  });

  test("of concurrent inserts of one key, one succeeds", async () => {
    const db = await openDb({ store });
    const outcomes = await Promise.allSettled(range(20).map((n) => db.commit([mutation("insert", { n })])));
    const statuses = outcomes.map(({ reason }) => reason?.status ?? "OK");
    expect(statuses.toSorted()).toEqual([...range(19).map(() => "ALREADY_EXISTS"), "OK"]);
    expect(await db.get(K)).toEqual({ n: statuses.indexOf("OK") });
  });

  test("concurrent upserts get different versions, and the greatest stays", async () => {
    const db = await openDb({ store });
    const replies = await Promise.all(range(20).map((n) => db.put(K, { n })));
    const versions = replies.map(({ mutationResults }) => Number(mutationResults[0].version));
    const n = versions.indexOf(Math.max(...versions));
    expect(new Set(versions).size).toBe(20);
    expect((await db.query(from("Thing", { select: ["n"] }))).entities).toMatchObject([entity(K, { n })]);
  });
});

test("an entity keeps its version and times across a restart, and later versions are greater", async () => {
  const first = await openDb({ store: "disk" });
  const { mutationResults } = await first.put(K, { n: 1 });
  await first.server.close();
  const db = await openDb({ store: first.store });
  expect(await db.put(K, { n: 1 })).toEqual({ mutationResults });
  const [later] = (await db.put(K, { n: 2 })).mutationResults;
  expect(Number(later.version)).toBeGreaterThan(Number(mutationResults[0].version));
});
