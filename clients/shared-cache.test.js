// The model library and Python's Cloud NDB on one cache. A value that only the cache has shows who read it from there.
import { expect, onTestFinished, test } from "vitest";
import { model, open, p } from "../src/library/index.ts";
import { cacheServer } from "../test/caches/support.ts";
import { runTests, serve } from "./harness.js";
import { python } from "./toolchains.js";

const Counter = model("Counter", { id: "any" }, { value: p.int().indexed() });
const IDS = ["京都", 2 ** 40, "long".repeat(100)];

test.for([
  ["redis", "", ""],
  ["redis", "shop", "second"],
  ["memcached", "", ""],
  ["memcached", "shop", "second"],
])("each uses and clears what the other cached: %s, namespace %j, database %j", async ([kind, namespace, database]) => {
  const [host, server] = [await serve(["--store=memory"]), await cacheServer(kind)];
  const where = { host, project: "demo", namespace, database };
  const [cached, direct] = [await open({ ...where, cache: server.url }), await open(where)];
  onTestFinished(() => Promise.all([cached.close(), direct.close()]));
  const get = (db) => db.run(() => Promise.all(IDS.map(async (id) => (await Counter.get(id)).value)));
  const put = (db, value) => db.run(() => Promise.all(IDS.map((id) => Counter.update(id, () => ({ value })))));
  /** Python checks what it reads, puts the next value, and reads that into the cache. */
  const ndb = (expected, next) =>
    runTests({ toolchain: python }, "test_shared_cache.py", host, {
      REDIS_CACHE_URL: kind === "redis" ? server.url : undefined,
      MEMCACHED_HOSTS: `127.0.0.1:${server.port}`,
      NAMESPACE: namespace,
      DATABASE: database,
      EXPECTED: String(expected),
      NEXT: String(next),
    });

  await ndb("", 1);
  await put(direct, -1);
  expect(await get(cached)).toEqual([1, 1, 1]);
  await put(cached, 2);
  await ndb(2, 3);

  await put(cached, 4);
  expect(await get(cached)).toEqual([4, 4, 4]);
  await put(direct, -1);
  await ndb(4, 5);
  expect(await get(cached)).toEqual([5, 5, 5]);
});
