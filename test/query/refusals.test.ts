import { test } from "vitest";
import { and, embedded, from, key, openDb, or, range, refused, under, unindexed, where } from "../support/db.js";

const task = (rest) => from("Task", rest);
const filtered = (...filters) => task({ filter: and(...filters) });
const elsewhere = { ...key("Task", 1), partitionId: { namespaceId: "b" } };
const nested = (depth) => (depth === 0 ? where("a", "=", 1) : and(nested(depth - 1)));

const IN_BOTH_MODES = [
  ["multiple kinds not supported", { kind: [{ name: "A" }, { name: "B" }] }],
  ["The kind is the empty string", from("")],
  ["kind is required for filter: p", from(undefined, { filter: where("p", "=", 1) })],
  ["kind is required for all orders except __key__ ascending", from(undefined, { order: ["-__key__"] })],
  ["kind is required", from(undefined, { select: ["p"] })],
  ["first sort order must be the same: a and b", task({ filter: where("a", ">", 1), order: ["b", "a"] })],
  ["A list value is not allowed", filtered(where("a", "=", [1]))],
  ["An entity value is not allowed", filtered(where("a", "=", embedded({ b: 1 })))],
  ["excluded from indexes", filtered(where("a", "=", unindexed(1)))],
  ["longer than 1500 bytes", filtered(where("a", "=", "x".repeat(1501)))],
  ["does not contain a value", filtered(where("a", "=", {}))],
  ["no known operator", filtered(where("a", "OPERATOR_UNSPECIFIED", 1))],
  ["__key__ filter value must be a Key", filtered(where("__key__", ">", "a"))],
  ["must not be incomplete", filtered(where("__key__", ">", key("Task")))],
  ["HAS_ANCESTOR requires a key value", filtered(under(null))],
  ["HAS_ANCESTOR can filter only on", filtered(where("a", "HAS_ANCESTOR", key("Task", 1)))],
  ["only one ancestor", filtered(under(key("A", 1)), under(key("A", 2)))],
  ["The query namespace is '' but ancestor namespace is 'b'.", filtered(under(elsewhere))],
  ["at least one sub-filter", filtered(and())],
  ["The query is too large", filtered(...range(101).map((i) => where("a", "=", i)))],
  ["recursion depth", filtered(nested(150))],
  ["Cannot use projection on a property with an equality filter.", task({ filter: where("a", "=", 1), select: ["a"] })],
  ["Cannot project a property multiple times.", task({ select: ["a", "a"] })],
  ["reserved property __scatter__", task({ select: ["__scatter__"] })],
  ["All group by properties must be ordered before", task({ distinct: ["a"], order: ["b", "a"] })],
  ["Limit must be non-negative.", task({ limit: -1 })],
  ["Offset must be non-negative.", task({ offset: -1 })],
  ["Invalid query cursor.", task({ startCursor: btoa("not a cursor") })],
  ["supports only ranges of __key__", from("__kind__", { order: ["-__key__"] })],
  ["Only a __property__ query can have an ancestor", from("__kind__", { filter: under(key("__kind__", "A")) })],
];

const IN_CURRENT_MODE = [
  ["IN supports up to 30 values", filtered(where("a", "IN", range(31)))],
  ["NOT_IN supports up to 10 values", filtered(where("a", "NOT_IN", range(11)))],
  ["IN requires an ArrayValue.", filtered(where("a", "IN", 1))],
  ["non-empty", filtered(where("a", "IN", []))],
  ["Too many disjunctions after normalization", filtered(where("a", "IN", range(6)), where("b", "IN", range(6)))],
  ["Only a single 'NOT_EQUAL' or 'NOT_IN'", filtered(where("a", "!=", 1), where("a", "NOT_IN", [2]))],
  [
    "'NOT_IN' cannot be used in the same query with 'IN' or 'OR'.",
    filtered(where("a", "IN", [1]), where("b", "NOT_IN", [2])),
  ],
  ["same ancestor", task({ filter: or(under(key("A", 1)), where("a", "=", 1)) })],
  ["The maximum is 10 properties", filtered(...range(11).map((i) => where(`p${i}`, ">", 1)))],
  ["equality filter", task({ filter: where("a", "IN", [1, 2]), select: ["a"] })],
];

const IN_CLASSIC_MODE = [
  ["Only one inequality filter per query is supported", filtered(where("a", ">", 1), where("b", ">", 1))],
  ["unsupported composite property operator", task({ filter: or(where("a", "=", 1), where("b", "=", 1)) })],
  ["Filter has 2 properties, expected 1", filtered(where("a", "IN", [1, 2]))],
  ["NOT_EQUAL is not supported in classic mode", filtered(where("a", "!=", 1))],
  ["NOT_IN is not supported in classic mode", filtered(where("a", "NOT_IN", [1]))],
  ["find_nearest is not supported in classic mode", task({ findNearest: {} })],
];

test.each([
  ["current", IN_CURRENT_MODE],
  ["classic", IN_CLASSIC_MODE],
])("%s mode refuses a bad query, and says why", async (mode, own) => {
  const db = await openDb({ mode });
  for (const [fragment, query] of [...IN_BOTH_MODES, ...own]) await refused(db.query(query), fragment);
});

test("a bad aggregation is refused", async () => {
  const db = await openDb();
  const count = { count: {} };
  const sum = (name) => ({ sum: { property: { name } } });
  const cases = [
    ["Aggregations can not be empty.", task(), []],
    [
      "The maximum number of aggregations allowed in an aggregation query is 5. Received: 6",
      task(),
      Array(6).fill(count),
    ],
    ["duplicate alias: property_1.", task(), [count, { ...count, alias: "property_1" }]],
    ["is reserved", task(), [{ ...count, alias: "__n__" }]],
    ["Aggregations are not supported for the property: __key__", task(), [sum("__key__")]],
    ["must be non-negative", task(), [{ count: { upTo: "-1" } }]],
    ["only its projected properties", task({ select: ["a"] }), [sum("b")]],
    ["reserved kinds are not supported", from("__kind__"), [count]],
  ];
  for (const [fragment, query, aggregations] of cases) await refused(db.aggregate(query, aggregations), fragment);
  const classic = await openDb({ mode: "classic" });
  await refused(classic.aggregate(task(), [count]), "not supported in classic mode");
});
