import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { from, key, openDb, range, STORES, unindexed, where } from "../support/db.js";
import { blob, double, filled, integer, stored } from "./support.js";

const [MIN, MAX] = [-(2n ** 63n), 2n ** 63n - 1n];
/** The microseconds of the years 1 to 9999. */
const [FIRST, LAST] = [-62_135_596_800_000_000n, 253_402_300_799_999_999n];

const int64 = fc.oneof(fc.constantFrom(MIN, MAX, 0n, -1n, 2n ** 31n, 2n ** 32n, 2n ** 53n + 1n), fc.bigInt(MIN, MAX));
const unit = fc.constantFrom(..."\0\x01\x02\x03\n\x7f\xff .\\_abé日\uffff😀");
const string = fc.string({ unit, maxLength: 8 });
const name = fc.oneof(
  fc.constantFrom("constructor", "toString", "a", "a.b", "__a", "5"),
  string.filter((s) => s !== "" && !/^__.*__$/s.test(s)),
);
const bytes = fc.uint8Array({ maxLength: 12 }).map(blob);

const element = fc.oneof(
  fc.record({ kind: name, name }, { noNullPrototype: true }),
  fc.record({ kind: name, id: int64.filter((id) => id !== 0n).map(String) }, { noNullPrototype: true }),
);
const path = fc.array(element, { minLength: 1, maxLength: 3 });
const keyIn = (...partitions) =>
  fc.tuple(fc.constantFrom(...partitions), path).map(([p, path]) => ({ partitionId: p, path }));
const LOCAL = [{ projectId: "demo" }, { projectId: "demo", namespaceId: "n.1-_" }];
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

const scalar = fc.oneof(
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
const entityOf = (key, entries) => ({
  ...(key && { key }),
  ...(entries.length > 0 && { properties: Object.fromEntries(entries) }),
});

function entities(keys, depth) {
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

describe.each(STORES)("on %s", (store) => {
  test("random entities come back exactly, and rewriting them changes nothing", async () => {
    const db = await openDb({ store });
    const property = fc.asyncProperty(entities(keyIn(...LOCAL), 2), async (entity) => {
      const { partitionId, path } = entity.key;
      const [written] = (await db.commit([{ upsert: entity }])).mutationResults;
      const found = await stored(db, entity.key);
      expect(found).toEqual({ entity, ...written });
      expect((await db.query(from(path.at(-1).kind), { partitionId })).entities).toEqual([entity]);
      expect(await db.commit([{ update: found.entity }])).toEqual({ mutationResults: [written] });
      await db.commit([{ delete: entity.key }]);
      expect(await stored(db, entity.key)).toBeUndefined();
    });
    await fc.assert(property, { seed: 20080407, numRuns: 100 });
    expect(db.logged).toEqual([]);
  });

  test("a filter finds every indexed value under every name", async () => {
    const db = await openDb({ store });
    const indexed = scalar.filter((v) => !v.excludeFromIndexes);
    const samples = fc.sample(fc.tuple(name, indexed), { seed: 20110510, numRuns: 150 });
    await db.commit(samples.map((sample, i) => ({ upsert: entityOf(key("Thing", i + 1), [sample]) })));
    for (const i of range(samples.length)) {
      const [name, value] = samples[i];
      expect(await db.ids(from("Thing", { filter: where(name, "=", value) })), JSON.stringify(samples[i])).toContain(
        i + 1,
      );
    }
  });
});
