// What every back end must do. `open` gives a new handle on one cache; `pass` lets that many seconds go by for it.
import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Updater } from "../../src/cache/updater.js";

const ALL_BYTES = String.fromCharCode(...Array(256).keys());
// The last is "toString" in base64.
const ODD_KEYS = [
  "",
  " ",
  "a\r\nflush_all\r\n",
  ALL_BYTES,
  "k".repeat(187),
  "k".repeat(188),
  "k".repeat(7000),
  "\xb6\x84\xad\xae\x29\xe0",
];
const ODD_VALUES = ["", "-", "*", "=", "END\r\n", "\r\n", ALL_BYTES, "0", "\xff".repeat(900_000)];

export function cacheContract(open, expectSoon) {
  test("keys and values may be any bytes", async () => {
    const cache = await open();
    expect(await cache.get(ODD_KEYS)).toEqual(ODD_KEYS.map(() => null));
    for (const [i, key] of ODD_KEYS.entries()) await cache.write([{ key, value: `${i}` }]);
    expect(await cache.get(ODD_KEYS)).toEqual(ODD_KEYS.map((_, i) => `${i}`));

    let expected = null;
    for (const value of ODD_VALUES) {
      expect(await cache.write([{ key: "odd", value, expected }])).toEqual(["done"]);
      expect(await cache.get(["odd", "odd"])).toEqual([value, value]);
      expected = value;
    }
    expect([await cache.get([]), await cache.write([])]).toEqual([[], []]);
  });

  test("random writes behave as on a map", async () => {
    const cache = await open();
    const value = fc.constantFrom(null, "", "a", "b", "-");
    const write = fc.record({
      key: fc.constantFrom("x", "y", "z"),
      value,
      expected: fc.option(value, { nil: undefined }),
    });
    const batches = fc.array(fc.uniqueArray(write, { selector: ({ key }) => key }), { minLength: 8, maxLength: 16 });
    const property = fc.asyncProperty(batches, fc.boolean(), async (batches, inArea) => {
      const run = randomUUID();
      const slots = inArea ? cache.area("model") : cache;
      const model = { x: null, y: null, z: null };
      for (const batch of batches) {
        const outcomes = batch.map(({ key, value, expected }) => {
          if (expected !== undefined && model[key] !== expected) return "differs";
          model[key] = value;
          return "done";
        });
        expect(await slots.write(batch.map((write) => ({ ...write, key: run + write.key })))).toEqual(outcomes);
        expect(await slots.get(Object.keys(model).map((key) => run + key))).toEqual(Object.values(model));
      }
    });
    await fc.assert(property, { seed: 5, numRuns: 60 });
  });

  test("a batch of thousands keeps its order", async () => {
    const cache = await open();
    const keys = Array.from({ length: 3000 }, (_, i) => `many ${i}`);
    await cache.write(keys.filter((_, i) => i % 3 === 0).map((key) => ({ key, value: "first" })));
    const outcomes = await cache.write(keys.map((key) => ({ key, value: key, expected: null })));
    expect(outcomes).toEqual(keys.map((_, i) => (i % 3 === 0 ? "differs" : "done")));
    expect(await cache.get(keys)).toEqual(keys.map((key, i) => (i % 3 === 0 ? "first" : key)));
  });

  test("a value expires, unless a later write gave it longer", async () => {
    const cache = await open();
    const keys = ["brief", "renewed", "for years"];
    await cache.write([{ key: "renewed", value: "v", ttlSeconds: 1 }]);
    await cache.write([
      { key: "renewed", value: "v" },
      { key: "brief", value: "v", ttlSeconds: 1 },
      { key: "for years", value: "v", ttlSeconds: 1e9 },
    ]);
    await expectSoon(() => cache.get(keys), [null, "v", "v"]);
    expect(await cache.write([{ key: "brief", value: "w", expected: "v" }])).toEqual(["differs"]);
    expect(await cache.write([{ key: "brief", value: "w", expected: null }])).toEqual(["done"]);
  });

  test("a flush empties one area, for everyone, and nothing else", async () => {
    const [cache, other] = [await open(), await open()];
    const names = ["app", "app:", "ap*", "app:k", "アプリ"];
    for (const slots of [cache, ...names.map((name) => cache.area(name))])
      await slots.write([{ key: "k", value: "v" }]);
    for (const [flushed, name] of names.entries()) {
      await other.area(name).flush();
      const values = await Promise.all(names.map(async (name) => (await cache.area(name).get(["k"]))[0]));
      expect(values).toEqual(names.map((_, i) => (i <= flushed ? null : "v")));
    }
    expect(await cache.get(["k"])).toEqual(["v"]);
  });

  test("usage counts at least what an area holds", async () => {
    const area = (await open()).area("counted");
    await area.write(["a", "b", "c"].map((key) => ({ key, value: "x".repeat(100) })));
    const { items, bytes } = await area.usage();
    expect(items).toBeGreaterThanOrEqual(3);
    expect(bytes).toBeGreaterThanOrEqual(300);
  });

  test("racing updates all count", async () => {
    const updaters = await Promise.all([1, 2, 3, 4].map(async () => new Updater((await open()).area("race"))));
    const increment = (value) => ({ value: String(Number(value) + 1) });
    const race = async (updater) => {
      for (let i = 0; i < 5; i++) await updater.update(["n", "m"], increment);
    };
    await Promise.all(updaters.flatMap((updater) => Array.from({ length: 100 }, () => race(updater))));
    expect(await (await open()).area("race").get(["n", "m"])).toEqual(["2000", "2000"]);
  });
}
