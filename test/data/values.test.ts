import { describe, expect, test } from "vitest";
import { embedded, entity, from, openDb, range, unindexed, upsert, value, where } from "../support/db.js";
import { blob, double, filled, integer, K, MODES, refusedWhole, stored, text } from "./support.js";

const nest = (depth, wrap = (x) => x) => range(depth).reduce((inner) => wrap(embedded({ p: inner })), 1);
const point = (latitude, longitude) => ({ geoPointValue: { latitude, longitude } });
const meaning = (meaning, x) => ({ ...value(x), meaning });
const user = (fields) => meaning(20, embedded({ email: unindexed("a@b.c"), auth_domain: unindexed("b.c"), ...fields }));
const vector = (...components) => meaning(31, components.map(double));
const STRING_MEANINGS = [1, 2, 3, 4, 5, 6, 8, 10, 11, 12, 17];

const TAKEN = [
  ["an indexed string of 1,500 bytes", { p: "é".repeat(750) }],
  ["an indexed blob of 1,500 bytes", { p: blob(text(1500)) }],
  ["an unindexed string of 1,048,487 bytes", { p: unindexed(text(1_048_487)) }],
  ["an unindexed blob of 1,048,487 bytes", { p: unindexed(blob(text(1_048_487))) }],
  ["a long string inside an unindexed entity", { p: unindexed(embedded({ q: [embedded({ r: text(1501) })] })) }],
  ["the corners of the map", { p: [point(90, 180), point(-90, -180)] }],
  ["entities 20 deep", { p: nest(20) }],
  ["entities 20 deep in lists", { p: nest(20, (x) => [x]) }],
  ["a list of mixed types and flags, in its order", { p: [unindexed(3), "b", unindexed(null), 1.5, 1.5] }],
  ["a name of 1,500 bytes", { ["é".repeat(750)]: 1 }],
  ["a flattened name of 1,500 bytes", { [text(749)]: embedded({ [text(750)]: 1 }) }],
  ["a longer flattened name that is not indexed", { [text(1500)]: embedded({ [text(1500)]: unindexed(1) }) }],
  ["a dotted name beside the entity that it spells", { "a.b": 1, a: embedded({ b: 2 }), ".": 3 }],
  ["the meanings of strings", { p: STRING_MEANINGS.map((n) => meaning(n, "a")), q: meaning(15, unindexed("a")) }],
  ["a link of 2,083 bytes", { p: meaning(2, text(2083)) }],
  ["the ends of a rating", { p: [meaning(13, 0), meaning(13, 100)] }],
  [
    "microseconds outside the years 1 to 9999",
    { p: [-62135596800000001n, 253402300800000000n].map((n) => meaning(7, n)) },
  ],
  ["the meanings of unindexed blobs", { p: [16, 22].map((n) => meaning(n, unindexed(blob("a")))) }],
  ["a point with meaning 23", { p: meaning(23, point(1, 2)) }],
  [
    "a user",
    { p: user({ user_id: unindexed("1"), federated_identity: unindexed("i"), federated_provider: unindexed("p") }) },
  ],
];

const REFUSED = [
  [
    "an indexed string of 1,501 bytes",
    { p: `${"é".repeat(750)}x` },
    'The value of property "p" is longer than 1500 bytes.',
  ],
  ["an indexed blob of 1,501 bytes", { p: blob(text(1501)) }, 'The value of property "p" is longer than 1500 bytes.'],
  [
    "a long string in a list",
    { p: [unindexed(1), text(1501)] },
    'The value of property "p" is longer than 1500 bytes.',
  ],
  ["a long string in an entity", { p: embedded({ q: text(1501) }) }, "is longer than 1500 bytes."],
  ["an unindexed string of 1,048,488 bytes", { p: unindexed(text(1_048_488)) }, "is longer than 1048487 bytes"],
  ["an unindexed blob of 1,048,488 bytes", { p: unindexed(blob(text(1_048_488))) }, "is longer than 1048487 bytes"],
  ["no value", { p: {} }, 'The value "p" does not contain a value.'],
  ["no value in a list", { p: [{ excludeFromIndexes: true }] }, 'The value "p" does not contain a value.'],
  ...[90.0001, -90.0001, "Infinity"].map((n) => [
    `latitude ${n}`,
    { p: point(n, 0) },
    "Geo point latitude outside permitted range -90.0 to 90.0.",
  ]),
  ...[180.0001, -180.0001].map((n) => [
    `longitude ${n}`,
    { p: point(0, n) },
    "Geo point longitude outside permitted range",
  ]),
  ["latitude NaN", { p: point("NaN", 0) }, "is not a number."],
  ["longitude NaN", { p: point(0, "NaN") }, "is not a number."],
  ["entities 21 deep", { p: nest(21) }, "20"],
  ["unindexed entities 21 deep in lists", { p: nest(21, (x) => [unindexed(x)]) }, "20"],
  ["a list in a list", { p: [1, [2]] }, "list_value cannot contain a Value containing another list_value"],
  ["an unindexed list", { p: unindexed([1]) }, "Exclude from indexes cannot be set on a list value"],
  ["a list with a meaning", { p: meaning(15, ["a"]) }, "list_value cannot specify a meaning"],
  ["an empty name", { "": 1 }, "The property.name is the empty string."],
  ["a name of 1,501 bytes", { [`${"é".repeat(750)}x`]: unindexed(1) }, "The property.name is longer than 1500 bytes."],
  ["a flattened name of 1,501 bytes", { [text(750)]: embedded({ [text(750)]: 1 }) }, "longer than 1500 bytes"],
  ["a reserved name", { __x__: 1 }, 'The property.name "__x__" is reserved.'],
  [
    "a reserved name deep inside",
    { p: [unindexed(embedded({ __key__: 1 }))] },
    'The property.name "__key__" is reserved.',
  ],
  ...[99, -1].map((n) => [`meaning ${n}`, { p: meaning(n, "a") }, `Unknown value meaning ${n}.`]),
  ...[
    [9, point(1, 2)],
    [14, unindexed(blob("a"))],
    [19, unindexed(blob(""))],
    [21, embedded({})],
    [24, null],
  ].map(([n, x]) => [`the storage format's meaning ${n}`, { p: meaning(n, x) }, `meaning ${n}`]),
  ...[...STRING_MEANINGS, 7, 13, 15, 16, 20, 23].map((n) => [
    `meaning ${n} on a boolean`,
    { p: meaning(n, unindexed(true)) },
    `has a meaning ${n} which does not match`,
  ]),
  [
    "meaning 22 on a string",
    { p: meaning(22, unindexed("a")) },
    "has a meaning 22 which does not match blob_value field",
  ],
  ["indexed text", { p: meaning(15, "a") }, "Indexed value has meaning 15."],
  ["an indexed compressed blob", { p: meaning(22, blob("a")) }, "Indexed value has meaning 22."],
  ["a link of 2,084 bytes", { p: meaning(2, text(2084)) }, "is longer than 2083 bytes"],
  ...[-1, 101].map((n) => [`a rating of ${n}`, { p: meaning(13, n) }, "100"]),
  ...[-62135596800000000n, 253402300799999999n].map((n) => [
    `meaning 7 on ${n}`,
    { p: meaning(7, integer(n)) },
    "meaning 7",
  ]),
  ["a projected value", { p: meaning(18, 1) }, "Projection property cannot be used."],
  [
    "a projected value deep inside",
    { p: unindexed(embedded({ q: [meaning(18, 1)] })) },
    "Projection property cannot be used.",
  ],
  ["a user without a domain", { p: meaning(20, embedded({ email: unindexed("a") })) }, "auth_domain"],
  ["a user with an indexed field", { p: user({ email: "a" }) }, "email"],
  ["a user with a number", { p: user({ user_id: unindexed(1) }) }, "user_id"],
  ["a user with another field", { p: user({ age: unindexed("1") }) }, "user"],
  ["a user with a key", { p: meaning(20, { entityValue: { ...user({}).entityValue, key: K } }) }, "key"],
];

async function takes(db, properties) {
  await db.put(K, properties);
  expect((await stored(db)).entity).toEqual(entity(filled(K), properties));
}

describe.each(MODES)("%s mode", (mode) => {
  test.each(TAKEN)("takes %s", async (_, properties) => takes(await openDb({ mode }), properties));

  test.each(REFUSED)("refuses %s", async (_, properties, fragment) => {
    await refusedWhole(await openDb({ mode }), upsert(K, properties), fragment);
  });
});

test("meaning 16 is kept on an indexed blob, though Google's emulators drop it", async () => {
  await takes(await openDb(), { p: meaning(16, blob("a")) });
});

test("a projected value can be used in a filter", async () => {
  const db = await openDb();
  await db.put(K, { p: 7 });
  const [{ properties }] = (await db.query(from("Thing", { select: ["p"] }))).entities;
  expect(properties.p).toEqual(meaning(18, 7));
  expect(await db.ids(from("Thing", { filter: where("p", "=", properties.p) }))).toEqual(["a"]);
});

describe("vectors", () => {
  test("have 1 to 2,048 dimensions, and may be unindexed", async () => {
    await takes(await openDb(), { p: vector(1), q: unindexed(vector(...range(2048))) });
  });

  test.each([
    [vector(), "Cannot have a zero length vector."],
    [vector(...range(2049)), "at most 2048 dimensions"],
    [vector(1, NaN), "Vector cannot contain NaN values."],
    [meaning(31, [1]), "double"],
    [meaning(31, 1.5), "meaning 31"],
  ])("a malformed one is refused (%#)", async (p, fragment) =>
    refusedWhole(await openDb(), upsert(K, { p }), fragment),
  );

  test("are refused in classic mode", async () => {
    await refusedWhole(await openDb({ mode: "classic" }), upsert(K, { p: vector(1) }), "meaning");
  });
});
