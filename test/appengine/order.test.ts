import { expect, test } from "vitest";
import { fieldsOf } from "../../src/messages/replies.js";
import { toBuffer, toBytes } from "../../src/protocol/bytes.js";
import { bytesField, bytesTag } from "../../src/protocol/wire.js";
import { keyOf, proto, startApi } from "./support.js";

const PROPERTY = bytesTag(14);
const listed = (name, value) =>
  fieldsOf(toBytes(proto(["A"], { [name]: { arrayValue: { values: [value] } } })), PROPERTY)[0];
const none = listed("a.b", { nullValue: null });
const [one, two] = ["1", "2"].map((integerValue) => listed("a.b.c", { integerValue }));

async function stored(properties) {
  const { db, json } = await startApi();
  const entity = toBuffer(toBytes(proto(["A", "a"])) + properties.map((each) => bytesField(PROPERTY, each)).join(""));
  const { key } = await db("Put", { entity: [entity] });
  return {
    json,
    v1: (await json("lookup", { keys: [keyOf("A", "a")] })).found[0].entity,
    read: async () => toBytes((await db("Get", { key })).result[0].entity),
  };
}

test("a None keeps its place among the values of an inner structure", async () => {
  const { read } = await stored([one, none, two]);
  expect(fieldsOf(await read(), PROPERTY)).toEqual([one, none, two]);
  expect(await read()).not.toContain("kindred");
});

test("no other entity gains a note", async () => {
  const { v1 } = await stored([one, listed("a.n", { nullValue: null }), two]);
  expect(Object.keys(v1.properties)).toEqual(["a.b.c", "a.n"]);
});

test("a note that a v1 client has outdated loses no value", async () => {
  const { json, v1, read } = await stored([one, none]);
  v1.properties["a.b.c"].arrayValue.values.push({ integerValue: "2" });
  await json("commit", { mode: "NON_TRANSACTIONAL", mutations: [{ update: v1 }] });
  expect(fieldsOf(await read(), PROPERTY)).toEqual([none, one, two]);
});
