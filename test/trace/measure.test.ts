import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { counter, measure, model, p, transaction } from "../../src/library/index.js";
import { range } from "../support/db.js";
import { openAt, patternsOf, PLACES } from "./support.js";

const User = model(
  "User",
  { id: "name" },
  {
    city: p.string().indexed(),
    karma: p.int().indexed().default(0),
    name: p.string().default(""),
    bio: p.text().default(""),
  },
);

const seed = (db) => db.run(() => User.putMany(range(30).map((n) => ({ id: `u${n}`, city: "Kyoto", karma: n }))));

describe.each(PLACES)("%s", (place) => {
  test("gives the result, calls, operations, cost and advice", async () => {
    const { db } = await openAt(place);
    await seed(db);
    async function work() {
      await Promise.all([User.get("u1"), User.get("u2")]);
      await User.get("u1");
      await User.update("u1", { karma: 100 });
      return (await User.query().orderBy("karma").offset(10).limit(2).all()).map(({ id }) => id);
    }
    const { result, calls, operations, cost, advice, trace } = await db.run(() => measure(work));

    expect(result).toEqual(["u11", "u12"]);
    expect(calls.map(({ name, transaction }) => [name, transaction])).toEqual([
      ["Lookup", undefined],
      ["Lookup", 1],
      ["Commit", 1],
      ["RunQuery", undefined],
    ]);
    expect(calls[3]).toMatchObject({ indexes: ["User(karma)"], rows: { skipped: 10, returned: 2 } });
    expect(calls[3].sites).toEqual([expect.stringMatching(/^work \(test.trace.measure\.test\.ts:\d+:\d+\)$/)]);
    expect(operations).toEqual({
      classic: { reads: 16, writes: 5, small: 0 },
      current: { reads: 15, writes: 1, deletes: 0, small: 0 },
    });
    expect(cost).toEqual({ classic: 0.0000162, current: 0.0000054 });
    expect(advice).toMatchObject([{ pattern: 4, steps: [4] }]);
    expect(trace.timeline[1]).toMatchObject({ type: "cache", summary: "1 key from the request cache" });
  });

  test("takes additions to two counters for no transfer", async () => {
    const { db } = await openAt(place);
    const visits = counter("Visits", { shards: 1 });
    const addToBoth = () => db.run(() => visits.add("home").then(() => visits.add("all")));
    await addToBoth();
    const { calls, advice } = await measure(addToBoth);
    expect(calls.filter(({ name }) => name === "Commit")).toHaveLength(2);
    expect(advice).toEqual([]);
  });

  test("counts its own work alone, nests, and needs no traces on the server", async () => {
    const { db } = await openAt(place, { traceMib: 0 });
    const gets = (count) => db.run(() => User.getMany(range(count).map(String)));
    const [outer, other] = await Promise.all([
      measure(async () => [await gets(1), await measure(() => gets(2))][1]),
      measure(() => gets(1000)),
      gets(7),
    ]);
    expect([outer, outer.result, other].map(({ operations }) => operations.classic.reads)).toEqual([3, 2, 1000]);
  });

  test("counts a call that fails, and passes on what the function throws", async () => {
    const { db } = await openAt(place);
    await seed(db);
    const insert = () => db.run(() => User.insert({ id: "u1", city: "Oslo" }));
    expect((await measure(() => insert().catch(() => {}))).calls).toMatchObject([{ error: "ALREADY_EXISTS" }]);
    await expect(measure(insert)).rejects.toThrow("already exists");
  });

  test("knows which properties other code has queried", async () => {
    const { db } = await openAt(place);
    const fields = { a: p.int(), b: p.int(), c: p.int(), d: p.int() };
    const Wide = model("幅", { id: "auto" }, fields, { indexed: "all" });
    const put = () => db.run(() => measure(() => Wide.put({ a: 1, b: 1, c: 1, d: 1 })));
    expect((await put()).advice).toMatchObject([{ pattern: 2, title: expect.stringContaining("幅") }]);
    await db.run(() => Wide.query().where("a", "==", 1).all());
    expect((await put()).advice).toEqual([]);
  });
});

test("counts more calls than a server would list", async () => {
  const { db } = await openAt("in process");
  const { calls, advice } = await db.run(() =>
    measure(async () => {
      for (const n of range(1200)) await User.get(String(n));
    }),
  );
  expect([calls.length, advice[0].pattern, advice[0].saving.calls]).toEqual([1200, 6, 1199]);
});

test("refuses what is no function", async () => {
  await expect(measure(Promise.resolve())).rejects.toThrow("takes a function");
});

describe("fields that are read", () => {
  async function adviceOn(work) {
    const { db } = await openAt("in process");
    await seed(db);
    return (await db.run(() => measure(work))).advice;
  }
  const inKyoto = () => User.query().where("city", "==", "Kyoto").all();
  const karmas = async () => (await inKyoto()).map(({ karma }) => karma);

  test("a projection comes with its index, and what that costs", async () => {
    const advice = await adviceOn(async () => {
      await User.query().where("city", "==", "Kyoto").keys().first();
      return karmas();
    });
    expect(advice).toMatchObject([
      {
        pattern: 3,
        fix: expect.stringMatching(/User\(city, karma\), which adds 1 write to each insert.*pays for 18 inserts/),
        saving: { operations: { classic: { reads: 30, small: -30 } } },
        index: { yaml: "- kind: User\n  properties:\n  - name: city\n  - name: karma\n" },
      },
    ]);
  });

  test("no projection is suggested whose index would cost more than it saves", async () => {
    const { db, api } = await openAt("in process");
    await db.run(async () => {
      const { advice } = await measure(async () => [await seed(db), await karmas()].length);
      expect(advice).toEqual([]);
    });
    expect((await api.overview()).advice).toEqual([]);
  });

  test.each([
    ["all are used", async () => JSON.stringify(await inKyoto())],
    ["one entity is used whole", async () => ({ ...(await inKyoto()).find(({ karma }) => karma === 7) })],
    ["the entities are returned", async () => ({ best: (await inKyoto()).filter(({ karma }) => karma > 25) })],
    ["the field is a text", async () => (await inKyoto()).map(({ bio }) => bio)],
    ["the field is the one filtered on", async () => (await inKyoto()).map(({ city }) => city)],
    ["there are few entities", async () => (await User.query().limit(9).all()).map(({ karma }) => karma)],
  ])("nothing is said if %s", async (_, work) => {
    expect(await adviceOn(work)).toEqual([]);
  });

  test("watched entities behave as plain ones, and are plain again afterwards", async () => {
    const { db } = await openAt("in process");
    await seed(db);
    const [plain] = await db.run(inKyoto);
    const { result } = await db.run(() =>
      measure(async () => {
        const [user, changed, frozen] = await inKyoto();
        expect(user).toStrictEqual(plain);
        expect([inspect(user), JSON.stringify(user)]).toEqual([inspect(plain), JSON.stringify(plain)]);
        changed.karma = 99;
        Object.freeze(frozen);
        await User.put(changed);
        return [user, changed];
      }),
    );
    expect(Object.getOwnPropertyDescriptors(result[0])).toStrictEqual(Object.getOwnPropertyDescriptors(plain));
    expect([result[1].karma, (await db.run(() => User.get(result[1].id))).karma]).toEqual([99, 99]);
  });
});

describe("the library's own ways", () => {
  const Member = model("Member", { id: "auto" }, { email: p.string().unique(), about: p.text() }).searchable("about");
  const Note = model("Note", { id: "auto", parent: User }, { author: p.ref(User).indexed() });
  const views = counter("Views");

  test.each(["current", "classic"])("draw no advice in %s mode", async (mode) => {
    const { db } = await openAt("in process", { mode });
    await seed(db);
    const ways = [
      () => User.getOrInsert("new", { city: "Oslo" }),
      () => Member.put({ email: "a@example.com", about: "likes tea" }),
      () => Member.getBy("email", "a@example.com"),
      () => Member.search("tea").all(),
      () => Note.putMany(range(20).map((n) => ({ parent: User.key(`u${n}`), author: User.key(`u${n}`) }))),
      () => Note.query().include("author").all(),
      () => User.query().where("city", "in", ["Kyoto", "Oslo"]).fresh().all(),
      () => User.query().count(),
      () => views.add("home").then(() => views.get("home")),
      () => transaction(() => Promise.all(["u1", "u2"].map((id) => User.update(id, { karma: 1 })))),
      () => User.update("u1", { karma: 2 }).then(() => views.add("edits")),
      () => User.deleteMany(["u1", "u2"]),
    ];
    for (const way of ways) expect(patternsOf(await db.run(() => measure(way))), String(way)).toEqual([]);
  });

  test("but a query after a put in one transaction does", async () => {
    const { db } = await openAt("in process");
    const parent = User.key("ann");
    const { advice, trace } = await measure(() =>
      db.run(() =>
        transaction(async () => {
          await Note.put({ parent, id: 1, author: parent });
          await Note.query().ancestor(parent).all();
        }),
      ),
    );
    expect(advice.map(({ pattern, steps }) => [pattern, trace.timeline[steps[0]].name])).toEqual([[9, "RunQuery"]]);
  });
});
