import { expect, test } from "vitest";
import { from, key, openDb, refused, upsert, value } from "../support/db.js";
import { filled, inPartition, K, refusedWhole, stored, text } from "./support.js";

const write = (db, request, k = K, properties = {}) =>
  db.call("commit", { ...request, mode: "NON_TRANSACTIONAL", mutations: [upsert(k, properties)] });

test.each([
  { projectId: "a" },
  { projectId: "my-project-1" },
  { projectId: text(100) },
  { projectId: "example.com:shop" },
  { projectId: "demo", databaseId: "db-1" },
  { projectId: "demo", databaseId: text(63) },
  { projectId: "demo", namespaceId: "aZ09._-" },
  { projectId: "demo", namespaceId: text(100) },
  { projectId: "demo", namespaceId: "___" },
])("%j is a partition", async ({ namespaceId, ...request }) => {
  const db = await openDb();
  const k = inPartition({ namespaceId }, K);
  await write(db, request, k);
  expect((await stored(db, k, request)).entity.key).toEqual(inPartition({ ...request, namespaceId }, K));
});

test.each([
  ...["Demo", "-demo", "a_b", "a.b", "a b", "s~demo", "e~demo", "dev~demo", "demo\n", text(101)].map((projectId) => [
    { projectId },
    `"${projectId}" is an invalid project id.`,
  ]),
  [{ projectId: "" }, "project id"],
  [{ databaseId: "(default)" }, '"(default)" is an invalid database id.'],
  [{ databaseId: "a/b" }, "is an invalid database id."],
])("every call refuses %j", async (request, fragment) => {
  const db = await openDb();
  const transaction = await db.begin();
  await refused(write(db, request), fragment);
  await refused(db.call("lookup", { ...request, keys: [K] }), fragment);
  await refused(db.query(from("Thing"), request), fragment);
  await refused(db.aggregate(from("Thing"), [{ count: {} }], request), fragment);
  await refused(db.call("rollback", { ...request, transaction }), fragment);
  for (const method of ["beginTransaction", "allocateIds", "reserveIds"])
    await refused(db.call(method, request), fragment);
});

test.each(["a b", "a/b", "é", "a\0", "a\n", text(101)])("the namespace %j is refused", async (namespaceId) => {
  const db = await openDb();
  const [k, fragment] = [inPartition({ namespaceId }, K), `Illegal string "${namespaceId}" in namespace id.`];
  await refusedWhole(db, upsert(k), fragment);
  await refusedWhole(db, upsert(K, { k }), fragment);
  await refused(stored(db, k), fragment);
  await refused(db.query(from("Thing"), { partitionId: { namespaceId } }), fragment);
});

test.each([{ projectId: "other" }, { projectId: "demo", databaseId: "second" }, { databaseId: "second" }])(
  "a key in %j can only be a value",
  async (partitionId) => {
    const db = await openDb();
    const [k, fragment] = [inPartition(partitionId, key("Thing", 1)), "mismatched databases within request"];
    for (const mutation of [upsert(k), { delete: k }]) await refusedWhole(db, mutation, fragment);
    await refused(stored(db, k), fragment);
    await refused(db.call("reserveIds", { keys: [k] }), fragment);
    await refused(db.call("allocateIds", { keys: [inPartition(partitionId, key("Thing"))] }), fragment);
    await refused(db.query(from("Thing"), { partitionId }), fragment);
    await db.put(K, { k });
    expect(await db.get(K)).toEqual({ k: value(filled(k)) });
  },
);

test("in a named database, a key may leave out the project, or both ids", async () => {
  const db = await openDb();
  const request = { databaseId: "second" };
  await write(db, request, inPartition(request, K));
  expect((await stored(db, K, request)).entity.key).toEqual(filled(inPartition(request, K)));
  await refused(stored(db, filled(K), request), "mismatched databases within request");
});

test("partitions whose ids join to the same text are apart", async () => {
  const db = await openDb();
  const partitions = [
    ["ab", "", ""],
    ["a", "b", ""],
    ["a", "", "b"],
    ["a", "", "B"],
    ["a", "", ""],
  ];
  for (const [n, [projectId, databaseId, namespaceId]] of partitions.entries()) {
    await write(db, { projectId, databaseId }, inPartition({ namespaceId }, K), { n });
  }
  for (const [n, [projectId, databaseId, namespaceId]] of partitions.entries()) {
    const { entities } = await db.query(from("Thing", { order: ["n"] }), {
      projectId,
      databaseId,
      partitionId: { namespaceId },
    });
    expect(entities.map(({ properties }) => properties)).toEqual([{ n: value(n) }]);
  }
});

test("one commit and one lookup may mix namespaces", async () => {
  const db = await openDb();
  const keys = ["one", undefined, "two"].map((namespaceId) => inPartition({ namespaceId }, K));
  await db.commit(keys.map((k, n) => upsert(k, { n })));
  const { found } = await db.call("lookup", { keys });
  const byNamespace = found.map(({ entity }) => [entity.key.partitionId.namespaceId ?? "", entity.properties.n]);
  expect(Object.fromEntries(byNamespace)).toEqual({ one: value(0), "": value(1), two: value(2) });
});

test.each([{}, { partitionId: {} }])("the embedded key %j is not filled in", async (empty) => {
  const db = await openDb();
  await db.put(K, { e: { entityValue: { key: empty } } });
  expect((await stored(db)).entity.properties.e.entityValue.key.partitionId?.projectId).toBeUndefined();
});
