import { expect, test } from "vitest";
import { and, embedded, from, key, openDb, plain, plainProperties, refused, unindexed, where } from "../support/db.js";
import { tempDir, tempFile } from "../support/files.js";

const vector = (...components) => ({
  arrayValue: { values: components.map((doubleValue) => ({ doubleValue })) },
  meaning: 31,
  excludeFromIndexes: true,
});

test("projected values are index values, marked with meaning 18", async () => {
  const db = await openDb();
  const at = { timestampValue: "1969-12-31T23:59:59.999999Z" };
  await db.put(key("Task", 1), {
    at,
    text: { blobValue: btoa("hi") },
    bytes: { blobValue: "/w==" },
    in: embedded({ x: 1 }),
  });
  const { entities, entityResultType } = await db.query(from("Task", { select: ["at", "text", "bytes", "in.x"] }));
  expect(entityResultType).toBe("PROJECTION");
  expect(entities[0].properties).toEqual({
    at: { integerValue: "-1", meaning: 18 },
    text: { stringValue: "hi", meaning: 18 },
    bytes: { blobValue: "/w==", meaning: 18 },
    "in.x": { integerValue: "1", meaning: 18 },
  });
  expect(await db.ids(from("Task", { filter: where("at", "=", entities[0].properties.at) }))).toEqual([1]);
});

test("dotted names reach into lists of entities and their keys, and share an index with literal dots", async () => {
  const db = await openDb();
  const keyed = { entityValue: { key: key("User", "ann") } };
  await db.seed("Task", {
    list: { a: [embedded({ x: 1, y: 2 }), embedded({ x: 3, y: 4 })] },
    flat: { "a.x": 1 },
    keyed: { a: keyed },
    hidden: { a: unindexed(embedded({ x: 1 })) },
  });
  const matching = (...filters) => db.ids(from("Task", { filter: and(...filters) }));
  expect(await matching(where("a.x", "=", 1))).toEqual(["flat", "list"]);
  expect(await matching(where("a.x", "=", 1), where("a.y", "=", 4))).toEqual(["list"]);
  expect(await matching(where("a.__key__", "=", key("User", "ann")))).toEqual(["keyed"]);
});

test("an empty list is null in classic mode only, whichever mode wrote it", async () => {
  const store = tempDir();
  const isNull = from("Task", { filter: where("tags", "=", null) });
  const current = await openDb({ store });
  await current.seed("Task", { empty: { tags: [] }, none: { tags: null } });
  expect(await current.ids(isNull)).toEqual(["none"]);
  await current.server.close();
  expect(await (await openDb({ store, mode: "classic" })).ids(isNull)).toEqual(["empty", "none"]);
});

test("a property mask trims the entities of a query", async () => {
  const db = await openDb();
  await db.put(key("Task", 1), { a: unindexed("x"), b: 2, in: embedded({ x: 1, y: 2 }) });
  const propertyMask = { paths: ["a", "in.y", "absent"] };
  expect((await db.query(from("Task"), { propertyMask })).entities.map(plainProperties)).toEqual([
    { a: "x", in: { y: 2 } },
  ]);
  await refused(db.query(from("Task", { select: ["b"] }), { propertyMask }), "cannot be used with a projection");
});

test("aggregations: aliases, up_to, overflow, and entities that lack a summed property", async () => {
  const db = await openDb();
  await db.seed("Task", { a: { n: 2n ** 63n - 1n, m: 1 }, b: { n: 1, m: "text" }, c: { m: 2 } });
  const of = (type, name) => ({ [type]: { property: { name } } });
  expect(
    await db.aggregate(from("Task"), [{ count: { upTo: "2" } }, { alias: "all", count: {} }, { count: { upTo: "0" } }]),
  ).toEqual({
    property_1: { integerValue: "2" },
    all: { integerValue: "3" },
    property_2: { integerValue: "0" },
  });
  expect(Object.values(await db.aggregate(from("Task"), [{ count: {} }, of("sum", "n"), of("avg", "m")]))).toEqual([
    { integerValue: "2" },
    { doubleValue: 2 ** 63 },
    { doubleValue: 1 },
  ]);
  expect(Object.values(await db.aggregate(from("None"), [of("sum", "n"), of("avg", "n")]))).toEqual([
    { integerValue: "0" },
    { nullValue: null },
  ]);
});

test("find_nearest ranks the vectors of the right size among the query's results", async () => {
  const db = await openDb();
  await db.seed("Doc", {
    east: { v: vector(1, 0), shown: true },
    far: { v: vector(10, 1), shown: true },
    north: { v: vector(0, 2), shown: true },
    hidden: { v: vector(1, 0), shown: false },
    wide: { v: vector(1, 0, 0), shown: true },
    list: { v: [1.5, 0.5], shown: true },
  });
  const nearest = async (distanceMeasure, rest = {}) => {
    const findNearest = {
      vectorProperty: { name: "v" },
      queryVector: vector(1, 0),
      distanceMeasure,
      limit: 3,
      distanceResultProperty: "d",
      ...rest,
    };
    const { ids, entities } = await db.query(from("Doc", { filter: where("shown", "=", true), findNearest }));
    return ids.map((id, i) => `${id} ${plain(entities[i].properties.d).toFixed(3)}`);
  };
  expect(await nearest("EUCLIDEAN")).toEqual(["east 0.000", "north 2.236", "far 9.055"]);
  expect(await nearest("COSINE", { limit: 2 })).toEqual(["east 0.000", "far 0.005"]);
  expect(await nearest("DOT_PRODUCT", { distanceThreshold: 1 })).toEqual(["far 10.000", "east 1.000"]);
  expect(await nearest("EUCLIDEAN", { distanceThreshold: 0 })).toEqual(["east 0.000"]);
  await refused(nearest("EUCLIDEAN", { limit: 101 }), "from 1 to 100");
  await refused(nearest("DISTANCE_MEASURE_UNSPECIFIED"), "distance_measure");
});

test("GQL runs on the server, and the reply holds the query that it became", async () => {
  const db = await openDb();
  await db.seed("Task", { a: { n: 1 }, b: { n: 2 }, c: { n: 3 } });
  const positionalBindings = [{ value: { integerValue: "1" } }];
  const gqlQuery = { queryString: "SELECT * FROM Task WHERE n > @1 LIMIT 1", allowLiterals: true, positionalBindings };
  const { batch, query } = await db.call("runQuery", { gqlQuery });
  expect(await db.ids({ ...query, startCursor: batch.endCursor })).toEqual(["c"]);
  const sum = await db.call("runAggregationQuery", { gqlQuery: { queryString: "SELECT SUM(n) AS total FROM Task" } });
  expect(sum.batch.aggregationResults).toEqual([{ aggregateProperties: { total: { integerValue: "6" } } }]);
  await refused(db.call("runQuery", { gqlQuery: { queryString: "SELECT * FORM Task" } }), "at line 1, column 10");
});

test("a range that holds one value is served by an index in either direction", async () => {
  const indexFile = tempFile("indexes:\n- kind: Task\n  properties:\n  - name: b\n  - name: a\n");
  const db = await openDb({ indexFile, requireIndexes: true });
  await db.seed("Task", { x: { a: 1, b: 1 }, y: { a: 1, b: 1 }, z: { a: 2, b: 1 } });
  const upTo = (max) =>
    from("Task", { filter: and(where("b", "=", 1), where("a", ">=", 1), where("a", "<=", max)), order: ["-a"] });
  expect(await db.ids(upTo(1))).toEqual(["x", "y"]);
  await refused(db.ids(upTo(2)), "direction: desc", "FAILED_PRECONDITION");
});

test.each([
  [false, [], "NO_MORE_RESULTS"],
  [true, [{ tags: null }], "MORE_RESULTS_AFTER_LIMIT"],
])(
  "an empty list, and a last page that is full, with emulatorQuirks %s",
  async (emulatorQuirks, rows, afterFullPage) => {
    const db = await openDb({ emulatorQuirks });
    await db.put(key("Task", 1), { tags: [] });
    expect((await db.query(from("Task", { select: ["tags"] }))).entities.map(plainProperties)).toEqual(rows);
    expect((await db.query(from("Task", { limit: 1 }))).moreResults).toBe(afterFullPage);
    expect((await db.query(from("Task", { limit: 2 }))).moreResults).toBe("NO_MORE_RESULTS");
  },
);
