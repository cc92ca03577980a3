import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { from, key, openDb, range, refused, STORES, unindexed, upsert } from "../support/db.js";
import { shiftWallClock } from "./clock.js";
import { answer, apply, arbitraries, ask, microsOf, mutationsOf, queryOf, rowOf } from "./model.js";
import { stamped, timeOf, timestampOf } from "./model.js";

const { read: anyRead, writes: anyWrites } = arbitraries({ boxes: 2, items: 4 });
const sample = (arbitrary, seed, numRuns) => fc.sample(arbitrary, { seed, numRuns, unbiased: true });
const at = (micros) => ({ readTime: timestampOf(micros) });
const JAR = key("Jar", "a");

/** Makes random commits. Gives the states at the moment of each, and just before. */
async function writePast(db, seed, count, state = new Map()) {
  const past = [];
  for (const [i, unstamped] of sample(anyWrites, seed, count).entries()) {
    const writes = stamped(unstamped, `${seed}.${i}`);
    const time = timeOf(await db.commit(mutationsOf(writes)));
    past.push({ time: time - 1, state }, { time, state: (state = apply(state, writes)) });
  }
  return past;
}

async function expectPast(db, past, seed) {
  const reads = sample(anyRead, seed, 3 * past.length);
  for (const { time, state } of past) {
    const check = async (read) => {
      const { result, readTime } = await ask(db, read, at(time));
      expect([result, microsOf(readTime)], JSON.stringify(read)).toEqual([answer(state, read), time]);
    };
    await Promise.all(reads.splice(0, 3).map(check));
  }
}

/** Overwrites one entity with about this many kilobytes in all. */
async function churn(db, kilobytes) {
  for (const n of range(kilobytes / 4)) await db.put(key("Filler", 1), { n, text: unindexed("x".repeat(4000)) });
}

describe.each(STORES)("%s", (store) => {
  it("lookups, queries and aggregations give every past state", async () => {
    const db = await openDb({ store });
    await expectPast(db, await writePast(db, 1, 60), 2);
  });

  it("cursors page through a past state while the present moves on", async () => {
    const db = await openDb({ store });
    const past = await writePast(db, 3, 30);
    const reads = [{}, { descending: true }, { box: 1, min: 2 }, { box: 2, kindless: true }];
    for (const [i, read] of reads.entries()) {
      const { time, state } = past[20 + 10 * i];
      const rows = [];
      for (let page; page?.moreResults !== "NO_MORE_RESULTS";) {
        page = await db.query({ ...queryOf(read), limit: 2, startCursor: page?.endCursor }, { readOptions: at(time) });
        rows.push(...page.results.map(rowOf));
        await writePast(db, 100 * i + rows.length, 1);
      }
      expect(rows).toEqual(answer(state, read));
    }
  });

  it("a list sorts and projects by its past values", async () => {
    const db = await openDb({ store });
    const then = { readOptions: at(timeOf(await db.seed("Jar", { a: { tags: [1, 9] }, b: { tags: [4, 5] } }))) };
    await db.put(JAR, { tags: [6] });
    expect(await db.ids(from("Jar", { order: ["tags"] }), then)).toEqual(["a", "b"]);
    expect(await db.ids(from("Jar", { select: ["tags"] }), then)).toEqual(["a", "b", "b", "a"]);
    expect(await db.ids(from("Jar", { select: ["tags"] }))).toEqual(["b", "b", "a"]);
  });

  it("an entity keeps the version and times that it had in each of its lives", async () => {
    const db = await openDb({ store });
    const lookup = async (readOptions) => db.call("lookup", { keys: [JAR], readOptions });
    const replies = [];
    for (const mutation of [upsert(JAR, { n: 1 }), upsert(JAR, { n: 2 }), { delete: JAR }, upsert(JAR, { n: 1 })]) {
      await db.commit([mutation]);
      replies.push(await lookup());
    }
    await db.commit([{ delete: JAR }]);
    for (const reply of replies) expect(await lookup({ readTime: reply.readTime })).toEqual(reply);
  });

  it("a read of the present gives the same at its read_time, whatever was being committed", async () => {
    const db = await openDb({ store });
    const replies = [];
    let writing = true;
    const writers = Promise.all([4, 5, 6].map((seed) => writePast(db, seed, 40))).finally(() => (writing = false));
    while (writing) {
      replies.push(await ask(db, {}));
      replies.push(await ask(db, {}, at(Date.now() * 1000)));
    }
    await writers;
    for (const reply of replies) expect(await ask(db, {}, { readTime: reply.readTime })).toEqual(reply);
  });

  it("a read-only transaction reads at its read_time", async () => {
    const db = await openDb({ store });
    const readOnly = at(timeOf(await db.put(JAR, { n: 1 })));
    await db.seed("Jar", { a: { n: 2 }, b: { n: 2 } });
    const transaction = await db.begin({ readOnly });
    expect(await db.get(JAR, { transaction })).toEqual({ n: 1 });
    expect(await db.ids(from("Jar"), { readOptions: { transaction } })).toEqual(["a"]);
    expect(await db.get(JAR, { newTransaction: { readOnly } })).toEqual({ n: 1 });
  });

  it("the time before the server existed is empty", async () => {
    const db = await openDb({ store });
    await db.put(JAR);
    const readOptions = at((Date.now() - 59 * 60_000) * 1000);
    expect(await db.get(JAR, readOptions)).toBeUndefined();
    expect(await db.ids(from("Jar"), { readOptions })).toEqual([]);
    expect(await db.aggregate(from("Jar"), [{ alias: "n", count: {} }], { readOptions })).toEqual({
      n: { integerValue: "0" },
    });
  });

  it("history that is trimmed for its size is refused, and never wrong", async () => {
    const db = await openDb({ store, historyMib: 0.01 });
    const past = [];
    const outcomes = new Set();
    for (const seed of range(12)) {
      past.push(...(await writePast(db, seed, 8, past.at(-1)?.state)));
      // These reads run while the trimming does.
      const moments = past.filter((_, i) => i % 12 === seed || i === past.length - 2);
      const check = async (moment) => {
        const error = await expectPast(db, [moment], moment.time % 1000).catch((error) => error);
        if (error) await refused(Promise.reject(error), "too old");
        outcomes.add(error ? "refused" : "answered");
      };
      await Promise.all(moments.map(check));
    }
    expect(outcomes).toEqual(new Set(["answered", "refused"]));
    await expectPast(db, past.slice(-6), 1);
  });

  it.each([
    ["read-only", { readOnly: {} }, []],
    ["read-write", { readWrite: {} }, [upsert(key("Report", 1))]],
  ])("an open %s transaction holds its history beyond the limit", async (_, options, mutations) => {
    const db = await openDb({ store, historyMib: 0.05 });
    const first = at(timeOf(await db.put(JAR, { n: 1 })));
    await db.put(key("Filler", 1), { n: -1 });
    const transaction = await db.begin(options);
    await churn(db, 120);
    expect(await db.ids(from("Jar"), { readOptions: { transaction } })).toEqual(["a"]);
    if (options.readOnly) expect(await db.get(key("Filler", 1), { transaction })).toEqual({ n: -1 });
    await db.commit(mutations, transaction);
    await churn(db, 20);
    await refused(db.get(JAR, first), "too old");
  });

  it("a transaction that has lost its history fails rather than misses a change", async () => {
    const db = await openDb({ store, historyMib: 0.01, concurrencyMode: "optimistic" });
    const [scanner, reader, readOnly] = [await db.begin(), await db.begin(), await db.begin({ readOnly: {} })];
    expect(await db.ids(from("Jar"), { readOptions: { transaction: scanner } })).toEqual([]);
    await db.put(JAR);
    await churn(db, 120);
    await refused(db.commit([upsert(key("Report", 1))], scanner), "contention", "ABORTED");
    await refused(db.get(JAR, { transaction: reader }), "contention", "ABORTED");
    await refused(db.get(JAR, { transaction: readOnly }), "too old");
  });
});

describe("across a restart", () => {
  it("the past stays, and goes on", async () => {
    const first = await openDb({ store: "disk" });
    const past = await writePast(first, 7, 20);
    await first.server.close();
    const second = await openDb({ store: first.store });
    past.push(...(await writePast(second, 8, 20, past.at(-1).state)));
    await expectPast(second, past, 9);
  });

  it("what was trimmed stays refused, though the limit is raised", async () => {
    const first = await openDb({ store: "disk", historyMib: 0.01 });
    const then = at(timeOf(await first.put(key("Filler", 1))));
    await churn(first, 40);
    await first.server.close();
    await refused((await openDb({ store: first.store })).get(key("Filler", 1), then), "too old");
  });

  it("versions grow though the clock was set back", async () => {
    const first = await openDb({ store: "disk" });
    const before = timeOf(await first.put(JAR, { n: 1 }));
    await first.server.close();
    shiftWallClock(-600);
    const second = await openDb({ store: first.store });
    const transaction = await second.begin();
    expect(await second.get(JAR, { transaction })).toEqual({ n: 1 });
    const { commitTime } = await second.commit([upsert(JAR, { n: 2 })], transaction);
    expect(microsOf(commitTime)).toBeGreaterThan(before);
    expect(await second.get(JAR, { readTime: commitTime })).toEqual({ n: 2 });
  });
});

describe("limits", () => {
  const inSeconds = (seconds) => at((Date.now() + seconds * 1000) * 1000);

  it.each([
    ["over an hour ago", {}, () => inSeconds(-3601), "too old"],
    ["before the configured age", { historySeconds: 10 }, () => inSeconds(-11), "too old"],
    ["in 1970", {}, () => at(0), "too old"],
    ["in the future", {}, () => inSeconds(60), "future"],
    ["in nanoseconds", {}, () => ({ readTime: inSeconds(-1).readTime.replace("Z", "001Z") }), "microsecond"],
  ])("a time %s is refused by every call", async (_, options, timeOption, fragment) => {
    const db = await openDb(options);
    for (const read of [{ paths: ["1/1"] }, {}, { aggregate: true }])
      await refused(ask(db, read, timeOption()), fragment);
    await refused(db.begin({ readOnly: timeOption() }), fragment);
  });

  it("a time that is just ahead, as from a fast clock, is waited for", async () => {
    const db = await openDb();
    const soon = inSeconds(0.1);
    expect(await db.get(JAR, soon)).toBeUndefined();
    expect(timeOf(await db.put(JAR))).toBeGreaterThan(microsOf(soon.readTime));
  });

  it("classic mode has no read_time", async () => {
    await refused((await openDb({ mode: "classic" })).get(JAR, inSeconds(-1)), "not supported in classic mode");
  });
});
