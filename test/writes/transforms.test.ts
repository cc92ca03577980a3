import { expect, test } from "vitest";
import { blob, commitAtomically, double, filled, K, refusedWhole, stored, text } from "../data/support.js";
import {
  embedded,
  entity,
  from,
  idOf,
  key,
  openDb,
  plain,
  range,
  refused,
  STORES,
  unindexed,
  upsert,
  value,
  where,
} from "../support/db.js";

const [MIN, MAX] = [-(2n ** 63n), 2n ** 63n - 1n];
const [APPEND, REMOVE] = ["appendMissingElements", "removeAllFromArray"];
const SECOND = { timestampValue: "1970-01-01T00:00:01Z" };

const transform = (property, type, x) => ({ property, [type]: Array.isArray(x) ? { values: x.map(value) } : value(x) });
const now = (property) => ({ property, setToServerValue: "REQUEST_TIME" });
/** A mutation that does nothing but its transforms. */
const only = (...propertyTransforms) => ({ ...upsert(K), propertyMask: {}, propertyTransforms });
const asStored = (x) => (Array.isArray(x) && x.length === 0 ? { arrayValue: {} } : value(x));

/** By transform: what is stored, the operand, and what becomes of it. */
const RULES = {
  increment: [
    [undefined, 5, 5],
    ["text", 1.5, 1.5],
    [null, 5, 5],
    [[1], 5, 5],
    [SECOND, 5, 5],
    [2, -5, -3],
    [2n ** 53n, 1, 2n ** 53n + 1n],
    [1, double(2), double(3)],
    [double(1), 2, double(3)],
    [MAX, 1, MAX],
    [MIN, MIN, MIN],
    [MAX, MIN, -1],
    [MAX, 0.5, double(2 ** 63)],
    [double(1e308), double(1e308), Infinity],
    [Infinity, -Infinity, NaN],
    [NaN, 1, NaN],
  ],
  maximum: [
    [undefined, -5, -5],
    ["text", -5, -5],
    [1, 2, 2],
    [2, 1, 2],
    [1, 1.5, 1.5],
    [1.5, 2, 2],
    [3, double(3), 3],
    [double(3), 3, double(3)],
    [double(-0), 0, double(-0)],
    [double(-0), double(0), double(-0)],
    [double(2 ** 53), 2n ** 53n + 1n, 2n ** 53n + 1n],
    [Infinity, NaN, NaN],
    [NaN, Infinity, NaN],
  ],
  minimum: [
    [undefined, 5, 5],
    [true, 5, 5],
    [1, 2, 1],
    [2, 1.5, 1.5],
    [1.5, 1, 1],
    [3, double(3), 3],
    [0, double(-0), 0],
    [double(2 ** 63), MAX, MAX],
    [-Infinity, NaN, NaN],
    [NaN, MIN, NaN],
  ],
  [APPEND]: [
    [undefined, [1, 2], [1, 2]],
    [7, [], []],
    [7, [1], [1]],
    [
      [2, 2],
      [3, 2, 1, 3],
      [2, 2, 3, 1],
    ],
    [[], [double(3), 3], [double(3)]],
    [
      [3, NaN, null, 0],
      [double(3), NaN, null, double(-0)],
      [3, NaN, null, 0],
    ],
    [[double(2 ** 53)], [2n ** 53n, 2n ** 53n + 1n], [double(2 ** 53), 2n ** 53n + 1n]],
    [
      ["1", true],
      [1, blob("1"), false],
      ["1", true, 1, blob("1"), false],
    ],
    [[filled(K)], [K], [filled(K)]],
    [
      [embedded({ a: 1, b: [2] })],
      [embedded({ b: [double(2)], a: 1 }), embedded({ a: 1 })],
      [embedded({ a: 1, b: [2] }), embedded({ a: 1 })],
    ],
    [[unindexed(1)], [1, unindexed(text(1501))], [unindexed(1), unindexed(text(1501))]],
  ],
  [REMOVE]: [
    [undefined, [1], []],
    [1, [2], []],
    [
      [1, 2, 1, 3],
      [1, 9],
      [2, 3],
    ],
    [[3, double(3), NaN, null, "3"], [3, NaN, null], ["3"]],
    [[unindexed("a"), filled(K), embedded({ a: 1 })], ["a", K, embedded({ a: 1 })], []],
  ],
};

test.each(Object.entries(RULES))("%s follows its rules", async (type, rules) => {
  const db = await openDb();
  for (const [i, [before, operand, after]] of rules.entries()) {
    await db.put(K, before === undefined ? { kept: 1 } : { kept: 1, p: before });
    const [{ transformResults }] = (await db.commit([only(transform("p", type, operand))])).mutationResults;
    expect((await stored(db)).entity.properties, `rule ${i}`).toEqual({ kept: value(1), p: asStored(after) });
    expect(transformResults, `rule ${i}`).toEqual([value(Array.isArray(operand) ? null : after)]);
  }
});

test("the request time is in milliseconds, and the same throughout a commit", async () => {
  const db = await openDb();
  const other = { insert: entity(key("Thing")), propertyTransforms: [now("e.t")] };
  const { mutationResults, commitTime } = await commitAtomically(db, [only(now("t"), now("u")), other]);
  const [time, ...rest] = mutationResults.flatMap(({ transformResults }) => transformResults);
  expect(time.timestampValue).toMatch(/:\d\d(\.\d{3})?Z$/);
  expect(Math.abs(Date.parse(commitTime) - Date.parse(time.timestampValue))).toBeLessThan(10_000);
  expect(rest).toEqual([time, time]);
  expect(await db.get(K)).toEqual({ t: time, u: time });
  expect(await db.get(key("Thing", idOf(mutationResults[1])))).toEqual({ e: { t: time } });
});

test.each([
  ["without a mask, on what was sent", undefined, { n: 22 }],
  ["with an empty mask, on what is stored", {}, { n: 12, kept: 1 }],
  ["with a mask, on what it wrote", { paths: ["n"] }, { n: 22, kept: 1 }],
])("transforms run in order: %s", async (_, propertyMask, expected) => {
  const db = await openDb();
  await db.put(K, { n: 10, kept: 1 });
  const propertyTransforms = [
    transform("n", "increment", 1),
    transform("n", "maximum", 5),
    transform("n", "increment", 1),
  ];
  const { mutationResults } = await db.commit([{ update: entity(K, { n: 20 }), propertyMask, propertyTransforms }]);
  expect(mutationResults[0].transformResults.map(plain)).toEqual([expected.n - 1, expected.n - 1, expected.n]);
  expect(await db.get(K)).toEqual(expected);
});

test("paths reach into entities, and make those that are missing", async () => {
  const db = await openDb();
  await db.put(K, { e: embedded({ x: 1, y: 1 }), "e.x": 10, s: "text" });
  await db.commit([only(...["e.x", "e\\.x", "s.x", "a.b.c"].map((path) => transform(path, "increment", 1)))]);
  expect(await db.get(K)).toEqual({ e: { x: 2, y: 1 }, "e.x": 11, s: { x: 1 }, a: { b: { c: 1 } } });
});

test("indexes follow a transform, and an unindexed value stays unindexed", async () => {
  const db = await openDb();
  await db.put(K, { n: 1, u: unindexed(1), l: [1] });
  await db.commit([only(transform("n", "increment", 1), transform("u", "increment", 1), transform("l", APPEND, [2]))]);
  expect((await stored(db)).entity.properties.u).toEqual(unindexed(2));
  const matches = [
    ["n", 1],
    ["n", 2],
    ["u", 2],
    ["l", 2],
  ].map(([p, x]) => db.ids(from("Thing", { filter: where(p, "=", x) })));
  expect(await Promise.all(matches)).toEqual([[], ["a"], [], ["a"]]);
});

test("a long string can be appended inside an unindexed entity, and removed from any list", async () => {
  const db = await openDb();
  const long = text(1501);
  await db.put(K, { e: unindexed(embedded({ l: [] })), l: [unindexed(long)] });
  await db.commit([only(transform("e.l", APPEND, [long]), transform("l", REMOVE, [long]))]);
  expect(await db.get(K)).toEqual({ e: { l: [long] }, l: [] });
});

test("a transform that changes nothing keeps the version, and a skipped one has no result", async () => {
  const db = await openDb();
  const [written] = (await db.put(K, { n: 5, l: [1] })).mutationResults;
  const idle = only(transform("n", "increment", 0), transform("n", "minimum", 9), transform("l", APPEND, [1]));
  expect(await db.commit([idle])).toEqual({
    mutationResults: [{ ...written, transformResults: [5, 5, null].map(value) }],
  });
  const skipped = { ...only(transform("n", "increment", 1)), baseVersion: "0" };
  expect(await db.commit([skipped])).toEqual({ mutationResults: [{ ...written, conflictDetected: true }] });
});

test.each([
  ["on a delete", { delete: K, propertyTransforms: [now("t")] }, "delete"],
  ["without a type", only({ property: "p" }), '"p"'],
  ["without a server value", only({ property: "p", setToServerValue: "SERVER_VALUE_UNSPECIFIED" }), "server value"],
  ["of the key", only(now("__key__")), "__key__"],
  ["that adds a string", only(transform("p", "increment", "1")), "integer or a double"],
  ["that compares with null", only(transform("p", "maximum", null)), "integer or a double"],
  ["that compares with a timestamp", only(transform("p", "minimum", SECOND)), "integer or a double"],
  ["that appends a list", only(transform("p", APPEND, [[1]])), "list_value cannot contain"],
  ["that appends a long indexed string", only(transform("p", APPEND, [text(1501)])), "longer than 1500 bytes"],
  ["that appends an incomplete key", only(transform("p", APPEND, [key("K")])), "incomplete"],
  ["that nests too deep", only(transform(`${"p.".repeat(20)}p`, APPEND, [embedded({})])), "20"],
])("a transform %s is refused", async (_, mutation, fragment) => refusedWhole(await openDb(), mutation, fragment));

test("an entity takes 500 transforms in a commit, counting elements", async () => {
  const db = await openDb();
  const increments = (count) => range(count).map(() => transform("n", "increment", 1));
  await refusedWhole(db, only(...increments(501)), "500");
  await refusedWhole(db, only(transform("l", APPEND, range(250)), transform("l", REMOVE, range(251))), "500");
  await refused(commitAtomically(db, [only(...increments(250)), only(...increments(251))]), "500");
  const other = { ...only(transform("l", APPEND, range(500))), ...upsert(key("Thing", "b")) };
  await commitAtomically(db, [only(...increments(250)), other, only(...increments(250))]);
  expect(await db.get(K)).toEqual({ n: 500 });
});

test.each(STORES)("concurrent increments are all counted on %s", async (store) => {
  const db = await openDb({ store });
  const replies = await Promise.all(range(50).map(() => db.commit([only(transform("n", "increment", 1))])));
  const results = replies.map(({ mutationResults }) => plain(mutationResults[0].transformResults[0]));
  expect(results.sort((a, b) => a - b)).toEqual(range(50).map((i) => i + 1));
});
