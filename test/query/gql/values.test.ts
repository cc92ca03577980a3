import { describe, expect, test } from "vitest";
import { int, key, partition, refusal, str, translate, valueOf } from "./support.js";

const KEYWORDS =
  `AGGREGATE ANCESTOR AND AS ASC AVG BY CHILD CONTAINS COUNT COUNT_UP_TO DESC DESCENDANT DISTINCT FALSE FROM
  GROUP HAS IN IS LIMIT NOT NULL OFFSET ON OR ORDER PARENT SELECT SUM TRUE WHERE`.split(/\s+/);
const NOT_KEYWORDS = `ALL ANY BETWEEN BINARY CURSOR DIV EXISTS HAVING JOIN LIKE MOD REGEXP RLIKE SUBSET SUPERSET XOR
  KEY BLOB DATETIME FIRST ARRAY PROJECT NAMESPACE OVER HINT DATE TIME`.split(/\s+/);

/** Uses a name in every place that takes one, and gives what each became. */
function namesFrom(written) {
  const query = translate(
    `SELECT ${written} FROM ${written} WHERE ${written} = KEY(${written}, 1) ORDER BY ${written} LIMIT 1`,
  );
  const { property, value } = query.filter.propertyFilter;
  return new Set([
    query.projection[0].property.name,
    query.kind[0].name,
    property.name,
    value.keyValue.path[0].kind,
    query.order[0].property.name,
  ]);
}

describe("names", () => {
  test.each([
    ...["foo", "Foo", "bar17", "x_y", "big$bux", "$", "__qux__", "é", "名前", "ſelect", "a😀"].map((name) => [
      name,
      name,
    ]),
    ...NOT_KEYWORDS.map((word) => [word.toLowerCase(), word.toLowerCase()]),
    ["`fig-bash`", "fig-bash"],
    ["`1 x.y`", "1 x.y"],
    ["`silly``putty`", "silly`putty"],
    ["`a\\n\\`'\"`", "a\n`'\""],
  ])("%s", (written, name) => expect(namesFrom(written)).toEqual(new Set([name])));

  test.each(KEYWORDS)("the keyword %s is a name only in backticks", (keyword) => {
    const word = keyword.toLowerCase();
    expect(namesFrom(`\`${word}\``)).toEqual(new Set([word]));
    expect(refusal(() => translate(`SELECT * FROM ${word}`))).toContain(`as a name it is \`${word}\``);
  });
});

describe("literals", () => {
  test.each([
    ["''", str("")],
    ["'Joe''s \"Diner\"'", str('Joe\'s "Diner"')],
    ['"Expected ""."', str('Expected ".')],
    ["'``\"\"'", str('``""')],
    ["'a\rb;@1 -- é'", str("a\rb;@1 -- é")],
    ["'\\\\\\0\\b\\n\\r\\t\\Z\\'\\\"\\`'", str("\\\0\b\n\r\t\x1a'\"`")],
    ["'\\%\\_'", str("\\%\\_")],
    ["0", int(0)],
    ["-0", int(0)],
    ["+5831", int(5831)],
    ["-37", int(-37)],
    [`${"0".repeat(30)}12`, int(12)],
    ["9223372036854775807", int("9223372036854775807")],
    ["-9223372036854775808", int("-9223372036854775808")],
    ["4.0", { doubleValue: 4 }],
    ["-3.", { doubleValue: -3 }],
    ["+.1", { doubleValue: 0.1 }],
    ["6.022E23", { doubleValue: 6.022e23 }],
    ["314159e-5", { doubleValue: 3.14159 }],
    ["1.e+2", { doubleValue: 100 }],
    ["TRUE", { booleanValue: true }],
    ["false", { booleanValue: false }],
    ["Null", { nullValue: null }],
  ])("%s", (text, value) => expect(valueOf(text)).toEqual(value));

  test.each([
    ["9223372036854775808", "Invalid integer literal"],
    ["-9223372036854775809", "Invalid integer literal"],
    ["1e999", "Invalid double literal"],
    ["NaN", 'Encountered "NaN"'],
    ["Infinity", 'Encountered "Infinity"'],
    ["0x10", 'Encountered "x10"'],
    ["- 1", "Lexical error"],
    ["'a\nb'", "Lexical error"],
    ["'\\R'", "Lexical error"],
    ["'\\z'", "Lexical error"],
    ["'\\u0041'", "Lexical error"],
    ["'\\", "Lexical error"],
  ])("%j is refused", (text, fragment) => expect(refusal(() => valueOf(text))).toContain(fragment));
});

describe("constructed values", () => {
  const path = [{ kind: "A", id: "1" }];

  test.each([
    [
      "KEY(Folder, 'p', `Child`, 5)",
      key([
        { kind: "Folder", name: "p" },
        { kind: "Child", id: "5" },
      ]),
    ],
    ["key (A, '1')", key([{ kind: "A", name: "1" }])],
    ["KEY(PROJECT('p'), NAMESPACE('n'), A, 1)", key(path, { ...partition, projectId: "p", namespaceId: "n" })],
    ["KEY(namespace('n'), A, 1)", key(path, { ...partition, namespaceId: "n" })],
    ["KEY(NAMESPACE(''), A, 1)", key(path, { projectId: "demo", databaseId: "db-1" })],
    ["KEY(PROJECT('p'), A, 1)", key(path, { projectId: "p", databaseId: "db-1" })],
    ["BLOB('')", { blobValue: "" }],
    ["BLOB('YQ')", { blobValue: "YQ==" }],
    ['blob("-_8")', { blobValue: "+/8=" }],
    ["DATETIME('2013-09-29T09:30:20.00002-08:00')", { timestampValue: "2013-09-29T17:30:20.000020Z" }],
    ["datetime('2024-02-29t00:10:00+05:45')", { timestampValue: "2024-02-28T18:25:00Z" }],
    ["DATETIME('2020-01-01T00:00:00-00:30')", { timestampValue: "2020-01-01T00:30:00Z" }],
    ["DATETIME('1969-12-31T23:59:59.5z')", { timestampValue: "1969-12-31T23:59:59.500Z" }],
    ["DATETIME('0001-01-01T00:00:00Z')", { timestampValue: "0001-01-01T00:00:00Z" }],
    ["DATETIME('9999-12-31T23:59:59.999999Z')", { timestampValue: "9999-12-31T23:59:59.999999Z" }],
  ])("%s", (text, value) => expect(valueOf(text)).toEqual(value));

  test.each([
    ["KEY()", 'Encountered ")"'],
    ["KEY(A)", 'Was expecting: ","'],
    ["KEY(A, 1, B)", 'Was expecting: ","'],
    ["KEY(A, 0)", "Invalid key"],
    ["KEY(A, -1)", "Invalid key"],
    ["KEY(A, '')", "Invalid key"],
    ["KEY(A, 1.0)", "Was expecting: an integer or a string"],
    ["KEY(A, @s)", "Bind the whole key"],
    ["KEY(Parent, 1)", "as a name it is `Parent`"],
    ["KEY(NAMESPACE('n'), PROJECT('p'), A, 1)", 'Encountered "("'],
    ["ARRAY()", "Was expecting: a value"],
    ["ARRAY(1,)", "Was expecting: a value"],
    ["BLOB(@s)", "Was expecting: a string"],
    ["BLOB('YQ==')", "Invalid blob text"],
    ["BLOB('+/8')", "Invalid blob text"],
    ["BLOB('Y')", "Invalid blob text"],
  ])("%s is refused", (text, fragment) => expect(refusal(() => valueOf(text))).toContain(fragment));

  test.each([
    "0000-12-31T00:00:00Z",
    "10000-01-01T00:00:00Z",
    "0001-01-01T00:00:00+01:00",
    "9999-12-31T23:00:00-01:00",
    "2013-02-29T00:00:00Z",
    "2013-13-01T00:00:00Z",
    "2013-01-00T00:00:00Z",
    "2013-01-01T24:00:00Z",
    "2013-01-01T00:60:00Z",
    "2016-12-31T23:59:60Z",
    "2013-01-01T00:00:00.Z",
    "2013-01-01T00:00:00.1234567Z",
    "2013-01-01T00:00:00",
    "2013-01-01T00:00:00+00:00",
    "2013-01-01T00:00:00-00:00",
    "2013-01-01T00:00:00+24:00",
    "2013-1-1T00:00:00Z",
    "2013-01-01",
  ])("the time %s is refused", (text) => {
    expect(refusal(() => valueOf(`DATETIME('${text}')`))).toContain(`Invalid datetime text: "${text}".`);
  });
});
