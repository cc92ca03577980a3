import { expect, test } from "vitest";
import { condition, filterOf, refusal, translate, valueOf } from "./support.js";

const appEngine = { appEngineSpellings: true };

test.each([
  ["WHERE ANCESTOR IS KEY(A, 1)", "WHERE __key__ HAS ANCESTOR KEY(A, 1)", "__key__ HAS ANCESTOR KEY(Task, 1)"],
  ["WHERE a == 1 AND 2 == b", "WHERE a = 1 AND b = 2", "Cloud GQL writes a single =."],
  ["WHERE a IN (1, 'b', @n)", "WHERE a IN ARRAY(1, 'b', @n)", "IN ARRAY(1, 2)"],
  ["WHERE a NOT IN (1)", "WHERE a NOT IN ARRAY(1)", "IN ARRAY(1, 2)"],
  ["WHERE a = :n AND b IN :list", "WHERE a = @n AND b IN @list", "@1 and @name"],
  ["LIMIT 10, 5", "LIMIT 5 OFFSET 10", "LIMIT count OFFSET offset"],
  ["LIMIT 1 ; ", "LIMIT 1", "no semicolon"],
  ["ORDER BY a HINT ORDER_FIRST", "ORDER BY a", 'Encountered "HINT"'],
  ["WHERE parent = 1 ORDER BY count", "WHERE `parent` = 1 ORDER BY `count`", "`parent`"],
  ["WHERE a = KEY('A', 1, 'B b', 'x')", "WHERE a = KEY(A, 1, `B b`, 'x')", "KEY(Task, 1)"],
  ["WHERE a = KEY(A, @n, B, @s)", "WHERE a = KEY(A, 7, B, 'text')", "Bind the whole key"],
  ...[
    ["DATETIME('2013-09-29 09:30:20')", "2013-09-29T09:30:20Z"],
    ["DATETIME(2013, 9, 29)", "2013-09-29T00:00:00Z"],
    ["DATETIME(2013, 9, @n, 9, 30, 20, 5)", "2013-09-07T09:30:20.000005Z"],
    ["DATE('2013-09-29')", "2013-09-29T00:00:00Z"],
    ["date(13, 9, 29)", "0013-09-29T00:00:00Z"],
    ["TIME('09:30:20')", "1970-01-01T09:30:20Z"],
    ["TIME(9)", "1970-01-01T09:00:00Z"],
    ["TIME(9, 30, 20, 999999)", "1970-01-01T09:30:20.999999Z"],
  ].map(([cast, time]) => [`WHERE a = ${cast}`, `WHERE a = DATETIME('${time}')`, "DATETIME('"]),
])("%s means %s, and is otherwise refused with advice", (spelling, cloudSpelling, advice) => {
  const expected = translate(`SELECT * FROM T ${cloudSpelling}`);
  expect(translate(`SELECT * FROM T ${spelling}`, appEngine)).toEqual(expected);
  expect(translate(`SELECT * FROM T ${cloudSpelling}`, appEngine)).toEqual(expected);
  expect(refusal(() => translate(`SELECT * FROM T ${spelling}`))).toContain(advice);
});

test("positional bindings", () => {
  const value = { booleanValue: true };
  expect(valueOf(":1", { ...appEngine, positionalBindings: [{ value }] })).toEqual(value);
});

test("GEOPT", () => {
  expect(valueOf("GEOPT(37.5, -122)", appEngine)).toEqual({ geoPointValue: { latitude: 37.5, longitude: -122 } });
  expect(refusal(() => valueOf("GEOPT(1, 2)"))).toMatch(/^Unknown function "GEOPT"\..*a binding/);
});

test("COUNT is a function before a parenthesis, and a name elsewhere", () => {
  expect(translate("SELECT count, sum", appEngine)).toEqual(translate("SELECT `count`, `sum`"));
  expect(translate("SELECT SUM(count) AS sum;", appEngine)).toEqual(translate("SELECT SUM(`count`) AS `sum`"));
});

test("where the two clash, Cloud GQL wins", () => {
  expect(filterOf('T.a = "x\\n"', appEngine)).toEqual(condition("a", "EQUAL", { stringValue: "x\n" }));
});

test.each([
  ["LIMIT 1, 2 OFFSET 3", 'Encountered "OFFSET"'],
  ["LIMIT @c, 2", "bound to cursor parameter"],
  ["; SELECT *", 'Encountered "SELECT"'],
  ["HINT FAST", "ORDER_FIRST, FILTER_FIRST, ANCESTOR_FIRST"],
  ["WHERE a IN ()", "Was expecting: a value."],
  ["WHERE a = KEY('agZzfmRlbW9yCgsSBFRhc2sYAQw')", "a URL-safe key is not supported"],
  ["WHERE a = KEY('A', @list)", "Invalid key"],
  ["WHERE a = DATE(2013, 2, 29)", "Was expecting DATE("],
  ["WHERE a = DATE(2013, 1, 1, 1)", "Was expecting DATE("],
  ["WHERE a = DATE(9223372036854775807, 1, 1)", "Was expecting DATE("],
  ["WHERE a = DATETIME(2013, 1)", "Was expecting DATETIME("],
  ["WHERE a = DATETIME('yesterday')", "Invalid datetime text"],
  ["WHERE a = TIME(24)", "Was expecting TIME("],
  ["WHERE a = TIME(1.5)", "Was expecting TIME("],
  ["WHERE a = TIME(1, 1, 1, 1000000)", "Was expecting TIME("],
  ["WHERE a = GEOPT(91, 0)", "Was expecting GEOPT("],
  ["WHERE a = GEOPT(1, '2')", "Was expecting GEOPT("],
])("%s is refused", (rest, fragment) => {
  expect(refusal(() => translate(`SELECT * FROM T ${rest}`, appEngine))).toContain(fragment);
});

test("a list in parentheses is a literal", () => {
  expect(refusal(() => filterOf("a IN (:n)", { ...appEngine, allowLiterals: false }))).toContain("Disallowed literal");
});
