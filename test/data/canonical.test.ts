import { expect, test } from "vitest";
import { KeySchema } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { embedded, from, key, openDb, refused, unindexed, value, where } from "../support/db.js";
import { blob, double, filled, inPartition, K, stored } from "./support.js";
import { encode, join, keysRequest, message, openWire, property, upsertRequest, varint } from "./wire.js";

const KEY = encode(KeySchema, K);
const int = (n) => varint(2, n);
const nested = (...properties) => message(6, ...properties);
const list = (...values) => message(9, ...values.map((v) => message(1, v)));
const UNKNOWN = join(varint(99, 5), message(100, "stowaway"), [0xa9, 6, 1, 2, 3, 4, 5, 6, 7, 8], [0xb5, 6, 1, 2, 3, 4]);
const [A, B] = [property("a", int(1)), property("b", int(2))];
const p = (...value) => property("p", ...value);
const entity = (...properties) => join(message(1, KEY), ...properties);
const element = (...fields) => message(2, message(1, "Thing"), ...fields);

test.each([
  ["property order", entity(A, B), entity(B, A)],
  ["property order in a list's entity", entity(p(list(nested(A, B)))), entity(p(list(nested(B, A))))],
  ["the key's place", entity(A), join(A, message(1, KEY))],
  ["an earlier property of the same name", entity(A, B), entity(property("a", int(9)), B, A)],
  ["an earlier embedded property of the same name", entity(p(nested(A))), entity(p(nested(property("a", int(9)), A)))],
  ["a value before its name", entity(A), entity(message(3, message(2, int(1)), message(1, "a")))],
  ["an earlier type of a value", entity(p(int(1))), entity(p(message(17, "text"), int(1)))],
  ["an earlier id of a path element", entity(), message(1, element(varint(2, 7), message(3, "a")))],
  ["a flag before the value", entity(p(int(1), varint(19, 1))), entity(p(varint(19, 7), int(1)))],
  ["defaults that are spelled out", entity(p(int(1))), entity(p(int(1), varint(14, 0), varint(19, 0)))],
  ["a padded integer", entity(p(int(1))), entity(p([0x10, 0x81, 0x80, 0]))],
  ["a padded zero", entity(p(int(0))), entity(p([0x10, 0x80, 0]))],
  ["a boolean other than 1", entity(p(varint(1, 1))), entity(p(varint(1, 2n ** 40n)))],
  ["a null other than 0", entity(p(varint(11, 0))), entity(p(varint(11, 3)))],
  ["zero coordinates", entity(p(message(8))), entity(p(message(8, [9, 0, 0, 0, 0, 0, 0, 0, 0])))],
  ["nanoseconds", entity(p(message(10, varint(2, 1000)))), entity(p(message(10, varint(2, 1999), varint(1, 0))))],
  ["a partition that is spelled out", entity(), message(1, message(1, message(4), message(2, "demo")), KEY)],
  ["unknown fields in an entity", entity(A), entity(UNKNOWN, A)],
  ["unknown fields in a key", entity(), message(1, UNKNOWN, message(1, UNKNOWN), element(message(3, "a"), UNKNOWN))],
  ["unknown fields in a value", entity(p(int(1))), entity(p(UNKNOWN, int(1)))],
  ["unknown fields in a list", entity(p(list(int(1)))), entity(p(message(9, UNKNOWN, message(1, int(1), UNKNOWN))))],
  ["unknown fields in a timestamp", entity(p(message(10))), entity(p(message(10, UNKNOWN)))],
  ["unknown fields in a point", entity(p(message(8))), entity(p(message(8, UNKNOWN)))],
  ["unknown fields in an embedded entity", entity(p(nested(A))), entity(p(nested(A, UNKNOWN)))],
])("%s: no difference", async (_, plain, odd) => {
  const { call, bytes } = await openWire();
  const first = await call("commit", upsertRequest(odd));
  expect((await bytes("lookup", keysRequest(3, KEY))).includes("stowaway")).toBe(false);
  expect(await call("commit", upsertRequest(plain))).toEqual({ mutationResults: first.mutationResults });
});

test.each([
  ["a string", entity(p(message(17, [0xff])))],
  ["a lone surrogate", entity(p(message(17, [0xed, 0xa0, 0x80]), varint(19, 1)))],
  ["a property name", entity(property([0xc3], int(1)))],
  ["a kind", message(1, message(2, message(1, [0xc0, 0x80]), varint(2, 1)))],
  ["a key's name", message(1, element(message(3, [0x80])))],
])("%s that is not UTF-8 is refused", async (_, bytes) => {
  const { call } = await openWire();
  await refused(call("commit", upsertRequest(bytes)), "UTF-8");
  expect((await call("runQuery", { query: {} })).batch.entityResults).toBeUndefined();
});

test.each([
  ["before the year 1", varint(1, -62_135_596_801)],
  ["after the year 9999", varint(1, 253_402_300_800)],
  ["with negative nanoseconds", varint(2, -1)],
  ["with a whole second of nanoseconds", varint(2, 1e9)],
])("a timestamp %s is refused", async (_, fields) => {
  const { call } = await openWire();
  await refused(call("commit", upsertRequest(entity(p(message(10, fields))))), /timestamp/i);
});

test.each([
  ["1970-01-01T00:00:00.000001999Z", "1970-01-01T00:00:00.000001Z"],
  ["1969-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.999999Z"],
  ["9999-12-31T23:59:59.999999999Z", "9999-12-31T23:59:59.999999Z"],
  ["0001-01-01T00:00:00.000000999Z", "0001-01-01T00:00:00Z"],
])("%s is rounded down to %s", async (sent, kept) => {
  const db = await openDb();
  await db.put(K, { t: { timestampValue: sent } });
  expect(await db.get(K)).toEqual({ t: { timestampValue: kept } });
});

test("keys get the request's project at every depth", async () => {
  const db = await openDb();
  const properties = (fill) => ({
    direct: fill(inPartition({ namespaceId: "n" }, K)),
    deep: [{ entityValue: { key: fill(key("Part")), properties: { owner: value(fill(K)) } } }],
  });
  const { mutationResults } = await db.put(
    K,
    properties((k) => k),
  );
  const { entity } = await stored(db);
  const { direct, deep } = properties(filled);
  expect(entity).toEqual({ key: filled(K), properties: { direct: value(direct), deep: value(deep) } });
  expect(await db.put(filled(K), properties(filled))).toEqual({ mutationResults });
});

test.each([
  ["an integer and a double", 1, double(1)],
  ["the two zeros", double(0), double(-0)],
  ["a string and a blob", "a", blob("a")],
  ["an integer and a timestamp", 1_000_000, { timestampValue: "1970-01-01T00:00:01Z" }],
  ["a value and a list of it", 1, [1]],
  ["two orders of a list", [1, 2], [2, 1]],
  ["a null and an empty list", null, []],
  ["an empty entity and an empty list", embedded({}), []],
  ["an indexed and an unindexed value", 1, unindexed(1)],
  ["two meanings", { stringValue: "a", meaning: 1 }, { stringValue: "a", meaning: 3 }],
])("%s differ", async (_, first, second) => {
  const db = await openDb();
  const [before] = (await db.put(K, { p: first })).mutationResults;
  const [after] = (await db.put(K, { p: second })).mutationResults;
  expect(Number(after.version)).toBeGreaterThan(Number(before.version));
});

// Spreadsheets put this mark before the first column's name, and TextDecoder drops it by default.
test("a name that begins with a byte order mark is not the name without it", async () => {
  const db = await openDb();
  const marked = "\ufeffid";
  await db.seed("Row", { marked: { [marked]: 1 }, bare: { id: 1 } });
  await db.put(key("\ufeffRow", "kind"));
  expect(await db.ids(from("Row", { filter: where(marked, "=", 1) }))).toEqual(["marked"]);
  expect(await db.ids(from("\ufeffRow"))).toEqual(["kind"]);
});
