// Each folder in formats/ is a store as `fill` left it under an earlier Kindred, and must keep opening whole. Never
// rewrite one. To add that of a new format, run this file with KINDRED_SAVE_STORE naming the new folder.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { FORMAT_VERSION } from "../../src/index/tables.js";
import { adminIndex, restClient } from "../admin/support.js";
import { and, embedded, entity, from, key, openDb, range, under, unindexed, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { outbox, queuesAt, stoppedClock } from "../tasks/support.js";

const FORMATS = fileURLToPath(new URL("formats", import.meta.url));
const [BORN, LATER] = ["2030-01-01T00:00:00Z", "2030-01-01T00:01:00Z"];
const inPartition = (partitionId, ...path) => ({ partitionId: { projectId: "demo", ...partitionId }, ...key(...path) });

const EVERY_TYPE = entity(inPartition({}, "Shelf", "é\0", "Sample", -7), {
  none: null,
  flag: true,
  integer: -(2n ** 63n),
  double: 0.1,
  nan: NaN,
  text: "京都\x01",
  long: unindexed("x".repeat(2000)),
  blob: { blobValue: "AAEC/w==" },
  time: { timestampValue: "1969-12-31T23:59:59.000001Z" },
  place: { geoPointValue: { latitude: 35, longitude: -135.5 } },
  owner: inPartition({ namespaceId: "acme" }, "User", "ann"),
  rating: { integerValue: "7", meaning: 13 },
  list: [3, "three", embedded({ deep: [1, 2] })],
  empty: { arrayValue: {} },
});
const ELSEWHERE = [{ namespaceId: "acme" }, { databaseId: "other" }, { projectId: "second" }].map((partitionId) =>
  entity(inPartition(partitionId, "User", "ann"), { city: "Kyoto" }),
);
const requestFor = ({ key: { partitionId } }) => ({ ...partitionId, namespaceId: undefined });

const BY_SIZE = from("Jar", { filter: and(under(key("Shelf", 1)), where("odd", "=", true)), order: ["-size"] });
const TASK = { url: "http://127.0.0.1:9/work", body: "later", eta: { timestampValue: "2030-01-02T00:00:00Z" } };

const open = (store, clock) => openDb({ store, clock, requireIndexes: true });

/** Gives what a client would have kept. */
async function fill(store) {
  const clock = stoppedClock(BORN);
  const db = await open(store, clock);
  await restClient(db.hostPort).create(adminIndex("Jar", "ancestor", "odd", "-size"));
  for (const written of [EVERY_TYPE, ...ELSEWHERE]) {
    await db.call("commit", { ...requestFor(written), mode: "NON_TRANSACTIONAL", mutations: [{ upsert: written }] });
  }
  await db.commit(range(6).map((i) => upsert(key("Shelf", 1, "Jar", i + 1), { size: i + 1, odd: i % 2 === 0 })));
  await db.commit([outbox(TASK, "waiting")]);
  const [allocated] = (await db.call("allocateIds", { keys: [key("Jar")] })).keys;
  clock.advance(30);
  await db.commit([upsert(key("Shelf", 1, "Jar", 1), { size: 9, odd: true }), { delete: key("Shelf", 1, "Jar", 2) }]);
  const { endCursor } = await db.query({ ...BY_SIZE, limit: 1 });
  await db.server.close();
  return { cursor: endCursor, id: Number(allocated.path[0].id) };
}

async function expectWhole(store, { cursor, id }) {
  const db = await open(store, stoppedClock(LATER));
  for (const written of [EVERY_TYPE, ...ELSEWHERE]) {
    const { found } = await db.call("lookup", { ...requestFor(written), keys: [written.key] });
    expect(found[0].entity).toEqual(written);
    expect(found[0].createTime).toMatch(/^2030-01-01T00:00:00/);
  }
  for (const name of ["none", "flag", "integer", "nan", "text", "blob", "time", "place", "owner", "rating"]) {
    const filter = { propertyFilter: { property: { name }, op: "EQUAL", value: EVERY_TYPE.properties[name] } };
    expect(await db.ids(from("Sample", { filter })), name).toEqual([-7]);
  }
  expect(await db.ids(from("Sample", { filter: where("list.deep", "=", 2) }))).toEqual([-7]);
  expect(await db.ids(BY_SIZE)).toEqual([1, 5, 3]);
  expect(await db.ids({ ...BY_SIZE, startCursor: cursor })).toEqual([5, 3]);
  const readOptions = { readTime: "2030-01-01T00:00:10Z" };
  expect(await db.ids(from("Jar", { order: ["size"] }), { readOptions })).toEqual([1, 2, 3, 4, 5, 6]);

  expect(await queuesAt(db.hostPort).tasks()).toMatchObject([{ name: expect.stringMatching(/\/waiting$/) }]);
  const [next] = (await db.call("allocateIds", { keys: [key("Jar")] })).keys;
  expect(Number(next.path[0].id)).not.toBe(id);
  await db.commit([{ delete: EVERY_TYPE.key }, upsert(key("Shelf", 1, "Jar", 3), { size: 10, odd: true })]);
  expect(await db.ids(BY_SIZE)).toEqual([3, 1, 5]);
  await restClient(db.hostPort).expectClean();
}

test("a store that is filled now opens whole", async () => {
  const folder = tempDir();
  const kept = await fill(folder);
  writeFileSync(join(folder, "kept.json"), JSON.stringify(kept));
  const saved = process.env.KINDRED_SAVE_STORE;
  if (saved) cpSync(folder, saved, { recursive: true, filter: (path) => !/\/(LOG|LOCK)[^/]*$/.test(path) });
  await expectWhole(folder, kept);
});

test("the present format has a saved store", () => {
  expect(readdirSync(FORMATS)).toContain(String(FORMAT_VERSION));
});

test.each(readdirSync(FORMATS))("the saved store of format %s opens whole", async (version) => {
  const folder = tempDir();
  cpSync(join(FORMATS, version), folder, { recursive: true });
  await expectWhole(folder, JSON.parse(readFileSync(join(folder, "kept.json"), "utf8")));
});
