import { deflateSync, inflateSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { family, Key, model, p, ValidationError } from "../../../src/library/index.js";
import { embedded, key, refused, unindexed, value } from "../../support/db.js";
import { fieldsOf, scenario, throws } from "./scenario.js";

const User = model("User", { id: "name" }, {});
const thing = (field, options) => model("Thing", { id: "name" }, { x: field }, options);
const THING = key("Thing", "a");
const blob = (content) => ({ blobValue: Buffer.from(content).toString("base64") });
const time = (timestampValue) => ({ timestampValue });
const ANN = { keyValue: { partitionId: { projectId: "demo" }, ...key("User", "ann") } };
const ACCOUNT = { email: "a@example.com", authDomain: "example.com" };
const HOME = { zip: p.string().indexed(), floor: p.int().nullable() };

/** A field, a value, and the properties that it is stored as. */
const STORED_FORMS = [
  [p.string(), "", { x: unindexed("") }],
  [p.string().indexed(), "京都 😀\0", { x: "京都 😀\0" }],
  [p.string().indexed(), "é".repeat(750), { x: "é".repeat(750) }],
  [p.enum(["a", "b"]).indexed(), "b", { x: "b" }],
  [p.text(), "\ufeff".repeat(2000), { x: unindexed("\ufeff".repeat(2000)) }],
  [p.int().indexed(), -(2 ** 53 - 1), { x: -(2 ** 53 - 1) }],
  [p.int64().indexed(), -(2n ** 63n), { x: -(2n ** 63n) }],
  [p.float().indexed(), 1, { x: { doubleValue: 1 } }],
  [p.float().indexed().list(), [NaN, -Infinity, -0], { x: [NaN, -Infinity, { doubleValue: -0 }] }],
  [p.boolean().indexed(), false, { x: false }],
  [p.timestamp().indexed(), new Date(-1), { x: time("1969-12-31T23:59:59.999Z") }],
  [p.date().indexed(), "0001-01-31", { x: time("0001-01-31T00:00:00Z") }],
  [p.time().indexed(), "09:30:20.250001", { x: time("1970-01-01T09:30:20.250001Z") }],
  [p.bytes(), Uint8Array.of(0, 255), { x: unindexed(blob([0, 255])) }],
  [p.json(), { é: ["😀", 1, null] }, { x: unindexed(blob('{"\\u00e9":["\\ud83d\\ude00",1,null]}')) }],
  [p.json().list(), [[1], "a"], { x: [unindexed(blob("[1]")), unindexed(blob('"a"'))] }],
  [p.geoPoint().indexed(), { latitude: 35, longitude: -1 }, { x: { geoPointValue: { latitude: 35, longitude: -1 } } }],
  [p.ref(User).indexed(), User.key("ann"), { x: ANN }],
  [p.key().indexed(), Key.of("User", "ann"), { x: ANN }],
  [p.tagged("email").indexed(), "a", { x: { stringValue: "a", meaning: 8 } }],
  [p.tagged("blobKey").indexed(), "a", { x: { stringValue: "a", meaning: 17 } }],
  [p.rating().indexed(), 100, { x: { integerValue: "100", meaning: 13 } }],
  [
    p.user().indexed(),
    ACCOUNT,
    { x: { ...embedded({ email: unindexed(ACCOUNT.email), auth_domain: unindexed("example.com") }), meaning: 20 } },
  ],
  [p.int().nullable(), null, { x: unindexed(null) }],
  [p.int().indexed().nullable().list(), [2, null, 2], { x: [2, null, 2] }],
  [p.int().list(), [], { x: { arrayValue: {} } }],
  [p.int().indexed().storedAs("old.name"), 1, { "old.name": 1 }],
  [p.struct(HOME), { zip: "1", floor: 2 }, { "x.zip": "1", "x.floor": unindexed(2) }],
  [p.struct(HOME).nullable(), null, { x: null }],
  [p.struct({ in: p.struct({ n: p.int().indexed() }) }), { in: { n: 1 } }, { "x.in.n": 1 }],
  [p.struct(HOME).list(), [], {}],
  [
    p.struct(HOME).list(),
    [
      { zip: "1", floor: null },
      { zip: "2", floor: 3 },
    ],
    { "x.zip": ["1", "2"], "x.floor": [unindexed(null), unindexed(3)] },
  ],
  [p.struct(HOME, { embedded: true }), { zip: "1", floor: 2 }, { x: embedded({ zip: "1", floor: unindexed(2) }) }],
  [p.localStruct({ n: p.int() }), { n: 1 }, { x: unindexed(embedded({ n: unindexed(1) })) }],
  [p.any().indexed(), [1, 1.5, 2n ** 60n, "a", null, true], { x: [1, 1.5, 2n ** 60n, "a", null, true] }],
  [
    p.any().indexed(),
    { at: new Date(0), by: User.key("ann") },
    { x: embedded({ at: time("1970-01-01T00:00:00Z"), by: ANN }) },
  ],
  [p.any().indexed(), "x".repeat(1501), { x: unindexed("x".repeat(1501)) }],
];

const asValues = (properties) => Object.fromEntries(Object.entries(properties).map(([name, x]) => [name, value(x)]));

describe("stored forms", () => {
  scenario("each type is stored as NDB stores it, and is read back", async ({ stored }) => {
    for (const [field, x, properties] of STORED_FORMS) {
      expect((await thing(field).put({ id: "a", x })).x).toEqual(x);
      expect(await stored(THING)).toEqual(asValues(properties));
      expect((await thing(field).get("a", { cache: false })).x).toEqual(x);
    }
  });

  scenario("a put gives what a get would", async () => {
    for (const [field, x] of [
      [p.time(), "09:30"],
      [p.time(), "09:30:20.25"],
      [p.any(), 5n],
      [p.bytes(), Buffer.from("a")],
    ]) {
      expect.soft(await thing(field).put({ id: "a", x })).toStrictEqual(await thing(field).get("a"));
    }
  });

  scenario("a compressed value is a zlib stream with meaning 22, and may be large", async ({ stored }) => {
    const compressed = { compressed: true };
    const long = "x".repeat(2_000_000);
    for (const [field, x, content] of [
      [p.text(compressed), long, long],
      [p.bytes(compressed), Uint8Array.of(65), "A"],
      [p.json(compressed), ["é"], '["\\u00e9"]'],
      [p.localStruct({ s: p.string() }, compressed), { s: "inner" }, expect.stringContaining("inner")],
    ]) {
      await thing(field).put({ id: "a", x });
      const { blobValue, ...rest } = (await stored(THING)).x;
      expect(rest).toEqual({ meaning: 22, excludeFromIndexes: true });
      expect(inflateSync(Buffer.from(blobValue, "base64")).toString()).toEqual(content);
      expect((await thing(field).get("a", { cache: false })).x).toEqual(x);
    }
  });

  scenario("other forms that NDB and other clients write are read", async ({ raw }) => {
    const zipped = (content) => ({ ...unindexed(blob(deflateSync(content))), meaning: 22 });
    for (const [field, properties, x] of [
      [p.string(), { x: blob("é") }, "é"],
      [p.text(), { x: zipped("é") }, "é"],
      [p.text({ compressed: true }), { x: "plain" }, "plain"],
      [p.text({ compressed: true }), { x: unindexed(blob(deflateSync("unmarked"))) }, "unmarked"],
      [p.json(), { x: '{"a": 1}' }, { a: 1 }],
      [p.float(), { x: 4 }, 4],
      [p.timestamp(), { x: time("2020-01-01T00:00:00.001999Z") }, new Date("2020-01-01T00:00:00.001Z")],
      [p.int().list(), {}, []],
      [p.int().list(), { x: 1 }, [1]],
      [p.int().nullable(), {}, null],
      [p.int().default(5), {}, 5],
      [p.int().nullable().default(5), { x: null }, null],
      [p.struct(HOME), { x: embedded({ zip: "1" }) }, { zip: "1", floor: null }],
      [p.struct(HOME, { embedded: true }), { "x.zip": "1" }, { zip: "1", floor: null }],
      [
        p.localStruct(HOME).list(),
        { "x.zip": ["1", "2"], "x.floor": [3] },
        [
          { zip: "1", floor: 3 },
          { zip: "2", floor: null },
        ],
      ],
      [p.int().formerly("y", "z"), { z: 1 }, 1],
      [p.int().formerly("y"), { x: 1, y: 2 }, 1],
    ]) {
      await raw.put(THING, properties);
      expect((await thing(field).get("a", { cache: false })).x).toEqual(x);
    }
  });

  scenario("a stored value that does not fit is named, and never rounded or guessed at", async ({ raw }) => {
    for (const [field, properties, message] of [
      [p.int(), { x: 2n ** 53n + 1n }, "x: 9007199254740993 is too large for a number; declare it as p.int64()"],
      [p.float(), { x: 2n ** 53n + 1n }, "too large"],
      [p.int(), { x: 1.5 }, "the stored type is double"],
      [p.int(), {}, "x: it has no stored value; add .nullable() or .default()"],
      [p.int().default("a"), {}, "its default is wrong"],
      [p.int().list(), { x: [null] }, "it holds null"],
      [p.string(), { x: blob([255]) }, "not UTF-8"],
      [p.enum(["a"]), { x: "b" }, 'one of "a"'],
      [p.json(), { x: "{" }, "JSON"],
      [p.ref(User), { x: key("Pet", 1) }, "a key of User"],
      [p.struct(HOME), { "x.zip": 1 }, "x.zip: expected a string"],
      [p.bytes(), { x: { ...unindexed(blob("plain")), meaning: 22 } }, "no zlib stream"],
    ]) {
      await raw.put(THING, properties);
      await refused(thing(field).get("a", { cache: false }), message, "FAILED_PRECONDITION");
    }
  });

  scenario('indexed: "all" indexes what NDB would', async ({ stored }) => {
    const fields = { s: p.string(), t: p.text(), b: p.bytes(), j: p.json(), u: p.int().unindexed() };
    const structures = { home: p.struct({ n: p.int() }), local: p.localStruct({ n: p.int() }) };
    const Thing = model("Thing", { id: "name" }, { ...fields, ...structures }, { indexed: "all" });
    await Thing.put({ id: "a", s: "", t: "", b: Uint8Array.of(), j: 1, u: 1, home: { n: 1 }, local: { n: 1 } });
    const indexed = Object.entries(await stored(THING)).filter(([, x]) => !x.excludeFromIndexes);
    expect(indexed.map(([name]) => name)).toEqual(["home.n", "s"]);
  });

  scenario("a structure that stores no property is still there", async () => {
    const stops = p.struct({ n: p.int() }).list();
    for (const [field, x] of [
      [p.struct({ stops }), { stops: [] }],
      [p.struct({ stops }).nullable(), { stops: [] }],
      [p.struct({ n: p.int() }).nullable().list(), [null, null]],
    ]) {
      await thing(field).put({ id: "a", x });
      await expect.soft(thing(field).get("a")).resolves.toMatchObject({ x });
    }
  });
});

describe("modifiers", () => {
  scenario("a put fills in what is left out", async () => {
    let next = 0;
    const fields = { a: p.int().default(() => ++next), b: p.int().nullable(), c: p.int().list(), d: p.any() };
    const Thing = thing(p.struct(fields).default({}));
    expect((await Thing.put({ id: "a" })).x).toEqual({ a: 1, b: null, c: [], d: null });
    expect((await Thing.put({ id: "a", x: { a: undefined, b: 0 } })).x).toMatchObject({ a: 2, b: 0 });
  });

  scenario("an edit of one entity never changes a default", async () => {
    const Thing = thing(p.json().default({ seen: [] }));
    (await Thing.put({ id: "a" })).x.seen.push("secret");
    expect((await Thing.put({ id: "b" })).x).toEqual({ seen: [] });
  });

  scenario("onCreate is set once, and onUpdate always", async () => {
    const Thing = model("Thing", { id: "name" }, { made: p.timestamp().onCreate(), day: p.date().onUpdate() });
    const start = Date.now() - 1000;
    expect(+(await Thing.put({ id: "a" })).made).toBeGreaterThan(start);
    await Thing.put({ id: "a", made: new Date(5) });
    const { made, day } = await Thing.update("a", { day: "2000-01-01" });
    expect([+made, day >= new Date(start).toISOString().slice(0, 10)]).toEqual([5, true]);
  });

  scenario("a computed field is stored, and worked out again at each read and put", async ({ raw }) => {
    const Thing = thing(p.int())
      .computed("twice", p.int().indexed(), ({ x }) => x * 2)
      .computed("more", p.int(), ({ twice }) => twice + 1);
    expect(fieldsOf(await Thing.put({ id: "a", x: 1, twice: 9 }))).toEqual({ x: 1, twice: 2, more: 3 });
    await raw.put(THING, { x: 5, twice: 2 });
    expect((await Thing.get("a", { cache: false })).twice).toBe(10);
    await Thing.update("a", {});
    expect(await raw.get(THING)).toEqual({ x: 5, twice: 10, more: 11 });
    await refused(Thing.put({ id: "a", x: 2 ** 52 }), "twice: expected a whole number");
  });

  scenario("a field may have the name of something that every object has", async () => {
    const Thing = model("Thing", { id: "name" }, { constructor: p.int().nullable(), toString: p.int().list() });
    await Thing.put({ id: "a" });
    expect(Object.values(fieldsOf(await Thing.get("a")))).toEqual([null, []]);
  });
});

describe("validation", () => {
  scenario("a value that does not fit is refused with its path and the cause", async ({ stored }) => {
    const cyclic = {};
    cyclic.self = cyclic;
    for (const [field, x, message] of [
      [p.string(), undefined, 'Invalid Thing("a"). x: it is required'],
      [p.string().default("a"), null, "x: it is required"],
      [p.string(), 5, "x: expected a string, not 5"],
      [p.string(), "\ud83d", "half of a surrogate pair"],
      [p.string().indexed(), "é".repeat(751), "it has 1502 bytes, and an indexed value may have 1500"],
      [p.text(), "x".repeat(1_048_488), "a value may have 1048487"],
      [p.text().list(), ["x".repeat(600_000), "y".repeat(600_000)], /too (big|large)/],
      [p.enum(["a", "b"]), "c", `expected one of "a", "b", not 'c'`],
      [p.int(), 2 ** 53, "a whole number below 2^53"],
      [p.int64(), 2n ** 63n, "a bigint of 64 bits"],
      [p.boolean(), 0, "a boolean"],
      [p.rating(), 101, "from 0 to 100"],
      [p.timestamp(), new Date(NaN), "a Date in the years 1 to 9999"],
      [p.date(), "2023-02-29", "a date such as"],
      [p.time(), "24:00:00", "a time such as"],
      [p.bytes(), [1], "a Uint8Array"],
      [p.json(), { at: new Date(0) }, "only what JSON can hold"],
      [p.json(), [NaN], "only what JSON can hold"],
      [p.json(), { m: new Map() }, "only what JSON can hold"],
      [p.json(), cyclic, "circular"],
      [p.any(), cyclic, "nested more than 20 deep"],
      [p.any(), [[1]], "a list cannot hold another list"],
      [p.any(), new Set(), "a value that Datastore can store"],
      [p.geoPoint(), { latitude: 91, longitude: 0 }, "in degrees"],
      [p.geoPoint(), { latitude: 1, longitude: 2, altitude: 3 }, "in degrees"],
      [p.ref(User), Key.of("Pet", 1), "a key of User"],
      [p.user(), { email: "a" }, "authDomain"],
      [p.int().list(), 1, "x: expected a list"],
      [p.struct(HOME).list(), [{ zip: "1" }, { zip: 2 }], "x[1].zip: expected a string"],
      [p.struct(HOME), { zip: "1", zap: 1 }, "x.zap: there is no such field"],
      [p.struct({ a: p.any() }).list(), [{ a: [1] }], /x\[0\]\.a: .*list/],
    ]) {
      const error = await thing(field)
        .put({ id: "a", x })
        .catch((error) => error);
      expect.soft(error).toBeInstanceOf(ValidationError);
      expect.soft(error.message).toMatch(message);
    }
    expect(await stored(THING)).toBeUndefined();
  });

  scenario("all issues of an entity are reported together", async () => {
    await expect(thing(p.int().list()).put({ id: "a", x: [1, "b", null], y: 1 })).rejects.toMatchObject({
      status: "INVALID_ARGUMENT",
      issues: [{ path: "x[1]" }, { path: "x[2]", message: "it is required" }, { path: "y" }],
    });
  });

  scenario("checks refuse or rewrite a value, an element or a list", async ({ raw }) => {
    const even = (n) => n % 2 === 0;
    for (const [field, x, result] of [
      [p.string().check(z.string().trim()).check(z.string().max(1)), " a ", "a"],
      [p.string().check(z.string().trim()).list().check(z.array(z.string()).max(2)), [" a"], ["a"]],
      [p.struct({ s: p.string().check(z.string().toLowerCase()) }, { embedded: true }), { s: "A" }, { s: "a" }],
      [p.int().check(even).nullable(), null, null],
      [p.int().check(even), 1, /x: it fails its check/],
      [p.int().check(even).list(), [2, 3], /x\[1\]: it fails/],
      [
        p
          .int()
          .list()
          .check(async (list) => (list.length ? undefined : "give one")),
        [],
        /x: give one/,
      ],
      [p.json().check(z.object({ tags: z.array(z.string()) })), { tags: [1] }, /x\.tags\[0\]: Invalid input/],
      [p.string().check(z.string().transform(Number)), "1", /x: expected a string, not 1/],
    ]) {
      const put = thing(field).put({ id: "a", x });
      if (result instanceof RegExp) await refused(put, result);
      else expect([(await put).x, (await raw.get(THING)).x]).toEqual([result, result]);
    }
  });

  scenario("a value that is put as it was read is not checked again", async () => {
    const hashed = p.string().check(z.string().transform((text) => `#${text}`));
    const Thing = model(
      "Thing",
      { id: "name" },
      { one: hashed, many: hashed.list(), home: p.struct({ a: hashed, b: hashed }) },
    );
    await Thing.put(await Thing.put({ id: "a", one: "1", many: ["2"], home: { a: "3", b: "4" } }));
    const updated = await Thing.update("a", ({ many, home }) => ({ many: ["5", ...many], home: { ...home, b: "6" } }));
    expect(fieldsOf(updated)).toEqual({ one: "#1", many: ["#5", "#2"], home: { a: "#3", b: "#6" } });
  });

  test.each([
    [() => model("Thing", { id: "name", parnet: User }, {}), "parnet"],
    [() => model("Thing", { id: "name", parent: undefined }, {}), "parent"],
    [() => thing(p.int(), { index: "all" }), "index"],
    [() => User.hooks({ beforeSave() {} }), "beforeSave"],
    [() => family("Pet", { id: "auto" }, {}, { Cat: {} }).of("Cat").hooks({}), "before of()"],
    [() => model("", { id: "name" }, {}), "cannot be the name of a kind"],
    [() => model("Thing", { x: p.int() }), 'give { id: "name" }'],
    [() => model("Thing", { id: "name" }, { id: p.int() }), '.storedAs("id")'],
    [() => model("Thing", { id: "name" }, { "a.b": p.int() }), "has a dot"],
    [() => model("Thing", { id: "name" }, { x: p.int(), y: p.int().formerly("x") }), "same name as x"],
    [() => thing(p.int), "Thing.x is not a field"],
    [() => thing(p.struct({ n: p.int().unique() })), "cannot be unique"],
    [() => thing(p.struct({ tags: p.int().list() }).list()), "embedded: true"],
    [() => thing(p.int()).computed("x", p.int(), () => 1), "declares x twice"],
    [() => thing(p.int()).computed("y", p.int().check(Boolean), () => 1), "takes no check"],
    [() => thing(p.any().unique()), "a type of its own"],
    [() => p.text().indexed(), "cannot be indexed"],
    [() => p.struct(HOME).indexed(), "Add .indexed() to its fields"],
    [() => p.int().list().nullable(), "cannot be null"],
    [() => p.int().list().list(), "another list"],
    [() => p.int().onCreate(), "Only a timestamp"],
    [() => p.ref(undefined), 'p.key("Kind")'],
    [() => family("Pet", { id: "auto" }, {}, { "Feline.Cat": {} }), "no Feline"],
  ])("a declaration that cannot work is refused: %#", (declare, message) => {
    throws(declare, message, "FAILED_PRECONDITION");
  });
});
