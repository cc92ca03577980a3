import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Partition } from "../../src/data/partition.js";
import { propertyTable } from "../../src/index/tables.js";
import { openStore } from "../../src/store/open-store.js";
import { adminIndex, restClient } from "../admin/support.js";
import { openDb } from "../support/db.js";
import { expectRefusal, sandbox } from "./support.js";

/** A folder with three entities and a composite index, which no server holds. */
async function soundFolder() {
  const db = await openDb({ store: "disk" });
  await restClient(db.hostPort).create(adminIndex("Task", "n", "done"));
  await db.seed("Task", { a: { n: 1, done: true }, b: { n: 2, done: true }, "c\x1b[2J": { n: 3, done: true } });
  await db.server.close();
  return db.store;
}

/** The same, with one index row moved to another property. */
async function damagedFolder() {
  const folder = await soundFolder();
  const store = await openStore(folder);
  const tableOf = (name) => propertyTable(new Partition("demo", "", ""), "Task", name);
  await store.update(async (batch) => {
    const [{ key, value }] = await batch.scan(tableOf("n"), { from: "", to: "\xff" }, 1, true);
    batch.delete(tableOf("n"), key);
    batch.put(tableOf("done"), key, value);
  });
  await store.close();
  return folder;
}

const PLACES = {
  "a folder": async (folder) => ["--store", folder],
  "a running server": async (folder) => ["--host-port", (await openDb({ store: folder })).hostPort],
};

test.each(Object.entries(PLACES))("%s that is sound passes", async (_, flagsFor) => {
  expect(await sandbox().run("check", ...(await flagsFor(await soundFolder())))).toMatchObject({
    status: 0,
    stdout: "Checked 3 entities and 12 index rows: they agree.\n",
    stderr: "",
  });
});

test.each(Object.entries(PLACES))("%s that is damaged fails until it is repaired", async (_, flagsFor) => {
  const { run } = sandbox();
  const flags = await flagsFor(await damagedFolder());
  const found = await run("check", ...flags);
  expect(found.status).toBe(1);
  expect(found.stdout).toContain("1 missing row and 1 stray row");
  expect(found.stdout).toContain("lacks a row in the index of property n");
  expect(found.stdout).toContain("--repair");
  expect(found.stdout).not.toContain("\x1b");

  const json = await run("check", "--json", ...flags);
  expect(json.status).toBe(1);
  expect(JSON.parse(json.stdout)).toMatchObject({ entities: 3, missingRows: 1, strayRows: 1, repairedRows: 0 });

  expect(await run("check", "--repair", ...flags)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Repaired 2 rows"),
  });
  expect(await run("check", ...flags)).toMatchObject({ status: 0, stdout: expect.stringContaining("they agree") });
});

test("no store is ever created", async () => {
  const { run, cwd } = sandbox();
  expectRefusal(await run("check", "--store", "missing"), "There is no Kindred store in missing.");
  expectRefusal(await run("check", "--store", "memory"), "There is no Kindred store");
  expect(existsSync(join(cwd, "missing"))).toBe(false);
  mkdirSync(join(cwd, "empty", "store"), { recursive: true });
  expectRefusal(await run("check", "--store", "empty", "--repair"), "There is no Kindred store");
  expect(readdirSync(join(cwd, "empty", "store"))).toEqual([]);
});

test("a folder that a server holds is left to that server", async () => {
  const { run, start } = sandbox();
  const { hostPort } = await start();
  expectRefusal(await run("check", "--store", ".kindred"), "A server is using .kindred. Leave out --store");
  expectRefusal(await run("check", "--store", ".kindred", "--host-port", hostPort), "cannot be used with");
  expect(await run("check")).toMatchObject({ status: 0 });
});
