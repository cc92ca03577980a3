// What only several servers on one store can get wrong. engine.config.js runs the engine's own tests through two as well.
import { describe, expect, test } from "vitest";
import { startServer } from "../../src/server/index.js";
import { connect, from, idOf, key, openDb, range, refused, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { emptyStore, SHARED_STORES } from "./support.js";

const post = async ({ hostPort }, path, body = {}) =>
  (await fetch(`http://${hostPort}${path}`, { method: "POST", body: JSON.stringify(body) })).json();

const BY_COLOUR = {
  ...from("Jar"),
  filter: where("colour", "=", "red"),
  order: [{ property: { name: "size" }, direction: "DESCENDING" }],
};

describe.each(SHARED_STORES)("two servers on %s", (name) => {
  /** `db` calls them in turn; `a` and `b` one each. */
  async function openBoth(options = {}) {
    const db = await openDb({ ...options, store: await emptyStore(name) });
    const [a, b] = db.hostPorts.map((hostPort) => connect(hostPort));
    return { db, a, b };
  }

  const insert = async (db) => (await db.commit([{ insert: { key: key("Jar") } }])).mutationResults[0].key.path[0].id;

  test.each(["scattered", "sequential"])("never give a %s id twice", async (autoIdPolicy) => {
    const { db } = await openBoth({ autoIdPolicy });
    const allocate = async () => (await db.call("allocateIds", { keys: range(40).map(() => key("Jar")) })).keys;
    const [inserted, allocated] = await Promise.all([
      Promise.all(range(100).map(() => insert(db))),
      Promise.all(range(4).map(allocate)),
    ]);
    expect(new Set([...inserted, ...allocated.flat().map(({ path }) => path[0].id)]).size).toBe(260);
  });

  test("pass over leased ids that the other has reserved or used, and start again after its reset", async () => {
    const { db, a, b } = await openBoth({ autoIdPolicy: "sequential", allowReset: true });
    expect(await insert(a)).toBe("1");
    await b.call("reserveIds", { keys: [key("Jar", 2)] });
    expect(await insert(a)).not.toBe("2");
    const next = Number(await insert(a)) + 1;
    await b.put(key("Jar", next), { mine: true });
    await insert(a);
    expect(await a.get(key("Jar", next))).toEqual({ mine: true });

    await insert(a);
    await db.servers[1].reset();
    expect(await insert(a)).toBe("1");
  });

  test("give increasing versions, whatever their clocks say", async () => {
    const store = await emptyStore(name);
    const skewed = (hours) => startServer({ store, clock: () => (Date.now() + hours * 3600e3) * 1000 });
    await using ahead = await skewed(5);
    await using behind = await skewed(-5);
    const db = connect([ahead.hostPort, behind.hostPort]);
    const versions = [];
    for (const n of range(6)) versions.push(Number((await db.put(key("Jar", 1), { n })).mutationResults[0].version));
    expect(versions).toEqual([...new Set(versions)].sort());
    expect(Math.abs(versions.at(-1) / 1000 - Date.now())).toBeLessThan(600_000);
  });

  test("build an index on one while the other writes", async () => {
    const { db, a, b } = await openBoth();
    const jars = new Map(range(700).map((i) => [i + 1, { colour: i % 3 ? "red" : "blue", size: i }]));
    await a.commit([...jars].map(([id, jar]) => upsert(key("Jar", id), jar)));
    let isBuilt = false;
    const write = async (lane) => {
      for (let step = 1; !isBuilt; step++) {
        const id = ((step * 37) % 200) * 4 + lane + 1;
        if (step % 5 === 0) jars.delete(id);
        else jars.set(id, { colour: "red", size: 1000 * step + lane });
        await b.commit([jars.has(id) ? upsert(key("Jar", id), jars.get(id)) : { delete: key("Jar", id) }]);
      }
    };
    await Promise.all([...range(4).map(write), a.query(BY_COLOUR).finally(() => (isBuilt = true))]);
    const red = [...jars].filter(([, { colour }]) => colour === "red").sort(([, x], [, y]) => y.size - x.size);
    expect((await b.query(BY_COLOUR)).entities.map(idOf).map(String)).toEqual(red.map(([id]) => String(id)));
    expect(await post(db, "/kindred/check")).toMatchObject({ entities: jars.size, missingRows: 0, strayRows: 0 });
  });

  test("require declared indexes unless told otherwise", async () => {
    const { db } = await openBoth({ requireIndexes: undefined });
    await expect(db.query(BY_COLOUR)).rejects.toMatchObject({ status: "FAILED_PRECONDITION" });
  });

  test("apply a commit that both are sent once, and do not call the other ABORTED", async () => {
    const { a, b } = await openBoth();
    for (const n of range(5)) {
      const transaction = await a.begin();
      await b.get(key("Jar", 1), { transaction });
      const outcomes = await Promise.allSettled(
        [a, b].map((db) => db.commit([upsert(key("Jar", 1), { n })], transaction)),
      );
      expect(outcomes.map(({ reason }) => reason?.status ?? "OK").sort()).toEqual(["INVALID_ARGUMENT", "OK"]);
    }
  });

  test("validate all that a transaction has read on both at once", async () => {
    const { db } = await openBoth({ concurrencyMode: "optimistic" });
    for (const changed of range(6)) {
      const transaction = await db.begin();
      await Promise.all(range(6).map((i) => db.get(key("Jar", i + 1), { transaction })));
      await db.put(key("Jar", changed + 1), { changed });
      await expect(db.commit([upsert(key("Lid", 1))], transaction)).rejects.toMatchObject({ status: "ABORTED" });
    }
  });

  test("free the locks of a transaction that is abandoned", async () => {
    const { a, b } = await openBoth({ transactionIdleTimeout: 1, lockTimeout: 100 });
    const { transaction } = await a.call("lookup", { keys: [key("Jar", 1)], readOptions: { newTransaction: {} } });
    await b.put(key("Jar", 1));
    await refused(a.commit([], transaction), "expired");
  });

  test("let one follow an export that the other runs", async () => {
    const { db, a } = await openBoth({ transferDir: tempDir() });
    await a.commit(range(3000).map((i) => upsert(key("Jar", i + 1))));
    const [first, second] = db.servers;
    const { name: operation } = await post(first, "/v1/projects/demo:export", { outputUrlPrefix: "out" });
    const look = async () => (await fetch(`http://${second.hostPort}/v1/${operation}`)).json();
    expect((await look()).error).toBeUndefined();
    await expect.poll(look, { timeout: 50_000 }).toMatchObject({ done: true, response: {} });
  });

  test("refuse what they cannot share", async () => {
    const store = await emptyStore(name);
    await expect(startServer({ store, consistency: 0.5 })).rejects.toThrow("servers do not share what lags");
    await expect(startServer({ store, importData: "." })).rejects.toThrow("kindred import");
    await using server = await startServer({ store, mode: "classic" });
    expect(() => server.holdWrites()).toThrow("shared store");
  });
});
