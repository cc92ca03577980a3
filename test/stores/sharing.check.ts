// What a store has to do when several servers use it. Each Store here stands for a server.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { LANES } from "../../src/store/shared/backend.js";
import { getOne, withSnapshot } from "../../src/store/store.js";
import { openForTest } from "../store/contract.js";
import { range } from "../support/db.js";
import { emptyStore, SHARED_STORES } from "./support.js";
import { holdOpen, increment, rows, write } from "./updates.js";

const ALL = { from: "", to: "\xff" };
const shares = (name) => () => ({ rows: [], shares: [name] });
const excludes = (name) => () => ({ rows: [], excludes: [name] });
/** Time for an update that should wait to show that it does not. On a slow machine the test passes all the same. */
const giveTimeToOvertake = () => sleep(200);

/** Keeps `callers` loops of `step` going on each store, until the returned function is called. */
function underLoad(stores, callers, step) {
  let isOver = false;
  const loops = stores.flatMap((store, s) =>
    range(callers).map(async (caller) => {
      for (let i = 0; !isOver; i++) await step(store, `${s}.${caller}`, i);
    }),
  );
  const stop = () => ((isOver = true), Promise.all(loops));
  onTestFinished(stop);
  return stop;
}

describe.each(SHARED_STORES)("servers that share %s", (name) => {
  async function openTwo() {
    const url = await emptyStore(name);
    return Promise.all([openForTest(url), openForTest(url)]);
  }

  test.each([
    ["a row", "that row", rows("x", "y"), rows("y", "z")],
    ["a share", "its exclusion", shares("kind"), excludes("kind")],
    ["an exclusion", "a share", excludes("kind"), shares("kind")],
    ["an exclusion", "the same", excludes("kind"), excludes("kind")],
    ["an empty set of guards", "no guards", rows(), undefined],
    ["no guards", "an empty set", undefined, rows()],
    ["no guards", "none either", undefined, undefined],
    ["a row", "thousands with it", rows("7"), rows(...range(5000).map(String))],
  ])("an update with %s holds up one with %s", async (_, __, first, second) => {
    const [a, b] = await openTwo();
    for (const [round, other] of [b, a].entries()) {
      const finish = await holdOpen(a, first, (batch) => batch.put("t", "y", `round ${round}`));
      const waiting = other.update(async (batch) => [await getOne(batch, "t", "y"), batch.time], second);
      await giveTimeToOvertake();
      const [firstTime, [seen, secondTime]] = await Promise.all([finish(), waiting]);
      expect(seen).toBe(`round ${round}`);
      expect(secondTime).toBeGreaterThan(firstTime);
    }
  });

  test("unrelated updates and reads of the present do not wait for one that is open", async () => {
    const [a, b] = await openTwo();
    const guards = (key) => () => ({ ...rows(key)(), shares: ["kind"], excludes: [key], peeks: rows("held")().rows });
    const finish = await holdOpen(a, guards("held"), (batch) => batch.put("t", "held", "1"));
    for (const i of range(40)) await write([a, b][i % 2], `k${i}`, "1", guards(`k${i}`));
    expect(await withSnapshot(b, (snapshot) => snapshot.scan("t", ALL, 100))).toHaveLength(40);
    await finish();
  });

  test("no increment is lost, and times are unique and in the order of each row's updates", async () => {
    const stores = await openTwo();
    const done = await Promise.all(
      range(120).map((i) => increment(stores[i % 2], `n${i % 3}`, i % 40 === 0 ? undefined : rows(`n${i % 3}`))),
    );
    for (const counter of range(3)) {
      const inOrder = done.filter((_, i) => i % 3 === counter).sort((x, y) => x.time - y.time);
      expect(inOrder.map(({ count }) => count)).toEqual(range(40).map((i) => i + 1));
    }
    const together = await Promise.all(range(600).map((i) => write(stores[i % 2], `k${i}`, "1")));
    expect(new Set([...done.map(({ time }) => time), ...together]).size).toBe(720);
  });

  test("concurrent updates in different lanes get different, later times when the clock is behind", async () => {
    const [a, b] = await openTwo();
    const ahead = a.now() + 3600e6;
    (await a.snapshot(ahead)).close();
    const finish = await holdOpen(a, rows("x"));
    const overtaking = await write(b, "y", "1");
    expect(await finish()).not.toBe(overtaking);
    expect(overtaking).toBeGreaterThan(ahead);
    expect(await write(b, "z", "1")).toBeGreaterThan(overtaking);
  });

  test("a work that throws leaves its group, and the others commit", async () => {
    const [a, b] = await openTwo();
    const results = await Promise.allSettled(
      range(9).map((i) =>
        a.update(
          async (batch) => {
            batch.put("t", `k${i}`, (await getOne(batch, "other", String(i))) ?? "new");
            if (i % 3 === 0) throw new Error(`not ${i}`);
          },
          rows(`k${i}`),
        ),
      ),
    );
    expect(results.flatMap(({ reason }) => reason?.message ?? [])).toEqual(["not 0", "not 3", "not 6"]);
    const stored = await withSnapshot(b, (snapshot) => snapshot.scan("t", ALL, 100));
    expect(stored.map(({ key }) => key)).toEqual(["k1", "k2", "k4", "k5", "k7", "k8"]);
  });

  test("updates that queue for a row share a transaction, and each reads what those before it wrote", async () => {
    const [a, b] = await openTwo();
    await a.update((batch) => [..."bdfh"].forEach((key) => batch.put("t", key, "old")));
    const steps = [["b"], ["c", "new"], ["d"], ["a", "refused"], ["h", "new"], ["i", "new"], ["c"]];
    const keysOf = (found) => found.map(({ key }) => key).join("");
    const seen = [];
    const outcomes = await Promise.allSettled(
      steps.map(([key, value], i) =>
        a.update(async (batch) => {
          const scans = [false, true].map((reverse) => batch.scan("t", ALL, 2, { reverse }).then(keysOf));
          seen[i] = [...(await Promise.all(scans)), ...(await batch.get("t", ["d", "h"], 100))].join();
          if (value) batch.put("t", key, value);
          else batch.delete("t", key);
          if (value === "refused") throw new Error(value);
          return batch.time;
        }, rows("queue")),
      ),
    );
    expect(seen).toEqual([
      "bd,hf,old,old",
      "df,hf,old,old",
      "cd,hf,old,old",
      "cf,hf,,old",
      "cf,hf,,old",
      "cf,hf,,new",
      "cf,ih,,new",
    ]);
    const since = outcomes.map(({ value, reason }) => reason?.message ?? (value - outcomes[0].value) / LANES);
    expect(since).toEqual([0, 1, 2, "refused", 4, 5, 6]);
    expect(keysOf(await withSnapshot(b, (snapshot) => snapshot.scan("t", ALL, 9)))).toBe("fhi");
  });

  const ofKind = (key) => () => ({ ...rows(key)(), shares: ["kind"] });

  test.each([
    ["its row", { ...rows("slow")(), names: [] }, true],
    ["its name", { rows: [], names: ["kind"] }, false],
    ["everything", undefined, false],
  ])("a read of the present that is about %s waits for an overtaken update", async (_, scope, isOneGet) => {
    const [a, b] = await openTwo();
    const finish = await holdOpen(a, ofKind("slow"), (batch) => batch.put("t", "slow", "1"));
    await sleep(5);
    const fast = await write(b, "fast", "1", ofKind("fast"));
    const unrelated = b.present({ ...rows("fast")(), names: ["other kind"] }, isOneGet);
    expect(await getOne(unrelated, "t", "fast")).toBe("1");
    const present = b.present(scope, isOneGet);
    const reading = getOne(present, "t", "slow");
    await giveTimeToOvertake();
    const [, value] = await Promise.all([finish(), reading]);
    expect(value).toBe("1");
    for (const snapshot of [unrelated, present]) {
      expect(snapshot.exactTime).toBeGreaterThanOrEqual(fast);
      snapshot.close();
    }
  });

  test("the present of a store that nobody has written to is recent, and nothing commits before it", async () => {
    const [a, b] = await openTwo();
    const asked = a.now();
    const present = a.present(undefined, false);
    await present.take();
    present.close();
    expect(present.exactTime).toBeGreaterThan(asked - 2e6);
    expect(await write(b, "k", "1")).toBeGreaterThan(present.exactTime);
  });

  test("every kind of read has what the other server just committed", async () => {
    const stores = await openTwo();
    for (const i of range(24)) {
      const time = await write(stores[i % 2], "k", String(i));
      const reader = stores[1 - (i % 2)];
      const snapshot = await [() => reader.present(undefined, true), () => reader.snapshot(), () => reader.pin()][
        i % 3
      ]();
      expect(await getOne(await reader.glance(), "t", "k")).toBe(String(i));
      expect(await getOne(snapshot, "t", "k")).toBe(String(i));
      expect(snapshot.time).toBeGreaterThanOrEqual(time);
      snapshot.close();
      expect(await reader.settledTime()).toBeGreaterThanOrEqual(time);
    }
  });

  test("settling a time waits for an earlier update that a later one has overtaken", async () => {
    const [a, b] = await openTwo();
    const finish = await holdOpen(a, rows("slow"), (batch) => batch.put("t", "slow", "1"));
    await sleep(5);
    await write(b, "fast", "1");
    const reading = b.settledTime().then((time) => b.snapshot(time));
    await giveTimeToOvertake();
    const [, snapshot] = await Promise.all([finish(), reading]);
    expect(await snapshot.get("t", ["fast", "slow"])).toEqual(["1", "1"]);
    snapshot.close();
  });

  test("a settled time stays settled under concurrent commits", async () => {
    const stores = await openTwo();
    const committed = [];
    const stop = underLoad(stores, 4, async (store, caller, i) => {
      const key = `${caller}.${i}`;
      committed.push(await store.update((batch) => (batch.put("t", key, String(batch.time)), batch.time), rows(key)));
    });
    const seen = [];
    for (let i = 0; i < 20 || committed.length < 200; i++) {
      const store = stores[i % 2];
      const time = i % 4 < 2 ? await store.settledTime() : store.now() + 20_000;
      const snapshot = await store.snapshot(time);
      const times = (await snapshot.scan("t", ALL, 1e6)).map(({ value }) => Number(value));
      expect(snapshot.time).toBeGreaterThanOrEqual(Math.max(time, ...times));
      seen.push([time, times.filter((t) => t <= time).length]);
      snapshot.close();
    }
    await stop();
    for (const [time, count] of seen) expect(count).toBe(committed.filter((t) => t <= time).length);
  });

  test("neither an update without guards nor an exclusion starves", async () => {
    const [a, b] = await openTwo();
    let others = 0;
    const stop = underLoad([b], 8, async (store, caller) => {
      await store.update(
        () => sleep(5 * Math.random()),
        () => ({ ...rows(caller)(), shares: ["kind"] }),
      );
      others++;
    });
    for (const [i, guards] of [undefined, excludes("kind"), undefined, excludes("kind")].entries()) {
      for (const before = others; others < before + 16;) await sleep(5);
      expect((await increment(a, "n", guards)).count).toBe(i + 1);
    }
    await stop();
  });

  test("far more snapshots than connections can be open, and wait for each other and for updates", async () => {
    const [a] = await openTwo();
    await write(a, "k", "1");
    const nested = (i) =>
      withSnapshot(a, async (outer) => {
        const before = await getOne(outer, "t", `k${i}`);
        await write(a, `k${i}`, "new");
        const inner = await withSnapshot(a, (snapshot) => getOne(snapshot, "t", `k${i}`));
        return [before, inner, await getOne(outer, "t", `k${i}`)];
      });
    const results = await Promise.all(range(200).map((i) => sleep(i / 4).then(() => nested(i))));
    expect(results).toEqual(range(200).map(() => [undefined, "new", undefined]));
  });

  test("servers whose clocks are days apart give times in order, by the database's clock", async () => {
    const url = await emptyStore(name);
    const started = Date.now();
    const count = (days) =>
      promisify(execFile)(process.execPath, ["--import", "tsx", "test/stores/skewed-server.ts", url, String(days)]);
    const done = (await Promise.all([3, -3].map(count))).flatMap(({ stdout }) => JSON.parse(stdout));
    expect(done.sort((x, y) => x.time - y.time).map(({ count }) => count)).toEqual(range(40).map((i) => i + 1));
    expect(done[0].time / 1000).toBeGreaterThan(started - 60_000);
    expect(done.at(-1).time / 1000).toBeLessThan(Date.now() + 60_000);
  });

  test("closing waits for the updates that have begun, and refuses what follows", async () => {
    const [a, b] = await openTwo();
    const pin = await a.pin();
    await Promise.all([...range(5).map(() => increment(a, "n", rows("n"))), a.close()]);
    expect((await increment(b, "n")).count).toBe(6);
    for (const late of [write(a, "k", "1"), a.snapshot(), getOne(pin, "t", "n")].map((call) => call.catch((e) => e))) {
      expect(await late).toMatchObject({ status: "UNAVAILABLE" });
    }
    pin.close();
  });
});
