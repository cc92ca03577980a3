// Exports and imports that the server does itself: on request, at its start and at its end.
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TASK_NAMESPACE } from "../../src/protocol/tasks.js";
import { startServer } from "../../src/server/index.js";
import { adminClient, PATIENTLY, seed } from "../admin/support.js";
import { countTasks, expectRefusal, insertTask, post, sandbox } from "../cli/support.js";
import { inPartition } from "../data/support.js";
import { from, key, range, refused, upsert } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { openSite, OVERALL, SHARD } from "./support.js";

async function siteWithTasks(options = {}) {
  const site = await openSite(options);
  await site.seed("Task", { a: { n: 1 }, b: { n: 2 } });
  await site.put(key("Note", 1));
  return site;
}

const exportBy = (site, body) => site.rest.send("POST", "/v1/projects/demo:export", body);
const importBy = (site, body) => site.rest.send("POST", "/v1/projects/copy:import", body);

test("Google's admin client exports, imports and follows the operations", async () => {
  const site = await siteWithTasks();
  const admin = adminClient(site.hostPort);
  const request = {
    projectId: "demo",
    outputUrlPrefix: "out",
    labels: { why: "test" },
    entityFilter: { kinds: ["Task"] },
  };
  const [exporting] = await admin.exportEntities(request);
  const [{ outputUrl }, metadata] = await exporting.promise();
  const [name] = readdirSync(join(site.cwd, "out"));
  expect(outputUrl).toBe(join(site.cwd, "out", name, `${name}.overall_export_metadata`));
  expect(metadata.toJSON()).toMatchObject({
    common: { operationType: "EXPORT_ENTITIES", state: "SUCCESSFUL", labels: { why: "test" }, endTime: {} },
    progressEntities: { workCompleted: "2", workEstimated: "2" },
    entityFilter: { kinds: ["Task"] },
    outputUrlPrefix: "out",
  });

  const [importing] = await admin.importEntities({ projectId: "copy", inputUrl: outputUrl });
  expect((await importing.promise())[1].toJSON()).toMatchObject({
    common: { state: "SUCCESSFUL" },
    inputUrl: outputUrl,
  });
  expect(await site.ids(from(undefined), { projectId: "copy" })).toEqual(["a", "b"]);

  const list = async () => (await site.rest.send("GET", "/v1/projects/demo/operations")).operations ?? [];
  expect(await list()).toMatchObject([{ name: exporting.name, done: true, response: { outputUrl } }]);
  await site.rest.send("DELETE", `/v1/${exporting.name}`);
  expect(await list()).toEqual([]);
});

test("the legacy emulator's requests are answered when they are done", async () => {
  const site = await siteWithTasks();
  const { response, done } = await exportBy(site, { output_url_prefix: `${site.cwd}/` });
  expect([done, response.outputUrl]).toEqual([
    true,
    expect.stringMatching(/\/(\d{4}-[\dT_-]+)\/\1\.overall_export_metadata$/),
  ]);
  await importBy(site, {
    input_url: `file://${response.outputUrl}`,
    entity_filter: { kinds: ["Note"], namespace_ids: [""] },
  });
  expect(await site.ids(from(undefined), { projectId: "copy" })).toEqual([1]);
});

test("the Firestore emulator's requests work, and name a database", async () => {
  const site = await siteWithTasks();
  const send = (verb, body) => site.rest.send("POST", `/emulator/v1/projects/demo:${verb}`, body);
  const body = { database: "projects/demo/databases/", export_directory: site.cwd, export_name: "saved" };
  expect(await send("export", body)).toEqual({});
  await refused(send("export", body), "never overwrites", "ALREADY_EXISTS");
  await refused(send("export", { ...body, export_name: "../x" }), "must not be a path");
  await refused(send("export", { ...body, export_name: ".." }), "leads outside", "PERMISSION_DENIED");
  await refused(send("export", { ...body, database: "demo" }), "projects/P/databases/D");
  const exportDirectory = join(site.cwd, "saved/saved.overall_export_metadata");
  expect(await send("import", { database: "projects/copy/databases/second", exportDirectory })).toEqual({});
  expect(await site.all({ projectId: "copy", databaseId: "second" })).toHaveLength(3);
});

test("an import shows its progress and can be cancelled, and its operation outlasts a restart", async () => {
  const source = await openSite();
  await seed(source, "Item", 3000, () => ({}));
  const site = await openSite({ store: "disk" });
  cpSync(await source.exportTo(), join(site.cwd, "in"), { recursive: true });
  // An older transaction's lock holds the import's first batch up.
  const transaction = await site.begin();
  await site.get(key("Item", 1), { transaction });
  const importing = site.rest.send("POST", "/v1/projects/demo:import", { inputUrl: "in" });
  const list = async (of = site) => (await of.rest.send("GET", "/v1/projects/demo/operations")).operations ?? [];
  await expect.poll(list, PATIENTLY).toMatchObject([{ metadata: { common: { state: "PROCESSING" } } }]);
  const [{ name, metadata }] = await list();
  expect(metadata.progressEntities.workEstimated).toBe("3000");
  await site.rest.send("POST", `/v1/${name}:cancel`);
  await site.call("rollback", { transaction });
  await refused(importing, "safe to run the import again", "CANCELLED");
  await site.server.close();
  expect(await list(await openSite({ store: site.store }))).toMatchObject([
    { done: true, error: { code: 1 }, metadata: { common: { state: "CANCELLED" } } },
  ]);
});

describe("a request reaches no file", () => {
  test("without a configured folder", async () => {
    const site = await openSite({ transferDir: undefined });
    await refused(exportBy(site, { outputUrlPrefix: join(site.cwd, "out") }), "--transfer-dir", "FAILED_PRECONDITION");
    await refused(importBy(site, { inputUrl: await site.exportTo() }), "--transfer-dir", "FAILED_PRECONDITION");
  });

  test("outside it, by a path or by a link", async () => {
    const site = await siteWithTasks();
    const [outside, empty] = [await site.exportTo(), tempDir()];
    symlinkSync(empty, join(site.cwd, "empty"));
    symlinkSync(outside, join(site.cwd, "linked"));
    symlinkSync(join(empty, "absent"), join(site.cwd, "dangling"));
    cpSync(outside, join(site.cwd, "partly"), { recursive: true });
    renameSync(join(site.cwd, "partly", SHARD), join(site.cwd, "unused"));
    symlinkSync(join(outside, SHARD), join(site.cwd, "partly", SHARD));

    for (const outputUrlPrefix of [empty, "../x", `${site.cwd}-twin`, "empty", "empty/a/b"]) {
      await refused(exportBy(site, { outputUrlPrefix }), "leads outside", "PERMISSION_DENIED");
    }
    for (const outputUrlPrefix of ["dangling", "dangling/a"])
      await expect(exportBy(site, { outputUrlPrefix })).rejects.toThrow();
    for (const inputUrl of [outside, join(outside, "absent"), "linked", `linked/${OVERALL}`, "partly"]) {
      await refused(importBy(site, { inputUrl }), "leads outside", "PERMISSION_DENIED");
    }
    expect([readdirSync(empty), await site.all({ projectId: "copy" }), site.logged]).toEqual([[], [], []]);
  });

  test("in a bucket, and is told how to copy it", async () => {
    const site = await openSite();
    const inputUrl = "gs://bucket/2024/2024.overall_export_metadata";
    await refused(importBy(site, { inputUrl }), "gcloud storage cp --recursive gs://bucket/2024 .");
    await refused(exportBy(site, { outputUrlPrefix: "gs://bucket/$(id)" }), "FOLDER gs://BUCKET/PATH");
    expectRefusal(await site.run("import", inputUrl), "gcloud storage cp");
    await refused(importBy(site, { inputUrl: "absent" }), "does not exist", "NOT_FOUND");
    await refused(
      exportBy(site, { outputUrlPrefix: "a", entityFilter: { kinds: range(101).map(String) } }),
      "100 combinations",
    );
  });
});

describe("--import-data", () => {
  test("seeds every project at its first call, and again after a reset", async () => {
    const importData = await (await siteWithTasks()).exportTo();
    const site = await openSite({ importData });
    await site.commit([{ delete: key("Task", "a") }]);
    expect(await site.ids(from("Task"))).toEqual(["b"]);
    expect(await Promise.all(range(2).map(() => site.ids(from("Task"), { projectId: "any" })))).toEqual([
      ["a", "b"],
      ["a", "b"],
    ]);
    await site.server.reset();
    expect(await site.ids(from("Task"))).toEqual(["a", "b"]);
  });

  test("overwrites nothing in a store on disk at a later start, wherever the export then is", async () => {
    const source = await siteWithTasks();
    const own = { projectId: "own" };
    const before = await openSite({ store: "disk" });
    await before.call("commit", { ...own, singleUseTransaction: {}, mutations: [upsert(key("Task", "a"))] });
    await before.server.close();
    const first = await openSite({ importData: await source.exportTo(), store: before.store });
    await first.put(key("Task", "a"), { n: 9 });
    await first.server.close();

    const second = await openSite({ importData: await source.exportTo(), store: before.store });
    expect(await second.table("Task")).toEqual({ a: { n: 9 }, b: { n: 2 } });
    expect(await second.all(own)).toEqual([{ key: inPartition(own, key("Task", "a")) }]);
    expect(second.logged).toEqual([expect.stringContaining("use kindred import")]);
  });

  test("stops the start if the export is bad", async () => {
    const { run, cwd } = sandbox();
    expectRefusal(
      await run("start", "--store=memory", "--host-port=:0", "--seed_from_export", "absent"),
      "--import-data: absent does not exist",
    );
    await expect(startServer({ importData: cwd })).rejects.toThrow("There is no export in");
    await expect(startServer({ exportOnExit: join(cwd, ".."), exportName: "project" })).rejects.toThrow(
      "never overwrites",
    );
  });
});

describe("--export-on-exit", () => {
  test("with --import-data keeps data from run to run, as Google's manual has it", async () => {
    const { start, cwd } = sandbox();
    const flags = ["--database-mode=datastore-mode", "--import-data=data", "--export-on-exit=data"];
    const ids = [];
    for (const stop of ["SIGINT", "shutdown", "SIGTERM"]) {
      const server = await start(...flags);
      expect(await countTasks(server.hostPort)).toBe(ids.length);
      ids.push(await insertTask(server.hostPort));
      if (stop === "shutdown") await post(server.hostPort, "/shutdown");
      expect((await (stop === "shutdown" ? server.exited : server.stop(stop))).status).toBe(0);
      // As a kill during the export would leave it.
      mkdirSync(join(cwd, "data/9999/UNFINISHED-EXPORT"), { recursive: true });
    }
    expect([new Set(ids).size, readdirSync(join(cwd, "data")).length]).toEqual([3, 4]);
  });

  test("keeps every project in its place, and the pending tasks", async () => {
    const folder = join(tempDir(), "data");
    const options = {
      importData: folder,
      exportOnExit: folder,
      project: "third",
      manualTasks: true,
      taskTarget: "http://127.0.0.1:9",
    };
    const tasks = { namespaceId: TASK_NAMESPACE };
    const first = await siteWithTasks(options);
    await first.commit([upsert(inPartition(tasks, key("Outbox", "t")), { url: "/work" })]);
    const held = (site) => Promise.all([{}, tasks, { projectId: "third" }].map(site.all));
    const before = await held(first);
    await first.server.close();
    const second = await openSite({ ...options, exportName: "named" });
    expect(await held(second)).toEqual(before);
    await second.server.close();
    expect(existsSync(join(folder, "named/named.overall_export_metadata"))).toBe(true);
  });
});
