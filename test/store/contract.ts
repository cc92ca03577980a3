// What every store has to do.
import { randomBytes } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { wallMicros } from "../../src/protocol/clock.js";
import { openStore } from "../../src/store/open-store.js";
import { getOne, withSnapshot } from "../../src/store/store.js";
import { range } from "../support/db.js";

const ALL = { from: "", to: "\xff".repeat(9) };
const bytes = (alphabet, minLength) => fc.string({ unit: fc.constantFrom(...alphabet), minLength, maxLength: 3 });
const anyKey = bytes("\0\x01a\x7f\x80\xff", 0);
const anyTable = fc.constantFrom("t", "t\x01", "t\xff", "u");
const anyWrite = fc.tuple(anyTable, anyKey, fc.option(anyKey, { nil: undefined, freq: 3 }));

export async function openForTest(location) {
  const store = await openStore(await location);
  onTestFinished(() => store.close());
  return store;
}

export const put = (store, key, value, table = "t") =>
  store.update((batch) => (batch.put(table, key, value), batch.time));
export const get = (store, key, table = "t") => withSnapshot(store, (snapshot) => getOne(snapshot, table, key));

/** `fresh` gives the location of an empty store. */
export function storeContract(fresh, { durable, shared }) {
  const open = (location = fresh()) => openForTest(location);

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
        held.push({ snapshot: await store.snapshot(store.now()), rows: new Map(model), round });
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

  test.skipIf(shared)("a snapshot holds exactly the updates up to its time", async () => {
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
    let update;
    const time = await new Promise((begun) => {
      update = store.update(async (batch) => {
        begun(batch.time);
        await setImmediate();
        await setImmediate();
        batch.put("t", "slow", "1");
      });
    });
    const now = Math.max(store.now(), time);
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

  test.each([
    ["keys", "t", 8192],
    ["names of tables", "n".repeat(3000), 3000],
  ])("sorts rows whose %s are long, do not compress, and differ only late", async (_, table, length) => {
    const store = await open();
    const stem = randomBytes(length).toString("latin1");
    // With the name "t", these lengths lie around the 2,000 bytes that PostgreSQL's index holds.
    const stems = [0, 1996, 1997, 1998, 1999, 2000, 2700, length - 2].map((end) => stem.slice(0, end));
    const keys = [...new Set(stems.flatMap((start) => ["", "\0", "a", "\xfe\0"].map((end) => start + end)))].sort();
    await store.update((batch) => keys.forEach((key) => batch.put(table, key, "old")));
    await store.update((batch) =>
      keys.forEach((key, i) => (i % 5 === 4 ? batch.delete(table, key) : batch.put(table, key, String(i)))),
    );
    const values = keys.map((_, i) => (i % 5 === 4 ? undefined : String(i)));
    await withSnapshot(store, async (snapshot) => {
      expect(await snapshot.get(table, keys)).toEqual(values);
      expect(await snapshot.nextTable("a")).toBe(table);
      const ends = fc.nat(keys.length - 1);
      for (const [from, to, reverse] of fc.sample(fc.tuple(ends, ends, fc.boolean()), { seed: 3, numRuns: 60 })) {
        const rows = await snapshot.scan(table, { from: keys[from], to: keys[to] }, 7, { reverse });
        const expected = values.slice(from, to).filter(Boolean);
        expect(rows.map(({ value }) => value)).toEqual((reverse ? expected.reverse() : expected).slice(0, 7));
        expect(rows.every(({ key, value }) => key === keys[value])).toBe(true);
      }
    });
  });

  test("a scan with a budget gives at least the rows within it, in order", async () => {
    const store = await open();
    await store.update((batch) => [..."abcdef"].forEach((key) => batch.put("t", key, key.repeat(1000))));
    await withSnapshot(store, async (snapshot) => {
      const keys = async (options) => (await snapshot.scan("t", ALL, 5, options)).map(({ key }) => key).join("");
      expect(await keys({ maxBytes: 0 })).toMatch(/^a(b(c(de?)?)?)?$/);
      expect(await keys({ maxBytes: 2500, reverse: true })).toMatch(/^fed(cb?)?$/);
      expect(await keys({ keysOnly: true })).toBe("abcde");
    });
  });

  test("commits tens of thousands of rows at once, where the last write to a row counts", async () => {
    const store = await open();
    await store.update((batch) => {
      for (const i of range(20_000)) batch.put("t", String(i), "first");
      for (const i of range(12_000)) batch.delete("t", String(i));
      batch.put("t", "0", "last");
    });
    expect(await withSnapshot(store, (snapshot) => snapshot.scan("t", ALL, 1e6))).toHaveLength(8001);
    expect(await get(store, "0")).toBe("last");
  });

  test("a pin keeps its rows over later writes, and a glance sees the present", async () => {
    const store = await open();
    const first = await put(store, "k", "old");
    const pin = await store.pin();
    const second = await put(store, "k", "new");
    const glance = await store.glance();
    expect([await getOne(pin, "t", "k"), await getOne(glance, "t", "k")]).toEqual(["old", "new"]);
    expect([pin.time >= first, (await store.settledTime()) >= second]).toEqual([true, true]);
    for (const snapshot of [pin, glance]) snapshot.close();
  });

  test("shows a large update whole or not at all, while it is being written", async () => {
    const store = await open();
    const [tables, keys] = [["t", "u", "v"], range(700).map(String)];
    let isWritten = false;
    const written = store
      .update((batch) => keys.forEach((key) => tables.forEach((table) => batch.put(table, key, ""))))
      .finally(() => (isWritten = true));
    const seen = new Set();
    const look = (snapshot) =>
      Promise.all([snapshot.nextTable("v"), ...tables.map(async (t) => (await snapshot.scan(t, ALL, 999)).length)]);
    const first = await store.snapshot();
    const atFirst = String(await first.scan("v", ALL, 1)) === "" ? ",0,0,0" : "v,700,700,700";
    for (; !isWritten; await setImmediate()) seen.add(String(await withSnapshot(store, look)));
    await written;
    seen.delete(",0,0,0");
    expect([...seen.add(String(await withSnapshot(store, look)))]).toEqual(["v,700,700,700"]);
    expect(String(await look(first))).toBe(atFirst);
    first.close();
  });

  test("clears the tables from a name on, but not from under a snapshot", async () => {
    const store = await open();
    await Promise.all(["a", "b", "\xff"].map((table) => put(store, "k", table, table)));
    await withSnapshot(store, async (snapshot) => {
      expect(await snapshot.nextTable("a")).toBe("a");
      await store.clear("b");
      expect([await getOne(snapshot, "b", "k"), await snapshot.nextTable("c")]).toEqual(["b", "\xff"]);
    });
    expect(await get(store, "k", "a")).toBe("a");
    expect(await withSnapshot(store, (snapshot) => snapshot.nextTable("b"))).toBeUndefined();
  });

  test.runIf(durable)("keeps its rows over a restart, and its clock even if the wall clock goes back", async () => {
    const location = await fresh();
    const first = await open(location);
    (await first.snapshot(wallMicros() + 3600e6)).close();
    const before = await put(first, "k", "v");
    await first.close();
    const second = await open(location);
    expect(await get(second, "k")).toBe("v");
    expect(await put(second, "k", "w")).toBeGreaterThan(before);
  });
}
