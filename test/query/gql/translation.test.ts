import { fromBinary, toBinary, toJson } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import {
  AggregationQuerySchema,
  GqlQuerySchema,
  QuerySchema,
} from "../../../src/protocol/generated/full/google/datastore/v1/query_pb.js";
import { translateGql } from "../../../src/query/gql/gql.js";
import { and, array, condition, filterOf, gqlQuery, int, key, or, partition, refusal, str } from "./support.js";
import { translate } from "./support.js";

const kind = [{ name: "T" }];
const references = (...names) => names.map((name) => ({ name }));
const projection = (...names) => names.map((name) => ({ property: { name } }));
const order = (name, direction) => ({ property: { name }, direction });
const equals = (name, n) => condition(name, "EQUAL", int(n));
const task = key([{ kind: "Task", id: "1" }]);

describe("clauses", () => {
  test.each([
    ["SELECT *", {}],
    ["SELECT * FROM T", { kind }],
    [" \tsElEcT\r\n*\nfrom T\f", { kind }],
    ["SELECT __key__ FROM T", { kind, projection: projection("__key__") }],
    ["SELECT a, b.c FROM T", { kind, projection: projection("a", "b.c") }],
    ["SELECT DISTINCT a, b FROM T", { kind, projection: projection("a", "b"), distinctOn: references("a", "b") }],
    ["SELECT DISTINCT ON (a) a, b FROM T", { kind, projection: projection("a", "b"), distinctOn: references("a") }],
    ["SELECT DISTINCT ON (a, b) * FROM T", { kind, distinctOn: references("a", "b") }],
    [
      "SELECT * ORDER BY a, b ASC, c DESC",
      { order: [order("a", "ASCENDING"), order("b", "ASCENDING"), order("c", "DESCENDING")] },
    ],
    ["SELECT * LIMIT 5", { limit: 5 }],
    ["SELECT * LIMIT 0", { limit: 0 }],
    ["SELECT * LIMIT 2147483647 OFFSET 2147483647", { limit: 2147483647, offset: 2147483647 }],
    ["SELECT * LIMIT @n", { limit: 7 }],
    ["SELECT * LIMIT @c", { endCursor: "AQID" }],
    ["SELECT * LIMIT FIRST(@c, 5)", { endCursor: "AQID", limit: 5 }],
    ["SELECT * LIMIT first(@n, @c)", { endCursor: "AQID", limit: 7 }],
    ["SELECT * OFFSET 5", { offset: 5 }],
    ["SELECT * OFFSET @c", { startCursor: "AQID" }],
    ["SELECT * OFFSET @c + 17", { startCursor: "AQID", offset: 17 }],
    ["SELECT * OFFSET @c + +17", { startCursor: "AQID", offset: 17 }],
    ["SELECT * OFFSET @c+@n", { startCursor: "AQID", offset: 7 }],
    ["SELECT * LIMIT FIRST(3, @d) OFFSET @c + 2", { startCursor: "AQID", offset: 2, endCursor: "BAUG", limit: 3 }],
  ])("%s", (text, query) => expect(translate(text)).toEqual(query));
});

describe("conditions", () => {
  test.each([
    ["p = 1", equals("p", 1)],
    ["1 = p", equals("p", 1)],
    ["p CONTAINS 1", equals("p", 1)],
    ["1 IN p", equals("p", 1)],
    ["p IN 1", equals("p", 1)],
    ["p IS NULL", condition("p", "EQUAL", { nullValue: null })],
    ["p = NULL", condition("p", "EQUAL", { nullValue: null })],
    ["NULL = p", condition("p", "EQUAL", { nullValue: null })],
    ["p != 7", condition("p", "NOT_EQUAL", int(7))],
    ["7 != p", condition("p", "NOT_EQUAL", int(7))],
    ["p<7", condition("p", "LESS_THAN", int(7))],
    ["7>p", condition("p", "LESS_THAN", int(7))],
    ["p <= 7", condition("p", "LESS_THAN_OR_EQUAL", int(7))],
    ["7 >= p", condition("p", "LESS_THAN_OR_EQUAL", int(7))],
    ["p > 7", condition("p", "GREATER_THAN", int(7))],
    ["7 < p", condition("p", "GREATER_THAN", int(7))],
    ["p >= 7", condition("p", "GREATER_THAN_OR_EQUAL", int(7))],
    ["@n <= p", condition("p", "GREATER_THAN_OR_EQUAL", int(7))],
    ["p IN ARRAY(1, 'a', @n)", condition("p", "IN", array(int(1), str("a"), int(7)))],
    ["p IN @list", condition("p", "IN", array(int(1), int(2)))],
    ["p CONTAINS @list", condition("p", "IN", array(int(1), int(2)))],
    ["p NOT IN array(1)", condition("p", "NOT_IN", array(int(1)))],
    ["p NOT IN @list", condition("p", "NOT_IN", array(int(1), int(2)))],
    ["__key__ HAS ANCESTOR KEY(Task, 1)", condition("__key__", "HAS_ANCESTOR", task)],
    ["KEY(Task, 1) HAS DESCENDANT __key__", condition("__key__", "HAS_ANCESTOR", task)],
    ["((p = 1))", equals("p", 1)],
    ["a = 1 AND b = 2 AND c = 3", and(equals("a", 1), equals("b", 2), equals("c", 3))],
    ["a = 1 OR b = 2 AND c = 3", or(equals("a", 1), and(equals("b", 2), equals("c", 3)))],
    ["a = 1 AND b = 2 OR c = 3", or(and(equals("a", 1), equals("b", 2)), equals("c", 3))],
    ["(a = 1 OR b = 2) AND (c = 3)", and(or(equals("a", 1), equals("b", 2)), equals("c", 3))],
  ])("%s", (text, filter) => expect(filterOf(text)).toEqual(filter));
});

describe("a property prefixed with the kind", () => {
  test.each([
    ["T.name", "name"],
    ["T.T.name", "T.name"],
    ["T.`T.name`", "T.name"],
    ["`T.name`", "T.name"],
    ["`T`.a.b", "a.b"],
    ["T", "T"],
    ["t.name", "t.name"],
    ["Other.name", "Other.name"],
  ])("%s is %s in every clause", (written, name) => {
    expect(
      translate(`SELECT DISTINCT ON (${written}) ${written} FROM T WHERE ${written} > 1 ORDER BY ${written}`),
    ).toEqual({
      kind,
      projection: projection(name),
      distinctOn: references(name),
      filter: condition(name, "GREATER_THAN", int(1)),
      order: [order(name, "ASCENDING")],
    });
    expect(translate(`SELECT SUM(${written}) FROM T`).aggregations).toEqual([{ sum: { property: { name } } }]);
  });
});

describe("aggregations", () => {
  test.each([
    ["SELECT COUNT(*)", [{ count: {} }], {}],
    ["select count(*) as n from T where a = 1", [{ count: {}, alias: "n" }], { kind, filter: equals("a", 1) }],
    ["SELECT COUNT_UP_TO(0) FROM T", [{ count: { upTo: "0" } }], { kind }],
    [
      "SELECT SUM(a.b) AS `the sum`, AVG(c), COUNT_UP_TO(5) FROM T",
      [
        { sum: { property: { name: "a.b" } }, alias: "the sum" },
        { avg: { property: { name: "c" } } },
        { count: { upTo: "5" } },
      ],
      { kind },
    ],
    [
      "AGGREGATE AVG(T.a) AS mean, COUNT(*) OVER (SELECT a FROM T ORDER BY a DESC LIMIT 5 OFFSET @c)",
      [{ avg: { property: { name: "a" } }, alias: "mean" }, { count: {} }],
      { kind, projection: projection("a"), order: [order("a", "DESCENDING")], limit: 5, startCursor: "AQID" },
    ],
  ])("%s", (text, aggregations, nestedQuery) => expect(translate(text)).toEqual({ aggregations, nestedQuery }));
});

describe("bindings", () => {
  const positionalBindings = [{ value: int(1) }, { cursor: "AQID" }];

  test("both styles mix, repeat, and need no literals", () => {
    const text = "SELECT * WHERE a = @1 AND b = @n AND c = @1 LIMIT @n OFFSET @2";
    expect(translate(text, { positionalBindings, allowLiterals: false })).toEqual({
      filter: and(equals("a", 1), equals("b", 7), equals("c", 1)),
      limit: 7,
      startCursor: "AQID",
    });
  });

  test.each(["limit", "$a_1", "_", "__a", "constructor"])("one may be called %s", (name) => {
    expect(filterOf(`p = @${name}`, { namedBindings: { [name]: { value: int(3) } } })).toEqual(equals("p", 3));
  });

  test.each([
    { geoPointValue: { latitude: 1, longitude: 2 } },
    { doubleValue: "NaN" },
    { integerValue: "5", meaning: 18 },
    { stringValue: "' OR a = @1" },
  ])("a bound value arrives unchanged: %j", (value) => {
    expect(filterOf("p = @v", { namedBindings: { v: { value } } })).toEqual(condition("p", "EQUAL", value));
  });
});

describe("translateGql", () => {
  const encode = (text) => toBinary(GqlQuerySchema, gqlQuery(text));

  test("gives the encoded query", () => {
    const encoded = translateGql(encode("SELECT * FROM T WHERE a = @n"), partition, "query");
    expect(toJson(QuerySchema, fromBinary(QuerySchema, encoded))).toEqual({ kind, filter: equals("a", 7) });
  });

  test("gives the encoded aggregation", () => {
    const encoded = translateGql(encode("SELECT COUNT(*) FROM T"), partition, "aggregation");
    expect(toJson(AggregationQuerySchema, fromBinary(AggregationQuerySchema, encoded))).toEqual({
      nestedQuery: { kind },
      aggregations: [{ count: {} }],
    });
  });

  test.each([
    [encode("SELECT COUNT(*)"), "query", "Expecting ENTITY_QUERY, but got AGGREGATION_QUERY."],
    [encode("SELECT *"), "aggregation", "Expecting AGGREGATION_QUERY, but got ENTITY_QUERY."],
    [encode("SELECT *;"), "query", "Lexical error"],
    [new Uint8Array(), "query", 'Encountered "<EOF>"'],
    [Uint8Array.of(0x0a, 0x05, 0x41), "query", "Malformed protobuf"],
    [Uint8Array.of(0x0a, 0x01, 0xff), "query", "Malformed protobuf"],
  ])("refusal %#", (encoded, expected, fragment) => {
    expect(refusal(() => translateGql(encoded, partition, expected))).toContain(fragment);
  });
});
