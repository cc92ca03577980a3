import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { model, open, p, SetupError, transaction } from "../../../src/library/index.js";
import { testDatabase, withDatabase } from "../../../src/library/testing.js";
import { connect, from, key, openDb, range, refused } from "../../support/db.js";
import { tempDir, tempFile } from "../../support/files.js";
import { callsOf, ids, scenario, throws } from "./scenario.js";

const Item = model("Item", { id: "name" }, { a: p.int().indexed().default(0), b: p.int().indexed().default(0) });
const Stamp = model("Stamp", { id: "name" }, { made: p.timestamp().onCreate(), seen: p.time().onUpdate() });

async function opened(options) {
  const db = await open({ log() {}, ...options });
  onTestFinished(() => db.close());
  return db;
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

describe("open()", () => {
  test("a folder keeps the data, and only one database has it at a time", async () => {
    const store = tempDir();
    const first = await opened({ store });
    await first.run(() => Item.put({ id: "a", a: 1 }));
    await expect(open({ store })).rejects.toBeInstanceOf(SetupError);
    await first[Symbol.asyncDispose]();
    expect((await (await opened({ store })).run(() => Item.get("a"))).a).toBe(1);
  });

  test("project, database and namespace say where the data lie", async () => {
    const place = { project: "shop", database: "orders", namespace: "t" };
    const embedded = await opened({ store: "memory", listen: "127.0.0.1:0", ...place });
    const remote = await opened({ host: embedded.hostPort, ...place });
    await Promise.all([embedded.run(() => Item.put({ id: "a" })), remote.run(() => Item.put({ id: "b" }))]);
    const database = { projectId: "shop", databaseId: "orders" };
    const partitionId = { ...database, namespaceId: "t" };
    expect(await connect(embedded.hostPort, database).ids(from("Item"), { partitionId })).toEqual(["a", "b"]);
    expect(await remote.run(() => Item.get("a"), { namespace: "" })).toBeNull();
    expect(await remote.run(async () => ids([await Item.get(Item.parseKey(Item.key("a").urlsafe()))]))).toEqual(["a"]);
  });

  test("the environment names the host, the project and the token", async () => {
    const { hostPort } = await openDb({ store: "memory", tokenFile: tempFile("secret\n") });
    vi.stubEnv("DATASTORE_EMULATOR_HOST", hostPort);
    vi.stubEnv("DATASTORE_PROJECT_ID", "shop");
    vi.stubEnv("KINDRED_TOKEN", "secret");
    const db = await opened();
    expect([db.project, await db.run(() => Item.get("a"))]).toEqual(["shop", null]);
    await expect((await opened({ token: "wrong" })).run(() => Item.get("a"))).rejects.toMatchObject({
      status: "UNAUTHENTICATED",
    });
  });

  test.each([
    [{}, "Say where the data is"],
    [{ store: "memory", host: "127.0.0.1:1" }, "not both"],
    [{ store: "memory", hostPort: "127.0.0.1:0" }, "listen"],
    [{ store: "memory", mode: "old" }, "mode"],
    [{ store: "memory", cache: "ftp://x" }, "cache"],
    [{ store: "memory", namespace: "no spaces" }, "amespace"],
    [{ store: "memory", project: "no spaces" }, "roject"],
    [{ store: "memory", cache: { location: "memory", ttl: 5 } }, "no option ttl"],
    [{ store: "" }, "store"],
    [{ host: "127.0.0.1:port" }, "127.0.0.1:port"],
    [{ host: "127.0.0.1:1", projectId: "shop" }, "projectId"],
    [{ host: "127.0.0.1:1", requireIndexes: true }, "requireIndexes"],
  ])("refuses %j", async (options, message) => {
    vi.stubEnv("DATASTORE_EMULATOR_HOST", undefined);
    const error = await opened(options).catch((error) => error);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toContain(message);
  });

  scenario("a closed database says so", async ({ db }) => {
    await Promise.all([db.close(), db.close()]);
    for (const call of [() => Item.get("a"), () => Item.put({ id: "a" }), () => Item.update("a", {})]) {
      await refused(db.run(call), "closed", "FAILED_PRECONDITION");
    }
  });

  test("close() lets the writes that have been started finish", async () => {
    const store = tempDir();
    const db = await opened({ store });
    const put = db.run(() => Item.put({ id: "a" })).catch((error) => error);
    await db.close();
    expect(await put).toMatchObject({ id: "a" });
    expect(await (await opened({ store })).run(() => Item.get("a"))).not.toBeNull();
  });
});

describe("a test database", () => {
  test("shares nothing with another, not even a shared cache", async () => {
    const fill = (n) =>
      withDatabase({ cache: true }, async (db) => {
        await Item.putMany([{ id: "same", a: n }, { id: `own${n}` }]);
        expect([db.project, (await db.run(() => Item.get("same"))).a, await Item.query().count()]).toEqual([
          "test",
          n,
          2,
        ]);
      })();
    await Promise.all(range(5).map(fill));
  });

  test("is closed after a test that fails", async () => {
    let used;
    await expect(withDatabase((db) => Promise.reject(new Error(`no ${(used = db).project}`)))()).rejects.toThrow(
      "no test",
    );
    await refused(
      used.run(() => Item.get("a")),
      "closed",
      "FAILED_PRECONDITION",
    );
  });

  test(
    "stamps fields by its clock",
    withDatabase({ now: "2030-01-01T09:00Z" }, async ({ clock }) => {
      await Stamp.put({ id: "a" });
      clock.advance(1500);
      expect(await Stamp.update("a", {})).toMatchObject({
        made: new Date("2030-01-01T09:00Z"),
        seen: "09:00:01.500000",
      });
      clock.set("2031-01-01");
      expect(clock.now()).toEqual(new Date("2031-01-01"));
      throws(() => clock.advance(-1), "cannot advance");
      throws(() => clock.set("soon"), "not soon");
    }),
  );

  test(
    "reads the past, and expires transactions and the shared cache, by its clock",
    withDatabase({ now: "2030-01-01", cache: true }, async (db) => {
      await Item.put({ id: "a", a: 1 });
      db.clock.advance(1000);
      const readTime = db.clock.now();
      db.clock.advance(1000);
      await Item.put({ id: "a", a: 2 });
      expect((await transaction(() => Item.get("a"), { readTime })).a).toBe(1);

      const read = () => callsOf(() => db.run(() => Item.get("a")));
      expect([await read(), await read()]).toEqual([["lookup"], []]);
      await refused(
        transaction(() => Item.update("a", () => db.clock.advance(601_000))),
        "expired",
      );
      expect(await read()).toEqual(["lookup"]);
    }),
  );

  test(
    "holds writes back",
    withDatabase({ mode: "classic" }, async (db) => {
      db.holdWrites();
      await Item.put({ id: "a" });
      expect(await Item.query().count()).toBe(0);
      db.releaseWrites();
      expect(await Item.query().count()).toBe(1);
    }),
  );

  test("lags in the same way for the same seed", async () => {
    const seen = [];
    const lagging = withDatabase({ consistency: 0.5, consistencySeed: 7 }, async () => {
      await Item.putMany(range(40).map((i) => ({ id: `k${i}` })));
      seen.push(ids(await Item.query().where("a", "in", [0, 1]).all()));
    });
    await lagging().then(lagging);
    expect(seen[0]).toEqual(seen[1]);
    expect(seen[0].length).toBeLessThan(40);
  });

  test(
    "injects faults by kind, and clears them",
    withDatabase(async (db) => {
      db.injectFault({ effect: "timeout", kind: "Stamp", count: 5 });
      await Item.put({ id: "a" });
      await refused(Stamp.put({ id: "a" }), "may or may not", "DEADLINE_EXCEEDED");
      db.clearFaults();
      await Stamp.put({ id: "a" });
    }),
  );

  test("can require the indexes of a file", async () => {
    const indexFile = join(tempDir(), "index.yaml");
    writeFileSync(indexFile, "indexes:\n- kind: Item\n  properties:\n  - name: a\n  - name: b\n");
    await withDatabase({ indexFile, requireIndexes: true }, async () => {
      expect(await Item.query().orderBy("a").orderBy("b").all()).toEqual([]);
      await refused(Item.query().orderBy("b").orderBy("a").all(), "no matching index", "FAILED_PRECONDITION");
    })();
  });

  test("serves other clients", async () => {
    await withDatabase({ listen: true }, async (db) => {
      await connect(db.hostPort, { projectId: "test" }).put(key("Item", "a"), { a: 1 });
      expect((await Item.get("a")).a).toBe(1);
    })();
  });

  for (const concurrencyMode of ["pessimistic", "optimistic"]) {
    test(`works under fake timers, with ${concurrencyMode} contention and retries`, async () => {
      vi.useFakeTimers();
      const db = await testDatabase({ concurrencyMode, cache: true });
      await db.run(() => Item.put({ id: "a" }));
      db.injectFault({ effect: "abort" });
      await Promise.all(range(10).map(() => db.run(() => Item.update("a", ({ a }) => ({ a: a + 1 })))));
      vi.advanceTimersByTime(1000);
      expect(await db.run(() => Item.query().where("a", "==", 10).orderBy("b").count())).toBe(1);
      await db.close();
    });
  }

  test("leaves no timer for runAllTimers to run for ever", async () => {
    vi.useFakeTimers({ loopLimit: 100 });
    await withDatabase(() =>
      transaction(async () => {
        await Item.get("a");
        expect(() => vi.runAllTimers()).not.toThrow();
      }),
    )();
  });
});
