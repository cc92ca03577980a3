// What is particular to MongoDB: setting up, shards and routers, concerns, and a database or a server that fails.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/store/open-store.js";
import { getOne, withSnapshot } from "../../src/store/store.js";
import { get, openForTest } from "../store/contract.js";
import { selfSigned } from "../support/certificate.js";
import { from, key, openDb, range, unindexed, upsert, where } from "../support/db.js";
import { tempFile } from "../support/files.js";
import { admin, Deployment, rowsPerShard, withClient, withDatabase } from "./mongo.js";
import { freshStore, SHARED_STORES } from "./support.js";
import { holdOpen, increment, rows, write } from "./updates.js";

const MIB = 1024 * 1024;
const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

/** One URL for each router of a cluster. */
function byRouter(url) {
  const [hosts] = /(?<=\/\/)[^/]+/.exec(url);
  return hosts.split(",").map((host) => url.replace(hosts, host));
}

describe.runIf(SHARED_STORES.includes("mongo"))("a sharded MongoDB", () => {
  test("servers that start together set up one store, and its entities and indexes lie on both shards", async () => {
    const store = await freshStore("mongo");
    await Promise.all([...byRouter(store), ...byRouter(store)].map(openForTest));
    const db = await openDb({ store });
    await db.commit(range(30).map((n) => upsert(key("Item", n + 1), { n })));
    expect(await db.ids(from("Item", { filter: where("n", ">", 27) }))).toEqual([29, 30]);
    const { a, b } = await rowsPerShard(store);
    expect(Math.min(a, b)).toBeGreaterThanOrEqual(30);
  });

  test("a read through one router has what was just committed through the other, on both shards", async () => {
    const stores = await Promise.all(byRouter(await freshStore("mongo")).map(openForTest));
    expect(stores).toHaveLength(2);
    const keys = ["a", "d"];
    for (const i of range(30)) {
      const [writer, reader] = i % 8 < 4 ? stores : stores.toReversed();
      await writer.update((batch) => keys.forEach((key) => batch.put("t", key, String(i))), rows(...keys));
      const read = (snapshot) => snapshot.get("t", keys);
      const reads = [
        () => withSnapshot(reader, read),
        async () => read(await reader.glance()),
        () => reader.update(read, rows()),
      ];
      expect(await reads[i % 3]()).toEqual([String(i), String(i)]);
    }
  });

  test("a commit is seen by a server whose reads have long found nothing new", async () => {
    const [writer, reader] = await Promise.all(byRouter(await freshStore("mongo")).map(openForTest));
    for (const value of "123") {
      await write(writer, "d", value);
      for (let i = 0; i < 8; i++) expect(await get(reader, "d")).toBe(value);
    }
  });

  test("more bytes than a command or a reply holds are written and read, and budgets are kept", async () => {
    const store = await openForTest(freshStore("mongo"));
    const value = randomBytes(3 * MIB).toString("latin1");
    const large = [..."zyxfedba"];
    const long = range(1200).map((i) => String(i).padEnd(8192, "\xfe"));
    await store.update((batch) => large.forEach((key) => batch.put("t", key, value)));
    await store.update((batch) => long.slice(-9).forEach((key) => batch.put("u", key, "1")));
    await withSnapshot(store, async (snapshot) => {
      const asked = [...large, ...range(20).map(String)];
      const areRight = (values) => values.map((found) => found === value);
      expect(areRight(await snapshot.get("t", asked, 4 * MIB))).toEqual([true, true]);
      expect(areRight(await snapshot.get("t", asked))).toEqual(asked.map((key) => large.includes(key)));
      expect(await snapshot.get("u", long)).toEqual(long.map((_, i) => (i < 1191 ? undefined : "1")));
      const keysOf = async (options) => (await snapshot.scan("t", { from: "", to: "~" }, 9, options)).map((r) => r.key);
      expect(await keysOf({ reverse: true })).toEqual(large);
      expect((await keysOf({ maxBytes: MIB })).join("")).toMatch(/^a(b(d(ef?)?)?)?$/);
    });
  });

  test("a commit of the largest entities, and one with the most index entries, are taken", async () => {
    const db = await openDb({ store: await freshStore("mongo") });
    for (const letter of "xy") {
      await db.commit(range(9).map((i) => upsert(key("Large", i + 1), { text: unindexed(letter.repeat(1e6)) })));
    }
    await db.put(key("Wide", 1), { n: range(9990) });
    expect((await db.get(key("Large", 9))).text).toMatch(/^y{1000000}$/);
    expect(await db.ids(from("Wide", { filter: where("n", "=", 9989) }))).toEqual([1]);
  });

  test("a server with a backlog for a row lets another have it", async () => {
    const url = await freshStore("mongo");
    const [busy, other] = await Promise.all([openForTest(url), openForTest(url)]);
    let isOver = false;
    const backlog = range(4).map(async () => {
      while (!isOver) await increment(busy, "n", rows("n"));
    });
    for (let i = 0; i < 5; i++) await increment(other, "n", rows("n"));
    isOver = true;
    await Promise.all(backlog);
    expect(Number(await get(other, "n"))).toBeLessThan(100);
  });

  test.each([
    ["SIGKILL", "a write", (store) => increment(store, "n", rows("n"))],
    ["SIGSTOP", "settling", (store) => store.snapshot(store.now()).then(() => increment(store, "n", rows("n")))],
  ])("what a server holds after %s is freed for %s", async (signal, _, wait) => {
    const url = await freshStore("mongo");
    const store = await openForTest(url);
    const holder = spawn(process.execPath, ["--import", "tsx", "test/stores/holding-server.ts", url]);
    onTestFinished(() => void holder.kill("SIGKILL"));
    await once(holder.stdout, "data");
    holder.kill(signal);
    // MongoDB itself would take a minute, and a call gives up long before.
    expect((await wait(store)).count).toBe(1);
  });

  test("what a slow update holds is not freed", async () => {
    const url = await freshStore("mongo");
    const [slow, other] = await Promise.all([openForTest(url), openForTest(url)]);
    let runs = 0;
    const finish = await holdOpen(slow, rows("n"), (batch) => batch.put("t", "n", String(++runs)));
    const waiting = increment(other, "n", rows("n"));
    await withClient(url, async (client) => {
      const beaten = () =>
        client
          .db()
          .collection("kindred_servers")
          .countDocuments({ beat: { $gt: 7 } });
      await vi.waitUntil(beaten, { timeout: 30_000, interval: 200 });
    });
    await finish();
    expect([(await waiting).count, runs]).toEqual([2, 1]);
  });
});

describe.runIf(SHARED_STORES.includes("mongo"))("a MongoDB replica set", () => {
  let deployment, set, member;
  beforeAll(async () => {
    deployment = new Deployment();
    set = await deployment.replicaSet("rs", 1);
    [member] = set.members;
  });
  afterAll(() => deployment.stop());
  const fresh = () => withDatabase(set.url, `test_${randomBytes(6).toString("hex")}`);

  async function failCommand(command, mode, data) {
    const configure = (fields) => admin(set.url, { configureFailPoint: "failCommand", ...fields });
    await configure({ mode, data: { failCommands: [command], ...data } });
    const end = () => configure({ mode: "off" });
    onTestFinished(end);
    return end;
  }

  test("the database is kindred unless the URL names one, and another version is refused", async () => {
    const stores = await Promise.all(range(4).map(() => openForTest(set.url)));
    for (const store of stores) await increment(store, "n");
    expect(await get(await openForTest(withDatabase(set.url, "kindred")), "n")).toBe("4");
    await withClient(set.url, (client) =>
      client
        .db("kindred")
        .collection("kindred_locks")
        .updateOne({ _id: "version" }, { $set: { version: 2 } }),
    );
    await expect(openStore(set.url)).rejects.toThrow("have version 2, and this Kindred reads only version 1");
  });

  test("a user's password can come from the environment", async () => {
    await admin(set.url, { createUser: "app", pwd: "p@ss/$&", roles: [] });
    const url = `${fresh().replace("//", "//app@")}&authSource=admin`;
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("KINDRED_MONGODB_PASSWORD", "wrong");
    await expect(openStore(url)).rejects.toThrow("Authentication failed");
    vi.stubEnv("KINDRED_MONGODB_PASSWORD", "p@ss/$&");
    expect((await increment(await openForTest(url), "n")).count).toBe(1);
  });

  test("TLS is as the URL says", async () => {
    const { ca, tlsCert, tlsKey } = selfSigned();
    const files = ["--tlsCertificateKeyFile", tempFile(ca + readFileSync(tlsKey)), "--tlsCAFile", tlsCert];
    const secure = await deployment.replicaSet("tls", 1, [
      "--tlsMode",
      "allowTLS",
      "--tlsAllowConnectionsWithoutCertificates",
      ...files,
    ]);
    const [{ host, kill }] = secure.members;
    onTestFinished(kill);
    const url = (name, more) => `mongodb://${host.replace("127.0.0.1", name)}/?directConnection=true&tls=true${more}`;
    await Promise.all([
      expect(openStore(url("localhost", ""))).rejects.toThrow("self-signed certificate"),
      expect(openStore(url("127.0.0.1", `&tlsCAFile=${tlsCert}`))).rejects.toThrow("does not match"),
    ]);
    expect((await increment(await openForTest(url("localhost", `&tlsCAFile=${tlsCert}`)), "n")).count).toBe(1);
  });

  test("a standalone mongod is refused", async () => {
    const standalone = await deployment.mongod();
    onTestFinished(standalone.kill);
    await expect(openStore(`mongodb://${standalone.host}`)).rejects.toThrow(/standalone mongod.*--replSet/);
  });

  test.each([
    ["mongodb://kindred:sesame@HOST/app", "Authentication failed"],
    ["mongodb://kindred:sesame@127.0.0.1:1/app", "ECONNREFUSED"],
    ["mongodb://kindred:sesame@127.0.0.1:port/app", "Unable to parse"],
    ["mongodb://kindred:sesame@/app", "host"],
    ["mongodb://localhost:1/sesame@HOST/app", "%2F"],
    ["mongodb://kindred:sesame%@HOST/app", "malformed"],
    ["mongodb://kindred:sesame@HOST/app?tls=true&tlsCAFile=missing.pem", "missing.pem"],
    ["mongodb://kindred:sesame@HOST/app?maxPoolSize=many", "maxPoolSize"],
  ])("%s is refused with the cause, and without the password", async (url, cause) => {
    const error = await failureOf(openStore(url.replace("HOST", member.host)));
    expect(error).toMatchObject({ name: "SetupError", message: expect.stringContaining(cause) });
    expect(inspect(error, { depth: null })).not.toContain("sesame");
  });

  test("whatever the URL asks for, what was acknowledged survives a crash, and service resumes", async () => {
    const store = await openForTest(`${fresh()}&w=0&journal=false&readConcernLevel=available&readPreference=secondary`);
    await admin(set.url, { setParameter: 1, journalCommitInterval: 500 });
    for (let i = 0; i < 10; i++) await increment(store, "n", rows("n"));
    const pin = await store.pin();
    await increment(store, "n", rows("n"));
    await member.kill();
    const calls = [write(store, "k", "v"), get(store, "n"), store.settledTime(), getOne(pin, "t", "n")];
    const failures = await Promise.all(calls.map(failureOf));
    await member.start();
    await set.primary();
    expect(failures.map(({ status }) => status)).toEqual(calls.map(() => "UNAVAILABLE"));
    expect([(await increment(store, "n")).count, await get(store, "k")]).toEqual([12, undefined]);
    expect(await getOne(pin, "t", "n")).toBe("10");
  });

  test("while the database is frozen every call fails, however many queue, and then service resumes", async () => {
    const store = await openForTest(fresh());
    await Promise.all([increment(store, "n"), get(store, "n")]);
    member.signal("SIGSTOP");
    onTestFinished(() => void member.signal("SIGCONT"));
    const calls = range(50).flatMap(() => [increment(store, "n", rows("n")), get(store, "n"), store.settledTime()]);
    for (const error of await Promise.all(calls.map(failureOf))) expect(error.status).toBe("UNAVAILABLE");
    member.signal("SIGCONT");
    // The driver may only now notice the silence, and break its connections once.
    await vi.waitFor(() => store.update(() => {}), { timeout: 30_000 });
    expect((await increment(store, "n")).count).toBe(2);
  });

  test("an update whose connection breaks before the commit runs again, past what it left open", async () => {
    const url = fresh();
    const store = await openForTest(url);
    const namespace = `${new URL(url).pathname.slice(1)}.kindred_rows`;
    await failCommand("find", { times: 1 }, { closeConnection: true, namespace });
    let runs = 0;
    await store.update(
      async (batch) => {
        batch.put("t", "k", String(++runs));
        await getOne(batch, "t", "other");
      },
      () => ({ rows: [], excludes: ["kind"] }),
    );
    expect(await get(store, "k")).toBe("2");
  });

  test("a commit that is not confirmed is asked about again, and never runs again", async () => {
    const store = await openForTest(fresh());
    // The commit takes effect, and its reply says that a majority may not have it.
    const unconfirmed = { writeConcernError: { code: 64, errmsg: "waiting for replication timed out" } };
    await failCommand("commitTransaction", { times: 3 }, unconfirmed);
    expect((await increment(store, "n", rows("n"))).count).toBe(1);

    const mend = await failCommand("commitTransaction", "alwaysOn", unconfirmed);
    const error = await failureOf(increment(store, "n", rows("n")));
    expect(error).toMatchObject({ status: "UNAVAILABLE", message: expect.stringContaining("may have been applied") });
    await mend();
    expect((await increment(store, "n", rows("n"))).count).toBe(3);
  });

  test("a pin that outlives the snapshot window says what to set", async () => {
    const store = await openForTest(fresh());
    await write(store, "k", "old");
    const pin = await store.pin();
    await admin(set.url, { setParameter: 1, minSnapshotHistoryWindowInSeconds: 1 });
    onTestFinished(() => admin(set.url, { setParameter: 1, minSnapshotHistoryWindowInSeconds: 300 }));
    let read = "old";
    while (read === "old") read = await write(store, "k", "new").then(() => getOne(pin, "t", "k").catch((e) => e));
    expect(read).toMatchObject({
      status: "UNAVAILABLE",
      message: expect.stringContaining("Set minSnapshotHistoryWindowInSeconds"),
    });
  });
});
