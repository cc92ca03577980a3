import { describe, expect } from "vitest";
import { counter, Key, model, p, transaction, UnknownOutcomeError, withNamespace } from "../../../src/library/index.js";
import { from, key, range, refused } from "../../support/db.js";
import { BOTH_MODES, callsOf, gate, ids, outcomes, requestsOf, scenario, throws } from "./scenario.js";

const Item = model("Item", { id: "name" }, { n: p.int().indexed().default(0) });
const Event = model("Event", { id: "auto" }, { n: p.int().default(0) });
const Blob = model("Blob", { id: "name" }, { text: p.text() });
const names = (count) => range(count).map((i) => `k${i}`);
const items = (count) => names(count).map((id, n) => ({ id, n }));

describe("batching", () => {
  scenario("100 concurrent puts are one commit, and 100 in a row are 100", async ({ raw }) => {
    expect(await callsOf(() => Promise.all(items(100).map((item) => Item.put(item))))).toEqual(["commit"]);
    expect(await raw.ids(from("Item"))).toHaveLength(100);
    const serial = await callsOf(async () => {
      for (const item of items(100)) await Item.put(item);
    });
    expect(serial).toHaveLength(100);
  });

  scenario("a batch takes puts and deletes of any model, namespace and depth of awaits", async ({ raw }) => {
    const Checked = model("Checked", { id: "name" }, { n: p.int().check(async (n) => n > 0) });
    await raw.put(key("Item", "old"));
    const late = async () => {
      for (let i = 0; i < 20; i++) await null;
      await Checked.put({ id: "c", n: 1 });
    };
    const elsewhere = () => withNamespace("other", () => Item.put({ id: "a" }));
    const work = () => Promise.all([Item.put({ id: "a" }), Event.put({}), Item.delete("old"), late(), elsewhere()]);
    const calls = await requestsOf(work);
    expect(calls.map(({ request }) => request().mutations.length)).toEqual([5]);
  });

  scenario("concurrent gets are one lookup, which asks for each key once", async ({ raw }) => {
    await raw.seed("Item", { a: { n: 1 }, b: { n: 2 } });
    let found;
    const calls = await requestsOf(async () => {
      found = await Promise.all([Item.get("b"), Item.getMany(["a", "x", "a"]), Event.get(1), Item.get("b")]);
    });
    expect(calls.map(({ request }) => request().keys.length)).toEqual([4]);
    expect(ids(found.flat())).toEqual(["b", "a", null, "a", null, "b"]);
  });

  scenario("each put of a batch gets its own new id", async ({ db }) => {
    const put = await Promise.all(range(20).map((n) => (n % 2 ? Event.put({ n }) : Event.put({ id: n + 1, n }))));
    const read = await db.run(() => Event.getMany(ids(put)));
    expect(read.map(({ n }) => n)).toEqual(range(20));
  });

  scenario("empty lists make no call, and what is no list is refused", async () => {
    expect(await callsOf(() => Promise.all([Item.getMany([]), Item.putMany([]), Item.deleteMany([])]))).toEqual([]);
    await refused(Item.getMany("ab"), "list");
    await refused(Item.put([{ id: "a" }]), "putMany");
    await refused(Item.putMany({ id: "a" }), "list");
    await refused(Item.deleteMany(Item.key("a")), "list");
  });

  scenario("batches are split at 500 writes and 1,000 keys", BOTH_MODES, async ({ db }) => {
    const puts = await requestsOf(() => Item.putMany(items(1001)));
    expect(puts.map(({ request }) => request().mutations.length)).toEqual([500, 500, 1]);
    const gets = await requestsOf(async () =>
      expect(ids(await db.run(() => Item.getMany(names(1001))))).toEqual(names(1001)),
    );
    expect(gets.map(({ request }) => request().keys.length)).toEqual([1000, 1]);
  });

  scenario("batches are split at 10 MiB, and deferred keys and unfinished queries are followed", async ({ db }) => {
    const blobs = names(12).map((id) => ({ id, text: id.padEnd(1_000_000, "x") }));
    const puts = await requestsOf(() => Blob.putMany(blobs));
    expect(puts.map(({ bytes }) => Math.round(bytes / 1e6))).toEqual([10, 2]);
    for (const read of [() => Blob.getMany(names(12)), () => Blob.query().all()]) {
      let found;
      expect((await callsOf(async () => (found = await db.run(read)))).length).toBeGreaterThan(1);
      expect(ids(found).sort()).toEqual(names(12).sort());
      expect(found.every(({ id, text }) => text === id.padEnd(1_000_000, "x"))).toBe(true);
    }
  });

  scenario("one bad entity fails its own put only", BOTH_MODES, async ({ raw }) => {
    const Wide = model("Wide", { id: "name" }, { tags: p.int().indexed().list() });
    await raw.put(key("Item", "taken"), { n: 7 });
    const bad = [
      Item.put({ id: "typed", n: "x" }),
      Item.put({ id: "__reserved__" }),
      Wide.put({ id: "w", tags: range(20_001) }),
      Item.insert({ id: "taken" }),
    ];
    const results = await outcomes([...bad, ...items(9).map((item) => Item.put(item)), Event.put({})]);
    expect(results).toEqual([...Array(3).fill("INVALID_ARGUMENT"), "ALREADY_EXISTS", ...Array(10).fill("ok")]);
    expect(await raw.ids(from("Item"))).toEqual([...names(9), "taken"]);
    expect(await raw.ids(from("Event"))).toHaveLength(1);
    expect((await Item.get("taken")).n).toBe(7);
  });

  scenario("putMany has written the good entities by the time that it throws", async ({ raw }) => {
    await refused(Item.putMany([{ id: "a" }, { id: "b", n: 0.5 }, { id: "c" }]), "n: expected a whole number");
    expect(await raw.ids(from("Item"))).toEqual(["a", "c"]);
  });

  scenario("one bad key fails its own get only", async () => {
    const Node = model("Node", { id: "auto", parent: "any" }, {});
    const work = async () => Node.get(range(101).reduce((parent) => Key.of("Node", 1, parent), null));
    expect(await outcomes([work(), Item.get("a")])).toEqual(["INVALID_ARGUMENT", "ok"]);
  });

  scenario("one stored entity that does not fit fails its own get only", async ({ raw }) => {
    await raw.seed("Item", { good: { n: 1 }, bad: { n: "one" } });
    expect(await outcomes([Item.get("good"), Item.get("bad")])).toEqual(["ok", "FAILED_PRECONDITION"]);
  });

  scenario("a commit without an answer fails all its puts, and is not sent again", async ({ controls, raw }) => {
    controls.injectFault({ effect: "errorAfterCommit" });
    const calls = await callsOf(() =>
      Promise.all(range(3).map((n) => expect(Event.put({ n })).rejects.toBeInstanceOf(UnknownOutcomeError))),
    );
    expect(calls).toEqual(["commit"]);
    expect(await raw.ids(from("Event"))).toHaveLength(3);
  });

  scenario("two runs never share a batch", async ({ db }) => {
    const calls = await callsOf(() => Promise.all(["a", "b"].map((id) => db.run(() => Item.put({ id })))));
    expect(calls).toEqual(["commit", "commit"]);
  });
});

describe("the order of writes", () => {
  scenario("writes to one key apply in order, and a get sees those before it", async ({ raw }) => {
    const [, first, , , second, , third] = await Promise.all([
      Item.put({ id: "a", n: 1 }),
      Item.get("a"),
      Item.update("a", ({ n }) => ({ n: n + 10 })),
      Item.delete("a"),
      Item.get("a"),
      Item.insert({ id: "a", n: 3 }),
      Item.get("a"),
    ]);
    expect([first.n, second, third.n]).toEqual([1, null, 3]);
    expect(await raw.get(key("Item", "a"))).toEqual({ n: 3 });
  });

  scenario("a put with a slow check is not overtaken", async ({ raw }) => {
    const slow = gate();
    const Slow = model("Item", { id: "name" }, { n: p.int().check(() => slow) });
    const both = Promise.all([Slow.put({ id: "a", n: 1 }), Item.put({ id: "a", n: 2 })]);
    await Item.put({ id: "other" });
    slow.open(true);
    await both;
    expect(await raw.get(key("Item", "a"))).toEqual({ n: 2 });
  });

  scenario("a transaction sees the writes that were started before it", async ({ raw }) => {
    await Promise.all([
      Item.put({ id: "a", n: 1 }),
      Item.put({ id: "a", n: 2 }),
      Item.put({ id: "a", n: 3 }),
      transaction(() => Item.update("a", ({ n }) => ({ n: n + 10 }))),
    ]);
    expect(await raw.get(key("Item", "a"))).toEqual({ n: 13 });
  });

  scenario("getOrInsert keeps its place among the writes to its key", async ({ raw }) => {
    await Promise.all([Item.getOrInsert("a", { n: 1 }), Item.delete("a")]);
    expect(await raw.get(key("Item", "a"))).toBeUndefined();
  });

  scenario("a put takes its values when it is called", async ({ db }) => {
    const Doc = model("Doc", { id: "name" }, { tags: p.string().list(), data: p.json(), at: p.timestamp() });
    const doc = { id: "a", tags: ["x"], data: { n: 1 }, at: new Date(1) };
    const puts = Promise.all([Doc.put(doc), Doc.put(doc)]);
    doc.tags.push("y");
    doc.data.n = 2;
    doc.at.setTime(2);
    await puts;
    expect(await db.run(() => Doc.get("a"))).toMatchObject({ tags: ["x"], data: { n: 1 }, at: new Date(1) });
  });

  for (const [name, start] of Object.entries({
    put: () => Item.put({ id: "a" }),
    getOrInsert: () => Item.getOrInsert("a", {}),
    transaction: () => transaction(async () => Item.put({ id: "a", n: (await Item.get("b"))?.n })),
    addition: () => counter("Item").add("views"),
  })) {
    scenario(`a run waits for what was not awaited: ${name}`, async ({ db }) => {
      let started;
      await db.run(() => void (started = start()));
      const written = await db.run(() => Item.query().keys().all());
      await started;
      expect(written).not.toEqual([]);
    });
  }
});

describe("the request cache", () => {
  scenario("gets, puts and deletes fill it, with absence too", async ({ raw }) => {
    await raw.seed("Item", { read: { n: 1 }, deleted: { n: 2 } });
    await Promise.all([Item.get("read"), Item.get("absent"), Item.put({ id: "put", n: 3 }), Item.delete("deleted")]);
    const event = await Event.put({ n: 4 });
    const calls = await callsOf(async () => {
      const found = [...(await Item.getMany(["read", "absent", "put", "deleted"])), await Event.get(event.id)];
      expect(found.map((entity) => entity?.n)).toEqual([1, undefined, 3, undefined, 4]);
    });
    expect(calls).toEqual([]);
  });

  scenario("it hides others' writes, until a get or a run turns it off", async ({ db, raw }) => {
    await Item.put({ id: "a", n: 1 });
    await raw.put(key("Item", "a"), { n: 2 });
    expect((await Item.get("a")).n).toBe(1);
    expect((await db.run(() => Item.get("a"))).n).toBe(2);
    expect((await Item.get("a", { cache: false })).n).toBe(2);
    expect((await Item.get("a")).n).toBe(2);
    const twice = async () => [await Item.get("a"), await Item.get("a")];
    expect(await callsOf(() => db.run(twice, { cache: false }))).toEqual(["lookup", "lookup"]);
  });

  scenario("queries neither read nor fill it", async ({ raw }) => {
    await Item.put({ id: "a", n: 1 });
    await raw.seed("Item", { a: { n: 2 }, b: { n: 3 } });
    expect((await Item.query().all()).map(({ n }) => n)).toEqual([2, 3]);
    expect((await Item.get("a")).n).toBe(1);
    expect(await callsOf(() => Item.get("b"))).toEqual(["lookup"]);
  });

  scenario("an edit that is never put shows nowhere", async () => {
    const Doc = model("Doc", { id: "name" }, { data: p.json(), bytes: p.bytes() });
    const put = await Doc.put({ id: "a", data: { n: 1 }, bytes: Uint8Array.of(1) });
    for (const doc of [put, await Doc.get("a")]) [doc.data.n, doc.bytes[0]] = [2, 2];
    expect(await Doc.get("a")).toMatchObject({ data: { n: 1 }, bytes: Uint8Array.of(1) });
  });

  scenario("a failed get is not remembered, and a write of unknown outcome is forgotten", async ({ controls }) => {
    controls.injectFault({ effect: "abort", method: "lookup" });
    await refused(Item.get("a"), "Injected", "ABORTED");
    expect(await Item.get("a")).toBeNull();
    controls.injectFault({ effect: "errorAfterCommit" });
    await refused(Item.put({ id: "a", n: 1 }), "may or may not", "UNAVAILABLE");
    expect((await Item.get("a")).n).toBe(1);
  });

  scenario("it is bounded", async () => {
    await Item.put({ id: "first" });
    for (const id of names(34)) await Blob.put({ id, text: "x".repeat(1_000_000) });
    expect(await callsOf(() => Item.get("first"))).toEqual(["lookup"]);
  });

  scenario("code that outlives its run sees others' writes", async ({ db, raw }) => {
    const later = gate();
    let read;
    await db.run(async () => {
      await Item.put({ id: "a", n: 1 });
      read = later.then(() => Item.get("a"));
    });
    await raw.put(key("Item", "a"), { n: 2 });
    later.open();
    expect((await read).n).toBe(2);
  });
});

describe("the shared cache", () => {
  const Plain = model("Plain", { id: "name" }, {}, { sharedCache: false });

  scenario("it stands between the request cache and the server", { cache: true }, async ({ db }) => {
    const read = (work) => callsOf(() => db.run(work));
    await Promise.all([Item.put({ id: "a", n: 1 }), Plain.put({ id: "a" })]);
    expect(await read(() => Promise.all([Item.get("a"), Plain.get("a")]))).toEqual(["lookup"]);
    expect(await read(() => Item.get("a"))).toEqual([]);
    expect(await read(() => Item.query().fresh().all())).toEqual(["runQuery"]);
    expect(await read(() => Plain.get("a"))).toEqual(["lookup"]);
    expect(await read(() => Item.get("a", { cache: false }))).toEqual(["lookup"]);
    expect(await read(() => transaction(() => Item.get("a")))).toContain("lookup");
    expect(await db.run(() => Item.get("a"), { namespace: "other" })).toBeNull();
  });

  scenario("every kind of write clears it", { cache: true }, async ({ db }) => {
    for (const [write, n] of [
      [() => Item.put({ id: "a", n: 1 }), 1],
      [() => Item.update("a", { n: 2 }), 2],
      [() => transaction(() => Item.put({ id: "a", n: 3 })), 3],
      [() => Item.delete("a"), undefined],
    ]) {
      await db.run(write);
      expect((await db.run(() => Item.get("a")))?.n).toBe(n);
    }
  });
});

describe("namespaces", () => {
  const tenant = { partitionId: { namespaceId: "t" } };

  scenario("entities, caches, queries and counters are apart", async ({ db, raw }) => {
    const views = counter("Views");
    await Promise.all([Item.put({ id: "a", n: 1 }), views.add("x")]);
    await withNamespace("t", async () => {
      expect([await Item.get("a"), await Item.query().count(), await views.get("x")]).toEqual([null, 0, 0]);
      await Item.put({ id: "a", n: 2 });
    });
    expect((await Item.get("a")).n).toBe(1);
    expect((await db.run(() => Item.query().first(), { namespace: "t" })).n).toBe(2);
    expect(await raw.get({ ...tenant, ...key("Item", "a") })).toEqual({ n: 2 });
  });

  scenario("concurrent runs keep their own", async ({ db }) => {
    const work = async (n) => {
      await Item.put({ id: "a", n });
      await transaction(() => Item.update("a", (item) => ({ n: item.n * 2 })));
      return (await Item.query().all()).map((item) => [item.key.namespace, item.n]);
    };
    const seen = await Promise.all(range(10).map((n) => db.run(() => work(n), { namespace: `t${n}` })));
    expect(seen).toEqual(range(10).map((n) => [[`t${n}`, n * 2]]));
  });

  const unbound = Item.key("a");

  scenario("a key from a run keeps its namespace, and one from outside takes any", async () => {
    const bound = Item.key("a");
    await Item.put({ key: unbound, n: 1 });
    await withNamespace("t", async () => {
      expect((await Item.put({ key: unbound, n: 2 })).key.namespace).toBe("t");
      expect([(await Item.get(bound)).n, (await Item.get(unbound)).n]).toEqual([1, 2]);
      expect([bound.equals(Item.key("a")), unbound.equals(Item.key("a"))]).toEqual([false, true]);
    });
  });

  scenario("a transaction can span them", async ({ raw }) => {
    const work = async () => {
      await withNamespace("t", () => Item.put({ id: "a" }));
      throw new Error("no");
    };
    await expect(transaction(work)).rejects.toThrow("no");
    expect(await raw.ids(from("Item"), tenant)).toEqual([]);
  });

  scenario("a name that Datastore forbids is refused", async ({ db }) => {
    throws(() => withNamespace("no spaces", () => {}), "amespace");
    await refused(
      db.run(() => {}, { namespace: "no spaces" }),
      "amespace",
    );
  });

  scenario("a tenant that is missing does not mean the default namespace", async () => {
    for (const tenant of [undefined, null, 5]) throws(() => withNamespace(tenant, () => {}), "amespace");
  });
});
