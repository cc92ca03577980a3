import { describe, expect, test } from "vitest";
import { embedded, from, key, openDb, range, refused, unindexed, upsert, where } from "../support/db.js";
import { blob, indexFile, K, MODES, refusedWhole, stored, text } from "./support.js";

const MAX_ENTITY = 1_048_572;
/** K counts for 16 + 6 + 2, and an entity for 32 more. */
const EMPTY_ENTITY = 56;

describe("an entity's size", () => {
  // Two fillers, since one value cannot be that long. Each name counts for 2.
  const filledTo = (size, p, pSize) => ({
    p,
    f: unindexed(blob(text(1000))),
    g: unindexed(blob(text(size - EMPTY_ENTITY - 6 - 1000 - pSize))),
  });

  test.each([
    ["null", null, 1],
    ["boolean", true, 1],
    ["integer", 1, 8],
    ["double", 1.5, 8],
    ["timestamp", { timestampValue: "2000-01-01T00:00:00Z" }, 8],
    ["point", { geoPointValue: {} }, 16],
    ["string", "é", 3],
    ["blob", blob("ab"), 2],
    ["key", { partitionId: { namespaceId: "my_name_space" }, ...key("TaskList", 1, "Task", 2) }, 60],
    ["list", [1, "a"], 10],
    ["entity", embedded({ done: false }), 38],
  ])("counts each %s as documented, up to 1,048,572 bytes", async (_, p, size) => {
    const db = await openDb();
    await refusedWhole(db, upsert(K, filledTo(MAX_ENTITY + 1, p, size)), "entity is too big");
    expect((await db.put(K, filledTo(MAX_ENTITY, p, size))).mutationResults).toHaveLength(1);
  });

  test("counts what is small on the wire", async () => {
    await refusedWhole(await openDb(), upsert(K, { p: range(32_768).map(() => embedded({})) }), "entity is too big");
  });

  test("counts what a mask keeps and a transform adds", async () => {
    const db = await openDb();
    const half = unindexed(text(600_000));
    await db.put(K, { a: half });
    await refusedWhole(db, { ...upsert(K, { b: half }), propertyMask: { paths: ["b"] } }, "entity is too big");
    const propertyTransforms = [{ property: "b", appendMissingElements: { values: [half] } }];
    await refusedWhole(db, { ...upsert(K), propertyMask: {}, propertyTransforms }, "entity is too big");
    expect(Object.keys(await db.get(K))).toEqual(["a"]);
  });

  test("is never more than a client can receive", async () => {
    // Each of these keys counts for 26 bytes, and is stored with the project's id.
    const db = await openDb();
    const request = { projectId: text(100), mode: "NON_TRANSACTIONAL" };
    const mutations = [upsert(K, { p: range(40_000).map(() => unindexed(key("K", 1))) })];
    await refused(db.call("commit", { ...request, mutations }), "entity is too big");
  });
});

describe.each(MODES)("in %s mode", (mode) => {
  test("an entity has at most 20,000 indexed values", async () => {
    const db = await openDb({ mode });
    const atLimit = { a: range(10_000), b: embedded({ c: range(10_000) }) };
    await refusedWhole(db, upsert(K, { ...atLimit, d: null }), "Too many indexed properties");
    expect((await db.put(K, { ...atLimit, d: unindexed(null) })).indexUpdates).toBe(40_001);
    // Values that an update leaves as they are count too.
    await refused(db.put(K, { ...atLimit, d: null }), "Too many indexed properties");
    expect((await db.put(K, { ...atLimit, d: unindexed(1) })).mutationResults).toHaveLength(1);
  });

  test("composite entries count towards the 20,000", async () => {
    const db = await openDb({ mode, indexFile: indexFile(["Thing", "a", "b"]) });
    const atLimit = { a: range(112), b: range(176) };
    await refusedWhole(db, upsert(K, { ...atLimit, c: 1 }), "Too many indexed properties");
    expect((await db.put(K, atLimit)).indexUpdates).toBe(1 + 2 * 288 + 112 * 176);
  });

  test("composite entries take at most 2 MiB", async () => {
    const db = await openDb({ mode, indexFile: indexFile(["Thing", "a", "b"]) });
    // 2,048 entries, each of 24 for the key, 8 for the integer, 32, and the string.
    await refusedWhole(db, upsert(K, { a: range(2048), b: text(960) }), "Index entries too large");
    expect((await db.put(K, { a: range(2048), b: text(959) })).mutationResults).toHaveLength(1);
  });

  test("a lookup takes at most 1,000 keys", async () => {
    const db = await openDb({ mode });
    const keys = range(1001).map((i) => key("K", i + 1));
    await refused(db.call("lookup", { keys }), "cannot get more than 1000 keys in a single call");
    expect((await db.call("lookup", { keys: keys.slice(1) })).missing).toHaveLength(1000);
  });
});

test.each([
  ["a null", null, 1],
  ["a binary blob", blob([0xff]), 1],
  ["a string of control bytes", "\0\0", 3],
  ["a key", key("K", 1), 26],
])("%s has its documented size in a composite entry", async (_, c, size) => {
  const db = await openDb({ indexFile: indexFile(["Thing", "a", "b", "c"]) });
  await refusedWhole(db, upsert(K, { a: range(2048), b: text(960 - size), c }), "Index entries too large");
  expect((await db.put(K, { a: range(2048), b: text(959 - size), c })).mutationResults).toHaveLength(1);
});

test("an index that was built for a query makes no write fail", async () => {
  const db = await openDb();
  const query = from("Thing", { filter: where("a", "=", 1), order: ["b"] });
  await db.query(query);
  await db.put(K, { a: range(200), b: range(200) });
  expect(await db.ids(query)).toEqual(["a"]);
});

test("a request of over 10 MiB writes nothing", async () => {
  const db = await openDb();
  const mutations = range(11).map((i) => upsert(key("K", i + 1), { p: unindexed(text(1_000_000)) }));
  await refused(db.commit(mutations), "10485760");
  expect(await stored(db, key("K", 1))).toBeUndefined();
});
