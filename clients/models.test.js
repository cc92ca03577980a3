// The model library beside Python's Cloud NDB, on the same entities. python/test_models.py declares the same models.
import { describe, expect, onTestFinished, test } from "vitest";
import { family, Key, model, open, p } from "../src/library/index.ts";
import { connect } from "../test/support/db.ts";
import { runTests, serve } from "./harness.js";
import { python } from "./toolchains.js";

const TEXT = "Grüße, 京都 🎌";
const ALL_BYTES = Uint8Array.from(Array(256).keys());
const DOCUMENT = { city: TEXT, sizes: [1, 2.5, null, true], empty: {} };
const COMPRESSED = { compressed: true };
const NAMED = { id: "name" };
const AS_NDB = { indexed: "all" };

const note = p.string().nullable();
const address = {
  zip: p.string().nullable(),
  directions: p.text(),
  plan: p.bytes(COMPRESSED),
  position: p.struct({ floor: p.int() }),
};
const tagged = { tags: p.string().list() };

const Scalars = model(
  "Scalars",
  NAMED,
  {
    note,
    boolean: p.boolean(),
    integer: p.int(),
    large: p.int64(),
    whole_float: p.float(),
    string: p.string(),
    text: p.text(),
    blob: p.bytes(),
    short_blob: p.bytes().indexed(),
    json: p.json(),
    pickle: p.bytes(),
    packed_text: p.text(COMPRESSED),
    packed_blob: p.bytes(COMPRESSED),
    packed_json: p.json(COMPRESSED),
    moment: p.timestamp(),
    ancient: p.timestamp(),
    date: p.date(),
    time: p.time(),
    reference: p.key(),
    point: p.geoPoint(),
    user: p.user(),
    generic: p.any(),
    choice: p.enum(["red", "green"]),
    renamed: p.string().storedAs("r"),
    unset: p.string().nullable(),
    unset_text: p.text().nullable(),
  },
  AS_NDB,
).computed("shout", p.string(), ({ choice }) => choice.toUpperCase());

const Lists = model(
  "Lists",
  NAMED,
  {
    note,
    strings: p.string().list(),
    floats: p.float().list(),
    texts: p.text().list(),
    packed: p.bytes(COMPRESSED).list(),
    jsons: p.json().list(),
    dates: p.date().list(),
    references: p.key().list(),
    generics: p.any().list(),
    empty: p.int().list(),
  },
  AS_NDB,
);

const Structures = model(
  "Structures",
  NAMED,
  {
    note,
    home: p.struct(address),
    unset: p.struct(address).nullable(),
    others: p.struct(address).list(),
    empty: p.struct(address).list(),
    tagged: p.struct(tagged),
  },
  AS_NDB,
);

const Locals = model(
  "Locals",
  NAMED,
  {
    note,
    one: p.localStruct(address),
    unset: p.localStruct(address).nullable(),
    many: p.localStruct(address).list(),
    packed: p.localStruct(address, COMPRESSED),
    packed_many: p.localStruct(tagged, COMPRESSED).list(),
  },
  AS_NDB,
);

const Pet = family("Pet", NAMED, { note }, { Cat: { lives: p.int() }, "Cat.Lion": { mane: p.boolean() } }, AS_NDB);
const Loose = model("Loose", NAMED, { note }, { ...AS_NDB, extra: p.any() });
const Partial = model("Partial", NAMED, { note, precise: p.timestamp() }, AS_NDB);

const reference = () => Key.of("Book", 2n ** 63n - 1n, Key.of("Shelf", TEXT));
const home = { zip: "604", directions: TEXT, plan: ALL_BYTES, position: { floor: 3 } };
const sparse = { zip: null, directions: "left", plan: Uint8Array.of(0x78), position: { floor: -1 } };

/** Each model, with values to put, and the values that it adds to those. */
const samples = () => [
  [
    Scalars,
    {
      boolean: false,
      integer: Number.MIN_SAFE_INTEGER,
      large: -(2n ** 63n),
      whole_float: 1,
      string: TEXT,
      text: TEXT.repeat(200),
      blob: new Uint8Array(Buffer.concat(Array(10).fill(ALL_BYTES))),
      short_blob: ALL_BYTES,
      json: DOCUMENT,
      pickle: new Uint8Array(Buffer.from("80059507000000000000004b014b0286942e", "hex")),
      packed_text: TEXT.repeat(200),
      packed_blob: ALL_BYTES,
      packed_json: DOCUMENT,
      moment: new Date("2024-02-29T23:59:58.123Z"),
      ancient: new Date("0001-01-01T00:00:00Z"),
      date: "1969-12-31",
      time: "09:30:20.123456",
      reference: reference(),
      point: { latitude: 35, longitude: -135.75 },
      user: { email: "ann@example.com", authDomain: "example.com", userId: "42" },
      generic: 2.5,
      choice: "green",
      renamed: "short",
    },
    { unset: null, unset_text: null, shout: "GREEN" },
  ],
  [
    Lists,
    {
      strings: ["b", "", TEXT, "b"],
      floats: [0, Infinity, -1.5],
      texts: [TEXT.repeat(200), ""],
      packed: [ALL_BYTES, Uint8Array.of(0x78)],
      jsons: [DOCUMENT, [1], "s"],
      dates: ["2024-02-29"],
      references: [reference(), Key.of("Shelf", 1)],
      generics: [1, 1.5, "s", true, Uint8Array.of(0xff)],
    },
    { empty: [] },
  ],
  [Structures, { home, others: [sparse, home], tagged: { tags: ["a", "b"] } }, { unset: null, empty: [] }],
  [
    Locals,
    { one: home, many: [sparse, home], packed: home, packed_many: [{ tags: ["a"] }, { tags: [] }] },
    { unset: null },
  ],
  [Pet, { class: "Lion", lives: 9, mane: true }],
  [Loose, { extra: { count: 7, ratio: 0.5, word: TEXT, mixed: [1, "a"], size: { width: 2, unit: "m" } } }],
];

describe.for(["true", "false"])("with legacy_data=%s", (LEGACY_DATA) => {
  test("each library reads every type of property that the other wrote", async () => {
    const hostPort = await serve(["--store=memory"]);
    const ndb = (selection) =>
      runTests({ toolchain: python }, `test_models.py::${selection}`, hostPort, { LEGACY_DATA });
    const db = await open({ host: hostPort, project: "demo", namespace: "shop" });
    onTestFinished(() => db.close());
    const { call } = connect(hostPort);
    const storedForm = async ({ kind }) => {
      const keys = [{ partitionId: { namespaceId: "shop" }, path: [{ kind, name: "python" }] }];
      return (await call("lookup", { keys })).found[0].entity.properties;
    };

    await ndb("test_write");
    await db.run(
      async () => {
        for (const [Model, values, added] of samples()) {
          const expected = { key: Model.key("python"), id: "python", note: null, ...values, ...added };
          expect.soft(await Model.get("python"), Model.kind).toStrictEqual(expected);
          await Model.put({ id: "node", note: "from node", ...values });
        }
        const { note: urlsafe, extra } = await Loose.get("urlsafe");
        expect.soft(extra).toStrictEqual({ nothing: null, reference: reference() });
        expect.soft([reference().urlsafe(), Key.fromUrlsafe(urlsafe)]).toStrictEqual([urlsafe, reference()]);

        for (const Model of [Partial, ...samples().map(([Model]) => Model)]) {
          const before = await storedForm(Model);
          await Model.put(await Model.get("python"));
          expect.soft(await storedForm(Model), `${Model.kind}, put back`).toEqual(before);
          await Model.put({ ...(await Model.get("python")), note: "from node" });
          expect
            .soft(await storedForm(Model), `${Model.kind}, changed`)
            .toEqual({ ...before, note: { stringValue: "from node" } });
        }
      },
      { cache: false },
    );
    await ndb("test_read");
    await ndb("test_read_by_query");
  });
});
