import { describe, expect } from "vitest";
import {
  afterCommit,
  AfterCommitError,
  counter,
  inTransaction,
  model,
  outsideTransaction,
  p,
  transaction,
  UnknownOutcomeError,
} from "../../../src/library/index.js";
import { from, key, range, refused } from "../../support/db.js";
import { ALL_MODES, callsOf, CLASSIC, gate, ids, outcomes, scenario } from "./scenario.js";

const Item = model("Item", { id: "name" }, { n: p.int().indexed().default(0) });
const Event = model("Event", { id: "auto", parent: "any" }, {});
const Blob = model("Blob", { id: "name" }, { text: p.text() });
const OPTIMISTIC = { modes: ["optimistic", "classic"] };
const MISUSE = "FAILED_PRECONDITION";

const fail = () => Promise.reject(new Error("no"));
const putAndFail = (id) => Item.put({ id }).then(fail);
const increment = (id) => Item.update(id, ({ n }) => ({ n: n + 1 }));

describe("a transaction", () => {
  scenario("commits all on return, and nothing on a throw", ALL_MODES, async ({ raw }) => {
    expect(await transaction(async () => (await Item.putMany([{ id: "a" }, { id: "b" }])).length)).toBe(2);
    const work = () => Promise.all([increment("a"), Item.delete("b")]).then(() => putAndFail("c"));
    await expect(transaction(work)).rejects.toThrow("no");
    expect((await Item.getMany(["a", "b", "c"])).map((item) => item?.n)).toEqual([0, 0, undefined]);
    expect((await raw.query(from("Item"))).ids).toEqual(["a", "b"]);
  });

  scenario("makes no more calls than it needs", async () => {
    for (const [work, calls] of [
      [() => {}, []],
      [() => Item.putMany([{ id: "a" }, { id: "b" }]), ["commit"]],
      [() => Promise.all([increment("a"), increment("b"), increment("a")]), ["lookup", "commit"]],
      [() => Promise.all([Event.put({}), Event.put({})]), ["allocateIds", "commit"]],
      [() => putAndFail("c"), []],
      [() => Item.get("a").then(fail), ["lookup", "rollback"]],
    ]) {
      expect(await callsOf(() => outcomes([transaction(work)]))).toEqual(calls);
    }
    expect((await Item.get("a")).n).toBe(2);
  });

  scenario("shows its writes to its gets, and not to queries or gets without the cache", async () => {
    await Item.putMany([{ id: "a", n: 1 }, { id: "b" }]);
    await transaction(async () => {
      await Promise.all([Item.put({ id: "a", n: 2 }), Item.delete("b")]);
      expect([(await Item.get("a", { cache: false })).n, (await Item.get("a")).n]).toEqual([1, 2]);
      expect([await Item.get("b"), ids(await Item.query().all())]).toEqual([null, ["a", "b"]]);
      expect((await outsideTransaction(() => Item.get("a"))).n).toBe(1);
    });
  });

  scenario("never reads the run's cache, and brings it up to date", async ({ raw }) => {
    await Item.putMany([{ id: "read" }, { id: "written" }]);
    await raw.seed("Item", { read: { n: 5 }, written: { n: 5 } });
    await transaction(() => Promise.all([Item.get("read"), increment("written")]));
    expect(await callsOf(async () => expect((await Item.get("written")).n).toBe(6))).toEqual([]);
    expect((await Item.get("read")).n).toBe(5);
  });

  scenario("keeps the last write to each key, and refuses an insert at once", async ({ raw }) => {
    await Item.put({ id: "a" });
    await transaction(async () => {
      await refused(Item.insert({ id: "a" }), 'Item("a") already exists', "ALREADY_EXISTS");
      await Item.delete("a");
      await Item.insert({ id: "a", n: 1 });
      await refused(Item.insert({ id: "a" }), "already exists", "ALREADY_EXISTS");
      await Event.delete((await Event.put({})).key);
    });
    expect([await raw.get(key("Item", "a")), await raw.ids(from("Event"))]).toEqual([{ n: 1 }, []]);
  });

  scenario("runs again after a conflict, with a new cache", OPTIMISTIC, async ({ raw }) => {
    const seen = [];
    await transaction(async () => {
      const n = (await Item.get("a"))?.n ?? 0;
      if (seen.push(n) < 3) await raw.put(key("Item", "a"), { n: n + 10 });
      await Item.putMany([{ id: "a", n: n + 1 }, { id: `attempt${seen.length}` }]);
    });
    expect([seen, await raw.get(key("Item", "a"))]).toEqual([[0, 10, 20], { n: 21 }]);
    expect(await raw.ids(from("Item"))).toEqual(["a", "attempt3"]);
  });

  scenario("gives up after its retries", async ({ controls }) => {
    for (const retries of [0, 2]) {
      let attempts = 0;
      controls.injectFault({ effect: "abort", count: retries + 1 });
      await refused(
        transaction(() => Item.put({ id: "a", n: ++attempts }), { retries }),
        "Injected",
        "ABORTED",
      );
      expect(attempts).toBe(retries + 1);
    }
  });

  scenario("runs again after an aborted read, even one that it caught", async ({ controls, raw }) => {
    let attempts = 0;
    await transaction(async () => {
      await Item.get("first");
      if (++attempts === 1) controls.injectFault({ effect: "abort", method: "lookup" });
      await Item.get("second").catch(() => {});
      await Item.put({ id: "a", n: attempts });
    });
    expect(await raw.get(key("Item", "a"))).toEqual({ n: 2 });
  });

  for (const [effect, isApplied] of Object.entries({ errorAfterCommit: true, timeout: false })) {
    scenario(`never runs again after ${effect}`, async ({ controls }) => {
      const log = [];
      await Item.put({ id: "a" });
      controls.injectFault({ effect });
      const work = async () => [log.push("ran"), await increment("a"), await afterCommit(() => log.push("after"))];
      await expect(transaction(work)).rejects.toBeInstanceOf(UnknownOutcomeError);
      expect([log, (await Item.get("a")).n]).toEqual([["ran"], Number(isApplied)]);
    });
  }

  for (const [name, write] of Object.entries({
    "a throw": fail,
    "a refused entity": () => Item.put({ id: "__reserved__" }),
    "a commit that is too large": () => Blob.putMany(range(12).map((i) => ({ id: `b${i}`, text: "x".repeat(1e6) }))),
  })) {
    scenario(`frees its locks after ${name}`, async () => {
      await expect(transaction(() => Item.get("a").then(write))).rejects.toThrow();
      expect(await outcomes([Item.put({ id: "a" })])).toEqual(["ok"]);
      expect(await Blob.query().count()).toBe(0);
    });
  }

  for (const [name, start] of Object.entries({
    put: () => Item.put({ id: "a" }),
    insert: () => Item.insert({ id: "a" }),
    getOrInsert: () => Item.getOrInsert("a", {}),
    addition: () => counter("Item").add("views"),
  })) {
    scenario(`commits what was not awaited: ${name}`, async ({ raw }) => {
      let started;
      await transaction(() => void (started = outcomes([start()])));
      expect(await started).toEqual(["ok"]);
      expect(await raw.ids(from("Item"))).not.toEqual([]);
    });
  }

  scenario("cannot be used after its end", async ({ raw }) => {
    const ended = gate();
    const calls = [
      () => Item.get("a"),
      () => Item.put({ id: "a" }),
      () => Event.put({}),
      () => Item.delete("a"),
      () => Item.query().all(),
      () => Item.query().count(),
      () => transaction(() => {}),
      () => afterCommit(() => {}),
    ];
    let late;
    await transaction(() => void (late = calls.map((call) => ended.then(call))));
    ended.open();
    await Promise.all(late.map((call) => refused(call, "transaction has ended", MISUSE)));
    expect(await raw.ids(from("Item"))).toEqual([]);
  });

  scenario("that is read-only reads one snapshot, and refuses writes", async ({ raw }) => {
    const work = async () => {
      await Item.get("a");
      await raw.seed("Item", { a: {}, b: {} });
      for (const write of [() => Item.put({ id: "a" }), () => Item.delete("a"), () => Item.insert({ id: "c" })]) {
        await refused(write(), "read-only", MISUSE);
      }
      return [await Item.get("b"), await Item.query().count()];
    };
    expect(await transaction(work, { readOnly: true })).toEqual([null, 0]);
  });

  scenario("reads the past", async () => {
    const readTime = new Date(Date.now() - 60_000);
    await Item.put({ id: "a" });
    expect(await transaction(() => Item.get("a"), { readTime })).toBeNull();
    expect(await Item.get("a")).not.toBeNull();
    await refused(
      transaction(() => Item.put({ id: "b" }), { readTime }),
      "read-only",
      MISUSE,
    );
  });

  scenario("refuses options that make no sense", async () => {
    for (const options of [{ retries: -1 }, { propagation: "nested" }, { readTime: new Date(NaN) }]) {
      await expect(transaction(() => Item.get("a"), options)).rejects.toThrow(Object.keys(options)[0]);
    }
  });

  scenario("follows the rules of a classic server", CLASSIC, async () => {
    const parent = Item.key("a");
    await Event.put({ parent });
    expect(await transaction(() => Event.query().ancestor(parent).count())).toBe(1);
    await refused(
      transaction(() => Event.query().all()),
      /ancestor/i,
    );
    await refused(
      transaction(() => Item.putMany(range(26).map((i) => ({ id: `k${i}` })))),
      "groups",
    );
  });
});

describe("propagation", () => {
  for (const [propagation, outside, inside, kept] of [
    ["join", "ok", "ok", ["alone"]],
    ["require", MISUSE, "ok", []],
    ["independent", "ok", "ok", ["alone", "inner"]],
    ["forbid", "ok", MISUSE, ["alone"]],
  ]) {
    scenario(propagation, async ({ raw }) => {
      const put = (id) => outcomes([transaction(() => Item.put({ id }), { propagation })]);
      const seen = await put("alone");
      await expect(transaction(async () => fail(seen.push(...(await put("inner")))))).rejects.toThrow("no");
      expect([seen, await raw.ids(from("Item"))]).toEqual([[outside, inside], kept]);
    });
  }

  scenario("a joined transaction that throws fails the whole only if it has written", async ({ raw }) => {
    const around = (inner) => transaction(() => transaction(inner).catch(() => Item.put({ id: "outer" })));
    await refused(
      around(() => putAndFail("inner")),
      "failed after it had written: no",
      MISUSE,
    );
    expect(await raw.ids(from("Item"))).toEqual([]);
    await around(fail);
    expect(await raw.ids(from("Item"))).toEqual(["outer"]);
  });

  scenario("a joined transaction that is read-only refuses writes", async ({ raw }) => {
    await outcomes([transaction(() => transaction(() => Item.put({ id: "a" }), { readOnly: true }))]);
    expect(await raw.ids(from("Item"))).toEqual([]);
  });

  scenario("outsideTransaction and db.run step out", async ({ db, raw }) => {
    const seen = [inTransaction()];
    const work = async () => {
      seen.push(inTransaction(), outsideTransaction(inTransaction), await db.run(inTransaction));
      await outsideTransaction(() => Item.put({ id: "outside" }));
      await db.run(() => Item.put({ id: "run" }));
      await putAndFail("inside");
    };
    await expect(transaction(work)).rejects.toThrow("no");
    expect(seen).toEqual([false, true, false, false]);
    expect(await raw.ids(from("Item"))).toEqual(["outside", "run"]);
  });

  scenario(
    "an outside write that waits for the transaction's own lock is aborted, once",
    { lockTimeout: 0.01 },
    async () => {
      let attempts = 0;
      const work = async () => [attempts++, await Item.get("a"), await outsideTransaction(() => Item.put({ id: "a" }))];
      expect(await outcomes([transaction(work, { retries: 2 })])).toEqual(["ABORTED"]);
      expect(attempts).toBe(1);
    },
  );

  scenario("concurrent transactions of one run are apart", async ({ raw }) => {
    const results = await outcomes([transaction(() => putAndFail("a")), transaction(() => Item.put({ id: "b" }))]);
    expect([results, await raw.ids(from("Item"))]).toEqual([["no", "ok"], ["b"]]);
  });
});

describe("afterCommit", () => {
  scenario("runs in order, outside, and for the attempt that commits", async ({ controls, raw }) => {
    const log = [];
    let attempts = 0;
    controls.injectFault({ effect: "abort" });
    await transaction(async () => {
      const attempt = ++attempts;
      await Item.put({ id: "a" });
      await afterCommit(async () => log.push([attempt, await raw.ids(from("Item"))]));
      await transaction(() => afterCommit(() => log.push([attempt, inTransaction()])));
    });
    await expect(transaction(() => afterCommit(() => log.push("never")).then(fail))).rejects.toThrow("no");
    await afterCommit(() => log.push("now"));
    expect(log).toEqual([[2, ["a"]], [2, false], "now"]);
  });

  scenario("that throws leaves the writes, and the other callbacks run", async ({ raw }) => {
    const work = async () => {
      await Item.put({ id: "a" });
      await afterCommit(fail);
      await afterCommit(() => Item.put({ id: "b" }));
    };
    const error = await transaction(work).catch((error) => error);
    expect([error instanceof AfterCommitError, error.cause.message]).toEqual([true, "no"]);
    expect(await raw.ids(from("Item"))).toEqual(["a", "b"]);
  });
});

describe("50 racers", () => {
  const race = (db, work) => Promise.all(range(50).map((i) => db.run(() => work(i))));

  scenario("all update", ALL_MODES, async ({ db }) => {
    await Item.put({ id: "a" });
    const seen = await race(db, () => increment("a"));
    expect(seen.map(({ n }) => n - 1).sort((a, b) => a - b)).toEqual(range(50));
  });

  scenario("all get the entity that one inserted", ALL_MODES, async ({ db, raw }) => {
    const seen = await race(db, (n) => Item.getOrInsert("a", () => ({ n })));
    expect([...new Set(seen.map(({ n }) => n))]).toEqual([(await raw.get(key("Item", "a"))).n]);
  });

  scenario("all add to a counter", ALL_MODES, async ({ db }) => {
    const views = counter("Views");
    await race(db, (i) => views.add("home", i));
    expect(await views.get("home")).toBe(1225);
  });

  scenario("and those of one process never make each other start again", ALL_MODES, async ({ db }) => {
    const views = counter("Views", { shards: 1 });
    const calls = await callsOf(() => race(db, () => views.add("home")));
    expect(calls.filter((method) => method !== "lookup")).toEqual(range(50).map(() => "commit"));
  });
});
