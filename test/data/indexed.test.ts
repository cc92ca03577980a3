// Which values of an entity its indexes hold.
import { describe, expect, test } from "vitest";
import { and, embedded, from, key, openDb, STORES, unindexed, value, where } from "../support/db.js";
import { indexFile, K, MODES } from "./support.js";

const PART = key("Part", 1);
const PAIRS = [embedded({ x: 1, y: 2 }), embedded({ x: 3, y: 4 })];

/** Properties, equality filters, and whether they match. */
const CASES = [
  ["a null", { a: null }, { a: null }, true],
  ["a missing property", { b: 1 }, { a: null }, false],
  ["an empty string", { a: "" }, { a: null }, false],
  ["an empty entity", { a: embedded({}) }, { a: null }, false],
  ["an unindexed value", { a: unindexed(1) }, { a: 1 }, false],
  ["each element of a mixed list", { a: [1, "b", 1] }, { a: "b" }, true],
  ["a repeated element", { a: [1, "b", 1] }, { a: 1 }, true],
  ["an indexed element", { a: [1, unindexed(2)] }, { a: 1 }, true],
  ["an unindexed element", { a: [1, unindexed(2)] }, { a: 2 }, false],
  ["a value with a meaning", { a: { stringValue: "x", meaning: 8 } }, { a: "x" }, true],
  ["negative zero", { a: { doubleValue: -0 } }, { a: { doubleValue: 0 } }, true],
  ["a leaf", { a: embedded({ b: embedded({ c: 1 }) }) }, { "a.b.c": 1 }, true],
  ["a leaf by its own name", { a: embedded({ b: 1 }) }, { b: 1 }, false],
  ["a leaf of an unindexed entity", { a: unindexed(embedded({ b: embedded({ c: 1 }) })) }, { "a.b.c": 1 }, false],
  ["leaves of two entities in a list", { a: PAIRS }, { "a.x": 1, "a.y": 4 }, true],
  ["an embedded key", { a: { entityValue: { key: PART } } }, { "a.__key__": PART }, true],
  ["a dotted name beside a leaf", { "a.b": 1, a: embedded({ b: 2 }) }, { "a.b": 1 }, true],
  ["a leaf beside a dotted name", { "a.b": 1, a: embedded({ b: 2 }) }, { "a.b": 2 }, true],
];

describe.each(STORES.flatMap((store) => MODES.map((mode) => ({ store, mode }))))("$mode mode on $store", (options) => {
  test("each value is found, or not, before and after the entity is replaced", async () => {
    const db = await openDb(options);
    const emptyList = ["an empty list", { a: [] }, { a: null }, options.mode === "classic"];
    for (const [name, properties, equalities, matches] of [...CASES, emptyList]) {
      const query = from("Thing", { filter: and(...Object.entries(equalities).map(([p, x]) => where(p, "=", x))) });
      await db.put(K, properties);
      expect(await db.ids(query), name).toEqual(matches ? ["a"] : []);
      await db.put(K, {});
      expect(await db.ids(query), name).toEqual([]);
    }
  });

  test("an unindexed value is missing from orders, projections and composite indexes", async () => {
    const db = await openDb({ ...options, indexFile: indexFile(["Thing", "a", "b"]) });
    await db.seed("Thing", { shown: { a: 1, b: [2, unindexed(3), 2] }, hidden: { a: 1, b: unindexed(2) } });
    expect(await db.ids(from("Thing", { order: ["b"] }))).toEqual(["shown"]);
    expect(await db.ids(from("Thing", { order: ["a", "b"] }))).toEqual(["shown"]);
    const { entities } = await db.query(from("Thing", { select: ["b"] }));
    expect(entities).toMatchObject([{ properties: { b: value(2) } }]);
  });
});

test("a sum passes over unindexed values", async () => {
  const db = await openDb();
  await db.seed("Thing", { a: { n: 1 }, b: { n: unindexed(2) } });
  expect(await db.aggregate(from("Thing"), [{ alias: "s", sum: { property: { name: "n" } } }])).toEqual({
    s: value(1),
  });
});
