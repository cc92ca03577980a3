import { expect, test } from "vitest";
import { commitAtomically, inPartition, K, refusedWhole, stored } from "../data/support.js";
import { from, key, openDb, range, refused, under, upsert } from "../support/db.js";

const classic = () => openDb({ mode: "classic" });
const roots = (count) => range(count).map((i) => upsert(key("Root", i + 1)));
const children = (count) => range(count).map((i) => upsert(key("Root", 1, "Child", i + 1)));
const GROUPS = "operating on too many entity groups in a single transaction.";

test("a commit has at most 500 mutations", async () => {
  const db = await classic();
  const fragment = "cannot write more than 500 entities in a single call";
  await refused(db.commit(roots(501)), fragment);
  await refused(db.commit([...roots(500), { delete: K }]), fragment);
  await refused(commitAtomically(db, children(501)), fragment);
  expect(await db.ids(from())).toEqual([]);
  await db.commit(roots(500));
  await commitAtomically(db, children(500));
  expect(await db.ids(from())).toHaveLength(1000);
});

test.each([
  ["roots", roots],
  ["new roots", (count) => range(count).map(() => upsert(key("Root")))],
  ["namespaces", (count) => range(count).map((i) => upsert(inPartition({ namespaceId: `n${i}` }, K)))],
])("a transaction writes at most 25 groups: %s", async (_, mutations) => {
  const db = await classic();
  await refused(commitAtomically(db, mutations(26)), GROUPS);
  await refused(db.commit(mutations(26), await db.begin()), GROUPS);
  expect(await db.ids(from("__namespace__"))).toEqual([]);
  expect((await commitAtomically(db, mutations(25))).mutationResults).toHaveLength(25);
});

test("groups that were read count too, once", async () => {
  const db = await classic();
  const afterReading = async (keys) =>
    (await db.call("lookup", { keys, readOptions: { newTransaction: {} } })).transaction;
  await refused(db.commit(roots(25), await afterReading([K])), GROUPS);
  expect((await db.commit(roots(25), await afterReading([key("Root", 1, "Child", 1)]))).mutationResults).toHaveLength(
    25,
  );
});

test("current mode has neither limit", async () => {
  expect((await commitAtomically(await openDb(), roots(2000))).mutationResults).toHaveLength(2000);
});

test("masks, transforms and read times are refused", async () => {
  const db = await classic();
  const propertyMask = { paths: ["a"] };
  const propertyTransforms = [{ property: "t", setToServerValue: "REQUEST_TIME" }];
  await refusedWhole(db, { ...upsert(K), propertyMask }, "classic");
  await refusedWhole(db, { ...upsert(K), propertyTransforms }, "classic");
  await refused(stored(db, K, { propertyMask }), "classic");
  await refused(db.query(from("Thing"), { propertyMask }), "classic");
  await refused(db.get(K, { readTime: new Date().toISOString() }), "classic");
});

test.each([
  [{ readConsistency: "STRONG" }, "Global queries do not support strong consistency."],
  [{ newTransaction: {} }, "Only ancestor queries are allowed inside transactions."],
])("a query with %j needs an ancestor", async (readOptions, fragment) => {
  const db = await classic();
  await db.put(K);
  await refused(db.query(from("Thing"), { readOptions }), fragment);
  expect(await db.ids(from("Thing", { filter: under(K) }), { readOptions })).toEqual(["a"]);
});
