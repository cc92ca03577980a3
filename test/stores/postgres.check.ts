// What is particular to PostgreSQL: setting up, privileges, TLS, and a database or a server that fails.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/store/open-store.js";
import { getOne } from "../../src/store/store.js";
import { get, openForTest } from "../store/contract.js";
import { selfSigned } from "../support/certificate.js";
import { range } from "../support/db.js";
import { PASSWORD, postgres, sql, startPostgres } from "./postgres.js";
import { SHARED_STORES } from "./support.js";
import { holdOpen, increment, rows, write } from "./updates.js";

/** Defaults that a careless store would lose data or go wrong under. */
const SETTINGS = {
  synchronous_commit: "off",
  wal_writer_delay: "10s",
  default_transaction_isolation: "serializable",
  bytea_output: "escape",
  max_connections: 40,
  max_locks_per_transaction: 10,
};

const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );
const schemaOf = (url) => new URL(url).searchParams.get("schema");

describe.runIf(SHARED_STORES.includes("postgres"))("PostgreSQL", () => {
  let server;
  beforeAll(async () => void (server = await startPostgres(SETTINGS)));
  afterAll(() => server.stop());
  const fresh = () => postgres.fresh(server.url);

  async function until(query) {
    while ((await sql(server.url, query)).length === 0) await sleep(10);
  }

  test("servers that start together set up one schema, which is apart from any other", async () => {
    const url = `${server.url}?schema=${encodeURIComponent(`it's "ours"; é`)}`;
    const stores = await Promise.all(range(6).map(() => openForTest(url)));
    const other = await openForTest(server.url.replace("postgres:", "postgresql:"));
    const finish = await holdOpen(other, undefined, (batch) => batch.put("t", "n", "100"));
    for (const store of stores) await increment(store, "n");
    await finish();
    expect([await get(stores[0], "n"), await get(other, "n")]).toEqual(["6", "100"]);
    expect(await sql(server.url, "select version from kindred.kindred_version")).toEqual([{ version: 1 }]);
  });

  test("tables of another version are refused", async () => {
    const url = await fresh();
    await (await openStore(url)).close();
    await sql(server.url, `update ${schemaOf(url)}.kindred_version set version = 2`);
    await expect(openStore(url)).rejects.toThrow("have version 2, and this Kindred reads only version 1");
  });

  test("a user needs only a schema of its own", async () => {
    await sql(server.url, "create user app password 'p@ss/w#rd'; create schema apps authorization app");
    const url = server.url.replace(`kindred:${PASSWORD}`, `app:${encodeURIComponent("p@ss/w#rd")}`);
    await expect(openStore(`${url}?schema=other`)).rejects.toThrow("permission denied for database postgres");
    const store = await openForTest(`${url}?schema=apps`);
    await store.snapshot(await write(store, "k", "v")).then((snapshot) => snapshot.close());
    await store.clear("t");
    expect(await get(store, "k")).toBeUndefined();
  });

  test.each([
    ["postgres://kindred:sesame@HOST/postgres", "password authentication failed"],
    ["postgres://kindred@HOST/postgres?password=sesame", "password authentication failed"],
    ["postgres://kindred:sesame@127.0.0.1:1/postgres", "ECONNREFUSED"],
    ["postgres://kindred:sesame@127.0.0.1:port/postgres", "Invalid URL"],
    ["postgres://localhost:1/sesame@HOST/postgres", "%2F"],
    ["postgres://kindred:sesame#1@HOST/postgres", "%23"],
    ["postgres://kindred:sesame@HOST/postgres?schema=", "needs a name"],
    ["postgres://kindred:sesame@HOST/postgres?sslmode=require", "does not support SSL"],
    ["postgres://kindred:sesame@HOST/postgres?sslrootcert=missing.pem", "missing.pem"],
  ])("%s is refused with the cause, and without the password", async (url, cause) => {
    const error = await failureOf(openStore(url.replace("HOST", new URL(server.url).host)));
    expect(error).toMatchObject({ name: "SetupError", message: expect.stringContaining(cause) });
    expect(inspect(error, { depth: null })).not.toContain("sesame");
  });

  test("a query_timeout in the URL has no effect", async () => {
    const store = await openForTest(`${await fresh()}&query_timeout=1`);
    for (const count of range(20)) expect((await increment(store, "n")).count).toBe(count + 1);
  });

  test("TLS is as sslmode says", async () => {
    const { ca, tlsCert, tlsKey } = selfSigned();
    const secure = await startPostgres({ ssl: "on" }, { "server.crt": ca, "server.key": readFileSync(tlsKey) });
    onTestFinished(() => secure.stop());
    const byName = secure.url.replace("127.0.0.1", "localhost");
    await expect(openStore(`${byName}?sslmode=verify-full`)).rejects.toThrow("self-signed certificate");
    await expect(openStore(`${byName}?sslmode=verify-full&sslrootcert=${selfSigned().tlsCert}`)).rejects.toThrow(
      /certificate/,
    );
    for (const query of ["sslmode=require", `sslmode=verify-full&sslrootcert=${tlsCert}`]) {
      await increment(await openForTest(`${byName}?${query}`), "n");
    }
    const sessions = "pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'kindred'";
    expect(await sql(secure.url, `select distinct ssl from ${sessions}`)).toEqual([{ ssl: true }]);
  });

  test("a standby is refused, since its reads would be stale", async () => {
    const standby = await startPostgres({}, { "standby.signal": "" });
    onTestFinished(() => standby.stop());
    await expect(openStore(standby.url)).rejects.toThrow("it is a standby");
  });

  test("updates go on when the database has no room for their locks", async () => {
    const store = await openForTest(fresh());
    const keys = range(2000).map(String);
    await expect(sql(server.url, "select pg_advisory_xact_lock(generate_series(1, 2000))")).rejects.toThrow(
      "shared memory",
    );
    await write(store, "k", "v", rows(...keys));
    expect(await get(store, "k")).toBe("v");
  });

  test("what was acknowledged survives a crash, calls fail meanwhile, and service resumes", async () => {
    const store = await openForTest(fresh());
    await Promise.all(range(20).map(() => increment(store, "n", rows("n"))));
    const pin = await store.pin();
    await server.crash();
    const calls = [write(store, "k", "v"), get(store, "n"), store.settledTime(), store.pin()];
    const failures = await Promise.all(calls.map(failureOf));
    await server.start();
    for (const error of [...failures, await failureOf(getOne(pin, "t", "n"))]) {
      expect(error.status).toBe("UNAVAILABLE");
      expect(inspect(error, { depth: null })).not.toContain(PASSWORD);
    }
    pin.close();
    expect([(await increment(store, "n")).count, await get(store, "k")]).toEqual([21, undefined]);
  });

  test("while the database is frozen every call fails, however many queue, and then service resumes", async () => {
    const store = await openForTest(fresh());
    await Promise.all([increment(store, "n"), get(store, "n")]);
    await server.freeze();
    onTestFinished(server.thaw);
    const glance = async () => getOne(await store.glance(), "t", "n");
    const calls = range(50).flatMap(() => [
      increment(store, "n", rows("n")),
      get(store, "n"),
      glance(),
      store.settledTime(),
    ]);
    for (const error of await Promise.all(calls.map(failureOf))) expect(error.status).toBe("UNAVAILABLE");
    server.thaw();
    expect((await increment(store, "n")).count).toBe(2);
  });

  test.each([
    ["writes", (batch) => batch.put("t", "k", "v")],
    ["reads", async (batch) => batch.put("t", "k", (await getOne(batch, "t", "other")) ?? "v")],
  ])("an update whose connection breaks before it %s runs again", async (_, work) => {
    const store = await openForTest(fresh());
    const holders = "select distinct pid from pg_locks where locktype = 'advisory'";
    let runs = 0;
    await store.update(async (batch) => {
      if (++runs === 1) await sql(server.url, `select pg_terminate_backend(pid, 1000) from (${holders}) held`);
      await work(batch);
    }, rows("k"));
    expect([runs, await get(store, "k")]).toEqual([2, "v"]);
  });

  test("a commit that is not confirmed is UNAVAILABLE, and never runs again", async () => {
    const url = await fresh();
    const store = await openForTest(url);
    // A commit now takes effect, and then waits for a standby that there is not.
    const awaitStandby = (names) =>
      sql(server.url, `alter system set synchronous_standby_names = '${names}'`).then(() =>
        sql(server.url, "select pg_reload_conf()"),
      );
    await awaitStandby("absent");
    onTestFinished(() => awaitStandby(""));
    await until("select where current_setting('synchronous_standby_names') = 'absent'");
    let runs = 0;
    let error;
    // The setting takes a moment to reach all of PostgreSQL.
    while (!error)
      await store.update((batch) => batch.put("t", "n", String(++runs)), rows("n")).catch((e) => (error = e));
    expect(error).toMatchObject({ status: "UNAVAILABLE", message: expect.stringContaining("may have been applied") });
    const runsAtFailure = runs;
    await awaitStandby("");
    expect((await increment(store, "n", rows("n"))).count).toBe(runsAtFailure + 1);
  });

  test("what a frozen server holds is freed, but not what a slow update holds", async () => {
    const url = await fresh();
    const store = await openForTest(url);
    let runs = 0;
    const finishSlow = await holdOpen(store, rows("slow"), () => runs++);
    const holder = spawn(process.execPath, ["--import", "tsx", "test/stores/holding-server.ts", url]);
    onTestFinished(() => void holder.kill("SIGKILL"));
    await once(holder.stdout, "data");
    holder.kill("SIGSTOP");
    expect((await increment(store, "n", rows("n"))).count).toBe(1);
    await finishSlow();
    expect(runs).toBe(1);
  });

  test("reads and deletes touch only their rows, even if the table was nearly empty when they were planned", async () => {
    const url = await fresh();
    const store = await openStore(url);
    async function use(key) {
      await store.update(async (batch) => {
        await Promise.all([batch.get("t", ["1", "2"]), batch.get("t", ["3", "4"], 100), batch.nextTable("t")]);
        for (const reverse of [true, false])
          await batch.scan("t", { from: "", to: "z" }, 3, { reverse, maxBytes: 100 });
        batch.delete("t", key);
      }, rows(key));
    }
    await write(store, "0", "v");
    await sql(server.url, `analyze ${schemaOf(url)}.kindred_rows`);
    await use("0");
    await store.update((batch) => range(10_000).forEach((i) => batch.put("t", String(i), "v")));
    await use("5000");
    await store.close();
    const table = `pg_stat_user_tables where relid = '${schemaOf(url)}.kindred_rows'::regclass`;
    await until(`select from ${table} and n_tup_del = 2`);
    const [{ read }] = await sql(server.url, `select seq_tup_read + idx_tup_fetch as read from ${table}`);
    expect(Number(read)).toBeLessThan(200);
  });
});
