// Classic mode: entity groups and eventual consistency.
import { describe, expect, it } from "vitest";
import { from, key, openDb, range, refused, STORES, upsert } from "../support/db.js";
import { scripts } from "./script.js";

describe.each(STORES)("entity groups, %s", (store) => {
  const options = { store, mode: "classic" };
  const script = scripts(options);

  it("conflict through any entity of the group, and never wait", () => script`
    t1: begin
    t1: get Blog:a/Post:p -> missing
    put Blog:a/Comment:c -> ok
    t1: put Report:r n=1
    t1: commit -> ABORTED too much contention on these datastore entities. please try again.
  `);

  it("count from the first touch", () => script`
    t1: begin
    t1: get Blog:a -> missing
    put Blog:b posts=1
    put Blog:c posts=1
    t1: get Blog:b -> posts=1
    t1: put Blog:c posts=2
    t1: commit -> ok
  `);

  it("are checked again when a read touches another", () => script`
    t1: begin
    t1: get Blog:a -> missing
    put Blog:a posts=1
    t1: get Blog:a -> missing
    t1: get Blog:b -> ABORTED too much contention
  `);

  it("do not move for a commit that only read them", () => script`
    t1: begin
    t2: begin
    t1: select * from Post where __key__ has ancestor Blog:a
    t2: select * from Post where __key__ has ancestor Blog:a
    t1: put Report:one
    t2: put Report:two
    t1: commit -> ok
    t2: commit -> ok
  `);

  it("belong to a namespace", async () => {
    const db = await openDb(options);
    const transaction = await db.begin();
    await db.get(key("Blog", "a"), { transaction });
    await db.put({ ...key("Blog", "a"), partitionId: { namespaceId: "other" } });
    await expect(db.commit([upsert(key("Blog", "a"))], transaction)).resolves.toHaveProperty("commitTime");
  });

  describe("are limited to 25", () => {
    const TOO_MANY = "operating on too many entity groups in a single transaction.";
    const roots = (count) => range(count).map((i) => key("Blog", i + 1));
    const writes = (keys) => keys.map((key) => upsert(key));

    it("in reads", async () => {
      const db = await openDb(options);
      const transaction = await db.begin();
      await db.call("lookup", { keys: roots(25), readOptions: { transaction } });
      await db.get(key("Blog", 25, "Post", 1), { transaction });
      await refused(db.get(key("Blog", 26), { transaction }), TOO_MANY);
    });

    it("in reads and writes together", async () => {
      const db = await openDb(options);
      const transaction = await db.begin();
      await db.get(key("Other", 1), { transaction });
      await refused(db.commit(writes(roots(25)), transaction), TOO_MANY);
      expect(await db.ids(from("Blog"))).toEqual([]);
      await db.commit(writes(roots(25)), await db.begin());
      expect(await db.ids(from("Blog"))).toHaveLength(25);
    });

    it("with each new root as one", async () => {
      const db = await openDb(options);
      const mutations = writes(range(26).map(() => key("Blog")));
      await refused(db.commit(mutations, await db.begin()), TOO_MANY);
      await refused(db.call("commit", { singleUseTransaction: {}, mutations }), TOO_MANY);
      await db.commit(mutations);
      await db.commit(writes(range(26).map(() => key("Blog", 1, "Post"))), await db.begin());
      expect([(await db.ids(from("Blog"))).length, (await db.ids(from("Post"))).length]).toEqual([26, 26]);
    });
  });

  describe("have a version in __entity_group__", () => {
    const versionOf = async (db, name, readOptions = undefined) =>
      (await db.get(key("Blog", name, "__entity_group__", 1), readOptions))?.__version__;

    it("that grows with each write to the group", async () => {
      const db = await openDb(options);
      expect(await versionOf(db, "a")).toBeUndefined();
      await db.put(key("Blog", "a", "Post", 1));
      const first = await versionOf(db, "a");
      await db.put(key("Blog", "b"));
      expect(await versionOf(db, "a")).toBe(first);
      await db.commit([{ delete: key("Blog", "a", "Post", 1) }]);
      expect(await versionOf(db, "a")).toBeGreaterThan(first);
    });

    it("that a transaction reads from its snapshot", async () => {
      const db = await openDb(options);
      await db.put(key("Blog", "a"), { posts: 1 });
      const transaction = await db.begin();
      const first = await versionOf(db, "a", { transaction });
      await db.put(key("Blog", "a"), { posts: 2 });
      expect(await db.get(key("Blog", "a"), { transaction })).toEqual({ posts: 1 });
      expect(await versionOf(db, "a", { transaction })).toBe(first);
    });
  });
});

describe.each(STORES)("consistency 0, %s", (store) => {
  const script = scripts({ store, consistency: 0 });

  it("a global query misses a new entity until its group is read", () => script`
    put User:ann city=Kyoto
    select * from User -> nothing
    get User:ann -> city=Kyoto
    select * from User -> ann(city=Kyoto)
  `);

  it("a global query matches and returns old values, and a get mends only the values", () => script`
    put User:ann city=Kyoto
    get User:ann
    put User:ann city=Oslo
    put User:bob city=Kyoto
    select * from User where city = 'Oslo' -> nothing
    select * from User where city = 'Kyoto' -> ann(city=Kyoto)
    select city from User -> ann(city=Kyoto)
    select __key__ from User where city = 'Kyoto' -> ann
    get User:ann -> city=Oslo
  `);

  it("a deleted entity lingers", () => script`
    put User:ann city=Kyoto
    get User:ann
    delete User:ann
    select * from User -> ann(city=Kyoto)
    select __key__ -> ann
    get User:ann -> missing
    select * from User -> nothing
  `);

  it.each([
    ["an ancestor query", "select __key__ from Post where __key__ has ancestor Blog:a -> p q"],
    ["a get of a missing key", "get Blog:a/Post:none -> missing"],
    ["a read in a transaction", "t1: begin \n t1: get Blog:a/Post:q -> n=2"],
    ["a read in a read-only transaction", "r: begin read-only \n r: get Blog:a/Post:q -> n=2"],
  ])(
    "%s applies its whole group, and no other",
    (_, read) => script`
      put Blog:a/Post:p n=1
      put Blog:a/Post:q n=2
      put Blog:b/Post:r n=3
      ${read}
      select __key__ from Post -> p q
    `,
  );

  it("an eventual read sees what is applied, and applies nothing", () => script`
    put Blog:a n=1
    get Blog:a
    put Blog:a n=2
    put Blog:a n=3
    get Blog:a eventual -> n=1
    select * where __key__ has ancestor Blog:a eventual -> a(n=1)
    select * from Blog -> a(n=1)
  `);

  it("a commit across groups can be half visible", () => script`
    t1: begin
    t1: put Account:ann balance=1
    t1: put Account:bob balance=1
    t1: commit
    get Account:bob
    select __key__ from Account -> bob
  `);

  it("writes work on the latest state", () => script`
    insert User:ann n=1
    insert User:ann n=2 -> ALREADY_EXISTS
    update User:ann n=3 -> ok
    get User:ann -> n=3
  `);
});

describe("consistency between 0 and 1", () => {
  /** What a global query shows after each of 40 rounds that count up a group's two entities. */
  async function observe(db) {
    const seen = [];
    for (const n of range(40)) {
      await db.commit(["x", "y"].map((name) => upsert(key("Group", 1, "Counter", name), { n })));
      const { entities } = await db.query(from("Counter"));
      seen.push(entities.map(({ properties }) => Number(properties.n.integerValue)));
    }
    return seen;
  }
  const open = (consistencySeed, store = "memory") => openDb({ consistency: 0.3, consistencySeed, store });

  it("applies a group's commits whole and in order", async () => {
    const seen = await observe(await open(1));
    for (const [x, y] of seen) expect(x).toBe(y);
    const values = seen.map(([x = -1]) => x);
    expect(values).toEqual(values.toSorted((a, b) => a - b));
    expect(values.some((value, n) => value < n)).toBe(true);
    expect(values.at(-1)).toBeGreaterThan(0);
  });

  it("repeats for a seed, on either store and after a reset", async () => {
    const db = await open(1);
    const seen = await observe(db);
    await db.server.reset();
    expect(await observe(db)).toEqual(seen);
    expect(await observe(await open(1, "disk"))).toEqual(seen);
    expect(await observe(await open(2))).not.toEqual(seen);
  });

  it("shows about that share of writes at once, and the rest as queries go on", async () => {
    const db = await open(1);
    await db.commit(range(400).map((i) => upsert(key("User", i + 1))));
    const count = async () => (await db.ids(from("User", { select: ["__key__"] }))).length;
    expect((await count()) / 400).toBeCloseTo(0.3, 1);
    for (let i = 0; i < 40; i++) await count();
    expect(await count()).toBe(400);
  });

  it("applies everything at a restart", async () => {
    const db = await openDb({ consistency: 0, store: "disk" });
    await db.put(key("User", "ann"));
    await db.server.close();
    expect(await (await openDb({ consistency: 0, store: db.store })).ids(from("User"))).toEqual(["ann"]);
  });
});

describe("holding writes", () => {
  const script = scripts({ mode: "classic" });

  it("hides them from global queries until their release", () => script`
    put User:ann city=Kyoto
    select * from User -> ann(city=Kyoto)
    hold
    put User:ann city=Oslo
    put User:bob city=Oslo
    put User:cat city=Oslo
    select * from User -> ann(city=Kyoto)
    get User:bob -> city=Oslo
    select * from User -> ann(city=Kyoto) bob(city=Oslo)
    release
    put User:dan city=Oslo
    select __key__ from User where city = 'Oslo' -> ann bob cat dan
  `);

  it("ends with a reset", () => script`
    hold
    put User:ann
    reset
    put User:bob
    select __key__ from User -> bob
  `);

  it("needs classic mode", () => scripts({})`
    hold -> FAILED_PRECONDITION --mode classic
  `);
});
