import { describe, expect, test } from "vitest";
import { commitAtomically, double, indexFile, K, MODES, text } from "../data/support.js";
import {
  and,
  embedded,
  from,
  key,
  openDb,
  range,
  STORES,
  under,
  unindexed,
  upsert,
  value,
  where,
} from "../support/db.js";
import { billOf } from "./bill.js";

const EXAMPLE = { a: 1, b: 2, c: 3, l: [1, 2] };
const [AL, ANCESTOR_AL] = [
  ["Thing", "a", "l"],
  ["Thing", "ancestor", "a", "l"],
];
const CHILD = key("Shelf", 1, "Box", 2, "Thing", 3);

/** Properties before and after (undefined: no entity), classic writes, and optionally an index and a key. */
const WRITES = [
  ["a new empty entity", undefined, {}, 2],
  ["one indexed value", undefined, { a: 1 }, 4],
  ["a null", undefined, { a: null }, 4],
  ["unindexed values", undefined, { a: unindexed(1), e: unindexed(embedded({ x: 1 })) }, 2],
  ["distinct list values", undefined, { l: [1, 1, double(1), unindexed(2)] }, 6],
  ["the leaves of an entity", undefined, { e: embedded({ x: 1, y: [1, 2] }) }, 8],
  ["a changed value", { a: 1, b: 1 }, { a: 2, b: 1 }, 5],
  ["an added value", { l: [1] }, { l: [1, 2] }, 3],
  ["a value that is no longer indexed", { a: 1 }, { a: unindexed(1) }, 3],
  ["a dotted name beside an unchanged entity", { e: embedded({ x: 1 }) }, { e: embedded({ x: 1 }), "e.x": 1 }, 1],
  ["a renamed property", { a: 1 }, { b: 1 }, 5],
  ["a reordered list", { l: [1, 2] }, { l: [2, 1, 1] }, 1],
  ["a changed unindexed value", { a: unindexed(1) }, { a: unindexed(2) }, 1],
  ["an unchanged entity", EXAMPLE, EXAMPLE, 0, AL],
  ["deleting nothing", undefined, undefined, 0],
  ["the example, new", undefined, EXAMPLE, 14, AL],
  ["the example's indexed scalar", EXAMPLE, { ...EXAMPLE, a: 9 }, 9, AL],
  ["the example's other scalar", EXAMPLE, { ...EXAMPLE, b: 9 }, 5, AL],
  ["one element of the example's list", EXAMPLE, { ...EXAMPLE, l: [2, 3] }, 7, AL],
  ["the example, deleted", EXAMPLE, undefined, 14, AL],
  ["two lists in an index", undefined, { a: [1, 2, 3], l: [1, 2] }, 18, AL],
  ["an index that lacks a value", undefined, { a: 1, l: unindexed(1) }, 4, AL],
  ["another kind's index", undefined, EXAMPLE, 12, ["Other", "a", "l"]],
  ["an ancestor index at depth 3", undefined, EXAMPLE, 18, ANCESTOR_AL, CHILD],
];

describe.each(MODES)("in %s mode", (mode) => {
  test.each(WRITES)("the cost of %s", async (_, before, after, writes, index = undefined, k = K) => {
    const db = await openDb({ mode, indexFile: index && indexFile(index) });
    if (before) await db.put(k, before);
    const reply = await db.commit([after ? upsert(k, after) : { delete: k }]);
    expect(billOf(reply)).toEqual({
      classic: writes ? { writes } : {},
      current: after ? { writes: 1 } : { deletes: 1 },
    });
    expect(reply.indexUpdates ?? 0).toBe(Math.max(writes - 1, 0));
  });

  test("an empty list is indexed in classic mode only", async () => {
    const db = await openDb({ mode });
    const updates = async (l) => (await db.put(K, { l })).indexUpdates ?? 0;
    expect([await updates([]), await updates(null), await updates([]), await updates([1])]).toEqual(
      mode === "classic" ? [3, 0, 0, 4] : [1, 2, 2, 2],
    );
  });

  test("each kind of read", async () => {
    const db = await openDb({ mode });
    await db.commit(range(6).map((n) => upsert(key("Shelf", 1, "Thing", n + 1), { n, odd: n % 2 })));
    const lookup = await db.call("lookup", { keys: [key("Shelf", 1, "Thing", 1), K, key("Thing", "b")] });
    expect(billOf(lookup)).toEqual({ classic: { reads: 3 }, current: { reads: 3 } });

    for (const [options, classic, current] of [
      [{}, { reads: 7 }, { reads: 6 }],
      [{ limit: 2 }, { reads: 3 }, { reads: 2 }],
      [{ limit: 2, offset: 3 }, { reads: 6 }, { reads: 5 }],
      [{ offset: 100 }, { reads: 7 }, { reads: 6 }],
      [{ filter: where("n", "=", 99) }, { reads: 1 }, { reads: 1 }],
      [
        { filter: and(under(key("Shelf", 1)), where("odd", "=", 1), where("n", ">", 1), where("n", "<", 9)) },
        { reads: 3 },
        { reads: 2 },
      ],
      [{ select: ["__key__"] }, { reads: 1, small: 6 }, { reads: 1, small: 6 }],
      [{ select: ["odd"] }, { reads: 1, small: 6 }, { reads: 1, small: 6 }],
      [{ select: ["odd"], distinct: ["odd"] }, { reads: 3 }, { reads: 2 }],
    ]) {
      expect(billOf(await db.call("runQuery", { query: from("Thing", options) })), JSON.stringify(options)).toEqual({
        classic,
        current,
      });
    }
  });
});

test.each(STORES)("an index that is in no file costs nothing on %s", async (store) => {
  const db = await openDb({ store });
  await db.query(from("Thing", { order: ["a", "l"] }));
  expect(billOf(await db.put(K, EXAMPLE)).classic).toEqual({ writes: 12 });
});

test("a commit's bill is the sum over its entities", async () => {
  const db = await openDb();
  await db.put(K, { a: 1 });
  const increment = { propertyTransforms: [1, 2].map((n) => ({ property: "n", increment: value(n) })) };
  const reply = await commitAtomically(db, [
    { delete: K },
    upsert(key("Other")),
    { ...upsert(key("Thing", 1)), ...increment },
  ]);
  expect(billOf(reply)).toEqual({ classic: { writes: 4 + 2 + 4 }, current: { reads: 1, writes: 2, deletes: 1 } });
  expect(reply.indexUpdates).toBe(3 + 1 + 3);
});

test("index updates are those of a transaction's net effect", async () => {
  const db = await openDb();
  await db.put(K, { a: 1 });
  expect((await commitAtomically(db, [upsert(K, { a: 2 }), upsert(K, { a: 3 })])).indexUpdates).toBe(4);
});

test("allocated ids are small operations, and the other calls have no bill", async () => {
  const db = await openDb();
  const allocated = await db.call("allocateIds", { keys: [key("A"), key("B")] });
  expect(billOf(allocated)).toEqual({ classic: { small: 2 }, current: { small: 2 } });
  const begun = await db.call("beginTransaction");
  for (const reply of [begun, await db.call("rollback", begun), await db.call("reserveIds", allocated)]) {
    expect(reply.metadata).not.toHaveProperty("kindred-billing");
  }
});

test("aggregations, and ranges on two properties, cost a read for each 1,000 index entries", async () => {
  const db = await openDb();
  await db.commit(range(1001).map((n) => upsert(key("Thing", n + 1), { n, m: n % 500 })));
  for (const [least, reads] of [
    [0, 2],
    [1, 1],
    [5000, 1],
  ]) {
    const nestedQuery = from("Thing", { filter: where("n", ">=", least) });
    const reply = await db.call("runAggregationQuery", {
      aggregationQuery: { nestedQuery, aggregations: [{ count: {} }] },
    });
    expect(billOf(reply).current).toEqual({ reads });
  }
  const query = from("Thing", { filter: and(where("n", ">=", 400), where("m", ">=", 499)), order: ["n"] });
  expect(billOf(await db.call("runQuery", { query })).current).toEqual({ reads: 2 + 1 });
});

test("a read that takes several replies costs what one would", async () => {
  const db = await openDb();
  const keys = range(6).map((i) => key("Thing", i + 1));
  await db.commit(keys.map((k) => upsert(k, { p: unindexed(text(1_000_000)) })));
  const reads = (replies, table) => replies.reduce((sum, reply) => sum + billOf(reply)[table].reads, 0);

  const lookups = [await db.call("lookup", { keys })];
  lookups.push(await db.call("lookup", { keys: lookups[0].deferred }));
  const batches = [await db.call("runQuery", { query: from("Thing") })];
  batches.push(await db.call("runQuery", { query: from("Thing", { startCursor: batches[0].batch.endCursor }) }));
  expect(batches.map(({ batch }) => batch.moreResults)).toEqual(["NOT_FINISHED", "NO_MORE_RESULTS"]);
  expect([lookups, batches].flatMap((replies) => [reads(replies, "classic"), reads(replies, "current")])).toEqual([
    6, 6, 7, 6,
  ]);
});
