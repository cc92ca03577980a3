// The web app's conversions between values and text, which need no browser.
import { deflateSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { draftsOf, propertiesOf } from "../../console/editor/draft.js";
import { exactText, rawText } from "../../console/editor/exact-text.js";
import { readProperties } from "../../console/editor/json-text.js";
import { indentJson, makeReadable, MAX_READABLE_BYTES } from "../../console/values/bytes.js";
import { formatKey, readKey } from "../../console/values/key-text.js";
import { SCALARS } from "../../console/values/scalars.js";

const HOME = { projectId: "demo", databaseId: "", namespaceId: "home" };
const RUNS = { seed: 7, numRuns: 500 };
const awkward = fc.string({ unit: fc.constantFrom(..."a0Zu \\'\"`,()\n\r\t\0\x01\x1a\x7fé😀"), minLength: 1 });

test("a key comes back from its text", () => {
  const id = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String);
  const element = fc.oneof(fc.record({ kind: awkward, name: awkward }), fc.record({ kind: awkward, id }));
  const partitionId = fc.record({
    projectId: fc.constantFrom("demo", "other"),
    databaseId: fc.constantFrom("", "second"),
    namespaceId: fc.constantFrom("", "home", "away"),
  });
  fc.assert(
    fc.property(partitionId, fc.array(element, { minLength: 1 }), (partitionId, path) => {
      const text = formatKey({ partitionId, path }, HOME);
      expect(text).not.toMatch(/[\n\r\0]/);
      expect(readKey(text, HOME)).toEqual({ partitionId, path });
    }),
    RUNS,
  );
});

test("text comes back from a field, which is never given what it would change", () => {
  fc.assert(
    fc.property(awkward, (raw) => {
      expect(exactText(raw, "area").text).not.toMatch(/[\r\0]/);
      expect(exactText(raw, "line").text).not.toMatch(/[\n\r\0]/);
      expect([rawText(exactText(raw, "area")), rawText(exactText(raw, "line"))]).toEqual([raw, raw]);
    }),
    RUNS,
  );
});

test("a double comes back from a draft, through JSON", () => {
  fc.assert(
    fc.property(fc.double(), (doubleValue) => {
      const sent = JSON.parse(JSON.stringify(propertiesOf(draftsOf({ a: { doubleValue } }, HOME), HOME)));
      expect(Number(sent.a.doubleValue)).toBe(doubleValue);
    }),
    RUNS,
  );
});

test.each([
  ["timestamp", "2024-02-29", { timestampValue: "2024-02-29T00:00:00Z" }],
  ["timestamp", "2024-01-02 03:04:05.000006+09:00", { timestampValue: "2024-01-02T03:04:05.000006+09:00" }],
  ["integer", " +007 ", { integerValue: "7" }],
  ["key", `key("Task", 5)`, { keyValue: { partitionId: HOME, path: [{ kind: "Task", id: "5" }] } }],
])("a %s can be typed as %s", (type, text, value) => {
  expect(SCALARS[type].read(text, HOME)).toEqual(value);
});

test.each([
  ["integer", "9223372036854775808", "64 bits"],
  ["integer", "1.5", "digits"],
  ["integer", "", "digits"],
  ["double", "1e999", "too large"],
  ["double", "1,5", "such as 1.5"],
  ["timestamp", "2023-02-29", "no such time"],
  ["timestamp", "01/02/2024", "Write a timestamp"],
  ["timestamp", "2024-01-02T03:04:05.1234567Z", "microseconds"],
  ["blob", "a", "not Base64"],
  ["key", "KEY(Task, first)", "goes in quotes"],
  ["key", "KEY(Task, 'a' 'b')", "Write a key"],
  ["key", "Task:1", "Write a key"],
])("a %s cannot be typed as %j", (type, text, message) => {
  expect(() => SCALARS[type].read(text, HOME)).toThrow(message);
});

test.each([
  ['{"a": {"integerValue": 9007199254740993}}', "would be rounded"],
  ['{"a": {"stringValue": "x", "excludeFromIndex": true}}', "“excludeFromIndex” is not a field"],
  ['{"a": {"stringValue": "x", "nullValue": null}}', "exactly one field"],
  ['{"a": {"doubleValue": 1e999}}', "“doubleValue” cannot be"],
  ['{"a": "x"}', "Expected an object"],
])("the JSON %s is refused", (json, message) => {
  expect(() => readProperties(json)).toThrow(message);
});

test("JSON is indented without being read as numbers", () => {
  expect(indentJson('{"a":[9007199254740993,1.0],"b: ,":{}}')).toBe(
    '{\n  "a": [\n    9007199254740993,\n    1.0\n  ],\n  "b: ,": {}\n}',
  );
});

test("compressed bytes are inflated, but only so far", async () => {
  expect(await makeReadable(gzipSync("[1]"))).toMatchObject({ compression: "gzip", form: "JSON", text: "[\n  1\n]" });
  const bomb = await makeReadable(deflateSync(Buffer.alloc(64 * 2 ** 20, "a")));
  expect([bomb.compression, bomb.isCut, bomb.text.length]).toEqual(["zlib", true, MAX_READABLE_BYTES]);
  expect(await makeReadable(Buffer.from("x^2 is text"))).toMatchObject({ compression: undefined, form: "text" });
  expect((await makeReadable(Buffer.from([0, 65, 255]))).text).toMatch(/^0000 {2}00 41 ff +\.A\.$/);
});
