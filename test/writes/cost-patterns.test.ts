// App Engine's advice on cost, with the figures that it was given with.
import { describe, expect, test } from "vitest";
import { blob, indexFile } from "../data/support.js";
import {
  entity,
  from,
  idOf,
  key,
  openDb,
  plainProperties,
  range,
  refused,
  STORES,
  unindexed,
  upsert,
  where,
} from "../support/db.js";
import { billOf } from "./bill.js";

describe.each(STORES)("on %s", (store) => {
  async function classic(options = {}) {
    const db = await openDb({ store, mode: "classic", ...options });
    async function run(query) {
      const reply = await db.call("runQuery", { query });
      const entities = (reply.batch.entityResults ?? []).map(({ entity }) => entity);
      return { cost: billOf(reply).classic, entities, cursor: reply.batch.endCursor };
    }
    return { ...db, run };
  }

  test("a query by a unique property costs 2 reads, and a get 1", async () => {
    const db = await classic();
    await db.seed("User", { ann: { login: "ann" }, bob: { login: "bob" } });
    expect((await db.run(from("User", { filter: where("login", "=", "ann") }))).cost).toEqual({ reads: 2 });
    expect(billOf(await db.call("lookup", { keys: [key("User", "ann")] })).classic).toEqual({ reads: 1 });
  });

  test("a unique value is claimed in its owner's transaction, so a failed put leaves no claim", async () => {
    const db = await classic();
    const register = async (login, email) =>
      db.commit(
        [{ insert: entity(key("Email", email)) }, { insert: entity(key("User", login), { email }) }],
        await db.begin(),
      );
    await register("ann", "a@example.com");
    await refused(register("ann", "b@example.com"), "entity already exists", "ALREADY_EXISTS");
    await refused(register("bob", "a@example.com"), "entity already exists", "ALREADY_EXISTS");
    expect(await db.ids(from())).toEqual(["a@example.com", "ann"]);
  });

  test.each([
    [0, 2, 1],
    [1, 4, 5],
    [2, 6, 9],
  ])("with %i indexed properties an insert costs %i writes, and changing them all %i", async (indexed, ...costs) => {
    const db = await classic();
    for (const [n, writes] of costs.entries()) {
      const [a, b] = range(2).map((i) => (i < indexed ? n : unindexed(n)));
      expect(billOf(await db.put(key("User", "ann"), { a, b })).classic).toEqual({ writes });
    }
  });

  test("a projection costs a small operation a row, but its index costs writes", async () => {
    const db = await classic({ indexFile: indexFile(["Post", "author", "tag"]) });
    const post = (i) =>
      upsert(key("Post", i + 1), {
        author: "ann",
        tag: `t${i % 2}`,
        body: unindexed("text"),
        image: unindexed(blob("png")),
      });
    expect(billOf(await db.commit(range(10).map(post))).classic).toEqual({ writes: 10 * (6 + 1) });

    const byAnn = (options) => db.run(from("Post", { filter: where("author", "=", "ann"), ...options }));
    expect((await byAnn({})).cost).toEqual({ reads: 11 });
    expect((await byAnn({ select: ["tag"] })).cost).toEqual({ reads: 1, small: 10 });
    const { entities } = await byAnn({ select: ["tag"], distinct: ["tag"] });
    expect(entities.map(plainProperties)).toEqual([{ tag: "t0" }, { tag: "t1" }]);
    for (const name of ["body", "image"]) expect((await db.run(from("Post", { select: [name] }))).entities).toEqual([]);
    await refused(byAnn({ select: ["author"] }), /project/i);
  });

  test("a projection's values can be stale", async () => {
    const db = await classic({ consistency: 0 });
    const post = key("Post", 1);
    await db.put(post, { tag: "old" });
    await db.get(post);
    await db.put(post, { tag: "new" });
    expect((await db.run(from("Post", { select: ["tag"] }))).entities.map(plainProperties)).toEqual([{ tag: "old" }]);
  });

  test("a page of 10 costs 11 reads by cursor, and by offset 21 for page 2 and 1,001 for page 100", async () => {
    const db = await classic();
    for (const first of [1, 501])
      await db.commit(range(500).map((i) => upsert(key("Post", first + i), { n: first + i })));
    const page = (options) => db.run(from("Post", { order: ["n"], limit: 10, ...options }));

    for (const [offset, reads] of [
      [10, 21],
      [990, 1001],
    ]) {
      const byOffset = await page({ offset });
      const byCursor = await page({ startCursor: (await page({ offset: offset - 10 })).cursor });
      expect([byOffset.cost, byCursor.cost]).toEqual([{ reads }, { reads: 11 }]);
      for (const { entities } of [byOffset, byCursor])
        expect(entities.map(idOf)).toEqual(range(10).map((i) => offset + i + 1));
    }
    const select = ["__key__"];
    const keys = await page({ select, startCursor: (await page({ select })).cursor });
    expect([idOf(keys.entities[0]), keys.cost]).toEqual([11, { reads: 1, small: 10 }]);
  });
});
