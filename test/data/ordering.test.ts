import { fromBinary, fromJson, toBinary, toJson } from "@bufbuild/protobuf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { toIndexValue, toProjectedValue } from "../../src/data/index-value.js";
import { endOfValue, invert } from "../../src/data/ordering.js";
import { splitValue } from "../../src/data/value.js";
import { compareBytes, toBuffer, toBytes } from "../../src/protocol/bytes.js";
import { ValueSchema } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { values } from "../query/arbitraries.js";
import { compareValues } from "../query/model.js";

const SEEDED = { seed: 1, numRuns: 3000 };

function encode(json) {
  const filled = json.keyValue ? { keyValue: { partitionId: { projectId: "demo" }, ...json.keyValue } } : json;
  return toIndexValue(splitValue(toBytes(toBinary(ValueSchema, fromJson(ValueSchema, filled)))));
}

test("the encoding sorts as the values do, and the other way when inverted", () => {
  const property = fc.property(values, values, (a, b) => {
    expect(compareBytes(encode(a), encode(b))).toBe(compareValues(a, b));
    expect(compareBytes(invert(encode(b)), invert(encode(a)))).toBe(compareValues(a, b));
  });
  fc.assert(property, SEEDED);
});

test("rows of several values sort column by column, and split where they were joined", () => {
  const property = fc.property(values, values, values, fc.boolean(), (a, b, c, sameFirst) => {
    const other = sameFirst ? a : c;
    const [x, y] = [encode(a) + invert(encode(b)), encode(other) + invert(encode(c))];
    expect(compareBytes(x, y)).toBe(compareValues(a, other) || compareValues(c, b));
    expect(endOfValue(x, 0, false)).toBe(encode(a).length);
    expect(endOfValue(x, encode(a).length, true)).toBe(x.length);
  });
  fc.assert(property, SEEDED);
});

test("a projected value equals the one that was indexed", () => {
  const property = fc.property(values, (a) => {
    const projected = toJson(ValueSchema, fromBinary(ValueSchema, toBuffer(toProjectedValue(encode(a)))));
    expect(projected.meaning).toBe(18);
    expect(compareValues(projected, a)).toBe(0);
  });
  fc.assert(property, SEEDED);
});

test("the encoding is frozen, since stores hold it", () => {
  const hex = (json) => toBuffer(encode(json)).toString("hex");
  expect(hex({ integerValue: "-2" })).toBe("427ffffffffffffffe");
  expect(hex({ stringValue: "a\0é" })).toBe("44610202c3a901");
  expect(hex({ doubleValue: -1.5 })).toBe("454007ffffffffffff");
  expect(
    hex({
      keyValue: {
        path: [
          { kind: "A", id: "1" },
          { kind: "B", name: "x" },
        ],
      },
    }),
  ).toBe("4864656d6f010101" + "4101018000000000000001" + "4201027801" + "00");
});
