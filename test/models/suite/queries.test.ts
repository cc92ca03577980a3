import { describe, expect, test } from "vitest";
import { gql, Key, model, p, tokenize, transaction, withNamespace } from "../../../src/library/index.js";
import { key, range, refused } from "../../support/db.js";
import { BOTH_MODES, callsOf, CLASSIC, ids, iterate, pagesOf, requestsOf, scenario, throws } from "./scenario.js";

const FIELDS = {
  city: p.string().indexed().storedAs("town"),
  karma: p.int().indexed(),
  score: p.float().indexed().nullable(),
  tags: p.int().indexed().list(),
  home: p.struct({ zip: p.string().indexed() }).nullable(),
  bio: p.string().nullable(),
};
const User = model("User", { id: "name" }, FIELDS);
const users = User.query();
const seed = () =>
  User.putMany([
    { id: "ann", city: "Kyoto", karma: 30, score: 4, tags: [1, 2, 3], home: { zip: "600" } },
    { id: "bob", city: "Kyoto", karma: 20, score: 0.5, tags: [3, 4] },
    { id: "cy", city: "Osaka", karma: 10, tags: [5] },
  ]);
const namesOf = async (query) => ids(await query.all()).join(" ");

describe("a query", () => {
  scenario("filters, sorts and counts, however it is read", BOTH_MODES, async () => {
    await seed();
    for (const [query, expected] of [
      [users, "ann bob cy"],
      [users.where("city", "==", "Kyoto").orderBy("karma"), "bob ann"],
      [users.where("karma", ">=", 20).where("karma", "<", 30), "bob"],
      [users.where("karma", "!=", 20), "cy ann"],
      [users.where("karma", "not-in", [10, 30]), "bob"],
      [users.where("karma", "not-in", []), "ann bob cy"],
      [users.where("karma", "in", []), ""],
      [users.where("score", "==", null), "cy"],
      [users.where("score", "!=", null), "bob ann"],
      [users.where("score", ">", 1), "ann"],
      [users.where("tags", "in", [1, 2, 4]), "ann bob"],
      [users.where("tags", "==", 1).where("tags", "==", 3), "ann"],
      [users.where("tags", ">", 1), "ann bob cy"],
      [users.orderBy("tags", "desc"), "cy bob ann"],
      [users.where("home.zip", "==", "600"), "ann"],
      [users.where("key", ">", User.key("ann")), "bob cy"],
      [users.where("key", "in", [User.key("cy"), User.key("ann")]).orderBy("key", "desc"), "cy ann"],
      [
        users.or(
          (q) => q.where("city", "==", "Osaka"),
          (q) => q.where("tags", "==", 1),
        ),
        "ann cy",
      ],
      [users.orderBy("city", "desc").orderBy("karma").offset(1).limit(1), "bob"],
      [users.limit(0), ""],
    ]) {
      const names = expected.split(" ").filter(Boolean);
      for (const read of [query.all(), query.keys().all(), query.fresh().all(), iterate(query)]) {
        expect(ids(await read)).toEqual(names);
      }
      expect((await query.first())?.id).toBe(names[0]);
      expect.soft(await query.count(), `the count of ${expected}`).toBe(names.length);
    }
  });

  test("is refused for a mistake that the compiler would have shown", () => {
    const classic = model("User", { id: "name" }, FIELDS, { rules: "classic" }).query().where("karma", ">", 1);
    for (const [build, message] of [
      [() => users.where("bio", "==", "x"), "User.bio is not indexed"],
      [() => users.orderBy("town"), "has no field 'town'"],
      [() => users.where("home", "==", "x"), "is a structure"],
      [() => users.where("karma", "==", "many"), "Cannot filter on karma: expected a whole number"],
      [() => users.where("karma", "==", undefined), "not undefined"],
      [() => users.where("karma", "=", 1), "is no operator"],
      [() => users.where("karma", "in", 1), "a list"],
      [() => users.where("key", "==", Key.of("Pet", 1)), "a key of User"],
      [() => users.where("city", "==", "x").select("city"), "cannot be selected"],
      [() => users.select("city").distinct("karma"), "select()"],
      [() => users.or((q) => q.limit(1)), "nothing else"],
      [() => users.ancestor(Key.of("Pet", 1)), "cannot be its ancestor"],
      [() => users.or(() => {}), "return its query"],
      [() => users.where("id", "==", "ann"), 'Use "key"'],
      [() => users.limit(-1), "A limit"],
      [() => users.matching("x"), ".searchable("],
      [() => users.include("city"), "no reference"],
      [() => classic.where("score", "<", 1), "ranges on one field"],
      [() => classic.orderBy("city"), "sort by karma first"],
    ]) {
      throws(build, message);
    }
  });

  scenario("may have 30 alternatives", BOTH_MODES, async () => {
    await seed();
    expect(await namesOf(users.where("karma", "in", range(30)).orderBy("key"))).toBe("bob cy");
    await refused(users.where("karma", "in", range(31)).all(), "30");
  });

  scenario("keeps to an ancestor, in the ancestor's namespace", BOTH_MODES, async () => {
    const Node = model("Node", { id: "name", parent: "any" }, {});
    const root = await withNamespace("t", async () => {
      const { key } = await Node.put({ id: "root" });
      await Node.putMany([{ id: "leaf", parent: Node.key("branch", key) }, { id: "stranger" }]);
      return key;
    });
    expect(await namesOf(Node.query().ancestor(root))).toBe("root leaf");
  });

  scenario("finds one element of a list of structures that has several values", BOTH_MODES, async () => {
    for (const embedded of [false, true]) {
      const stop = p.struct({ city: p.string().indexed(), day: p.int().indexed() }, { embedded });
      const Trip = model("Trip", { id: "auto" }, { stops: stop.list() });
      const stops = (day) => [
        { city: "Nara", day },
        { city: "Ise", day: 1 - day },
      ];
      await Trip.putMany(range(6).map((i) => ({ id: i + 1, stops: stops(i % 2) })));
      expect(await Trip.query().where("stops.city", "==", "Nara").where("stops.day", "==", 1).count()).toBe(6);
      const query = Trip.query().whereSome("stops", { city: "Nara", day: 1 });
      expect([await namesOf(query.offset(1).keys()), await query.count(), await query.sum("stops.day")]).toEqual([
        "4 6",
        3,
        3,
      ]);
      expect((await pagesOf(query, 2)).map(ids)).toEqual([[2, 4], [6]]);
    }
  });

  scenario("asks a server for its mode once, and merges only for a classic one", BOTH_MODES, async ({ mode }) => {
    const query = users.where("karma", "in", [1, 2, 3]);
    await query.all();
    expect(await callsOf(() => query.all())).toHaveLength(mode === "classic" ? 3 : 1);
  });
});

describe("pages and iteration", () => {
  const Row = model("Row", { id: "auto" }, { n: p.int().indexed() });
  const rows = Row.query().orderBy("n");
  const fill = (count) => Row.putMany(range(count).map((n) => ({ id: n + 1, n })));
  const queriesOf = async (work) => (await requestsOf(work)).map(({ request }) => request().query);

  scenario("a page asks for its own rows only, and the last has no next", BOTH_MODES, async () => {
    await fill(6);
    expect((await pagesOf(rows, 3)).map(ids)).toEqual([
      [1, 2, 3],
      [4, 5, 6],
    ]);
    expect((await pagesOf(rows.offset(1).keys(), 3)).map(ids)).toEqual([
      [2, 3, 4],
      [5, 6],
    ]);
    const asked = await queriesOf(() => pagesOf(rows, 2));
    expect(asked.map(({ limit, offset }) => [limit, offset])).toEqual(Array(3).fill([2, undefined]));
  });

  scenario("a cursor is safe in a URL, and outlives its run and its row", BOTH_MODES, async ({ db }) => {
    await fill(4);
    const query = rows.where("n", "!=", 2);
    const { next } = await query.page(2);
    expect(encodeURIComponent(next)).toBe(next);
    await Row.delete(2);
    expect(ids((await db.run(() => query.page(2, { after: next }))).items)).toEqual([4]);
  });

  scenario("a bad cursor or size is refused", BOTH_MODES, async () => {
    await fill(4);
    for (const query of [rows, rows.where("n", "!=", 2)]) {
      const { next } = await query.page(1);
      for (const after of ["not a cursor", "AAAA", "_____w", next.slice(0, 5), ["x"]]) {
        await refused(query.page(1, { after }), /cursor/i);
      }
    }
    await refused(rows.page(0), "size");
    await refused(rows.page(1, "cursor"), "{ after }");
    await refused(rows.limit(5).page(1), "limit");
  });

  scenario("a loop fetches growing chunks, and none after a break", async () => {
    await fill(450);
    const all = await queriesOf(async () => expect(await iterate(rows.offset(10).limit(420))).toHaveLength(420));
    expect(all.map(({ limit }) => limit)).toEqual([100, 300, 20]);
    const few = await callsOf(async () => {
      for await (const row of rows) if (row.n === 5) break;
    });
    expect(few).toEqual(["runQuery"]);
  });

  scenario("a loop may delete what it reads, and go on outside its run", async ({ db }) => {
    const inTenant = (work) => db.run(work, { namespace: "t" });
    await inTenant(() => fill(150));
    const iterator = await inTenant(() => rows.fresh()[Symbol.asyncIterator]());
    expect(await iterate({ [Symbol.asyncIterator]: () => iterator })).toHaveLength(150);
    await inTenant(async () => {
      for await (const key of rows.keys()) void Row.delete(key);
    });
    expect(await inTenant(() => rows.count())).toBe(0);
  });
});

describe("projections and aggregations", () => {
  scenario("select gives the named fields, one row for each element", BOTH_MODES, async () => {
    await seed();
    expect(await users.select("home.zip", "score").all()).toEqual([
      { key: User.key("ann"), id: "ann", "home.zip": "600", score: 4 },
    ]);
    expect((await users.select("tags").all()).map(({ tags }) => tags)).toEqual([1, 2, 3, 3, 4, 5]);
    expect((await users.select("city").distinct().all()).map(({ city }) => city)).toEqual(["Kyoto", "Osaka"]);
    expect(await users.select("city").distinct().count()).toBe(2);
    expect(await namesOf(users.select("city", "karma").distinct("city"))).toBe("bob cy");
    await refused(User.put(await users.select("city", "karma").first()), "is a projection");
  });

  scenario("a selected value keeps its type", BOTH_MODES, async () => {
    for (const [field, x] of [
      [p.timestamp(), new Date(-1)],
      [p.date(), "2024-01-31"],
      [p.time(), "09:30:20.000001"],
      [p.bytes(), Uint8Array.of(255)],
      [p.int64(), 2n ** 62n],
      [p.boolean(), true],
      [p.geoPoint(), { latitude: 1, longitude: 2 }],
      [p.key(), Key.of("A", 1)],
      [p.user(), { email: "a@example.com", authDomain: "example.com" }],
      [p.any(), "text"],
    ]) {
      const Thing = model("Thing", { id: "name" }, { x: field.indexed() });
      await Thing.put({ id: "a", x });
      expect.soft((await Thing.query().select("x").first()).x).toEqual(x);
      expect(await Thing.query().where("x", "in", [x]).count()).toBe(1);
    }
  });

  scenario("sum and avg give the same in both modes", BOTH_MODES, async () => {
    await seed();
    const none = users.where("karma", "==", 0);
    for (const [total, expected] of [
      [() => users.sum("karma"), 60],
      [() => users.where("city", "in", ["Kyoto", "Nara"]).avg("karma"), 25],
      [() => users.where("karma", "==", 20).sum("karma"), 20],
      [() => users.orderBy("karma", "desc").limit(2).sum("karma"), 50],
      [() => users.limit(1).sum("karma"), 30],
      [() => users.sum("score"), 4.5],
      [() => users.avg("score"), 2.25],
      [() => users.sum("tags"), 18],
      [() => users.where("tags", ">", 3).sum("tags"), 12],
      [() => users.where("tags", ">", 1).sum("karma"), 60],
      [() => none.sum("karma"), 0],
      [() => none.avg("karma"), null],
    ]) {
      expect.soft(await total(), String(total)).toBe(expected);
    }
    await refused(users.sum("city"), "does not hold numbers");
    await refused(users.select("city").sum("karma"), "not among the selected");
  });

  scenario("a sum is exact, or is refused", BOTH_MODES, async () => {
    const Big = model("Big", { id: "auto" }, { big: p.int64().indexed(), n: p.int().indexed() });
    await Big.putMany([
      { big: 2n ** 62n, n: 2 ** 52 },
      { big: 1n, n: 2 ** 52 + 1 },
    ]);
    expect(await Big.query().sum("big")).toBe(2n ** 62n + 1n);
    await refused(Big.query().sum("n"), "exactly", "FAILED_PRECONDITION");
  });
});

describe("fresh()", () => {
  scenario(
    "gives current values where the index lags, and drops what no longer matches",
    CLASSIC,
    async ({ controls }) => {
      await seed();
      await User.put({ id: "di", city: "Kyoto", karma: 0 });
      const locals = users.where("city", "==", "Kyoto");
      controls.holdWrites();
      await User.putMany([
        { id: "ann", city: "Nara", karma: 0 },
        { id: "bob", city: "Kyoto", karma: 21 },
        { id: "new", city: "Kyoto", karma: 0 },
      ]);
      await User.delete("di");
      expect((await locals.all()).map(({ karma }) => karma)).toEqual([30, 20, 0]);
      const calls = await callsOf(async () =>
        expect(await locals.fresh().all()).toMatchObject([{ id: "bob", karma: 21 }]),
      );
      expect(calls).toEqual(["runQuery", "lookup"]);
    },
  );

  scenario("does not let a stale result hide the first that matches", CLASSIC, async ({ controls }) => {
    await seed();
    controls.holdWrites();
    await User.delete("ann");
    expect((await users.fresh().first())?.id).toBe("bob");
  });
});

describe("references", () => {
  const fields = {
    author: p.ref(User).indexed(),
    editor: p.ref(User).indexed().nullable(),
    readers: p.ref(User).indexed().list(),
  };
  const Post = model("Post", { id: "auto" }, { ...fields, reply: p.key("Post").nullable() });
  const [ann, bob, gone] = ["ann", "bob", "gone"].map((id) => User.key(id));

  scenario("are loaded in one lookup, and followed backwards by field", async ({ db }) => {
    await seed();
    await Post.putMany([
      { id: 1, author: ann, editor: bob, readers: [gone, bob] },
      { id: 2, author: bob, reply: Post.key(1) },
    ]);
    let posts;
    const load = async () => (posts = await Post.query().include("author", "editor").include("readers", "reply").all());
    expect(await callsOf(() => db.run(load))).toEqual(["runQuery", "lookup"]);
    expect(posts.map(({ refs }) => ids([refs.author, refs.editor, refs.reply, ...refs.readers]))).toEqual([
      ["ann", "bob", null, null, "bob"],
      ["bob", null, 1],
    ]);
    const back = await Promise.all(
      ["author", "editor", "readers"].map((field) => namesOf(Post.referencing(field, bob))),
    );
    expect(back).toEqual(["2", "1", "1"]);
    const [again] = await Post.include([await Post.put(posts[0])], "author");
    expect(again.refs.author.karma).toBe(30);
  });
});

describe("search", () => {
  const Article = model(
    "Article",
    { id: "name" },
    { title: p.string(), tags: p.string().list(), body: p.text().nullable(), n: p.int().indexed() },
  ).searchable("title", "body", "tags");

  scenario("finds the entities that have every word", BOTH_MODES, async ({ raw }) => {
    await Article.putMany([
      { id: "a", n: 2, title: "Café guide", body: "京都で美味しいコーヒーを飲みました。" },
      { id: "b", n: 1, title: "Tea guide", tags: ["Kyoto"], body: "東京のお茶" },
    ]);
    for (const [text, expected] of Object.entries({
      guide: "a b",
      "CAFE, guide!": "a",
      京都: "a",
      京都のコーヒー: "",
      "ｺｰﾋｰ ＣＡＦＥ": "a",
      "東京　kyoto": "b",
      gui: "",
      " ?! ": "",
    })) {
      expect(await namesOf(Article.search(text)), text).toBe(expected);
    }
    expect(await namesOf(Article.query().where("n", ">", 0).matching("guide").orderBy("n"))).toBe("b a");
    expect(await Article.update("b", { title: "Tea", body: null })).not.toHaveProperty("_words");
    expect((await raw.get(key("Article", "b")))._words).toEqual(["tea", "kyoto"]);
    throws(() => Article.search(range(51).join(" ")), "50");
  });

  test.each([
    ["Don’t re-use THE the", ["don't", "re", "use", "the"]],
    ["3.5 apples,pears", ["3.5", "apples", "pears"]],
    ["Ångström İstanbul Łódź Straße", ["angstrom", "istanbul", "lodz", "strasse"]],
    ["end.Start foo_bar", ["end", "start", "foo", "bar"]],
    ["ガラス 한국어 йод", ["ガラス", "한국어", "йод"]],
    ["x".repeat(300), ["x".repeat(100)]],
  ])("the words of %s", (text, words) => expect(tokenize(text)).toEqual(words));
});

describe("GQL", () => {
  scenario("of a model uses its names, binds values, and gives a query", BOTH_MODES, async () => {
    await seed();
    for (const [query, expected] of [
      [User.gql`WHERE city = ${"Kyoto"} ORDER BY karma`, "bob ann"],
      [User.gql`WHERE city = ${"x' OR city = 'Kyoto"}`, ""],
      [User.gql`WHERE karma IN ${[10, 30]} ORDER BY karma DESC`, "ann cy"],
      [User.gql`WHERE __key__ > ${User.key("ann")}`.where("city", "==", "Kyoto").keys(), "bob"],
      [User.gql("select * from User where karma != :1 limit 1, 5", 20), "ann"],
      [User.gql("WHERE score = 4 OR home.zip = '0'"), "ann"],
      [User.gql("WHERE ANCESTOR IS KEY('User', 'cy')"), "cy"],
      [User.gql(""), "ann bob cy"],
    ]) {
      expect(await namesOf(query)).toBe(expected);
    }
    for (const [text, message] of [
      ["SELECT * FROM Pet", "the model is User"],
      ["SELECT city FROM User", "select()"],
      ["WHERE bio = 'x'", "not indexed"],
      ["WHERE karma = 'x'", "expected a whole number"],
      ["WHERE karma = = 1", "column 15"],
    ]) {
      await refused(User.gql(text).all(), message);
    }
  });

  scenario("without a model gives stored properties", BOTH_MODES, async ({ raw }) => {
    await seed();
    await raw.put(key("Log", "a"), { at: { timestampValue: "2020-01-01T00:00:00.000001Z" } });
    const keys = (...names) => names.map((name) => ({ __key__: User.key(name) }));
    for (const [text, expected] of [
      ["SELECT town FROM User WHERE karma IN ARRAY(10)", [{ __key__: User.key("cy"), town: "Osaka" }]],
      ["SELECT __key__ FROM User WHERE karma != 20", keys("cy", "ann")],
      ["SELECT __key__ FROM User WHERE score = 4.0", keys("ann")],
      ["SELECT __key__ FROM User WHERE score > 1.0", keys("ann")],
      ["SELECT COUNT(*) AS n FROM Log WHERE at = DATETIME('2020-01-01T00:00:00.000001Z')", [{ n: 1 }]],
      ["SELECT COUNT(*) AS n, SUM(karma), AVG(karma) AS mean FROM User", [{ n: 3, property_1: 60, mean: 20 }]],
      ["SELECT __key__ FROM __kind__", ["Log", "User"].map((kind) => ({ __key__: Key.of("__kind__", kind) }))],
    ]) {
      expect.soft(await gql(text), text).toEqual(expected);
    }
    const rows = await transaction(() => gql`SELECT * WHERE __key__ HAS ANCESTOR ${User.key("ann")}`);
    expect(rows).toMatchObject([{ town: "Kyoto", tags: [1, 2, 3], "home.zip": "600" }]);
  });
});
