import { describe, expect, test } from "vitest";
import {
  AfterCommitError,
  family,
  Key,
  model,
  outsideTransaction,
  p,
  transaction,
  withNamespace,
} from "../../../src/library/index.js";
import { embedded, from, key, refused, unindexed, value } from "../../support/db.js";
import { BOTH_MODES, callsOf, fieldsOf, ids, outcomes, requestsOf, scenario, throws } from "./scenario.js";

const User = model("User", { id: "name" }, { karma: p.int().default(0), city: p.string().nullable() });
const Post = model("Post", { id: "auto", parent: User }, {});

describe("reading and writing", () => {
  scenario("put replaces, insert does not, and update changes what it is given", BOTH_MODES, async ({ raw }) => {
    await User.insert({ id: "ann", karma: 1, city: "Kyoto" });
    await refused(User.insert({ id: "ann" }), 'User("ann") already exists', "ALREADY_EXISTS");
    const updated = await User.update("ann", async ({ karma }) => ({ karma: karma + 1, city: undefined }));
    expect(updated).toStrictEqual({ key: User.key("ann"), id: "ann", karma: 2, city: "Kyoto" });
    await User.put({ id: "ann" });
    expect(await raw.get(key("User", "ann"))).toEqual({ karma: 0, city: null });
    await User.deleteMany(["ann", User.key("nobody")]);
    await refused(User.update("ann", {}), 'User("ann") does not exist', "NOT_FOUND");
    expect(await raw.ids(from("User"))).toEqual([]);
  });

  scenario("update reads the present, and cannot change the key", async ({ raw }) => {
    await User.put({ id: "ann" });
    await raw.put(key("User", "ann"), { karma: 5 });
    expect((await User.update("ann", { city: "Nara" })).karma).toBe(5);
    await refused(User.update("ann", { id: "bob" }), "key");
    await refused(User.update("ann", { key: User.key("bob"), id: "bob" }), "cannot be changed");
  });

  scenario("an update whose function gives nothing writes nothing", async () => {
    await User.put({ id: "ann", karma: 1 });
    const calls = await requestsOf(async () => expect((await User.update("ann", () => {})).karma).toBe(1));
    expect(calls.flatMap(({ request }) => request().mutations ?? [])).toEqual([]);
  });

  scenario("an update whose function edits the entity in place writes that", async ({ db }) => {
    const Doc = model("Doc", { id: "name" }, { n: p.int(), data: p.json() });
    await Doc.put({ id: "a", n: 1, data: { seen: [] } });
    await Doc.update("a", (doc) => void doc.n++);
    await Doc.update("a", (doc) => void doc.data.seen.push("x"));
    expect(fieldsOf(await db.run(() => Doc.get("a")))).toEqual({ n: 2, data: { seen: ["x"] } });
  });

  scenario("getOrInsert makes its fields only if it must, and reads again before it writes", async ({ raw }) => {
    expect(await User.get("ann")).toBeNull();
    await raw.put(key("User", "ann"), { karma: 5 });
    expect((await User.getOrInsert("ann", () => expect.unreachable())).karma).toBe(5);
    expect((await User.getOrInsert("bob", async () => ({ karma: 1 }))).karma).toBe(1);
    expect(await callsOf(() => User.getOrInsert("bob", {}))).toEqual([]);
  });

  test("a model's calls need a run", async () => {
    for (const call of [User.get("ann"), User.put({ id: "ann" }), User.query().all(), transaction(() => {})]) {
      await refused(call, "inside db.run", "FAILED_PRECONDITION");
    }
  });
});

describe("keys", () => {
  scenario("ids are of the declared type, and exact", async ({ raw }) => {
    const big = 2n ** 63n - 1n;
    for (const [mode, good, bad] of [
      ["name", ["1", "京都"], [1, "", undefined, "x".repeat(1501), "\ud83d"]],
      ["auto", [1, 2 ** 53 - 1], ["1", 0, 1.5, big]],
      ["int64", [1, big], ["1", big + 1n]],
      ["any", ["1", 1, big], [null, {}]],
    ]) {
      const Thing = model(mode, { id: mode }, {});
      await Thing.putMany(good.map((id) => ({ id })));
      expect(ids(await Thing.getMany(good, { cache: false }))).toEqual(good);
      expect(await outcomes(bad.map((id) => Thing.put({ id })))).toEqual(bad.map(() => "INVALID_ARGUMENT"));
    }
    expect(await raw.get(key("int64", big))).toEqual({});
    await refused(model("any", { id: "auto" }, {}).query().all(), '{ id: "any" }', "FAILED_PRECONDITION");
  });

  scenario("a parent is part of the key, and has to be of the declared kind", async ({ raw }) => {
    const post = await Post.put({ parent: User.key("ann") });
    expect(await raw.get(key("User", "ann", "Post", post.id))).toEqual({});
    expect(String(post.key)).toBe(`User("ann").Post(${post.id})`);
    expect([post.key.equals(Post.key(post.id, User.key("ann"))), post.key.equals(Key.of("Post", post.id))]).toEqual([
      true,
      false,
    ]);
    for (const [call, message] of [
      [() => Post.put({}), "needs a parent of kind User"],
      [() => Post.put({ key: Key.of("Post", 1) }), "needs a parent of kind User"],
      [() => Post.get(post.id), "needs a parent of kind User"],
      [() => Post.put({ parent: post.key }), "not Post"],
      [() => Post.put({ parent: "ann" }), "must be a key"],
      [() => Post.put({ ...post, id: 1 }), "leave out the key"],
      [() => User.put({ id: "a", parent: post.key }), "has no parent"],
      [() => User.get(post.key), "is not the key of a User"],
    ]) {
      await refused(call(), message);
    }
    const Note = model("Note", { id: "auto", parent: [User, Post] }, {});
    expect((await Note.put({ parent: post.key })).key.parent.parent.id).toBe("ann");
  });

  scenario("allocateKeys gives keys that can be put", async () => {
    const keys = await Post.allocateKeys(501, User.key("ann"));
    expect(new Set(ids(keys)).size).toBe(501);
    await Post.put({ key: keys[0] });
    expect(await Post.query().ancestor(User.key("ann")).keys().all()).toEqual([keys[0]]);
    await refused(User.allocateKeys(1), "has a name");
  });

  scenario("urlsafe is NDB's form", async () => {
    const post = Post.key(7, User.key("ann"));
    const reference = "j\x04demo" + "r\x17\x0b\x12\x04User\x22\x03ann\x0c\x0b\x12\x04Post\x18\x07\x0c";
    const text = Buffer.from(reference, "latin1").toString("base64url");
    expect([post.urlsafe(), JSON.stringify(post)]).toEqual([text, `"${text}"`]);
    for (const form of [text, `${text}==`, post.urlsafe({ prefix: "s~" })]) {
      expect([Post.parseKey(form).equals(post), Key.fromUrlsafe(form).equals(post)]).toEqual([true, true]);
    }
  });

  scenario("parseKey refuses another model or namespace, and passes over the project", async () => {
    const foreign = Buffer.from("j\x03old" + "r\x0d\x0b\x12\x04User\x22\x03ann\x0c", "latin1").toString("base64url");
    await User.put({ id: "ann" });
    expect((await User.get(User.parseKey(foreign))).id).toBe("ann");
    await refused(User.get(Key.fromUrlsafe(foreign)), 'lies in "old"');
    throws(() => Post.parseKey(foreign), "not the key of a Post");
    throws(() => Post.parseKey(Key.of("Post", 1).urlsafe()), "needs a parent");
    throws(() => User.parseKey(withNamespace("t", () => User.key("ann").urlsafe())), "another namespace");
    for (const text of ["", "a b", "AAAA", foreign.slice(0, -4), undefined]) {
      throws(() => User.parseKey(text), "is not a URL-safe key");
    }
  });
});

describe("hooks", () => {
  const Note = model("Note", { id: "name" }, { text: p.string().default(" a ") });

  scenario("a put fills in defaults, runs beforePut, checks and computes", async () => {
    const log = [];
    const Logged = model(
      "Note",
      { id: "auto" },
      {
        text: p
          .string()
          .default("a")
          .check((text) => void log.push(text)),
      },
    )
      .computed("length", p.int(), ({ text }) => text.length)
      .hooks({ beforePut: async ({ text, key }) => ({ text: `${text}b${key ?? ""}` }) })
      .hooks({ beforePut: ({ text }) => ({ text: `${text}c` }) });
    expect([fieldsOf(await Logged.put({})), log]).toEqual([{ text: "abc", length: 3 }, ["abc"]]);
  });

  scenario("beforePut and beforeDelete can refuse", async ({ raw }) => {
    const refuse = () => Promise.reject(new Error("no"));
    const Locked = Note.hooks({ beforePut: refuse, beforeDelete: refuse });
    await Note.put({ id: "a" });
    const calls = [Locked.put({ id: "b" }), Locked.update("a", { text: "b" }), Locked.delete("a")];
    expect(await outcomes(calls)).toEqual(["no", "no", "no"]);
    expect([await raw.ids(from("Note")), await raw.get(key("Note", "a"))]).toEqual([["a"], { text: " a " }]);
    await refused(Note.hooks({ beforePut: () => ({ text: 1 }) }).put({ id: "a" }), "text: expected a string");
  });

  scenario("afterLoad runs once on each entity that is read", async () => {
    const Loud = Note.hooks({ afterLoad: async ({ text }) => ({ text: `${text}!` }) });
    await Note.put({ id: "a", text: "a" });
    const reads = [Loud.get("a"), Loud.getOrInsert("a", {}), Loud.query().first(), Loud.query().fresh().first()];
    expect((await Promise.all(reads)).map(({ text }) => text)).toEqual(Array(4).fill("a!"));
    expect(await Loud.get("absent")).toBeNull();
  });

  scenario("afterCommit runs once for each write that is committed", async ({ controls }) => {
    const log = [];
    const Watched = Note.hooks({ afterCommit: ({ key, entity }) => log.push(`${key.id}=${entity?.text}`) });
    await Watched.put({ id: "a", text: "1" });
    controls.injectFault({ effect: "abort" });
    await Watched.update("a", { text: "2" });
    await outcomes([
      Watched.insert({ id: "a" }),
      transaction(() => Watched.delete("b").then(() => Promise.reject(new Error()))),
    ]);
    await transaction(async () => log.push(await Watched.delete("a").then(() => "open")));
    expect(log).toEqual(["a=1", "a=2", "open", "a=undefined"]);
  });

  scenario("a put whose afterCommit throws says that it is committed", async ({ raw }) => {
    const Broken = Note.hooks({ afterCommit: () => Promise.reject(new Error("no")) });
    await expect(Broken.put({ id: "a" })).rejects.toBeInstanceOf(AfterCommitError);
    expect(await raw.ids(from("Note"))).toEqual(["a"]);
  });

  scenario("a hook can read and write its own entity", async () => {
    const Echo = Note.hooks({
      beforePut: async ({ key, text }) => ({ text: (await Note.get(key)).text + text }),
      afterCommit: ({ key }) => Note.update(key, ({ text }) => ({ text: `${text}c` })),
    });
    await Note.put({ id: "a", text: "a" });
    await Echo.put({ id: "a", text: "b" });
    expect((await Note.get("a")).text).toBe("abc");
  });

  scenario("the hooks of two entities can write each other", async () => {
    const Friend = Note.hooks({ afterCommit: ({ entity }) => Note.update(entity.text, { text: "greeted" }) });
    await Friend.putMany([
      { id: "a", text: "b" },
      { id: "b", text: "a" },
    ]);
    expect((await Note.query().all()).map(({ text }) => text)).toEqual(["greeted", "greeted"]);
  });

  scenario("the updates of two entities in one transaction that wait for each other are refused", async () => {
    await Note.putMany([{ id: "a" }, { id: "b" }]);
    const cross = (own, other) => Note.update(own, () => Note.update(other, {}).then(() => ({})));
    const [outcome] = await outcomes([transaction(() => Promise.all([cross("a", "b"), cross("b", "a")]))]);
    expect(outcome).toBe("FAILED_PRECONDITION");
  });

  scenario("a hook inside an update can read outside the transaction", async () => {
    await Note.put({ id: "a", text: "a" });
    const Copy = Note.hooks({
      beforePut: async () => ({ text: (await outsideTransaction(() => Note.get("a"))).text }),
    });
    await Note.update("a", () => Copy.put({ id: "b" }).then(() => ({ text: "new" })));
    expect((await Note.get("b")).text).toBe("a");
  });

  scenario("an afterCommit hook that throws does not stop the next", async () => {
    const log = [];
    const Both = Note.hooks({ afterCommit: () => Promise.reject(new Error("no")) }).hooks({
      afterCommit: ({ key }) => log.push(key.id),
    });
    await outcomes([Both.put({ id: "a" }), transaction(() => Both.put({ id: "b" }))]);
    expect(log.sort()).toEqual(["a", "b"]);
  });
});

describe("an Expando", () => {
  const Product = model(
    "Product",
    { id: "name" },
    { title: p.string().storedAs("name").default("") },
    { extra: p.any() },
  );
  const MUG = key("Product", "mug");

  scenario("stores each extra as a property, and an object as dotted names", async ({ stored }) => {
    const extra = { colour: "red", size: { ml: 300 }, long: "x".repeat(1501), parts: [{ n: 1 }], none: {} };
    await Product.put({ id: "mug", extra });
    expect(await stored(MUG)).toEqual({
      name: unindexed(""),
      colour: value("red"),
      "size.ml": value(300),
      long: unindexed(extra.long),
      parts: value([embedded({ n: 1 })]),
      none: { entityValue: {} },
    });
    expect((await Product.get("mug", { cache: false })).extra).toEqual(extra);
    expect(ids(await Product.query().where("extra.size.ml", ">", 200).all())).toEqual(["mug"]);
    expect(ids(await Product.gql`WHERE colour = ${"red"}`.all())).toEqual(["mug"]);
  });

  scenario("drops an extra that is left out, and keeps the form of the others", async ({ raw, stored }) => {
    await raw.put(MUG, { price: { doubleValue: 4 }, note: unindexed("x"), old: 1, "size.ml": 1, "size.oz": 2 });
    expect((await Product.update("mug", { title: "Mug" })).extra.old).toBe(1);
    await Product.update("mug", ({ extra }) => ({ extra: { ...extra, old: undefined, size: { ml: 1 } } }));
    expect(await stored(MUG)).toEqual({
      name: unindexed("Mug"),
      price: { doubleValue: 4 },
      note: unindexed("x"),
      "size.ml": value(1),
    });
  });

  scenario("refuses extras that do not fit", async ({ stored }) => {
    await refused(Product.put({ id: "mug", extra: { name: 1 } }), "extra.name: a declared field");
    await refused(Product.put({ id: "mug", extra: { "example.com": 1 } }), "a name with a dot");
    await refused(Product.put({ id: "mug", extra: { __key__: 1 } }), "cannot be the name");
    const Counts = model(
      "Product",
      { id: "name" },
      {},
      {
        extra: p
          .int()
          .unindexed()
          .check((n) => n > 0),
      },
    );
    await refused(Counts.put({ id: "mug", extra: { a: 0 } }), "extra.a: it fails its check");
    await Counts.put({ id: "mug", extra: { a: 1 } });
    expect(await stored(MUG)).toEqual({ a: unindexed(1) });
  });
});

describe("a family", () => {
  const classes = { Dog: {}, Feline: { whiskers: p.int().default(24) }, "Feline.Cat": { lives: p.int().indexed() } };
  const Pet = family("Pet", { id: "name" }, { age: p.int().indexed().default(1) }, classes);
  const [Feline, Cat] = [Pet.of("Feline"), Pet.of("Feline.Cat")];

  scenario("shares one kind, and each class sees those below it", BOTH_MODES, async ({ raw }) => {
    await Promise.all([
      Cat.put({ id: "cat", lives: 9 }),
      Feline.put({ id: "lynx" }),
      Pet.put({ id: "dog", class: "Dog" }),
    ]);
    expect(await raw.get(key("Pet", "cat"))).toEqual({
      class: ["Pet", "Feline", "Cat"],
      age: 1,
      whiskers: 24,
      lives: 9,
    });
    expect((await Pet.query().all()).map((pet) => pet.class)).toEqual(["Cat", "Dog", "Feline"]);
    expect(ids(await Feline.query().where("age", "!=", 5).all())).toEqual(["cat", "lynx"]);
    expect(ids(await Cat.gql`WHERE age = 1`.all())).toEqual(["cat"]);
    expect(ids(await Feline.getMany(["cat", "dog"]))).toEqual(["cat", null]);
    expect((await Pet.update("cat", { age: 2 })).lives).toBe(9);
    await Cat.deleteMany(["dog", "cat"]);
    expect(await raw.ids(from("Pet"))).toEqual(["dog", "lynx"]);
    await refused(Cat.update("dog", {}), "does not exist", "NOT_FOUND");
    await refused(Cat.put({ id: "x", class: "Dog" }), "'Dog' is no Cat");
    await refused(Pet.put({ id: "x", class: "Dog", lives: 1 }), "lives: there is no such field");
  });

  scenario("reads an unknown class as its nearest ancestor, and keeps it", async ({ raw }) => {
    const lion = { class: ["Pet", "Feline", "Lion"], age: 1, whiskers: 30, mane: true };
    await raw.put(key("Pet", "lion"), lion);
    expect((await Pet.update("lion", { age: 2 })).class).toBe("Feline");
    expect(await raw.get(key("Pet", "lion"))).toEqual({ ...lion, age: 2 });
    await Pet.resave();
    expect(await raw.get(key("Pet", "lion"))).toEqual({ ...lion, age: 2 });
  });

  scenario("lets an entity change its class", async ({ raw }) => {
    await raw.put(key("Pet", "a"), { class: ["Pet", "Feline", "Lion"], whiskers: 1 });
    await Pet.update("a", { class: "Cat", lives: 9 });
    expect((await raw.get(key("Pet", "a"))).class).toEqual(["Pet", "Feline", "Cat"]);
    await Pet.put({ key: (await Pet.get("a")).key, class: "Dog" });
    expect(await raw.get(key("Pet", "a"))).toEqual({ class: ["Pet", "Dog"], age: 1 });
  });
});
