import { describe, expect } from "vitest";
import { MisfitError, model, p, transaction } from "../../../src/library/index.js";
import { embedded, key, range, refused, unindexed, value } from "../../support/db.js";
import { BOTH_MODES, scenario } from "./scenario.js";

const THING = key("Thing", "a");
const thing = (fields) => model("Thing", { id: "name" }, fields);
const micros = (n) => ({ timestampValue: `2020-01-01T00:00:0${n}.000123Z` });

describe("what was not changed is written back as it was read", () => {
  const Thing = thing({ n: p.int().indexed(), at: p.timestamp().indexed(), link: p.string(), data: p.json() });
  const foreign = {
    n: 1,
    at: micros(1),
    link: { stringValue: "x", meaning: 2 },
    data: unindexed('{ "id": 9007199254740993 }'),
    undeclared: [unindexed(1), embedded({ a: 2 })],
    "dotted.name": 1,
  };

  for (const [name, change] of Object.entries({
    update: () => Thing.update("a", { n: 2 }),
    "a get and a put": async () => Thing.put({ ...(await Thing.get("a")), n: 2 }),
    "a query and a put": async () => Thing.put({ ...(await Thing.query().first()), n: 2 }),
    "a put of what a put gave": async () => Thing.put({ ...(await Thing.update("a", { n: 5 })), n: 2 }),
    "a transaction": () => transaction(() => Thing.update("a", { n: 5 }).then(() => Thing.update("a", { n: 2 }))),
  })) {
    scenario(`by ${name}`, async ({ raw, stored }) => {
      await raw.put(THING, foreign);
      const before = await stored(THING);
      await change();
      expect(await stored(THING)).toEqual({ ...before, n: value(2) });
    });
  }

  scenario(
    "a list that is absent stays so, until it has an element or is resaved",
    BOTH_MODES,
    async ({ raw, stored }) => {
      const Tagged = thing({ n: p.int(), tags: p.string().indexed().list() });
      await raw.put(THING, { n: 1 });
      await Tagged.put({ ...(await Tagged.update("a", { n: 2 })), n: 3 });
      expect(Object.keys(await stored(THING))).toEqual(["n"]);
      await Tagged.resave();
      expect((await stored(THING)).tags).toEqual({ arrayValue: {} });
      await raw.put(THING, { n: 1 });
      await Tagged.update("a", { tags: ["x"] });
      expect((await stored(THING)).tags).toEqual(value(["x"]));
    },
  );

  scenario("but not by a put by id", async ({ raw, stored }) => {
    await raw.put(THING, foreign);
    await Thing.put({ ...(await Thing.get("a")), key: undefined });
    expect(Object.keys(await stored(THING))).toEqual(["at", "data", "link", "n"]);
  });

  scenario("and a value that is edited in place counts as changed", async ({ raw }) => {
    await raw.put(THING, foreign);
    const entity = await Thing.get("a");
    entity.at.setTime(0);
    entity.data.id = 1;
    await Thing.put(entity);
    expect(await Thing.get("a", { cache: false })).toMatchObject({ at: new Date(0), data: { id: 1 } });
  });

  scenario("in a list that is edited, shortened and reordered", async ({ raw, stored }) => {
    const Log = thing({ times: p.timestamp().indexed().list() });
    const epoch = { timestampValue: "1970-01-01T00:00:00Z" };
    for (const [edit, expected] of [
      [(times) => times.toReversed(), [micros(3), micros(2), micros(1)]],
      [(times) => times.slice(1), [micros(2), micros(3)]],
      [(times) => [new Date(0), ...times], [epoch, micros(1), micros(2), micros(3)]],
      [(times) => times.with(1, new Date(0)), [micros(1), epoch, micros(3)]],
    ]) {
      await raw.put(THING, { times: [1, 2, 3].map(micros) });
      await Log.update("a", ({ times }) => ({ times: edit(times) }));
      expect((await stored(THING)).times).toEqual(value(expected));
    }
  });

  const STOP = { city: p.string().indexed() };
  const stopsIn = (properties) =>
    properties.stops?.map(({ city, note }) => [city, note ?? null]) ??
    properties["stops.city"].map((city, i) => [city, properties["stops.note"][i]]);

  for (const [form, field, properties] of [
    ["dotted", p.struct(STOP), { "stops.city": ["A", "B", "C"], "stops.note": [1, 2, 3] }],
    [
      "embedded",
      p.struct(STOP, { embedded: true }),
      { stops: ["A", "B", "C"].map((city, i) => embedded({ city, note: i + 1 })) },
    ],
  ]) {
    scenario(`in a list of ${form} structures, whose undeclared fields stay with their element`, async ({ raw }) => {
      const Trip = thing({ stops: field.list() });
      for (const [edit, expected] of [
        [([a, b, c]) => [c, a, b], "C3 A1 B2"],
        [([a, , c]) => [a, c], "A1 C3"],
        [([a, b, c]) => [a, { ...b, city: "X" }, c], "A1 X2 C3"],
        [(stops) => [{ city: "X" }, ...stops], "X A1 B2 C3"],
        [([a, b, c]) => [a, { ...b, city: "X" }, c, { city: "Y" }], "A1 X2 C3 Y"],
      ]) {
        await raw.put(THING, properties);
        await Trip.update("a", ({ stops }) => ({ stops: edit(stops) }));
        const stops = stopsIn(await raw.get(THING));
        expect.soft(stops.map((stop) => stop.join("")).join(" ")).toBe(expected);
      }
    });
  }

  scenario("in a structure of any form, whichever form is declared", async ({ raw, stored }) => {
    const forms = [
      (fields) => p.struct(fields),
      (fields) => p.struct(fields, { embedded: true }),
      (fields) => p.localStruct(fields),
      (fields) => p.localStruct(fields, { compressed: true }),
    ];
    for (const written of forms) {
      for (const declared of forms) {
        const Wide = thing({ home: written({ zip: p.string(), note: p.string() }) });
        const Narrow = thing({ home: declared({ zip: p.string() }) });
        await Wide.put({ id: "a", home: { zip: "1", note: "kept" } });
        const before = await stored(THING);
        await Narrow.update("a", {});
        expect(await stored(THING)).toEqual(before);
        await Narrow.update("a", { home: { zip: "2" } });
        expect((await Wide.get("a")).home).toEqual({ zip: "2", note: "kept" });
      }
    }
    await raw.put(THING, { "home.zip": "1", "home.note": "gone" });
    await thing({ home: p.struct({ zip: p.string() }).nullable() }).update("a", { home: null });
    expect(await raw.get(THING)).toEqual({ home: null });
  });
});

describe("changing a model", () => {
  scenario("a put moves a value from its former name", async ({ raw }) => {
    const home = p.struct({ code: p.string().formerly("zip") }).formerly("address");
    await raw.put(THING, { people: 5, "address.zip": "1", "address.note": "kept" });
    await thing({ population: p.int().formerly("people"), home }).update("a", {});
    expect(await raw.get(THING)).toEqual({ population: 5, "home.code": "1", "home.note": "kept" });
  });

  scenario("a put adds to the indexes, and only resave takes an unchanged value out", async ({ raw, stored }) => {
    const Thing = thing({ added: p.int().indexed(), removed: p.int() });
    await raw.put(THING, { added: unindexed(1), removed: 2, undeclared: 3 });
    await Thing.update("a", {});
    expect(await stored(THING)).toEqual({ added: value(1), removed: value(2), undeclared: value(3) });
    await Thing.resave();
    expect(await stored(THING)).toEqual({ added: value(1), removed: unindexed(2), undeclared: value(3) });
  });

  scenario("resave gives every entity its defaults, computed fields, words and claims", BOTH_MODES, async () => {
    await thing({ name: p.string() }).putMany(range(130).map((i) => ({ id: `k${i}`, name: `Name ${i}` })));
    const Thing = thing({ name: p.string().unique(), n: p.int().indexed().default(1) })
      .computed("length", p.int().indexed(), ({ name }) => name.length)
      .searchable("name");
    expect([await Thing.query().where("n", "==", 1).count(), await Thing.getBy("name", "Name 7")]).toEqual([0, null]);
    expect(await Thing.resave()).toBe(130);
    expect(await Thing.search("name").where("n", "==", 1).where("length", "==", 6).count()).toBe(10);
    expect((await Thing.getBy("name", "Name 7")).id).toBe("k7");
  });

  scenario("resave stops at a duplicate or a misfit, names it, and can run again", async ({ raw }) => {
    const Thing = thing({ n: p.int().unique() });
    await raw.seed("Thing", { a: { n: 1 }, b: { n: "one" } });
    const misfit = await Thing.resave().catch((error) => error);
    expect([misfit instanceof MisfitError, misfit.key.id]).toEqual([true, "b"]);
    await thing({ n: p.any() }).update("b", { n: 1 });
    await expect(Thing.resave()).rejects.toMatchObject({ field: "n", owner: { id: "a" } });
    await Thing.update("b", { n: 2 });
    expect(await Thing.resave()).toBe(2);
  });

  scenario("a unique value stays taken when its property is renamed", async () => {
    await thing({ mail: p.string().unique() }).put({ id: "a", mail: "x" });
    const Renamed = thing({ email: p.string().unique().formerly("mail") });
    await refused(Renamed.put({ id: "b", email: "x" }), "email", "ALREADY_EXISTS");
  });
});
