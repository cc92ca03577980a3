import { describe, expect, test } from "vitest";
import { from, key, openDb, range, refused, under, upsert, where } from "../support/db.js";
import { filled, inPartition, K, refusedWhole, stored, text } from "./support.js";

const deep = (depth) => key(...range(depth).flatMap((i) => ["K", i + 1]));
/** A key that counts for `size` bytes: 16, and each kind and name with one more. */
const ofSize = (size) => key(text(1500), text(1500), text(1500), text(1500), "K", text(size - 16 - 4 * 1501 - 3));

test.each([
  ["100 elements", deep(100)],
  ["a kind of 1,500 bytes", key("é".repeat(750), 1)],
  ["a name of 1,500 bytes", key("K", "日".repeat(500))],
  ["6 KiB", ofSize(6144)],
  ["the least id", key("K", -(2n ** 63n))],
  ["the greatest id", key("K", 2n ** 63n - 1n)],
  ["names that are almost reserved", key("__K", "n__", "___", "_n_")],
])("a key can have %s", async (_, k) => {
  const db = await openDb();
  await db.put(k, { self: k });
  expect((await stored(db, k)).entity).toEqual({ key: filled(k), properties: { self: { keyValue: filled(k) } } });
});

const commitOf = (operation) => (db, k) => db.commit([{ [operation]: operation === "delete" ? k : { key: k } }]);
const PLACES = {
  lookup: (db, k) => db.call("lookup", { keys: [k] }),
  value: (db, k) => db.put(K, { k }),
  filter: (db, k) => db.query(from("Thing", { filter: where("k", "=", { keyValue: k }) })),
  embedded: (db, k) => db.put(K, { e: { entityValue: { key: k } } }),
  insert: commitOf("insert"),
  upsert: commitOf("upsert"),
  update: commitOf("update"),
  delete: commitOf("delete"),
  reserveIds: (db, k) => db.call("reserveIds", { keys: [k] }),
  allocateIds: (db, k) => db.call("allocateIds", { keys: [k] }),
};

test.each([
  ["no path", { partitionId: { projectId: "demo" }, path: [] }, "Key path is empty."],
  ["101 elements", deep(101), "Key path is too long. Cannot exceed 100 elements."],
  ["an incomplete parent", key("A", undefined, "B", 1), "Key path element must not be incomplete: [A: "],
  ["id 0", key("K", 0), "Key path id is invalid. Must not be zero."],
  ["an empty kind", key("", 1), "The kind is the empty string."],
  ["an empty name", key("K", ""), "The key path element name is the empty string."],
  ["a kind of 1,501 bytes", key(`${"é".repeat(750)}x`, 1), "The kind is longer than 1500 bytes."],
  ["a name of 1,501 bytes", key("K", `${"日".repeat(500)}x`), "The key path element name is longer than 1500 bytes."],
  ["a byte over 6 KiB", ofSize(6145), "6144"],
  ["6 KiB and a namespace", inPartition({ namespaceId: "n" }, ofSize(6144)), "6144"],
])("a key with %s is refused everywhere", async (_, k, fragment) => {
  const db = await openDb();
  // AllocateIds would refuse a complete key in any case.
  for (const [place, send] of Object.entries(PLACES))
    await refused(send(db, k), place === "allocateIds" ? "" : fragment);
  await refusedWhole(db, upsert(k), fragment);
  expect(await db.ids(from())).toEqual([]);
});

describe.each([
  ["lookup", false, true],
  ["value", false, true],
  ["filter", false, true],
  ["embedded", true, true],
  ["insert", true, false],
  ["upsert", true, false],
  ["update", false, false],
  ["delete", false, false],
  ["reserveIds", false, false],
  ["allocateIds", true, false],
])("%s", (place, takesIncomplete, takesReserved) => {
  const check = (call, isTaken, fragment) => (isTaken ? expect(call).resolves.toBeDefined() : refused(call, fragment));

  test(`${takesIncomplete ? "takes" : "refuses"} an incomplete key`, async () => {
    const call = PLACES[place](await openDb(), key("A", "x", "B"));
    await check(call, takesIncomplete, "Key path element must not be incomplete: [A: x, B: ]");
  });

  test(`${takesReserved ? "takes" : "refuses"} reserved keys`, async () => {
    const db = await openDb();
    const id = place === "allocateIds" ? undefined : 1;
    for (const [k, fragment] of [
      [key("__x__", id), 'The kind "__x__" is reserved.'],
      [key("__x__", 1, "K", id), 'The kind "__x__" is reserved.'],
      [key("K", "__x__", "K", id), 'The key path element name "__x__" is reserved.'],
      [inPartition({ namespaceId: "__x__" }, key("K", id)), 'The namespace id "__x__" is reserved.'],
    ]) {
      await check(PLACES[place](db, k), takesReserved, fragment);
    }
  });
});

test("AllocateIds refuses a complete key, and a mutation needs a key", async () => {
  const db = await openDb();
  await refused(PLACES.allocateIds(db, key("A", 5)), "Key path element must not be complete: [A: 5]");
  await refusedWhole(db, { upsert: {} }, /key/i);
});

test("keys sort by kind, then ids before names, with descendants directly after their ancestor", async () => {
  const db = await openDb();
  const keys = [
    key("A", -(2n ** 63n)),
    key("A", -1),
    key("A", 5),
    key("A", 5, "\0", "z"),
    key("A", 5, "Z", 1),
    key("A", 10),
    key("A", "10"),
    key("A", "5"),
    key("A", "5", "A", 1),
    key("A", "5\0"),
    key("A", "\uffff"),
    key("A", "😀"),
    key("A\0", 1),
    key("AA", 1),
    key("a", 1),
  ];
  await db.commit(keys.toReversed().map((k) => upsert(k)));
  expect((await db.query(from())).entities).toEqual(keys.map((k) => ({ key: filled(k) })));
});

test("ancestors need not exist, and deleting a parent leaves its children", async () => {
  const db = await openDb();
  const parent = key("Shelf", "top");
  await db.put(key("Shelf", "top", "Jar", 7));
  expect(await db.get(parent)).toBeUndefined();
  await db.put(parent);
  await db.commit([{ delete: parent }]);
  expect(await db.ids(from(undefined, { filter: under(parent) }))).toEqual([7]);
});
