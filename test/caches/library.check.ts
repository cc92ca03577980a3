// The shared cache through the model library. Each `open` stands for a process of its own.
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { model, open, p, transaction } from "../../src/library/index.js";
import { start } from "../server/server.js";
import { CACHE_KINDS } from "./servers.js";
import { cacheServer, PATIENT } from "./support.js";

const Account = model("Account", { id: "name" }, { version: p.int(), padding: p.text().default("") });

async function setUp(kind, flags?) {
  const [{ server }, cache] = [await start(), await cacheServer(kind, flags)];
  async function process(options = { cache: cache.url }) {
    const db = await open({ host: server.hostPort, project: "demo", log: () => {}, ...options });
    onTestFinished(() => db.close());
    return {
      db,
      get: (id = "ann") => db.run(async () => (await Account.get(id))?.version),
      put: (version, id = "ann", padding = "") => db.run(() => Account.put({ id, version, padding })),
    };
  }
  return { server, cache, one: await process(), two: await process(), direct: await process({}) };
}

describe.each(CACHE_KINDS)("%s", (kind) => {
  test("a get is answered from the cache until a put, a delete or a transaction clears it", async () => {
    const { one, two, direct } = await setUp(kind);
    await one.put(1);
    await one.get();
    await direct.put(2);
    expect(await two.get()).toBe(1);
    expect(await two.db.run(() => transaction(async () => (await Account.get("ann")).version))).toBe(2);

    await two.db.run(() => Account.update("ann", ({ version }) => ({ version: version + 1 })));
    expect(await one.get()).toBe(3);
    await two.db.run(() => Account.delete("ann"));
    expect(await one.get()).toBeUndefined();
    await two.put(4);
    expect(await one.get()).toBe(4);
  });

  test("a commit in doubt leaves no old value behind", async () => {
    const { server, one, two } = await setUp(kind);
    await one.put(1);
    await two.get();
    server.injectFault({ effect: "errorAfterCommit" });
    await expect(one.put(2)).rejects.toMatchObject({ status: "UNAVAILABLE" });
    expect([await one.get(), await two.get()]).toEqual([2, 2]);
  });

  test("an entity may be larger than the cache takes", async () => {
    const { one, two } = await setUp(kind, kind === "memcached" ? ["-I", "512k"] : []);
    for (const version of [1, 2]) {
      await one.put(version, "ann", "x".repeat(999_000));
      expect([await two.get(), await two.get()]).toEqual([version, version]);
    }
  });

  test("a get of many entities, some of them cached, gives each its own", async () => {
    const { one, two, direct } = await setUp(kind);
    const ids = Array.from({ length: 300 }, (_, i) => `é${i}`);
    const putAll = ({ db }, base) => db.run(() => Account.putMany(ids.map((id, i) => ({ id, version: base + i }))));
    const versions = ({ db }, some = ids) => db.run(async () => (await Account.getMany(some)).map((a) => a.version));
    await putAll(one, 0);
    await versions(
      one,
      ids.filter((_, i) => i % 3 === 0),
    );
    await putAll(direct, 1000);
    expect(await versions(two)).toEqual(ids.map((_, i) => (i % 3 === 0 ? i : 1000 + i)));
    await putAll(one, 2000);
    expect(await versions(two)).toEqual(ids.map((_, i) => 2000 + i));
  });

  test("while the cache is away gets work and puts change nothing; then both use it again", async () => {
    const { cache, one, direct } = await setUp(kind);
    await one.put(1);
    await cache.kill();
    await expect(one.put(2)).rejects.toMatchObject({
      status: "UNAVAILABLE",
      message: expect.stringContaining(cache.url),
    });
    expect(await one.get()).toBe(1);
    await cache.start();
    await one.put(3);
    await one.get();
    await direct.put(4);
    expect(await one.get()).toBe(3);
  });

  test("under load, with the cache frozen, killed and restored from an old snapshot, no get fails or is stale", async () => {
    const { cache, one, two, direct } = await setUp(kind);
    const acknowledged = { a: 0, b: 0, c: 0, d: 0 };
    const ids = Object.keys(acknowledged);
    const count = { gets: 0, puts: 0, refused: 0 };
    const faults = [];
    let running = true;
    const repeat = async (step) => {
      for (let i = 0; running; i++) await step(i).then(setImmediate, (error) => faults.push(error));
    };
    const write = (id) => async (i) => {
      try {
        await (i % 2 ? one : two).put(i, id);
        acknowledged[id] = i;
        count.puts++;
      } catch (error) {
        if (!/cache could not be locked/.test(error.message)) throw error;
        count.refused++;
      }
      // Leaves readers the time to fill the slot.
      for (let round = 0; round < 5; round++) await direct.get(id);
    };
    const read = (process) => async (i) => {
      const id = ids[i % ids.length];
      const least = acknowledged[id];
      const version = (await process.get(id)) ?? 0;
      if (version < least) faults.push(`${id} read as ${version} after ${least}`);
      count.gets++;
    };
    const after = (what, more) => {
      const goal = count[what] + more;
      return expect.poll(() => count[what], PATIENT).toBeGreaterThan(goal);
    };

    const load = Promise.all([...ids.map(write), ...[one, two, one, two].map(read)].map(repeat));
    try {
      await after("puts", 40);
      for (let round = 0; round < 3; round++) {
        cache.freeze();
        await after("refused", 0);
        await after("gets", 100);
        cache.thaw();
        await after("puts", 40);
        // The snapshot holds an entity that is out of date, and that no writer will clear after the restart.
        await one.put(1, `quiet ${round}`);
        await one.get(`quiet ${round}`);
        if (kind === "redis") await cache.say("SAVE");
        await two.put(2, `quiet ${round}`);
        await cache.kill();
        await after("refused", 4);
        await cache.start();
        await after("puts", 40);
        expect([await one.get(`quiet ${round}`), await two.get(`quiet ${round}`)]).toEqual([2, 2]);
      }
    } finally {
      running = false;
      await load;
    }
    expect(faults).toEqual([]);
    for (const id of ids)
      expect([await one.get(id), await two.get(id), await direct.get(id)]).toEqual(Array(3).fill(acknowledged[id]));
  });
});
