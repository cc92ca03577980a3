// App Engine's API behind a round-robin balancer: each call goes to the other server.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HELD_TABLE, TransactionsInStore } from "../../src/appengine/datastore/open/in-store.js";
import { ErrorCode } from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { openStore } from "../../src/store/open-store.js";
import { withSnapshot } from "../../src/store/store.js";
import { apiAt, APP, entityOf, proto, reference } from "../appengine/support.js";
import { start } from "../server/server.js";
import { freshStore, SHARED_STORES } from "./support.js";

const n = (value) => ({ n: { integerValue: String(value) } });
const numberIn = (entity) => (entity.length > 0 ? Number(entityOf(entity).properties.n.integerValue) : undefined);

describe.for(SHARED_STORES)("%s", (name) => {
  async function balanced(options = {}) {
    const store = await freshStore(name);
    const servers = [await start({ store, ...options }), await start({ store, ...options })];
    const apis = servers.map(({ server }) => apiAt(server.hostPort));
    let turn = 0;
    const [db, cache, queues] = ["db", "cache", "queues"].map(
      (service) => (method, message) => apis[turn++ % 2][service](method, message),
    );
    const read = async (path, transaction = undefined) =>
      numberIn((await db("Get", { key: [reference(...path)], transaction })).result[0].entity);
    return { db, cache, queues, read, logged: () => servers.flatMap(({ logged }) => logged) };
  }

  test.for(["current", "classic"])("a transaction and a query pass between servers in %s mode", async (mode) => {
    const { db, queues, read } = await balanced({ mode });
    const transaction = await db("BeginTransaction", { app: APP });
    expect(await read(["G", "g"], transaction)).toBeUndefined();
    const puts = Array.from({ length: 300 }, (_, i) => proto(["G", "g", "Row"], n(i)));
    await Promise.all([0, 100, 200].map((from) => db("Put", { entity: puts.slice(from, from + 100), transaction })));
    for (const value of [1, 2]) await db("Put", { entity: [proto(["G", "g"], n(value))], transaction });
    await expect(db("Put", { entity: [proto(["G", "other"])], transaction })).rejects.toThrow("xg=True");
    const task = { queue: "default", url: "/work", etaUsec: 0n, transaction };
    for (let i = 0; i < 5; i++) await queues("Add", task);
    await expect(queues("Add", task)).rejects.toThrow("maximum allowed 5");
    await db("Commit", transaction);
    await expect(db("Commit", transaction)).rejects.toThrow("expired");

    expect(await read(["G", "g"])).toBe(2);
    expect((await queues("FetchQueueStats", { queue: ["default"] })).stats[0].tasks).toBe(5);
    const batches = [await db("RunQuery", { app: APP, kind: "Row", order: [{ property: "n" }], count: 70 })];
    while (batches.at(-1).moreResults) batches.push(await db("Next", { cursor: batches.at(-1).cursor }));
    expect(batches.flatMap(({ result }) => result.map(numberIn))).toEqual([...puts.keys()]);
  });

  test("transactions that are retried only after a commit lose no update", async () => {
    const { db, read } = await balanced();
    async function count(previous = undefined) {
      const transaction = await db("BeginTransaction", { app: APP, previous });
      const value = (await read(["C", "c"], transaction)) ?? 0;
      await db("Put", { entity: [proto(["C", "c"], n(value + 1))], transaction });
      await db("Commit", transaction).catch((error) =>
        error.code === ErrorCode.CONCURRENT_TRANSACTION ? count(transaction) : Promise.reject(error),
      );
    }
    await Promise.all([1, 2, 3].map(() => count().then(() => count())));
    expect(await read(["C", "c"])).toBe(6);
  });

  test("memcache is refused, and logged once, until a cache is chosen", async () => {
    const { cache, logged } = await balanced();
    for (let i = 0; i < 4; i++) await expect(cache("Get", { key: [Buffer.from("k")] })).rejects.toThrow("--memcache");
    expect(logged().filter((line) => line.includes("memcache is off"))).toHaveLength(2);
    expect((await (await balanced({ memcache: "memory" })).cache("Get", { key: [Buffer.from("k")] })).item).toEqual([]);
  });

  test("the rows of an abandoned transaction are swept, and no others", async () => {
    const store = await openStore(await freshStore(name));
    onTestFinished(() => store.close());
    const open = new TransactionsInStore(store);
    const begin = async (minutesAgo) => {
      vi.spyOn(open, "now").mockImplementation(() => store.now() - minutesAgo * 60e6);
      const handle = await open.add({ heldBytes: 0 });
      await open.update(handle, (transaction) => transaction, new Map([["a", "mutation"]]));
      return handle;
    };
    const [old, live] = [await begin(7), await begin(4), await begin(0)];
    expect([await open.remove(old), (await open.remove(live)).mutations]).toEqual([undefined, ["mutation"]]);
    expect(
      await withSnapshot(store, (snapshot) => snapshot.scan(HELD_TABLE, { from: "", to: "\xff" }, 9)),
    ).toHaveLength(2);
  });
});
