import { expect, test } from "vitest";
import {
  DeleteResponse_Status as Deletion,
  ErrorCode,
  IncrementRequest_Direction as Direction,
  SetRequest_Policy as Policy,
  SetResponse_Status as Storing,
} from "../../src/protocol/generated/own/appengine/memcache_pb.js";
import { startServer } from "../../src/server/index.js";
import { startApi } from "./support.js";

const key = Buffer.from("k");

async function startCache(options = {}) {
  const api = await startApi(options);
  const { cache } = api;
  const set = async (value, fields = {}, ticket = "") =>
    (await cache("Set", { item: [{ key, value: Buffer.from(value), ...fields }] }, ticket)).status[0];
  const get = async (fields = {}, ticket = "") =>
    (await cache("Get", { key: [key], ...fields }, ticket)).item[0]?.value.toString();
  return { ...api, set, get };
}

test("a peek shows an item's flags and times, and one that is locked", async () => {
  const { cache, set } = await startCache();
  const peek = async () => (await cache("Get", { key: [key], forPeek: true })).item[0];
  await set("a", { flags: 2 ** 32 - 2, expiration: 4e9 });
  expect(await peek()).toMatchObject({
    flags: 2 ** 32 - 2,
    isDeleteLocked: false,
    timestamps: { expires: 4_000_000_000n },
  });
  await cache("Delete", { item: [{ key, lock: 4.1e9 }] });
  expect(await peek()).toMatchObject({ isDeleteLocked: true, timestamps: { deleteLock: 4_100_000_000n } });
});

test("add, replace and compare-and-swap look at what is there", async () => {
  const { cache, set, get } = await startCache();
  expect(await set("a", { policy: Policy.REPLACE })).toBe(Storing.NOT_STORED);
  expect(await set("1", { policy: Policy.ADD })).toBe(Storing.STORED);
  expect(await set("c", { policy: Policy.ADD })).toBe(Storing.NOT_STORED);
  const swap = async () => ({
    policy: Policy.CAS,
    casId: (await cache("Get", { key: [key], forCas: true })).item[0].casId,
  });
  const stale = await swap();
  await cache("Increment", { key });
  expect(await set("d", stale)).toBe(Storing.EXISTS);
  const fresh = await swap();
  expect((await Promise.all([set("e", fresh), set("e", fresh)])).sort()).toEqual([Storing.STORED, Storing.EXISTS]);
  expect(await get()).toBe("e");
});

test("items expire after a time or at one, and an increment does not put that off", async () => {
  const { cache, set, get, skip } = await startCache();
  await set("1", { expiration: 100 });
  skip(60);
  await cache("Increment", { key });
  expect(await get()).toBe("2");
  skip(41);
  expect(await get()).toBeUndefined();
  await set("b", { expiration: Math.floor(Date.now() / 1000) + 1000 });
  expect(await get()).toBe("b");
  skip(1000);
  expect(await get()).toBeUndefined();
});

test("a delete with a lock time keeps the key from being added", async () => {
  const { cache, set, get, skip } = await startCache();
  await set("a");
  expect((await cache("Delete", { item: [{ key, lock: 100 }] })).status).toEqual([Deletion.DELETED]);
  expect([await get(), await set("b", { policy: Policy.ADD })]).toEqual([undefined, Storing.NOT_STORED]);
  expect((await cache("Get", { key: [key], forPeek: true })).item[0].isDeleteLocked).toBe(true);
  skip(101);
  expect(await set("b", { policy: Policy.ADD })).toBe(Storing.STORED);
});

test("a counter wraps upwards and stops downwards", async () => {
  const { cache, set } = await startCache();
  expect((await cache("Increment", { key, delta: 3n, initialValue: 2n ** 64n - 1n })).value).toBe(2n);
  expect((await cache("Increment", { key, delta: 3n, direction: Direction.DECREMENT })).value).toBe(0n);
  await set("many");
  await expect(cache("Increment", { key })).rejects.toMatchObject({ code: ErrorCode.INVALID_VALUE });
});

test("namespaces and projects are apart, and a flush empties one project", async () => {
  const { cache, set, get } = await startCache();
  await set("mine");
  await set("theirs", {}, "kindred/other/1");
  expect([await get({ namespace: "n" }), await get({}, "kindred/demo/2")]).toEqual([undefined, "mine"]);
  expect((await cache("Stats")).stats).toMatchObject({ hits: 1n, misses: 1n, items: 1n, bytes: 4n });
  await cache("FlushAll");
  expect([await get(), await get({}, "kindred/other/3")]).toEqual([undefined, "theirs"]);
});

test("a reset empties it, since ndb keeps entities there", async () => {
  const { server, set, get } = await startCache();
  await set("a");
  await server.reset();
  expect(await get()).toBeUndefined();
});

test("it is bounded, and a value that is too large leaves no older one", async () => {
  const { cache, set, get } = await startCache({ memcacheMib: 2 });
  await set("a");
  expect([await set("x".repeat(2 ** 20)), await get()]).toEqual([Storing.ERROR, undefined]);
  for (const name of "abcde") await set("x".repeat(900_000), { key: Buffer.from(name) });
  expect((await cache("Stats")).stats.items).toBe(2n);
});

test("a cache that cannot be used stops the start", async () => {
  await expect(startServer({ memcache: "ftp://localhost" })).rejects.toThrow("memcached://HOST:PORT");
  await expect(startServer({ memcacheMib: 0 })).rejects.toThrow("--memcache-mib");
});
