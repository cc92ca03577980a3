// App Engine's memcache on two servers that share one cache.
import { describe, expect, onTestFinished, test } from "vitest";
import {
  ErrorCode,
  SetRequest_Policy as Policy,
  SetResponse_Status as Storing,
} from "../../src/protocol/generated/own/appengine/memcache_pb.js";
import { startApi } from "../appengine/support.js";
import { CACHE_KINDS, startCacheServer } from "./servers.js";

const key = Buffer.from("k");

describe.for(CACHE_KINDS)("%s", (kind) => {
  async function startTwo() {
    const backEnd = await startCacheServer(kind);
    onTestFinished(() => backEnd.stop());
    const [one, other] = [await startApi({ memcache: backEnd.url }), await startApi({ memcache: backEnd.url })];
    return { backEnd, one: one.cache, other: other.cache };
  }
  const set = async (cache, value, fields = {}) =>
    (await cache("Set", { item: [{ key, value: Buffer.from(value), ...fields }] })).status[0];
  const get = async (cache) => (await cache("Get", { key: [key], forCas: true })).item[0];

  test("no increment is lost", async () => {
    const { one, other } = await startTwo();
    const calls = Array.from({ length: 200 }, (_, i) => [one, other][i % 2]("Increment", { key, initialValue: 0n }));
    expect(new Set((await Promise.all(calls)).map(({ value }) => value)).size).toBe(200);
    expect(String((await get(one)).value)).toBe("200");
  });

  test("each sees the other's swaps, locks and flushes", async () => {
    const { one, other } = await startTwo();
    expect(await set(one, "x".repeat(1e6))).toBe(Storing.STORED);
    const swap = { policy: Policy.CAS, casId: (await get(one)).casId };
    expect([await set(other, "b", swap), await set(one, "c", swap)]).toEqual([Storing.STORED, Storing.EXISTS]);
    await one("Delete", { item: [{ key, lock: 100 }] });
    expect(await set(other, "d", { policy: Policy.ADD })).toBe(Storing.NOT_STORED);
    await one("FlushAll");
    expect(await set(other, "d", { policy: Policy.ADD })).toBe(Storing.STORED);
  });

  test("a cache that is away is reported as unavailable", async () => {
    const { backEnd, one } = await startTwo();
    await backEnd.kill();
    await expect(get(one)).rejects.toMatchObject({ code: ErrorCode.UNAVAILABLE });
  });
});
