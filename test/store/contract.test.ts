// What every store has to do.
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { wallMicros } from "../../src/protocol/clock.js";
import { openStore } from "../../src/store/open-store.js";
import { getOne, withSnapshot } from "../../src/store/store.js";
import { range, STORES } from "../support/db.js";
import { tempDir } from "../support/files.js";

const ALL = { from: "", to: "\xff".repeat(9) };
const bytes = (alphabet, minLength) => fc.string({ unit: fc.constantFrom(...alphabet), minLength, maxLength: 3 });
const anyKey = bytes("\0\x01a\x7f\x80\xff", 0);
const anyTable = fc.constantFrom("t", "t\x01", "t\xff", "u");
const anyWrite = fc.tuple(anyTable, anyKey, fc.option(anyKey, { nil: undefined, freq: 3 }));

describe.each(STORES)("the %s store", (name) => {
  async function open(location = name === "disk" ? tempDir() : name) {
    const store = await openStore(location);
    onTestFinished(() => store.close());
    return store;
  }
  const put = (store, key, value, table = "t") => store.update((batch) => (batch.put(table, key, value), batch.time));
  const get = (store, key, table = "t") => withSnapshot(store, (snapshot) => getOne(snapshot, table, key));

  test("reads as a sorted map does, in batches and in snapshots that are held over later writes", async () => {
    const store = await open();
    const probes = fc.sample(fc.tuple(anyTable, anyKey, anyKey, fc.nat(6), fc.boolean()), { seed: 1, numRuns: 300 });
    async function compare(reader, rows, round) {
      for (const [table, from, to, limit, reverse] of probes.slice(round * 5, round * 5 + 5)) {
        const inTable = [...rows.values()]
          .filter((row) => row.table === table)
          .sort((a, b) => (a.key < b.key ? -1 : 1));
        const inRange = inTable
          .filter(({ key }) => key >= from && key < `${to}\xff`)
          .map(({ key, value }) => ({ key, value }));
        expect(await reader.scan(table, { from, to: `${to}\xff` }, limit, { reverse })).toEqual(
          (reverse ? inRange.reverse() : inRange).slice(0, limit),
        );
        expect(await reader.get(table, [from, to])).toEqual(
          [from, to].map((key) => rows.get(`${table} ${key}`)?.value),
        );
      }
      const tables = [...rows.values()].map(({ table }) => table).sort();
      if (round % 10 === 0) expect(await reader.nextTable("t\x01")).toBe(tables.find((table) => table >= "t\x01"));
    }

    const model = new Map();
    const [updates, held] = [[], []];
    for (const [round, writes] of fc
      .sample(fc.array(anyWrite, { maxLength: 30, size: "max" }), { seed: 2, numRuns: 60 })
      .entries()) {
      if (round % 6 === 0) {
        await Promise.all(updates);
        held.push({ snapshot: await store.snapshot(), rows: new Map(model), round });
      }
      const before = new Map(model);
      for (const [table, key, value] of writes) {
        if (value === undefined) model.delete(`${table} ${key}`);
        else model.set(`${table} ${key}`, { table, key, value });
      }
      // Not awaited, so that an update reads through those that are not durable yet.
      const update = store.update(async (batch) => {
        for (const [table, key, value] of writes) {
          if (value === undefined) batch.delete(table, key);
          else batch.put(table, key, value);
        }
        await compare(batch, before, round);
      });
      updates.push(update);
    }
    await Promise.all(updates);
    for (const { snapshot, rows, round } of held) {
      await compare(snapshot, rows, round);
      snapshot.close();
    }
  });

  test("runs concurrent updates one at a time, at increasing times", async () => {
    const store = await open();
    const increment = async (batch) => {
      const count = Number((await getOne(batch, "t", "n")) ?? 0);
      if (count % 7 === 0) await setImmediate();
      batch.put("t", "n", String(count + 1));
      return batch.time;
    };
    const times = await Promise.all(range(200).map(() => store.update(increment)));
    expect(await get(store, "n")).toBe("200");
    expect(times.every((time, i) => i === 0 || time > times[i - 1])).toBe(true);
  });

  test("writes nothing of an update that throws, and goes on", async () => {
    const store = await open();
    const failing = store.update((batch) => {
      batch.put("t", "lost", "1");
      throw new Error("changed my mind");
    });
    await Promise.all([expect(failing).rejects.toThrow("changed my mind"), put(store, "kept", "2")]);
    expect([await get(store, "lost"), await get(store, "kept")]).toEqual([undefined, "2"]);
  });

  test("a snapshot holds exactly the updates up to its time", async () => {
    const store = await open();
    const [updates, seen] = [[], []];
    for (const i of range(300)) {
      updates.push(put(store, String(i).padStart(3, "0"), "x"));
      if (i % 3 === 0) await setImmediate();
      seen.push(withSnapshot(store, async (snapshot) => [snapshot.time, (await snapshot.scan("t", ALL, 1000)).length]));
    }
    const times = await Promise.all(updates);
    for (const [time, count] of await Promise.all(seen)) expect(count).toBe(times.filter((t) => t <= time).length);
  });

  test("a snapshot that must not be before a time waits for the updates up to it", async () => {
    const store = await open();
    const update = store.update(async (batch) => {
      await setImmediate();
      await setImmediate();
      batch.put("t", "slow", "1");
    });
    await setImmediate();
    const now = wallMicros();
    const snapshot = await store.snapshot(now);
    expect(snapshot.time).toBeGreaterThanOrEqual(now);
    expect(await getOne(snapshot, "t", "slow")).toBe("1");
    snapshot.close();
    await update;
  });

  test("takes long keys and large values of any bytes, and stops a get at its budget", async () => {
    const store = await open();
    const value = Buffer.from(range(1 << 20)).toString("latin1");
    // Keys of every length, since one that just fills a buffer is the one that gets cut short.
    const keys = [...range(200).map((n) => `${"x".repeat(n % 2)}${"\xe9".repeat(n)}`), "\xfe".repeat(16_000)];
    await store.update((batch) => keys.forEach((key, i) => batch.put("t", key, i < 3 ? value : String(i))));
    await withSnapshot(store, async (snapshot) => {
      expect((await snapshot.get("t", keys)).map((x) => x === value || x)).toEqual(
        keys.map((_, i) => i < 3 || String(i)),
      );
      expect(await snapshot.get("t", keys, value.length)).toHaveLength(2);
      expect(await snapshot.scan("t", ALL, 1000)).toHaveLength(keys.length);
    });
  });

  test("clears the tables from a name on, but not from under a snapshot", async () => {
    const store = await open();
    await Promise.all(["a", "b", "\xff"].map((table) => put(store, "k", table, table)));
    await withSnapshot(store, async (snapshot) => {
      await store.clear("b");
      expect([await getOne(snapshot, "b", "k"), await snapshot.nextTable("c")]).toEqual(["b", "\xff"]);
    });
    expect(await get(store, "k", "a")).toBe("a");
    expect(await withSnapshot(store, (snapshot) => snapshot.nextTable("b"))).toBeUndefined();
  });

  test.runIf(name === "disk")(
    "keeps its rows over a restart, and its clock even if the wall clock goes back",
    async () => {
      const folder = tempDir();
      const first = await open(folder);
      (await first.snapshot(wallMicros() + 3600e6)).close();
      const before = await put(first, "k", "v");
      await first.close();
      const second = await open(folder);
      expect(await get(second, "k")).toBe("v");
      expect(await put(second, "k", "w")).toBeGreaterThan(before);
    },
  );
});
