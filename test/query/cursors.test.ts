import fc from "fast-check";
import { expect, test } from "vitest";
import { from, key, openDb, range, refused, unindexed, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";

/** Tasks 1 to 6, with ranks 0, 0, 1, 1, 2, 2. */
async function openTasks(options = {}) {
  const db = await openDb(options);
  await db.commit(range(6).map((i) => upsert(key("Task", i + 1), { rank: i >> 1, name: "fedcba"[i] })));
  return db;
}

const byRank = from("Task", { order: ["rank"] });

test("a cursor is a gap: it outlives its row and a restart, and later writes show past it", async () => {
  const store = tempDir();
  const first = await openTasks({ store });
  const { endCursor } = await first.query({ ...byRank, limit: 3 });
  await first.commit([
    { delete: key("Task", 3) },
    upsert(key("Task", 7), { rank: 0 }),
    upsert(key("Task", 8), { rank: 1 }),
  ]);
  await first.server.close();
  const second = await openDb({ store });
  expect(await second.ids({ ...byRank, startCursor: endCursor })).toEqual([4, 8, 5, 6]);
});

test("with every order flipped, a cursor leads back from the row that it followed", async () => {
  const db = await openTasks();
  for (const [forwards, backwards] of [
    [
      ["rank", "__key__"],
      ["-rank", "-__key__"],
    ],
    [
      ["-rank", "__key__"],
      ["rank", "-__key__"],
    ],
    [["-__key__"], ["__key__"]],
    [["name"], ["-name"]],
  ]) {
    const { ids, endCursor } = await db.query(from("Task", { order: forwards, limit: 3 }));
    const back = await db.query(from("Task", { order: backwards, startCursor: endCursor, limit: 2 }));
    expect(back.ids).toEqual([ids[2], ids[1]]);
    expect(await db.ids(from("Task", { order: forwards, startCursor: back.endCursor, limit: 1 }))).toEqual([ids[1]]);
  }
});

test("going back over lists misses no entity, and repeats none from page to page", async () => {
  const db = await openDb();
  await db.seed("Task", { a: { t: [0, 1, 9] }, b: { t: 2 }, c: { t: [3, 4] }, d: { t: 5 }, e: { t: -1 } });
  const { ids, endCursor } = await db.query(from("Task", { order: ["t", "__key__"], limit: 4 }));
  const back = from("Task", { order: ["-t", "-__key__"], limit: 3 });
  const first = await db.query({ ...back, startCursor: endCursor });
  expect([...first.ids, ...(await db.ids({ ...back, startCursor: first.endCursor }))]).toEqual(ids.toReversed());
});

test("filter values may change between pages, but the order may not", async () => {
  const db = await openTasks();
  const { endCursor } = await db.query({ ...byRank, filter: where("rank", ">=", 0), limit: 1 });
  expect(await db.ids({ ...byRank, filter: where("rank", "<", 2), startCursor: endCursor })).toEqual([2, 3, 4]);
  await refused(db.query(from("Task", { order: ["name"], startCursor: endCursor })), "cursor does not match query");
});

test("each batch says where it ended and why", async () => {
  const db = await openTasks();
  const all = await db.query(byRank);
  const cursorAfter = (n) => all.results[n - 1].cursor;
  const ending = async (window) => {
    const { ids, moreResults, endCursor, skippedResults, skippedCursor } = await db.query({ ...byRank, ...window });
    return [ids, moreResults, endCursor, skippedResults, skippedCursor].filter((x) => x !== undefined);
  };
  expect(await ending({ limit: 6 })).toEqual([all.ids, "NO_MORE_RESULTS", cursorAfter(6)]);
  expect(await ending({ offset: 2, limit: 1 })).toEqual([
    [3],
    "MORE_RESULTS_AFTER_LIMIT",
    cursorAfter(3),
    2,
    cursorAfter(2),
  ]);
  expect(await ending({ offset: 2, limit: 0 })).toEqual([
    [],
    "MORE_RESULTS_AFTER_LIMIT",
    cursorAfter(2),
    2,
    cursorAfter(2),
  ]);
  expect(await ending({ offset: 9 })).toEqual([[], "NO_MORE_RESULTS", cursorAfter(6), 6, cursorAfter(6)]);
  expect(await ending({ endCursor: cursorAfter(2) })).toEqual([[1, 2], "MORE_RESULTS_AFTER_CURSOR", cursorAfter(2)]);
  expect(await ending({ startCursor: cursorAfter(6) })).toEqual([[], "NO_MORE_RESULTS", cursorAfter(6)]);

  const beginning = (await db.query({ ...byRank, limit: 0 })).endCursor;
  expect(await db.ids({ ...byRank, startCursor: beginning })).toEqual(all.ids);
  expect(await db.ids({ ...byRank, endCursor: beginning })).toEqual([]);
});

test("a large result comes in batches that a default gRPC client can take, and the last says why it ended", async () => {
  const db = await openDb();
  const text = unindexed("x".repeat(900_000));
  await db.commit(range(10).map((i) => upsert(key("Scroll", i + 1), { text })));
  expect(await db.query(from("Scroll"))).toMatchObject({
    batches: 3,
    ids: range(10).map((i) => i + 1),
    moreResults: "NO_MORE_RESULTS",
  });
  expect(await db.query(from("Scroll", { limit: 4 }))).toMatchObject({
    batches: 1,
    moreResults: "MORE_RESULTS_AFTER_LIMIT",
  });
  expect(await db.query(from("Scroll"), { propertyMask: { paths: ["__key__"] } })).toMatchObject({ batches: 1 });
});

test("a damaged cursor gives rows in order, or INVALID_ARGUMENT", async () => {
  const db = await openTasks();
  const queries = [
    byRank,
    from("Task", { order: ["-name"] }),
    from("Task", { filter: where("rank", "IN", [0, 2]), order: ["-rank", "name"] }),
  ];
  for (const query of queries) {
    const all = await db.query(query);
    const cursor = Buffer.from(all.results[1].cursor, "base64");
    const edits = fc.sample(fc.tuple(fc.nat(cursor.length), fc.nat(2), fc.uint8Array({ maxLength: 2 })), {
      seed: 1,
      numRuns: 150,
    });
    for (const [at, removed, added] of edits) {
      const startCursor = Buffer.concat([
        cursor.subarray(0, at),
        added,
        cursor.subarray(removed === 2 ? Infinity : at + removed),
      ]).toString("base64");
      const outcome = await db.ids({ ...query, startCursor }).catch((error) => error.status);
      if (outcome !== "INVALID_ARGUMENT") expect(outcome).toEqual(all.ids.slice(all.ids.length - outcome.length));
    }
  }
});
