// What an export holds, and that all of it comes back.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { TASK_NAMESPACE } from "../../src/protocol/tasks.js";
import { seed } from "../admin/support.js";
import { expectRefusal } from "../cli/support.js";
import { entities, keyIn, LOCAL } from "../data/arbitraries.js";
import { blob, double, inPartition, text } from "../data/support.js";
import { embedded, from, key, range, unindexed, upsert, where } from "../support/db.js";
import { filesIn, FORMATS, openSite } from "./support.js";

const insert = async (site, count = 1) => {
  const { mutationResults } = await site.commit(range(count).map(() => ({ insert: { key: key("New") } })));
  return mutationResults.map(({ key }) => key.path[0].id);
};

describe.each(FORMATS)("in the format %s", (format) => {
  test("random entities come back identical, through the command", async () => {
    const [source, target] = [await openSite(), await openSite({ store: "disk" })];
    const samples = fc.sample(entities(keyIn(...LOCAL), 2), { seed: 20130515, numRuns: 600 });
    await source.call("commit", { singleUseTransaction: {}, mutations: samples.map((upsert) => ({ upsert })) });
    await source.kindred("export", "out", "--format", format);
    await target.kindred("import", join(source.cwd, "out"));
    for (const partition of LOCAL) {
      const expected = await source.all(partition);
      expect(expected.length).toBeGreaterThan(200);
      expect(await target.all(partition)).toEqual(expected);
    }
    await target.rest.expectClean();
  });

  test("the corners of the data model come back to the byte", async () => {
    const [source, target] = [await openSite(), await openSite()];
    let deep = embedded({ end: true });
    for (let depth = 1; depth < 20; depth++) deep = embedded({ in: [deep] });
    await source.put(key("Corner", "\ufeffa"), {
      deep,
      point: { geoPointValue: { latitude: -0, longitude: -0 } },
      "\ufeffmark": "\ufeffmark\u2028\r\n",
      id: '{"id":12345678901234567,"timestampValue":"2023-02-30T"}',
      flags: [unindexed(1), 2, unindexed(3), embedded({ a: unindexed(1), b: [] })],
      "a.b": [null],
      "a.b.c": [1],
      spelt: { ...blob("a"), meaning: 16 },
      blank: { entityValue: { key: {} } },
      vector: unindexed({ arrayValue: { values: [double(-0), unindexed(double(1))] }, meaning: 31 }),
      longest: unindexed("\x01".repeat(1_000_000)),
    });
    await target.importFrom(await source.exportTo(format));
    const bytesOf = async (site) => readFileSync(join(await site.exportTo(), "all_namespaces/all_kinds/output-0"));
    expect((await bytesOf(target)).equals(await bytesOf(source))).toBe(true);
    expect(await target.all()).toEqual(await source.all());
    expect((await target.all())[0].properties.point.geoPointValue).toEqual({ latitude: -0, longitude: -0 });
  });

  test("every key of the source project moves to the target, and no other", async () => {
    const site = await openSite();
    const inProject = (projectId, k, more = {}) => inPartition({ projectId, ...more }, k);
    const keysOf = (project) => ({
      plain: inProject(project, key("A", 1)),
      hidden: unindexed(inProject(project, key("A", 2), { namespaceId: "n" })),
      nested: [{ entityValue: { key: inProject(project, key("B")), properties: {} } }],
      inner: unindexed(embedded({ keys: [inProject(project, key("A", 3), { databaseId: "second" })] })),
      foreign: inProject("third", key("A", 4)),
      text: "demo",
    });
    await site.put(key("Thing", "a"), keysOf("demo"));
    await site.importFrom(await site.exportTo(format), { project: "copy" });
    await site.call("commit", {
      projectId: "copy",
      singleUseTransaction: {},
      mutations: [upsert(key("Thing", "b"), keysOf("copy"))],
    });
    const [moved, written] = await site.all({ projectId: "copy" });
    expect(moved.properties).toEqual(written.properties);
    const filter = where("plain", "=", keysOf("copy").plain);
    expect(await site.ids(from("Thing", { filter }), { projectId: "copy" })).toEqual(["a", "b"]);
  });

  test("it holds each database of the project, and with --all-projects each project", async () => {
    const [source, target] = [await openSite(), await openSite()];
    const places = [{ projectId: "demo" }, { projectId: "demo", databaseId: "second" }, { projectId: "other" }];
    for (const [i, place] of places.entries()) {
      await source.call("commit", {
        ...place,
        singleUseTransaction: {},
        mutations: [upsert(key("Thing", "a"), { i })],
      });
    }
    const held = (site) => Promise.all(places.map((place) => site.all(place)));
    const [first, second, other] = await held(source);

    expect((await source.kindred("export", "one", "--format", format)).stderr).toContain("also holds other");
    await target.kindred("import", join(source.cwd, "one"));
    expect(await held(target)).toEqual([first, second, []]);
    expectRefusal(await target.run("import", join(source.cwd, "one"), "--database", "third"), "several databases");

    await source.kindred("export", "all", "--format", format, "--all-projects");
    await target.server.reset();
    await target.importFrom(join(source.cwd, "all"), { database: "second" });
    expect(await held(target)).toEqual([[], second, []]);
    await target.kindred("import", join(source.cwd, "all"));
    expect(await held(target)).toEqual([first, second, other]);

    await source.kindred("export", "lone", "--format", format, "--all-projects", "--database", "second");
    expect((await target.kindred("import", join(source.cwd, "lone"), "--project", "moved")).stdout).toContain(
      "Project moved, database second",
    );
  });

  test.each(["scattered", "sequential"])("no %s id that was ever given or reserved is given again", async (policy) => {
    const [source, target, fresh] = await Promise.all(range(3).map(() => openSite({ autoIdPolicy: policy })));
    const coming = await insert(fresh, 30);
    const deleted = await insert(source, 10);
    await source.commit(deleted.map((id) => ({ delete: { path: [{ kind: "New", id }] } })));
    await source.call("reserveIds", { keys: [{ path: [{ kind: "Kept", id: coming[20] }] }] });
    const allocated = (await source.call("allocateIds", { keys: range(3).map(() => key("New")) })).keys;

    await target.importFrom(await source.exportTo(format));
    const later = [
      ...(await insert(target, 30)),
      (await target.call("allocateIds", { keys: [key("New")] })).keys[0].path[0].id,
    ];
    const used = [...deleted, coming[20], ...allocated.map(({ path }) => path[0].id)];
    expect(later.filter((id) => used.includes(id))).toEqual([]);
  });

  test("tasks stay out unless they are asked for, and then all come back", async () => {
    const options = { manualTasks: true, taskTarget: "http://127.0.0.1:9" };
    const [source, target] = [await openSite(options), await openSite(options)];
    const partition = { namespaceId: TASK_NAMESPACE };
    await source.commit([
      upsert(key("Thing", 1)),
      upsert(inPartition(partition, key("Outbox", "t")), { url: "/work" }),
    ]);
    const tasks = await source.all(partition);
    expect(tasks).not.toEqual([]);
    expect((await source.kindred("export", "out", "--format", format)).stdout).toContain("of task queues");

    expect((await target.kindred("import", join(source.cwd, "out"))).stderr).toContain("--with-tasks");
    expect([await target.all(partition), await target.all()]).toEqual([[], await source.all()]);
    await target.importFrom(join(source.cwd, "out"), { withTasks: true });
    expect(await target.all(partition)).toEqual(tasks);
  });

  test("both directions filter by kind and namespace", async () => {
    const [source, target] = [await openSite(), await openSite()];
    const keys = ["", "n", "m"].flatMap((namespaceId) =>
      [key("A", 1), key("A", 1, "B", 1), key("C", 1)].map((k) => inPartition({ namespaceId }, k)),
    );
    await source.commit(keys.map((k) => upsert(k)));
    const kindsOf = async (namespaceId) => (await target.all({ namespaceId })).map(({ key }) => key.path.at(-1).kind);
    const filter = ["--kind", "B", "--kind", "C", "--namespace", "(default)", "--namespace", "n"];

    await source.kindred("export", "part", "--format", format, ...filter);
    await target.importFrom(join(source.cwd, "part"));
    expect(await Promise.all(["", "n", "m"].map(kindsOf))).toEqual([["B", "C"], ["B", "C"], []]);

    for (const folder of [join(source.cwd, "part"), await source.exportTo(format)]) {
      await target.server.reset();
      await target.importFrom(folder, { kinds: ["B"], namespaces: ["n"] });
      expect(await Promise.all(["", "n", "m"].map(kindsOf))).toEqual([[], ["B"], []]);
    }
  });

  test("an empty project makes an export that imports as nothing", async () => {
    const site = await openSite();
    expect((await site.importFrom(await site.exportTo(format))).tally.entities).toBe(0);
  });
});

test.each(["scattered", "sequential"])(
  "a bare file's ids are kept from %s ones, in any of its keys",
  async (policy) => {
    const [site, fresh] = await Promise.all(range(2).map(() => openSite({ autoIdPolicy: policy })));
    const ids = await insert(fresh, 3);
    const keyOf = (...ids) => ({ path: ids.map((id) => ({ kind: "Old", id })) });
    for (const [i, line] of [{ key: keyOf(ids[0]) }, { key: keyOf(ids[2], "-1") }].entries()) {
      await site.kindred("import", site.file("a.jsonl", JSON.stringify(line)));
      expect(await insert(site), `file ${i}`).not.toContain(ids[2 * i]);
    }
    const dangling = (await insert(fresh, 3)).at(1);
    const line = { key: key("Old", "a"), properties: { to: { keyValue: keyOf(dangling) } } };
    await site.kindred("import", site.file("a.jsonl", JSON.stringify(line)));
    expect(await insert(site, 5)).not.toContain(dangling);
  },
);

test("a managed export is laid out as Google's, and awkward kinds get numbers", async () => {
  const site = await openSite();
  const kinds = ["../up", "Task", "task", text(1500), "日本"];
  await site.commit(kinds.map((kind) => upsert(key(kind, 1))));
  const folder = await site.exportTo("managed", { kinds });
  expect(filesIn(folder).filter((file) => !file.endsWith("output-0"))).toEqual([
    "all_namespaces/kind_Task/all_namespaces_kind_Task.export_metadata",
    "backup.overall_export_metadata",
    ...[0, 2, 3, 4].map((n) => `export${n}/export${n}.export_metadata`),
    "kindred/ids.ndjson",
    "kindred/manifest.json",
  ]);
  expect(readFileSync(join(folder, "backup.overall_export_metadata"), "hex")).toMatch(/^b86d444e01000133/);
  expect((await site.importFrom(folder, { project: "copy" })).tally.entities).toBe(5);
  expect((await site.importFrom(join(folder, "all_namespaces/kind_Task"))).tally.entities).toBe(1);
});

test("an export names a kind that it was asked for and did not find", async () => {
  const { stderr } = await (await openSite()).kindred("export", "out", "--kind", "Tsak");
  expect(stderr).toContain('No entity of the kind "Tsak" was exported.');
});

test("an import that is killed can be run again", async () => {
  const [source, target] = [await openSite(), await openSite()];
  await seed(source, "Item", 6000, (id) => ({ id }));
  const folder = await source.exportTo();
  const importing = target.launch("import", folder);
  await expect.poll(() => target.get(key("Item", 1)), { timeout: 20_000, interval: 1 }).toBeDefined();
  await importing.stop("SIGKILL");
  await target.kindred("import", folder);
  expect(await target.all()).toEqual(await source.all());
  await target.rest.expectClean();
});
