import { describe, expect, test } from "vitest";
import { int, refusal, translate } from "./support.js";

const messageFor = (text, fields?) => refusal(() => translate(text, fields));

describe("a syntax error gives the place and what was expected", () => {
  test.each([
    ["", 'Encountered "<EOF>" at line 1, column 1. Was expecting one of: SELECT, AGGREGATE.'],
    ["DELETE FROM T", 'Encountered "DELETE" at line 1, column 1. Was expecting one of: SELECT, AGGREGATE.'],
    ["SELECT 1", 'Encountered "1" at line 1, column 8. Was expecting one of: DISTINCT, "*", a property.'],
    [
      "SELECT *\r\nFROM T\r\n  WERE a = 1",
      'Encountered "WERE" at line 3, column 3. Was expecting one of: WHERE, ORDER, LIMIT, OFFSET, the end of the query.',
    ],
    ["SELECT * WHERE (a = 1", 'Encountered "<EOF>" at line 1, column 22. Was expecting one of: AND, OR, ")".'],
    [
      "SELECT * WHERE a LIKE 'x'",
      'Encountered "LIKE" at line 1, column 18. ' +
        'Was expecting one of: "=", "!=", "<", "<=", ">", ">=", IN, NOT, CONTAINS, IS, HAS.',
    ],
    [
      "SELECT * WHERE count > 1",
      'Encountered "count" at line 1, column 16. Was expecting one of: "(", a value, a property. ' +
        "COUNT is a keyword; as a name it is `count`.",
    ],
    [
      "SELECT * WHERE a = 'x",
      "Lexical error at line 1, column 22. Encountered: <EOF>. " +
        "Was expecting the ' that closes the one at line 1, column 20.",
    ],
  ])("%j", (text, message) => expect(messageFor(text)).toBe(message));
});

describe("what the grammar lacks", () => {
  test.each([
    ["SELECT * LIMIT 1 WHERE a = 1", 'Encountered "WHERE"'],
    ["SELECT * OFFSET 1 LIMIT 1", 'Encountered "LIMIT"'],
    ["SELECT * FROM A, B", 'Encountered ","'],
    ["SELECT * FROM A JOIN B", 'Encountered "JOIN"'],
    ["SELECT * FROM a.b", 'Encountered "."'],
    ["SELECT * FROM 1st", 'Encountered "1"'],
    ['SELECT * FROM "T"', "Names are quoted with backticks."],
    ["SELECT * FROM ``", "A quoted name cannot be empty."],
    ["SELECT * FROM `a\nb`", "Lexical error at line 1, column 17."],
    ["SELECT * FROM my-kind", "Lexical error at line 1, column 17."],
    ["SELECT * -- all", "Lexical error at line 1, column 10."],
    ["SELECT *\u00a0FROM T", "invisible character"],
    ["SELECT *, a", 'Encountered ","'],
    ["SELECT DISTINCT *", 'Encountered "*"'],
    ["SELECT DISTINCT ON (a) b", 'The DISTINCT ON property "a" is not selected.'],
    ["SELECT * FROM T GROUP BY a", 'Encountered "GROUP"'],
    ["SELECT * WHERE a = 1 + 1", 'Encountered "+"'],
    ["SELECT * WHERE a = b", "A string goes in single or double quotes."],
    ["SELECT * WHERE a = ‘b’", "Strings take straight quotes."],
    ["SELECT * WHERE 1 = 1", "Was expecting: a property."],
    ["SELECT * WHERE NOT (a = 1)", 'Encountered "NOT"'],
    ["SELECT * WHERE a <> 1", "Cloud GQL writes != for that."],
    ["SELECT * WHERE a IS NOT NULL", "Cloud GQL writes != NULL."],
    ["SELECT * WHERE a IS 1", "Was expecting: NULL."],
    ["SELECT * WHERE NULL IS a", 'Encountered "IS"'],
    ["SELECT * WHERE 1 NOT IN a", 'Encountered "NOT"'],
    ["SELECT * WHERE 1 CONTAINS a", 'Encountered "CONTAINS"'],
    ["SELECT * WHERE __key__ HAS DESCENDANT @s", "Was expecting: ANCESTOR."],
    ["SELECT * WHERE @s HAS ANCESTOR __key__", "Was expecting: DESCENDANT."],
    ["SELECT * WHERE a = @", "Lexical error at line 1, column 21."],
    ["SELECT * WHERE a = FOO(1)", 'Unknown function "FOO". At line 1, column 20.'],
    ["SELECT COUNT(a)", 'Was expecting: "*".'],
    ["SELECT COUNT(*), a", "Was expecting one of: COUNT, COUNT_UP_TO, SUM, AVG."],
    ["SELECT COUNT_UP_TO(@n)", "Was expecting: an integer."],
    ["SELECT COUNT(*) FROM T LIMIT 1", "AGGREGATE COUNT(*) OVER (SELECT ...)"],
    ["SELECT COUNT(*) FROM T ORDER BY a", "AGGREGATE COUNT(*) OVER (SELECT ...)"],
    ["AGGREGATE COUNT(*) FROM T", 'Was expecting one of: AS, ",", OVER.'],
    ["AGGREGATE COUNT(*) OVER (SELECT COUNT(*))", 'Encountered "COUNT" at line 1, column 33.'],
    ["AGGREGATE COUNT(*) OVER (SELECT *) LIMIT 1", 'Encountered "LIMIT"'],
  ])("%j", (text, fragment) => expect(messageFor(text)).toContain(fragment));
});

describe("limits and offsets", () => {
  test.each([
    ["LIMIT -1", "The limit -1 is < 0. At line 1, column 16."],
    ["OFFSET -1", "The offset -1 is < 0."],
    ["LIMIT 2147483648", "The limit 2147483648 is too large."],
    ["OFFSET @c + 2147483648", "The offset 2147483648 is too large."],
    ["LIMIT 1.0", "Was expecting one of: FIRST, an integer, a binding."],
    ["LIMIT @s", "Binding site @s for limit bound to non-integer value parameter."],
    ["OFFSET @s", "Binding site @s for offset bound to non-integer value parameter."],
    ["LIMIT FIRST(1, 2)", "Expected limit cursor instead of 2."],
    ["LIMIT FIRST(1, @n)", "Binding site @n for limit bound to non-cursor parameter."],
    ["LIMIT FIRST(@c, @d)", "Binding site @d for limit count bound to cursor parameter."],
    ["OFFSET 5 + @c", "Expected offset cursor instead of 5."],
    ["OFFSET @c + @d", "Binding site @d for offset count bound to cursor parameter."],
    ["OFFSET @c +17", 'Put a space after "+"'],
  ])("%s", (clause, fragment) => expect(messageFor(`SELECT * ${clause}`)).toContain(fragment));
});

describe("bindings", () => {
  const one = { value: int(1) };

  test.each([
    ["a = @x", {}, "Absent named binding: x. At line 1, column 20."],
    ["a = @N", {}, "Absent named binding: N."],
    ["a = @toString", {}, "Absent named binding: toString."],
    ["a = @__proto__", {}, "Absent named binding: __proto__."],
    ["a = @1 AND b = @2", { positionalBindings: [one] }, "Absent positional binding: 2."],
    ["a = @0", { positionalBindings: [one] }, "Absent positional binding: 0."],
    ["a = @2", { positionalBindings: [one, one] }, "Unused positional binding: 1."],
    ["a = @1", { positionalBindings: [{}] }, "A GQL query parameter is empty."],
    ["a = 1", { namedBindings: { x: {} } }, "A GQL query parameter is empty."],
    ["a = @c", {}, "Binding site @c for value bound to non-value parameter."],
    ["a IN ARRAY(@c)", {}, "Binding site @c for value bound to non-value parameter."],
    ...["", "1a", "a-b", "é", "__a__"].map((name) => ["a = 1", { namedBindings: { [name]: one } }, `name "${name}".`]),
  ])("%s with %j", (where, fields, fragment) => {
    expect(messageFor(`SELECT * WHERE ${where}`, fields)).toContain(fragment);
  });

  test.each([
    ["* WHERE a = 25", "25"],
    ["* WHERE 2.5 < a", "2.5"],
    ["* WHERE a = 'x'", "'x'"],
    ["* WHERE a = TRUE", "TRUE"],
    ["* WHERE a IS NULL", "NULL"],
    ["* WHERE a = KEY(A, 1)", "KEY"],
    ["* WHERE a = BLOB('')", "BLOB"],
    ["* WHERE a = DATETIME('2020-01-01T00:00:00Z')", "DATETIME"],
    ["* WHERE a IN ARRAY(@n)", "ARRAY"],
    ["* LIMIT 5", "5"],
    ["* OFFSET @c + 5", "5"],
    ["COUNT_UP_TO(5)", "5"],
  ])("without allow_literals, SELECT %s is refused", (rest, literal) => {
    expect(messageFor(`SELECT ${rest}`, { allowLiterals: false })).toContain(
      `Disallowed literal: ${literal}. At line 1`,
    );
  });
});
