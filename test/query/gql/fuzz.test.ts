// Any text gives a query or INVALID_ARGUMENT. The large inputs would never finish if the work were not linear.
import { fromBinary, isMessage, toBinary, toJson } from "@bufbuild/protobuf";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  AggregationQuerySchema,
  GqlQuerySchema,
  QuerySchema,
} from "../../../src/protocol/generated/full/google/datastore/v1/query_pb.js";
import { StatusError } from "../../../src/protocol/status.js";
import { parseGql, translateGql } from "../../../src/query/gql/gql.js";
import { array, filterOf, gqlQuery, int, partition, refusal, str, translate, valueOf } from "./support.js";

const VALID = [
  "SELECT * FROM T WHERE a = 1 AND ( b > -2.5e3 OR 'x' IN c ) ORDER BY a DESC , b LIMIT 5 OFFSET @c + 2",
  "SELECT DISTINCT ON ( a ) a , T . b FROM T WHERE a NOT IN ARRAY ( NULL , TRUE , @n ) LIMIT FIRST ( @c , @n )",
  "SELECT __key__ WHERE __key__ HAS ANCESTOR KEY ( PROJECT ( 'p' ) , NAMESPACE ( \"n\" ) , `A` , 1 , B , 'x\\n' )",
  "SELECT COUNT ( * ) AS n , SUM ( a ) FROM T WHERE a IS NULL OR b CONTAINS BLOB ( 'YQ' )",
  "AGGREGATE COUNT_UP_TO ( 5 ) , AVG ( a ) OVER ( SELECT * WHERE DATETIME ( '2013-09-29T09:30:20.2-08:00' ) <= a )",
  "SELECT * FROM T WHERE ANCESTOR IS KEY ( 'A' , :n ) AND a == DATE ( 2020 , 1 , 2 ) LIMIT 1 , 2 ;",
  "SELECT * FROM T WHERE a IN ( TIME ( '09:30:20' ) , GEOPT ( 1 , 2.5 ) ) HINT ORDER_FIRST",
];

const piece = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom(...VALID.flatMap((text) => text.split(" "))) },
  fc.constantFrom("", "'", '"', "`", "\\", "\n", "@", "@1", "-", "0", "9".repeat(19), "1e999", "\0"),
  fc.string({ unit: "binary", maxLength: 3 }),
);

const mutationOf = (separator) =>
  fc
    .tuple(fc.constantFrom(...VALID), fc.array(fc.tuple(fc.nat(), fc.nat(2), piece), { minLength: 1, maxLength: 3 }))
    .map(([text, edits]) => {
      const parts = text.split(separator);
      for (const [at, removed, inserted] of edits) parts.splice(at % parts.length, removed, inserted);
      return parts.join(separator);
    });

/** Whether the text gave a query. Fails unless that query survives encoding, or the refusal is short and has a place. */
function parses(text, appEngineSpellings) {
  let statement;
  try {
    statement = parseGql(gqlQuery(text), partition, { appEngineSpellings });
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    expect(error.status).toBe("INVALID_ARGUMENT");
    expect(error.message).toMatch(/line \d+, column \d+/);
    expect(error.message).not.toContain("Was expecting: .");
    expect(error.message.length).toBeLessThan(400);
    return false;
  }
  const schema = isMessage(statement, QuerySchema) ? QuerySchema : AggregationQuerySchema;
  expect(toJson(schema, fromBinary(schema, toBinary(schema, statement)))).toEqual(toJson(schema, statement));
  return true;
}

describe("any text gives a query or INVALID_ARGUMENT", () => {
  test.each(VALID)("the seed %s is valid", (text) => expect(parses(text, true)).toBe(true));

  test.each([
    ["random text", fc.string({ unit: "binary" }).chain((text) => fc.constantFrom(text, `SELECT * WHERE ${text}`)), 0],
    ["random tokens", fc.array(piece).map((pieces) => `SELECT ${pieces.join(" ")}`), 50],
    ["valid queries with tokens changed", mutationOf(" "), 50],
    ["valid queries with characters changed", mutationOf(""), 50],
  ])("%s", (_, texts, leastAccepted) => {
    let accepted = 0;
    const property = fc.property(texts, (text) => {
      const strict = parses(text, false);
      if (parses(text, true)) accepted++;
      // App Engine's spellings only add to the language.
      if (strict) expect(translate(text, { appEngineSpellings: true })).toEqual(translate(text));
    });
    fc.assert(property, { seed: 1, numRuns: 4000 });
    expect(accepted).toBeGreaterThanOrEqual(leastAccepted);
  });

  test("damaged bytes", () => {
    const encoded = toBinary(GqlQuerySchema, gqlQuery(VALID[1]));
    const damage = fc.array(fc.tuple(fc.nat(encoded.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.property(damage, (edits) => {
      const bytes = encoded.slice();
      for (const [at, byte] of edits) bytes[at] = byte;
      let query;
      try {
        query = translateGql(bytes, partition, "query");
      } catch (error) {
        expect(error).toMatchObject({ status: "INVALID_ARGUMENT" });
        return;
      }
      expect(fromBinary(QuerySchema, query).projection).not.toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

test("any text can be quoted as a string or a name", () => {
  const quote = (text, mark) => mark + text.replace(/[\\'"`]/g, "\\$&").replaceAll("\n", "\\n") + mark;
  const unit = fc.oneof(fc.constantFrom(..."\\'\"`\n%_."), fc.string({ unit: "binary", maxLength: 1 }));
  const property = fc.property(fc.string({ unit }), (text) => {
    const { property, value } = filterOf(`${quote(`a${text}`, "`")} = ${quote(text, "'")}`).propertyFilter;
    expect([property.name, value]).toEqual([`a${text}`, str(text)]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

describe("10 MiB", () => {
  const fill = (unit) => unit.repeat((10 * 1024 * 1024) / unit.length);

  test.each([
    ["of parentheses", () => fill("("), "Parentheses nest more than 100 deep."],
    ["of nested arrays", () => `a IN ${fill("ARRAY(")}`, "Parentheses nest more than 100 deep."],
    ["of digits", () => `a = ${fill("9")}`, "Invalid integer literal"],
    ["of digits with a point", () => `a = ${fill("9")}.`, "Invalid double literal"],
    ["of digits in a binding", () => `a = @${fill("9")}`, "Absent positional binding"],
    ["of array elements", () => `a IN ARRAY(${fill("1,")}1)`, "more than 50000 tokens"],
    ["of conditions", () => fill("a = 1 OR "), "more than 50000 tokens"],
    ["of dotted names", () => fill("a."), "more than 50000 tokens"],
    ["of key elements", () => `a = KEY(${fill("A,1,")}`, "more than 50000 tokens"],
    ["of an unclosed string", () => `a = '${fill("''")}`, "Lexical error"],
    ["of a time", () => `a = DATETIME('${fill("1")}')`, "Invalid datetime text"],
    ["of a blob", () => `a = BLOB('${fill("A")}=')`, "Invalid blob text"],
    ["of a misplaced name", () => `a ${fill("é")}`, "Encountered"],
    ["of line breaks", () => fill("\n"), "line 10485761, column 1."],
  ])("%s is refused in few words", (_, where, fragment) => {
    const message = refusal(() => filterOf(where()));
    expect(message).toContain(fragment);
    expect(message.length).toBeLessThan(400);
  });

  test("of one literal is read", () => {
    expect(valueOf(`${fill("0")}1`)).toEqual(int(1));
    expect(valueOf(`0.5${fill("0")}`)).toEqual({ doubleValue: 0.5 });
    expect(valueOf(`'${fill("\\n")}'`).stringValue).toHaveLength(5 * 1024 * 1024);
  });
});

test("a large binding may be used once, and a small one often, but not a large one often", () => {
  const uses = (count, value) => () =>
    filterOf(Array(count).fill("a = @v").join(" OR "), { namedBindings: { v: { value } } });
  expect(uses(1, str("x".repeat(2_000_000)))().propertyFilter.value.stringValue).toHaveLength(2_000_000);
  expect(uses(300, str("x".repeat(1500)))().compositeFilter.filters).toHaveLength(300);
  expect(refusal(uses(10_000, str("x".repeat(2_000_000))))).toContain("Repeated bindings");
  expect(refusal(uses(10_000, array(...Array(10_000).fill(int(1)))))).toContain("Repeated bindings");
});

test("the deepest filter that is accepted can be decoded again", () => {
  const nested = (depth) => `${"a = 1 OR (".repeat(depth)}a IN ARRAY(KEY(A, 1))${")".repeat(depth)}`;
  expect(parses(`AGGREGATE COUNT(*) OVER (SELECT * WHERE ${nested(40)})`, false)).toBe(true);
  expect(refusal(() => filterOf(nested(41)))).toContain("AND and OR nest more than 40 deep.");
});
