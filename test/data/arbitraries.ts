// Random entities in the API's JSON, with every type of value and its edge cases.
import fc from "fast-check";
import { key, unindexed } from "../support/db.js";
import { blob, double, filled, integer } from "./support.js";

const [MIN, MAX] = [-(2n ** 63n), 2n ** 63n - 1n];
/** The microseconds of the years 1 to 9999. */
const [FIRST, LAST] = [-62_135_596_800_000_000n, 253_402_300_799_999_999n];

const int64 = fc.oneof(fc.constantFrom(MIN, MAX, 0n, -1n, 2n ** 31n, 2n ** 32n, 2n ** 53n + 1n), fc.bigInt(MIN, MAX));
const unit = fc.constantFrom(..."\0\x01\x02\x03\n\x7f\xff .\\_abé日\uffff😀");
const string = fc.string({ unit, maxLength: 8 });
export const name = fc.oneof(
  fc.constantFrom("constructor", "toString", "a", "a.b", "__a", "5"),
  string.filter((s) => s !== "" && !/^__.*__$/s.test(s)),
);
const bytes = fc.uint8Array({ maxLength: 12 }).map(blob);

const element = fc.oneof(
  fc.record({ kind: name, name }, { noNullPrototype: true }),
  fc.record({ kind: name, id: int64.filter((id) => id !== 0n).map(String) }, { noNullPrototype: true }),
);
const path = fc.array(element, { minLength: 1, maxLength: 3 });
export const keyIn = (...partitions) =>
  fc.tuple(fc.constantFrom(...partitions), path).map(([p, path]) => ({ partitionId: p, path }));
export const LOCAL = [{ projectId: "demo" }, { projectId: "demo", namespaceId: "n.1-_" }];
const anyKey = keyIn(...LOCAL, { projectId: "example.com:other", databaseId: "second", namespaceId: "__r__" });

function timestamp(micros) {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const digits = `.${String(fraction).padStart(6, "0")}`.replace(/000$/, "").replace(/^\.000$/, "");
  return { timestampValue: `${new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, 19)}${digits}Z` };
}

// JSON leaves out a coordinate that is zero.
const degrees = (max) => fc.double({ min: -max, max, noNaN: true }).filter((n) => n !== 0);
const geoPoint = fc
  .tuple(degrees(90), degrees(180))
  .map(([latitude, longitude]) => ({ geoPointValue: { latitude, longitude } }));
const meaning = (values, ...meanings) =>
  fc.tuple(values, fc.constantFrom(...meanings)).map(([v, meaning]) => ({ ...v, meaning }));
const stringValue = string.map((stringValue) => ({ stringValue }));
const maybeUnindexed = (values) => fc.oneof(values, values.map(unindexed));

export const scalar = fc.oneof(
  fc.constantFrom({ nullValue: null }, { booleanValue: true }, { booleanValue: false }),
  int64.map(integer),
  fc.oneof(fc.constantFrom(NaN, -0, 0, Infinity, -Infinity, Number.MIN_VALUE), fc.double()).map(double),
  fc.oneof(fc.constantFrom(FIRST, LAST, -1n, 0n, -1_000_001n), fc.bigInt(FIRST, LAST)).map(timestamp),
  stringValue,
  bytes,
  geoPoint,
  anyKey.map((keyValue) => ({ keyValue })),
  fc.oneof(
    meaning(stringValue, 1, 2, 3, 4, 5, 6, 8, 10, 11, 12, 17),
    meaning(stringValue.map(unindexed), 15),
    meaning(bytes.map(unindexed), 16, 22),
    meaning(fc.constantFrom(MIN, FIRST - 1n, LAST + 1n, MAX).map(integer), 7),
    meaning(fc.nat(100).map(integer), 13),
    meaning(geoPoint, 23),
    meaning(
      string.map((s) => ({ entityValue: { properties: { email: unindexed(s), auth_domain: unindexed("d") } } })),
      20,
    ),
  ),
);
const list = (values) => ({ arrayValue: values.length > 0 ? { values } : {} });
const vector = meaning(fc.array(fc.double({ noNaN: true }).map(double), { minLength: 1, maxLength: 4 }).map(list), 31);
export const entityOf = (key, entries) => ({
  ...(key && { key }),
  ...(entries.length > 0 && { properties: Object.fromEntries(entries) }),
});

export function entities(keys, depth) {
  const embeddedKey = fc.oneof(fc.constantFrom(undefined, filled(key("Incomplete"))), anyKey);
  const embedded = depth > 0 ? [entities(embeddedKey, depth - 1).map((entityValue) => ({ entityValue }))] : [];
  const single = maybeUnindexed(fc.oneof({ arbitrary: scalar, weight: 4 }, ...embedded));
  const value = fc.oneof(
    { arbitrary: single, weight: 6 },
    { arbitrary: fc.array(single, { maxLength: 4 }).map(list), weight: 2 },
    maybeUnindexed(vector),
  );
  return fc.tuple(keys, fc.array(fc.tuple(name, value), { maxLength: 6 })).map((parts) => entityOf(...parts));
}
