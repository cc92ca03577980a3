import { describe, expect, test } from "vitest";
import { commitAtomically, filled, K, refusedWhole, stored, text } from "../data/support.js";
import {
  embedded,
  entity,
  from,
  key,
  openDb,
  plainProperties,
  refused,
  unindexed,
  upsert,
  where,
} from "../support/db.js";

const STORED = { a: 1, b: 2, e: embedded({ x: 1, y: 2 }) };
const masked = (properties, ...paths) => ({ ...upsert(K, properties), propertyMask: { paths } });
const BAD_PATHS = ["", ".", "a.", ".a", "a..b", "a\\", "__x__", "e.__x__", text(1501)];

describe("a write's mask", () => {
  test.each([
    ["writes only what it lists", ["a", "c"], { a: 5, b: 6, c: 7 }, { a: 5, b: 2, c: 7, e: { x: 1, y: 2 } }],
    ["deletes what it lists and was not sent", ["a", "e", "z"], {}, { b: 2 }],
    ["replaces a whole entity", ["e"], { e: embedded({ z: 3 }) }, { a: 1, b: 2, e: { z: 3 } }],
    ["reaches into an entity", ["e.x"], { e: embedded({ x: 5, y: 6 }) }, { a: 1, b: 2, e: { x: 5, y: 2 } }],
    ["deletes inside an entity", ["e.x"], {}, { a: 1, b: 2, e: { y: 2 } }],
    ["leaves an emptied entity", ["e.x", "e.y"], {}, { a: 1, b: 2, e: {} }],
    [
      "makes entities on the way",
      ["a.p.q"],
      { a: embedded({ p: embedded({ q: 1, r: 2 }) }) },
      { a: { p: { q: 1 } }, b: 2, e: { x: 1, y: 2 } },
    ],
    ["makes none to delete from", ["a.p", "z.p"], {}, { a: 1, b: 2, e: { x: 1, y: 2 } }],
    ["takes the wider of two paths", ["e.x", "e", "e.z"], { e: embedded({ w: 1 }) }, { a: 1, b: 2, e: { w: 1 } }],
    [
      "takes escaped names",
      ["e\\.x", "\\\\", "é"],
      { "e.x": 5, "\\": 6, é: 7 },
      { a: 1, b: 2, e: { x: 1, y: 2 }, "e.x": 5, "\\": 6, é: 7 },
    ],
  ])("%s", async (_, paths, sent, expected) => {
    const db = await openDb();
    await db.put(K, STORED);
    await db.commit([masked(sent, ...paths)]);
    expect(await db.get(K)).toEqual(expected);
  });

  test.each([[[]], [["__key__"]], [["a", "e.x"]]])("%j with nothing new keeps the version", async (paths) => {
    const db = await openDb();
    const { mutationResults } = await db.put(K, STORED);
    expect(await db.commit([masked({ a: 1, b: 9, e: embedded({ x: 1 }) }, ...paths)])).toEqual({ mutationResults });
  });

  test("keeps only listed paths of a new entity, and does not make an update create one", async () => {
    const db = await openDb();
    const propertyMask = { paths: ["a", "e.y"] };
    await refusedWhole(db, { update: entity(K, STORED), propertyMask }, "no entity to update", "NOT_FOUND");
    await db.commit([{ insert: entity(K, STORED), propertyMask }]);
    expect(await db.get(K)).toEqual({ a: 1, e: { y: 2 } });
  });

  test("is ignored on a delete", async () => {
    const db = await openDb();
    await db.put(K, STORED);
    await db.commit([{ delete: K, propertyMask: { paths: ["a"] } }]);
    expect(await db.get(K)).toBeUndefined();
  });

  test("builds on the commit's earlier mutations", async () => {
    const db = await openDb();
    await db.put(K, STORED);
    await commitAtomically(db, [{ delete: K }, masked({ c: 1 }, "c"), masked({ d: 2 }, "d")]);
    expect(await db.get(K)).toEqual({ c: 1, d: 2 });
  });

  test("keeps the indexes in step, and an embedded entity's key and flag", async () => {
    const db = await openDb();
    const hidden = (x) => unindexed({ entityValue: entity(filled(key("Part", 1)), { x, long: text(1501) }) });
    await db.put(K, { a: 1, b: 2, e: hidden(1) });
    const { indexUpdates } = await db.commit([masked({ a: 5, e: embedded({ x: 5 }) }, "a", "e.x")]);
    expect(indexUpdates).toBe(4);
    expect((await stored(db)).entity.properties.e).toEqual(hidden(5));
    const matches = [
      ["a", 1],
      ["a", 5],
      ["b", 2],
      ["e.x", 5],
    ].map(([p, x]) => db.ids(from("Thing", { filter: where(p, "=", x) })));
    expect(await Promise.all(matches)).toEqual([[], ["a"], ["a"], []]);
  });

  test("does not index a value that was sent inside an unindexed entity", async () => {
    const db = await openDb();
    await db.put(K, STORED);
    await db.commit([masked({ e: unindexed(embedded({ long: text(1501) })) }, "e.long")]);
    expect((await db.get(K)).e).toEqual({ x: 1, y: 2, long: text(1501) });
    expect(await db.ids(from("Thing", { order: ["e.long"] }))).toEqual([]);
  });

  test("cannot reach into a list", async () => {
    await refusedWhole(await openDb(), masked({ l: [embedded({ x: 1 })] }, "l.x"), "list");
  });
});

describe("a read's mask", () => {
  test.each([
    [[], {}],
    [["__key__"], {}],
    [["a", "z"], { a: 1 }],
    [["e"], { e: { x: 1, y: 2 } }],
    [["e.y", "b.y"], { e: { y: 2 } }],
    [["e\\.y"], { "e.y": 3 }],
    [["l"], { l: [{ x: 1 }] }],
  ])("%j selects %j, with the key and version", async (paths, expected) => {
    const db = await openDb();
    const [written] = (await db.put(K, { ...STORED, "e.y": 3, l: [embedded({ x: 1 })] })).mutationResults;
    const request = { propertyMask: { paths } };
    const { results } = await db.query(from("Thing", { filter: where("b", "=", 2) }), request);
    for (const result of [await stored(db, K, request), results[0]]) {
      expect(result).toMatchObject({ ...written, entity: { key: filled(K) } });
      expect(plainProperties(result.entity)).toEqual(expected);
    }
  });

  test("cannot go with a projection", async () => {
    const db = await openDb();
    await refused(db.query(from("Thing", { select: ["a"] }), { propertyMask: { paths: ["a"] } }), "projection");
  });
});

test("a malformed path is refused", async () => {
  const db = await openDb();
  for (const path of BAD_PATHS) {
    await refusedWhole(db, masked({}, path), "property");
    await refusedWhole(
      db,
      { ...upsert(K), propertyTransforms: [{ property: path, setToServerValue: "REQUEST_TIME" }] },
      "property",
    );
    await refused(stored(db, K, { propertyMask: { paths: [path] } }), "property");
  }
});
