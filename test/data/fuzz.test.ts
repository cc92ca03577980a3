import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Call } from "../../src/protocol/call.js";
import { Datastore, MutationSchema } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { EntitySchema, KeySchema } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { StatusError } from "../../src/protocol/status.js";
import { and, embedded, entity, from, key, or, under, unindexed, upsert, value, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { blob, K, MODES } from "./support.js";
import { commitRequest, encode, keysRequest, message, openWire, upsertRequest } from "./wire.js";

const CHILD = { partitionId: { projectId: "demo", namespaceId: "n" }, ...key("Shelf", -7, "Jar", "é") };
const USER = { ...embedded({ email: unindexed("e"), auth_domain: unindexed("d") }), meaning: 20 };
const ENTITIES = [
  { a: null, b: true, c: -1, d: 1.5, e: "é", f: blob([0, 255]) },
  { t: { timestampValue: "1969-12-31T23:59:59.000001Z" }, g: { geoPointValue: { latitude: 1, longitude: 2 } } },
  { k: CHILD, e: { entityValue: entity(key("Part"), { x: [] }) } },
  { l: [1, unindexed("a"), embedded({ x: [2, 3] })], r: { integerValue: "7", meaning: 13 } },
  { u: USER, v: { ...value([0.5, 1.5]), meaning: 31 } },
].map((properties) => encode(EntitySchema, entity(K, properties)));

const TRANSFORMS = [
  { property: "e.x", increment: value(1) },
  { property: "a\\.b", maximum: value(1.5) },
  { property: "l", appendMissingElements: value([1, embedded({ x: K })]).arrayValue },
  { property: "l", removeAllFromArray: value([1]).arrayValue },
  { property: "t", setToServerValue: "REQUEST_TIME" },
];
const MUTATIONS = [
  {
    ...upsert(K, { e: embedded({ x: 1, y: 2 }) }),
    propertyMask: { paths: ["e.y", "l"] },
    propertyTransforms: TRANSFORMS,
  },
  { ...upsert(K, { n: 1 }), baseVersion: "0", conflictResolutionStrategy: "FAIL" },
  { ...upsert(K, { n: 1 }), updateTime: "2020-01-01T00:00:00.000001Z" },
].map((mutation) => encode(MutationSchema, mutation));

const QUERY = from("Thing", {
  filter: and(under(K), where("n", ">", 0)),
  order: ["-n"],
  select: ["n"],
  limit: 3,
  offset: 1,
});
const REQUESTS = [
  ["lookup", { keys: [K, CHILD], readOptions: { newTransaction: { readOnly: {} } }, propertyMask: { paths: ["a.b"] } }],
  ["lookup", { keys: [key("Thing", "a", "__entity_group__", 1), key("__Stat_Total__", "total_entity_usage")] }],
  ["commit", { singleUseTransaction: {}, mutations: [{ insert: entity(key("Thing"), { n: 1 }) }, { delete: CHILD }] }],
  ["runQuery", { partitionId: { projectId: "demo" }, query: QUERY, readOptions: { readConsistency: "EVENTUAL" } }],
  ["runQuery", { query: from("Thing", { filter: or(where("n", "IN", [1, CHILD]), where("n", "=", USER)) }) }],
  [
    "runAggregationQuery",
    {
      aggregationQuery: {
        nestedQuery: from("Thing"),
        aggregations: [{ count: { upTo: "2" } }, { alias: "s", sum: { property: { name: "n" } } }],
      },
    },
  ],
  ["beginTransaction", { transactionOptions: { readWrite: { previousTransaction: "AAECAwQFBgcICQoLDA0ODw==" } } }],
  ["beginTransaction", { transactionOptions: { readOnly: { readTime: "2020-01-01T00:00:00.000001Z" } } }],
  ["rollback", { transaction: "AAECAwQFBgcICQoLDA0ODw==" }],
  ["allocateIds", { keys: [key("Shelf", 1, "Jar")] }],
  ["reserveIds", { keys: [key("Jar", 300)] }],
].map(([method, json]) => [method, encode(Datastore.method[method].input, { projectId: "demo", ...json })]);

/** Mostly one byte is replaced, since after any other edit the lengths seldom add up. */
const edit = fc.record({
  at: fc.noBias(fc.nat()),
  remove: fc.constantFrom(1, 1, 1, 1, 1, 0, 2, 1000),
  insert: fc.oneof(fc.constantFrom(0, 1, 2, 0x7f, 0x80, 0xff), fc.noBias(fc.nat(255))),
});
const damaged = (seeds, numRuns) =>
  fc
    .sample(fc.tuple(fc.noBias(fc.constantFrom(...seeds)), fc.array(edit, { minLength: 1, maxLength: 2 })), {
      seed: 1500,
      numRuns,
    })
    .map(([seed, edits]) =>
      Buffer.from(edits.reduce((bytes, e) => bytes.toSpliced(e.at % bytes.length, e.remove, e.insert), [...seed])),
    );

/** The reply, or undefined for a proper refusal. */
async function attempt({ call }, method, bytes) {
  try {
    return await call(method, bytes);
  } catch (error) {
    if (error instanceof StatusError && !["INTERNAL", "UNKNOWN", "UNAVAILABLE"].includes(error.status))
      return undefined;
    throw new Error(`${method} of ${bytes.toString("hex")}`, { cause: error });
  }
}

/** Every entity can be read, rewritten as it is, and deleted. Gives their number. */
async function drain({ call }) {
  const scan = async (namespaceId, query) =>
    (await call("runQuery", { partitionId: { namespaceId }, query })).batch.entityResults ?? [];
  const commit = (mutation) => call("commit", { mode: "NON_TRANSACTIONAL", mutations: [mutation] });
  let count = 0;
  for (const namespace of await scan("", from("__namespace__"))) {
    const namespaceId = namespace.entity.key.path[0].name ?? "";
    for (const { entity, version } of await scan(namespaceId, {})) {
      expect((await call("lookup", { keys: [entity.key] })).found).toMatchObject([{ entity, version }]);
      expect((await commit({ update: entity })).indexUpdates).toBeUndefined();
      await commit({ delete: entity.key });
      count++;
    }
    expect(await scan(namespaceId, {})).toEqual([]);
  }
  return count;
}

/** Sends each commit, and checks that both outcomes occur often enough for the run to mean something. */
async function commitEach(db, requests) {
  let taken = 0;
  for (const request of requests) {
    const reply = await attempt(db, "commit", request);
    if (reply) taken += await drain(db);
    else expect((await db.call("runQuery", { query: {} })).batch.entityResults).toBeUndefined();
  }
  expect(taken).toBeGreaterThan(requests.length / 50);
  expect(taken).toBeLessThan(requests.length / 2);
}

describe.each(MODES)("%s mode", (mode) => {
  test("damaged entities", async () => {
    await commitEach(
      await openWire({ mode }),
      damaged(ENTITIES, 2500).map((bytes) => upsertRequest(bytes)),
    );
  });

  test("damaged keys", async () => {
    const db = await openWire({ mode });
    const keys = damaged([encode(KeySchema, CHILD), encode(KeySchema, key("Shelf", 1, "Jar"))], 800);
    await commitEach(
      db,
      keys.map((bytes) => upsertRequest(message(1, bytes))),
    );
    for (const bytes of keys) {
      await attempt(db, "lookup", keysRequest(3, bytes));
      await attempt(db, "commit", commitRequest(message(7, bytes)));
      for (const method of ["allocateIds", "reserveIds"]) await attempt(db, method, keysRequest(1, bytes));
    }
  });

  test("damaged requests", async () => {
    const db = await openWire({ mode, lockTimeout: 0 });
    await db.call("commit", upsertRequest(encode(EntitySchema, entity(K, { n: [1, 2, 3] }))));
    for (const [method, request] of REQUESTS)
      for (const bytes of damaged([request], 400)) await attempt(db, method, bytes);
    expect(await drain(db)).toBeGreaterThan(0);
  });
});

test("a damaged transaction id is refused, and harms no open transaction", async () => {
  const db = await openWire();
  const request = (method, json) => encode(Datastore.method[method].input, { projectId: "demo", ...json });
  const { transaction } = await db.call("beginTransaction", {});
  const real = Buffer.from(transaction, "base64");
  for (const bytes of damaged([real], 300).filter((bytes) => bytes.length > 0 && !bytes.equals(real))) {
    const id = bytes.toString("base64");
    const lookup = request("lookup", { keys: [K], readOptions: { transaction: id } });
    const commit = request("commit", { mode: "TRANSACTIONAL", transaction: id, mutations: [upsert(K)] });
    expect([await attempt(db, "lookup", lookup), await attempt(db, "commit", commit)]).toEqual([undefined, undefined]);
    await attempt(db, "rollback", request("rollback", { transaction: id }));
    const retry = { transactionOptions: { readWrite: { previousTransaction: id } } };
    await attempt(db, "beginTransaction", request("beginTransaction", retry));
  }
  await db.call("commit", { mode: "TRANSACTIONAL", transaction, mutations: [upsert(K)] });
  expect(await drain(db)).toBe(1);
});

test("damaged masks, transforms and preconditions", async () => {
  await commitEach(
    await openWire(),
    damaged(MUTATIONS, 2000).map((bytes) => commitRequest(bytes)),
  );
});

test("on disk, the indexes agree with whatever was taken", async () => {
  const db = await openWire({ store: tempDir() });
  const replies = await Promise.all(
    damaged(ENTITIES, 1500).map((bytes) => attempt(db, "commit", upsertRequest(bytes))),
  );
  expect(replies.filter(Boolean).length).toBeGreaterThan(100);
  expect(await db.engine.check(false, new Call())).toMatchObject({ missingRows: 0, strayRows: 0 });
  await drain(db);
  expect(await db.engine.check(false, new Call())).toMatchObject({ missingRows: 0, strayRows: 0 });
});
