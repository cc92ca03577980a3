import { describe, expect } from "vitest";
import { z } from "zod";
import { counter, Key, model, p, transaction, UniqueError, withNamespace } from "../../../src/library/index.js";
import { from, key, range, refused } from "../../support/db.js";
import { ALL_MODES, BOTH_MODES, callsOf, CLASSIC, ids, outcomes, scenario, throws } from "./scenario.js";

const User = model(
  "User",
  { id: "any" },
  { email: p.string().unique().check(z.string().toLowerCase()).nullable(), aliases: p.string().unique().list() },
);
const TAKEN = "ALREADY_EXISTS";

describe("a unique value", () => {
  scenario("is claimed, moved and freed with its entity", BOTH_MODES, async ({ raw }) => {
    const claims = () => raw.ids(from("User.email"));
    await User.put({ id: "ann", email: "A" });
    expect((await raw.get(key("User.email", "=a"))).owner.keyValue).toMatchObject(key("User", "ann"));
    const error = await User.put({ email: "a" }).catch((error) => error);
    expect([error instanceof UniqueError, error.status, error.field, error.owner.id]).toEqual([
      true,
      TAKEN,
      "email",
      "ann",
    ]);
    await User.put({ id: "ann", email: "a" });
    await User.update("ann", { email: "b" });
    expect(await claims()).toEqual(["=b"]);
    await User.put({ id: "bob", email: "a" });
    await Promise.all([User.delete("ann"), User.update("bob", { email: null })]);
    expect(await claims()).toEqual([]);
  });

  scenario("has exactly one winner among 50 racers", ALL_MODES, async ({ db, raw }) => {
    const results = await outcomes(range(50).map((i) => db.run(() => User.put({ email: "a", aliases: [`own${i}`] }))));
    expect(results.toSorted()).toEqual([...Array(49).fill(TAKEN), "ok"]);
    expect(await raw.ids(from("User"))).toHaveLength(1);
    expect(await raw.ids(from("User.aliases"))).toEqual([`=own${results.indexOf("ok")}`]);
  });

  scenario("stays free after a put that fails", ALL_MODES, async ({ controls, raw }) => {
    await User.put({ id: "ann", aliases: ["taken"] });
    const failures = await outcomes([
      User.put({ id: "bob", email: "a", aliases: ["taken"] }),
      User.insert({ id: "ann", email: "b" }),
      User.put({ id: "__reserved__", email: "c" }),
      transaction(() => User.put({ id: "cy", email: "d" }).then(() => Promise.reject(new Error("no")))),
    ]);
    controls.injectFault({ effect: "timeout" });
    failures.push(...(await outcomes([User.put({ id: "di", email: "e" })])));
    expect(failures).toEqual([TAKEN, TAKEN, "INVALID_ARGUMENT", "no", "DEADLINE_EXCEEDED"]);
    expect(await raw.ids(from("User.email"))).toEqual([]);
    expect(await User.putMany([..."abcde"].map((email) => ({ email })))).toHaveLength(5);
  });

  scenario("has one winner inside a transaction too, and can change hands there", async () => {
    const both = await transaction(() => outcomes(["ann", "bob"].map((id) => User.put({ id, email: "a" }))));
    expect(both).toEqual(["ok", TAKEN]);
    await transaction(async () => {
      await User.update("ann", { email: "b" });
      await User.put({ id: "bob", email: "a" });
      expect(ids([await User.getBy("email", "a"), await User.getBy("email", "b")])).toEqual(["bob", "ann"]);
    });
  });

  scenario("is never null, is each element of a list, and counts within one namespace", async () => {
    await User.putMany([{ id: "ann", aliases: ["x", "y", "x"] }, { id: "bob" }]);
    await refused(User.update("bob", { aliases: ["z", "y"] }), "aliases", TAKEN);
    await withNamespace("t", () => User.put({ id: "bob", aliases: ["y"] }));
    expect((await User.getBy("aliases", "y")).id).toBe("ann");
  });

  scenario("may be of any type that can be indexed", async () => {
    for (const [kind, field, values] of [
      ["String", p.string(), ["", "__a__", "x".repeat(1499), "x".repeat(1500), "x".repeat(5000)]],
      ["Int", p.int64(), [0n, 2n ** 63n - 1n]],
      ["Float", p.float(), [0.5, 1]],
      ["Time", p.timestamp(), [new Date(0), new Date(1)]],
      ["Key", p.key(), [Key.of("A", 1), Key.of("A", "1")]],
    ]) {
      const Thing = model(kind, { id: "auto" }, { x: field.unique() });
      const owners = await Thing.putMany(values.map((x) => ({ x })));
      expect(ids(await Promise.all(values.map((x) => Thing.getBy("x", x))))).toEqual(ids(owners));
      expect(await outcomes(values.map((x) => Thing.put({ x })))).toEqual(values.map(() => TAKEN));
    }
  });

  scenario("is free again once another client has changed or deleted its owner", async ({ db, raw }) => {
    await User.putMany([
      { id: "ann", email: "a" },
      { id: "bob", email: "b" },
    ]);
    await raw.put(key("User", "ann"), { email: "other" });
    await raw.commit([{ delete: key("User", "bob") }]);
    expect(await db.run(() => User.getBy("email", "a"))).toBeNull();
    expect(await outcomes([User.put({ email: "a" }), User.put({ email: "b" })])).toEqual(["ok", "ok"]);
  });
});

describe("getBy", () => {
  scenario("is two lookups, whatever the indexes have seen", CLASSIC, async ({ controls, db }) => {
    controls.holdWrites();
    await User.put({ id: "ann", email: "a" });
    const calls = await callsOf(() => db.run(async () => expect((await User.getBy("email", "A")).id).toBe("ann")));
    expect(calls).toEqual(["lookup", "lookup"]);
    await refused(User.getBy("id", "ann"), "no unique field");
    await refused(User.getBy("email", 5), "expected a string");
  });

  scenario("is never stale", async ({ db }) => {
    expect(await User.getBy("email", "a")).toBeNull();
    await db.run(() => User.put({ id: "ann", email: "a" }));
    expect((await User.getBy("email", "a"))?.id).toBe("ann");
  });
});

describe("a counter", () => {
  const likes = counter("Likes", { shards: 4 });

  scenario("sums its shards in one lookup, for each name or key", BOTH_MODES, async ({ db, raw }) => {
    const post = Key.of("Post", 1);
    await Promise.all([...range(12).map(() => likes.add("a")), likes.add("a", -2), likes.add(post, 3)]);
    const read = () => Promise.all(["a", post, Key.of("Post", "1")].map((subject) => likes.get(subject)));
    expect(await callsOf(async () => expect(await db.run(read)).toEqual([10, 3, 0]))).toEqual(["lookup"]);
    await likes.delete(post);
    for (const id of await raw.ids(from("Likes"))) expect(id).toMatch(/^([0-3]|shards):a$/);
  });

  scenario("keeps its count when the number of shards changes", async () => {
    const sizes = [1, 40, 2].map((shards) => counter("Likes", { shards }));
    for (const sized of sizes) await Promise.all(range(5).map(() => sized.add("a")));
    expect(await Promise.all(sizes.map((sized) => sized.get("a")))).toEqual([15, 15, 15]);
    await sizes[0].delete("a");
    expect(await sizes[1].get("a")).toBe(0);
  });

  scenario("joins a transaction", BOTH_MODES, async () => {
    const add = () => Promise.all(range(10).map(() => likes.add("a"))).then(() => likes.get("a"));
    expect(await transaction(add)).toBe(10);
    await expect(transaction(() => add().then(() => Promise.reject(new Error("no"))))).rejects.toThrow("no");
    expect(await likes.get("a")).toBe(10);
  });

  scenario("never rounds", async () => {
    await Promise.all([likes.add("a", 2 ** 53 - 1), likes.add("a", 2)]);
    await refused(likes.get("a"), "9007199254740993", "FAILED_PRECONDITION");
    await refused(likes.add("a", 0.5), "whole numbers");
    throws(() => counter("Likes", { shards: 0 }), "from 1 to", "FAILED_PRECONDITION");
  });
});
