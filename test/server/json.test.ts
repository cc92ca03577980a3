import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decode, encode, grpcPath, key, start, upsert } from "./server.js";

const commitText = (properties) => JSON.stringify(upsert("a", "@")).replace('"@"', () => properties);

/** Stores properties given as JSON text, and gives the lookup's reply and the properties in it. */
async function roundTrip({ json }, properties) {
  expect((await json("commit", commitText(properties))).error).toBeUndefined();
  const { text, found } = await json("lookup", { keys: [key("a")] });
  return { text, properties: found[0].entity.properties };
}

/** Entities `depth` deep, each inside an array. Built as text, since JSON.stringify recurses. */
function nested(depth) {
  const open = '{"p":{"arrayValue":{"values":[{"entityValue":{"properties":';
  return `${open.repeat(depth)}{"p":{"arrayValue":{"values":[{"geoPointValue":{"latitude":1}}]}}}${"}}]}}}".repeat(depth)}`;
}

describe("values", () => {
  test.each([
    '{"nullValue":null}',
    '{"booleanValue":false}',
    '{"integerValue":"0"}',
    '{"integerValue":"9223372036854775807"}',
    '{"integerValue":"-9223372036854775808"}',
    '{"doubleValue":0}',
    '{"doubleValue":-0.0}',
    '{"doubleValue":5e-324}',
    '{"doubleValue":1.7976931348623157e+308}',
    '{"doubleValue":"NaN"}',
    '{"doubleValue":"-Infinity"}',
    '{"timestampValue":"0001-01-01T00:00:00Z"}',
    '{"timestampValue":"1969-12-31T23:59:59.999999Z"}',
    '{"timestampValue":"9999-12-31T23:59:59.999999Z"}',
    '{"timestampValue":"2024-02-29T00:00:00.000001Z"}',
    '{"stringValue":""}',
    '{"stringValue":"\ufeff京都 😀\\u0000"}',
    '{"blobValue":""}',
    '{"blobValue":"+/8A"}',
    '{"geoPointValue":{}}',
    '{"geoPointValue":{"latitude":-0.0,"longitude":180}}',
    '{"keyValue":{"partitionId":{"projectId":"demo"},"path":[{"kind":"K","id":"9007199254740993"}]}}',
    '{"entityValue":{}}',
    '{"arrayValue":{}}',
    '{"arrayValue":{"values":[{"nullValue":null},{"doubleValue":-0.0}]}}',
    '{"meaning":15,"stringValue":"text","excludeFromIndexes":true}',
  ])("%s comes back as it was written", async (value) => {
    expect((await roundTrip(await start(), `{"p":${value}}`)).text).toContain(`{"p":${value}}`);
  });

  test.each([
    ['{"nullValue":"NULL_VALUE"}', { nullValue: null }],
    ['{"null_value":0}', { nullValue: null }],
    ['{"integer_value":5}', { integerValue: "5" }],
    ['{ "integerValue" : 9007199254740993 }', { integerValue: "9007199254740993" }],
    ['{"integer_value":-9223372036854775808}', { integerValue: "-9223372036854775808" }],
    [
      '{"keyValue":{"path":[{"kind":"K","id":9007199254740993}]}}',
      { keyValue: { path: [{ id: "9007199254740993" }] } },
    ],
    ['{"doubleValue":"1.5"}', { doubleValue: 1.5 }],
    ['{"blobValue":"-_8"}', { blobValue: "+/8=" }],
    ['{"timestampValue":"2020-01-01T09:00:00.123456789+09:00"}', { timestampValue: "2020-01-01T00:00:00.123456Z" }],
  ])("%s is read too", async (value, expected) => {
    expect((await roundTrip(await start(), `{"p":${value}}`)).properties.p).toMatchObject(expected);
  });

  test("text that looks like a long integer or like the mark for -0 stays text", async () => {
    const texts = ['{"id":9007199254740993}', ',"id":9007199254740993,', '"\\ud800"', "\\ud800"];
    const properties = {
      zero: { doubleValue: "-0" },
      ...Object.fromEntries(texts.map((text) => [text, { stringValue: text }])),
    };
    const stored = await roundTrip(await start(), JSON.stringify(properties));
    expect(stored.properties).toEqual({ ...properties, zero: { doubleValue: -0 } });
  });

  test("random values written over gRPC read the same as JSON, and survive being written back", async () => {
    const started = await start();
    const value = fc.oneof(
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((n) => ({ integerValue: String(n) })),
      fc.double().map((n) => ({ doubleValue: Number.isFinite(n) ? n : String(n) })),
      fc.string({ unit: "binary" }).map((text) => ({ stringValue: text })),
      fc.uint8Array().map((bytes) => ({ blobValue: Buffer.from(bytes).toString("base64") })),
    );
    const property = fc.asyncProperty(fc.array(value, { minLength: 1 }), async (values) => {
      const properties = { p: { arrayValue: { values } } };
      await started.call(grpcPath("commit"), encode("commit", { projectId: "demo", ...upsert("a", properties) }));
      const { text, found } = await started.json("lookup", { keys: [key("a")] });
      expect(found[0].entity.properties).toEqual(properties);

      await roundTrip(started, /"properties":(.*)},"version"/s.exec(text)[1]);
      const { reply } = await started.call(
        grpcPath("lookup"),
        encode("lookup", { projectId: "demo", keys: [key("a")] }),
      );
      expect(decode("lookup", reply).found[0].entity.properties).toEqual(properties);
    });
    await fc.assert(property, { seed: 20260101, numRuns: 60 });
  });
});

test("properties may be named after the members of every object", async () => {
  const names = ["constructor", "toString", "hasOwnProperty", "toJSON", "$typeName", "1"];
  const properties = Object.fromEntries(names.map((name) => [name, { stringValue: name }]));
  const stored = await roundTrip(await start(), JSON.stringify(properties));
  expect(Object.entries(stored.properties).sort()).toEqual(Object.entries(properties).sort());
});

test("entities nest 20 deep with arrays between", async () => {
  expect((await roundTrip(await start(), nested(20))).text).toContain(nested(20));
});

test("an empty body is an empty message, and any content type but protobuf's means JSON", async () => {
  const { post } = await start();
  for (const body of [undefined, " \n", new URLSearchParams(), "\ufeff{}"]) {
    expect(await (await post("/v1/projects/demo:beginTransaction", body)).json()).toEqual({
      transaction: expect.any(String),
    });
  }
});

test.each([
  ["broken syntax", '{"mode":', /Invalid JSON payload.*JSON input/],
  ["an array", "[]", /CommitRequest from JSON/],
  ["an unknown field", '{"mutation":[]}', /"mutation" is unknown/],
  ["a huge unknown field", `{"${"x".repeat(1 << 20)}":1}`, /^.{1,20000}" is unknown$/],
  ["a property given twice", commitText('{"p":{"nullValue":null},"p":{"nullValue":null}}'), /duplicate.*"p"/],
  ["two types in one value", commitText('{"p":{"nullValue":null,"stringValue":""}}'), /oneof set multiple times/],
  ["an integer past int64", commitText('{"p":{"integerValue":9223372036854775808}}'), /integer_value.*out of range/],
  ["a fraction for an integer", commitText('{"p":{"integerValue":1.5}}'), /integer_value/],
  ["a time past the year 9999", commitText('{"p":{"timestampValue":"10000-01-01T00:00:00Z"}}'), /RFC 3339/],
  ["a day that its month lacks", commitText('{"p":{"timestampValue":"2023-02-29T00:00:00Z"}}'), /2023-02-29 does not/],
  ["invalid UTF-8", Buffer.from(commitText('{"p":{"stringValue":"\xff"}}'), "latin1"), /utf-8/],
  ["a lone surrogate in a value", commitText('{"p":{"stringValue":"\\ud800"}}'), /invalid UTF8/],
  ["a lone surrogate in a name", commitText('{"\\udc00":{"nullValue":null}}'), /invalid UTF8/],
  ["a property named __proto__", commitText('{"__proto__":{"nullValue":null}}'), /"__proto__" is reserved/],
  ["entities 21 deep", commitText(nested(21)), /nest.*20|20.*nest/i],
  ["entities 50,000 deep", commitText(nested(50_000)), /nested 20 deep/],
])("%s is INVALID_ARGUMENT, and nothing is written", async (_, body, cause) => {
  const { json, names, logged } = await start();
  const { status, error } = await json("commit", body);
  expect({ status, error }).toEqual({
    status: 400,
    error: { code: 400, status: "INVALID_ARGUMENT", message: expect.stringMatching(cause) },
  });
  expect([await names(), logged]).toEqual([[], []]);
});
