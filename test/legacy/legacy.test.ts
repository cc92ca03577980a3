// Google's own converter judges the same code in clients/python/test_transfer.py.
import { fromBinary, toJson } from "@bufbuild/protobuf";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromLegacyEntity, fromLegacyProperty, toLegacyEntity, toLegacyProperty } from "../../src/legacy/entity.js";
import { fromReference, toReference } from "../../src/legacy/key.js";
import { toBuffer, toBytes } from "../../src/protocol/bytes.js";
import {
  EntitySchema,
  KeySchema,
  ValueSchema,
} from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { StatusError } from "../../src/protocol/status.js";
import { entities, keyIn, LOCAL } from "../data/arbitraries.js";
import { blob, double, filled } from "../data/support.js";
import { join, message, varint } from "../data/wire.js";
import { embedded, entity, key, unindexed } from "../support/db.js";
import { wireOf } from "./support.js";

const json = (schema, bytes) => toJson(schema, fromBinary(schema, toBuffer(bytes)));
const group = (field, ...parts) => join([(field << 3) | 3], ...parts, [(field << 3) | 4]);
const old = (name, meaning, value, ...more) => join(varint(1, meaning), message(3, name), message(5, value), ...more);
const indexed = (...parts) => message(14, old(...parts));
const raw = (...parts) => message(15, old(...parts));
const MULTIPLE = varint(4, 1);
const read = (...fields) => json(EntitySchema, fromLegacyEntity(toBytes(join(...fields))));
const roundTrip = (e) => json(EntitySchema, fromLegacyEntity(toLegacyEntity(wireOf(EntitySchema, e))));

describe("keys", () => {
  test("a urlsafe key is its Reference", () => {
    const reference = toBytes(Buffer.from("agZzfmRlbW9yCgsSBFRhc2sYAQw", "base64url"));
    expect(json(KeySchema, fromReference(reference))).toEqual(filled(key("Task", 1)));
    expect(toReference(fromReference(reference), "s~demo")).toBe(reference);
  });

  test("the id 0 makes a key incomplete", () => {
    const reference = join(message(13, "dev~demo"), message(14, group(1, message(2, "Task"), varint(3, 0))));
    expect(json(KeySchema, fromReference(toBytes(reference)))).toEqual(filled(key("Task")));
  });

  test("a name that is not UTF-8 is escaped as in v1", () => {
    const reference = toBytes(join(message(13, "demo"), message(14, group(1, message(2, "K"), message(4, [0xff])))));
    expect(json(KeySchema, fromReference(reference))).toEqual(filled(key("K", "__bytes/w==__")));
    expect(toReference(fromReference(reference))).toBe(reference);
  });

  test("the app id is chosen for nested keys too", () => {
    const inner = { entityValue: entity(filled(key("B", 1)), { k: filled(key("C", 1)) }) };
    const proto = toLegacyEntity(wireOf(EntitySchema, entity(filled(key("A", 1)), { inner })), {
      appOf: (project) => `s~${project}`,
    });
    expect(proto.match(/.?demo/g)).toEqual(["~demo", "~demo", "~demo"]);
  });
});

describe("entities", () => {
  test("random ones come back exactly", () => {
    const property = fc.property(entities(keyIn(...LOCAL), 2), (e) => void expect(roundTrip(e)).toEqual(e));
    fc.assert(property, { seed: 20080407, numRuns: 500 });
  });

  test.each(
    Object.entries({
      "an indexed blob with its meaning": { ...blob("a"), meaning: 16 },
      "a blank key": { entityValue: { key: {} } },
      "an empty entity": { entityValue: {} },
      "flags in a vector": { arrayValue: { values: [unindexed(double(1)), double(-0)] }, meaning: 31 },
      "a compressed blob in an unindexed entity": unindexed({
        entityValue: { properties: { z: { ...blob("a"), meaning: 22 } } },
      }),
      "a key that only looks escaped": { keyValue: filled(key("__bytesYQ==__", 1)) },
    }),
  )("%s comes back exactly", (_, p) => expect(roundTrip({ properties: { p } })).toEqual({ properties: { p } }));

  test("old meanings become types, and one that does not suit its value is dropped", () => {
    const { properties } = read(
      indexed("when", 7, varint(1, -1)),
      indexed("short", 16, message(3, "a")),
      raw("zipped", 0, message(3, "a"), message(2, "ZLIB")),
      indexed("latin", 15, message(3, [0xe9])),
      indexed("odd", 15, varint(1, 5)),
      raw("empty", 24, ""),
      indexed("user", 0, group(8, message(9, "a@b"), message(10, "b"), message(11, "nick"), varint(18, 7))),
    );
    expect(properties).toEqual({
      when: { timestampValue: "1969-12-31T23:59:59.999999Z" },
      short: blob("a"),
      zipped: unindexed({ ...blob("a"), meaning: 22 }),
      latin: blob([0xe9]),
      odd: { integerValue: "5" },
      empty: { arrayValue: {} },
      user: { ...embedded({ email: unindexed("a@b"), auth_domain: unindexed("b") }), meaning: 20 },
    });
  });

  test("a stashed property is indexed, and computed ones are left out", () => {
    const inner = message(3, indexed("x", 0, varint(1, 1)));
    expect(read(indexed("a.x", 0, varint(1, 1), varint(7, 1)), raw("a", 19, inner, varint(6, 0)))).toEqual({
      properties: { a: embedded({ x: 1 }) },
    });
  });

  test("Firestore's vector becomes Datastore's", () => {
    const half = join([0x21], Buffer.from(new Float64Array([0.5]).buffer));
    const { properties } = read(raw("v", 19, message(3, raw("__vector__", 0, half, MULTIPLE))));
    expect(properties.v).toEqual(unindexed({ arrayValue: { values: [unindexed(0.5)] }, meaning: 31 }));
  });

  test("unknown fields are passed over, groups too", () => {
    expect(read(group(9, group(9, varint(1, 1))), varint(4, 1), indexed("n", 0, ""))).toEqual({
      properties: { n: { nullValue: null } },
    });
  });

  test("a projected value keeps its mark", () => {
    const value = wireOf(ValueSchema, { stringValue: "a" });
    const property = fromLegacyProperty(toLegacyProperty({ name: "p", value }, { projected: true }));
    expect([property.name, json(ValueSchema, property.value)]).toEqual(["p", { stringValue: "a", meaning: 18 }]);
  });

  test("endless nesting and an open group are refused", () => {
    let proto = Buffer.alloc(0);
    for (let i = 0; i < 200; i++) proto = raw("a", 19, message(3, proto));
    expect(() => read(proto)).toThrow("nested more than 100 deep");
    expect(() => read(message(13, message(14, [0x0b])))).toThrow(StatusError);
  });
});
