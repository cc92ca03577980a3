import { describe, expect, test } from "vitest";
import {
  and,
  embedded,
  from,
  key,
  openDb,
  plainProperties,
  range,
  STORES,
  under,
  unindexed,
  upsert,
  where,
} from "../support/db.js";

const inNamespace = (namespaceId, k) => ({ ...k, partitionId: { namespaceId } });

describe.each(STORES)("on the %s store", (store) => {
  test("namespaces and kinds exist while they hold an entity, and page by key", async () => {
    const db = await openDb({ store });
    const gone = [inNamespace("gone", key("A", 1)), key("Gone", 1)];
    const kept = [...["", "a", "a-b", "b"].map((n) => inNamespace(n, key("A", 1))), key("A", 1, "Ab", 1), key("名", 1)];
    await db.commit([...gone, ...kept].map((k) => upsert(k)));
    await db.commit(gone.map((k) => ({ delete: k })));
    await db.call("commit", {
      databaseId: "other",
      mode: "NON_TRANSACTIONAL",
      mutations: [upsert(inNamespace("x", key("X", 1)))],
    });

    expect(await db.ids(from("__namespace__"))).toEqual([1, "a", "a-b", "b"]);
    expect(await db.ids(from("__kind__", { select: ["__key__"] }))).toEqual(["A", "Ab", "名"]);
    expect(await db.ids(from("__kind__"), { partitionId: { namespaceId: "b" } })).toEqual(["A"]);
    expect(await db.ids(from("__kind__", { filter: where("__key__", ">", key("__kind__", "A")), limit: 1 }))).toEqual([
      "Ab",
    ]);
    const page = await db.query(from("__namespace__", { limit: 2 }));
    expect(page.moreResults).toBe("MORE_RESULTS_AFTER_LIMIT");
    expect(await db.ids(from("__namespace__", { startCursor: page.endCursor }))).toEqual(["a-b", "b"]);
  });

  test("__property__ lists indexed properties with their representations", async () => {
    const db = await openDb({ store });
    await db.seed("A", { x: { p: [1, "s"], hidden: unindexed(1), in: embedded({ q: null }) }, y: { p: key("A", 1) } });
    await db.seed("B", { x: { r: 0.5, s: true } });
    const list = async (filter = undefined) =>
      (await db.query(from("__property__", { filter }))).entities.map((e) =>
        [...e.key.path.map((x) => x.name), ...plainProperties(e).property_representation].join(" "),
      );
    expect(await list()).toEqual(["A in.q NULL", "A p INT64 REFERENCE STRING", "B r DOUBLE", "B s BOOLEAN"]);
    expect(await list(under(key("__kind__", "B")))).toEqual(["B r DOUBLE", "B s BOOLEAN"]);
    const bound = (op, kind, name) => where("__key__", op, key("__kind__", kind, "__property__", name));
    expect(await list(and(bound(">", "A", "in.q"), bound("<=", "B", "r")))).toEqual([
      "A p INT64 REFERENCE STRING",
      "B r DOUBLE",
    ]);
    await db.seed("B", { x: { t: "new" } });
    expect(await list(under(key("__kind__", "B")))).toEqual(["B t STRING"]);
  });
});

test("statistics count entities by Datastore's sizes, for the database and for each namespace", async () => {
  const db = await openDb();
  await db.commit([
    upsert(key("Task", 1), { done: true, note: unindexed("abc") }),
    upsert(key("Task", 1, "Step", "a"), { n: [1, 2] }),
    upsert(inNamespace("b", key("Task", 1))),
  ]);
  const stats = async (kind, rest = {}, request = {}) =>
    (await db.query(from(kind, rest), request)).entities.map(plainProperties);

  // The key is 5 + 8 + 16 bytes, `done` 5 + 1, `note` 5 + 4, and the entity adds 32.
  const [task] = await stats("__Stat_Ns_Kind__", { filter: where("kind_name", "=", "Task") });
  expect(task).toMatchObject({ count: 1, entity_bytes: 76, builtin_index_count: 3, composite_index_count: 0 });
  expect(task.bytes).toBe(task.entity_bytes + task.builtin_index_bytes);
  expect(await stats("__Stat_Total__")).toMatchObject([{ count: 3 }]);
  expect(await stats("__Stat_Kind__", { order: ["-count"] })).toMatchObject([
    { kind_name: "Task", count: 2 },
    { kind_name: "Step", count: 1 },
  ]);
  expect(await stats("__Stat_Namespace__")).toMatchObject([
    { subject_namespace: "", count: 2 },
    { subject_namespace: "b", count: 1 },
  ]);
  expect(await stats("__Stat_Kind_NotRootEntity__")).toMatchObject([{ kind_name: "Step" }]);
  expect((await stats("__Stat_PropertyType__")).map((x) => `${x.property_type} ${x.count}`)).toEqual([
    "Boolean 1",
    "Integer 2",
    "Text 1",
  ]);
  expect(await stats("__Stat_Ns_Total__", {}, { partitionId: { namespaceId: "b" } })).toMatchObject([{ count: 1 }]);
  expect(await db.get(key("__Stat_Total__", "total_entity_usage"))).toMatchObject({ count: 3 });
  expect(await db.ids(from(undefined))).toEqual([1, "a"]);
});

test("__scatter__ samples a kind evenly, without a declared index, so that a query can be split", async () => {
  const db = await openDb({ requireIndexes: true });
  await db.commit(range(2000).map((i) => upsert(key("Task", i + 1))));
  const sample = await db.query(from("Task", { select: ["__key__"], order: ["__scatter__"], limit: 96 }));
  const sorted = sample.ids.toSorted((a, b) => a - b);
  expect(new Set(sorted).size).toBe(96);
  for (const share of [sorted[32], sorted[64] - sorted[32], 2000 - sorted[64]]) expect(share).toBeGreaterThan(400);
  expect(await db.get(sample.entities[0].key)).toEqual({});
  expect((await db.put(key("Task", "new"))).indexUpdates).toBe(1);
});

test("statistics keep apart what would have the same key name", async () => {
  const db = await openDb();
  await db.commit([upsert(key("item", 1), { order_line: 1 }), upsert(key("line_item", 1), { order: 1 })]);
  const { entities } = await db.query(from("__Stat_PropertyName_Kind__", { order: ["kind_name"] }));
  expect(entities.map(plainProperties)).toMatchObject([
    { kind_name: "item", count: 1 },
    { kind_name: "line_item", count: 1 },
  ]);
});
