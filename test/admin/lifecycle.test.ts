import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { progressOf } from "../../src/index/builder.js";
import { listIndexes } from "../../src/index/catalogue.js";
import { openStore } from "../../src/store/open-store.js";
import { tablesOf, withSnapshot } from "../../src/store/store.js";
import { and, connect, from, key, openDb, range, refused, STORES, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { startKindred } from "../support/process.js";
import { adminIndex, index, indexFileWith, PATIENTLY, restClient, seed, yamlOf } from "./support.js";

const BY_DUE = ["Task", "done", "-due"];
const OPEN_TASKS = from("Task", { filter: where("done", "=", false), order: ["-due"], select: ["__key__"] });
const task = (id) => ({ done: id % 2 === 0, due: id });
const oddDownFrom = (count) => range(count / 2).map((i) => count - 1 - 2 * i);
const read = (path) => readFileSync(path, "utf8");

/** Looks into a folder that no server holds. */
async function inspect(folder, look) {
  const store = await openStore(folder);
  return withSnapshot(store, look).finally(() => store.close());
}

describe("a build", () => {
  test.each(STORES)("on %s, with writes going on, ends equal to the entities", async (store) => {
    const db = await openDb({ store, requireIndexes: true });
    const rest = restClient(db.hostPort);
    const count = 10_000;
    await seed(db, "Task", count, task);
    const model = new Map(range(count).map((i) => [i + 1, task(i + 1)]));

    const { name } = await rest.begin(adminIndex(...BY_DUE));
    let rounds = 0;
    for (let step = 0; !(await rest.send("GET", `/v1/${name}`)).done; rounds++) {
      // The stride is a prime, so writes land before and behind the build, and past the last entity.
      const mutations = range(100).map(() => {
        const id = ((++step * 7919) % (count + 1000)) + 1;
        if (step % 3 === 0) model.delete(id);
        else model.set(id, { done: step % 4 === 0, due: count + step });
        return model.has(id) ? upsert(key("Task", id), model.get(id)) : { delete: key("Task", id) };
      });
      await db.commit(mutations);
    }
    expect(rounds).toBeGreaterThan(0);
    const open = [...model].filter(([, { done }]) => !done).sort(([, a], [, b]) => b.due - a.due);
    expect(await db.ids(OPEN_TASKS)).toEqual(open.map(([id]) => id));
    expect(await rest.expectClean()).toMatchObject({ entities: model.size });
  });

  test.each([
    ["SIGKILL", []],
    ["SIGKILL", ["--require-indexes"]],
    ["SIGTERM", []],
  ])("goes on after %s %j, serves no part of an answer, and keeps its operation", async (signal, flags) => {
    const folder = tempDir();
    async function start() {
      const kindred = await startKindred(["--store", folder, ...flags], { cwd: folder, env: { TMPDIR: folder } });
      onTestFinished(() => kindred.stop());
      return { kindred, db: connect(kindred.hostPort), rest: restClient(kindred.hostPort) };
    }
    const count = 20_000;
    const first = await start();
    await seed(first.db, "Task", count, task);
    const { name } = await first.rest.begin(adminIndex(...BY_DUE));
    while (!(await first.rest.send("GET", `/v1/${name}`)).metadata.progressEntities.workCompleted);
    await first.kindred.stop(signal);

    const progress = await inspect(folder, async (reader) => progressOf(reader, (await listIndexes(reader))[0]));
    expect(progress.state).toBe("building");
    expect(progress.entities).toBeGreaterThan(0);

    const { db, rest } = await start();
    let ids;
    while (!ids) {
      ids = await db.ids(OPEN_TASKS).catch((error) => {
        expect([flags, error.message]).toEqual([["--require-indexes"], expect.stringContaining("not ready to serve")]);
      });
    }
    expect(ids).toEqual(oddDownFrom(count));
    expect(await rest.wait({ name })).toMatchObject({
      done: true,
      response: { state: "READY" },
      metadata: { progressEntities: { workCompleted: String(count) } },
    });
    expect(await rest.sources()).toEqual(["admin"]);
    await rest.expectClean();
  });
});

test("a deleted index leaves no rows, in any namespace", async () => {
  const db = await openDb({ store: "disk" });
  const rest = restClient(db.hostPort);
  await seed(db, "Task", 2500, task);
  await db.put({ ...key("Task", 1), partitionId: { namespaceId: "other" } }, task(1));
  const { indexRows } = await rest.expectClean();
  const { indexId } = await rest.create(adminIndex(...BY_DUE));
  await db.ids(OPEN_TASKS);
  expect(await rest.expectClean()).toMatchObject({ indexRows: indexRows + 2501 });

  await rest.wait(await rest.send("DELETE", `/v1/projects/demo/indexes/${indexId}`));
  expect(await rest.expectClean()).toMatchObject({ indexRows });
  await db.server.close();
  await inspect(db.store, async (reader) => {
    for await (const table of tablesOf(reader, "")) {
      expect(table).not.toContain(indexId);
      expect(["!catalogue", "!builds", "!used"]).not.toContain(table);
    }
  });
});

describe("the index file", () => {
  const MARKER = "\n# AUTOGENERATED\n";
  const BROKEN = "indexes:\n- kind: Task\n  properties:\n  - name: done\n    direction: sideways\n";

  test("is reloaded when it changes", async () => {
    const indexFile = indexFileWith("indexes:\n");
    const db = await openDb({ indexFile, requireIndexes: true });
    const rest = restClient(db.hostPort);
    await seed(db, "Task", 4, task);
    await refused(db.ids(OPEN_TASKS), "no matching index found", "FAILED_PRECONDITION");

    writeFileSync(indexFile, yamlOf(index(...BY_DUE)));
    await expect.poll(() => db.ids(OPEN_TASKS), PATIENTLY).toEqual([3, 1]);
    const listed = await rest.list();

    // As in production, the index is listed until a clean-up. But a deployment of this file would lack it.
    writeFileSync(indexFile, "indexes:\n");
    expect(await rest.sources()).toEqual(["removed"]);
    await refused(db.ids(OPEN_TASKS), "no matching index found", "FAILED_PRECONDITION");
    await db.put(key("Task", 5), task(5));

    writeFileSync(indexFile, yamlOf(index(...BY_DUE)));
    await expect.poll(() => db.ids(OPEN_TASKS), PATIENTLY).toEqual([5, 3, 1]);
    expect(await rest.list()).toEqual(listed);
  });

  test("if broken at the start, is refused with its line", async () => {
    const indexFile = indexFileWith(BROKEN);
    await expect(openDb({ indexFile })).rejects.toThrow(`${indexFile}:5: "direction" is "sideways"`);
    expect(read(indexFile)).toBe(BROKEN);
  });

  test("if broken later, is logged with its line and not overwritten, and the indexes stay", async () => {
    const indexFile = indexFileWith(yamlOf(index(...BY_DUE)) + MARKER);
    const db = await openDb({ indexFile });
    const rest = restClient(db.hostPort);
    await seed(db, "Task", 4, task);
    const listed = await rest.list();

    writeFileSync(indexFile, BROKEN + MARKER);
    await expect.poll(() => db.logged.join("\n"), PATIENTLY).toContain(`${indexFile}:5: "direction" is "sideways"`);
    expect(await rest.list()).toEqual(listed);
    expect(await db.ids(OPEN_TASKS)).toEqual([3, 1]);
    expect(await db.ids(from("Task", { order: ["done", "due"] }))).toEqual([1, 3, 2, 4]);
    expect(read(indexFile)).toBe(BROKEN + MARKER);
    expect((await rest.sources()).sort()).toEqual(["automatic", "written"]);
  });

  test("gains an index only when it does not serve a query, merges counted", async () => {
    const written = `# Mine.\n${yamlOf(index("Task", "done", "-due"), index("Task", "owner", "-due"))}${MARKER}`;
    const indexFile = indexFileWith(written);
    const db = await openDb({ indexFile });
    await seed(db, "Task", 4, (id) => ({ ...task(id), owner: "ann", size: 1 }));
    const [open, anns, small] = [where("done", "=", false), where("owner", "=", "ann"), where("size", "=", 1)];

    expect(await db.ids(from("Task", { filter: and(open, anns), order: ["-due"] }))).toEqual([3, 1]);
    expect(await db.ids(from("Task", { filter: and(open, anns, small) }))).toEqual([1, 3]);
    expect(await db.ids(from("Task", { order: ["-due"] }))).toEqual([4, 3, 2, 1]);
    expect(read(indexFile)).toBe(written);

    const query = from("Task", { filter: and(open, anns, small), order: ["-due"] });
    expect(await Promise.all(range(4).map(() => db.ids(query)))).toEqual(Array(4).fill([3, 1]));
    expect(read(indexFile).startsWith(written)).toBe(true);
    expect(read(indexFile).slice(written.length).trim()).toBe(
      "- kind: Task\n  properties:\n  - name: size\n  - name: due\n    direction: desc",
    );
    expect(await restClient(db.hostPort).sources()).toEqual(["written", "written", "generated"]);
  });

  test("is never edited under --require-indexes, whose advice works when it is pasted", async () => {
    const indexFile = indexFileWith(`indexes:\n${MARKER}`);
    const db = await openDb({ indexFile, requireIndexes: true });
    await db.seed("yes", { a: { "no: #1": 1, 期限: 2 }, b: { "no: #1": 1, 期限: 3 } });
    const query = from("yes", { filter: where("no: #1", "=", 1), order: ["-期限"] });
    const { status, message } = await db.ids(query).catch((error) => error);
    const [heading, ...yaml] = message.split("\n");
    expect([status, heading]).toEqual(["FAILED_PRECONDITION", "no matching index found. recommended index is:"]);
    expect(read(indexFile)).toBe(`indexes:\n${MARKER}`);

    writeFileSync(indexFile, `indexes:\n${yaml.join("\n")}`);
    await expect.poll(() => db.ids(query), PATIENTLY).toEqual(["b", "a"]);
  });

  test("if removed, is not taken for empty by the overview", async () => {
    const indexFile = indexFileWith(yamlOf(index(...BY_DUE)));
    const rest = restClient((await openDb({ indexFile })).hostPort);
    rmSync(indexFile);
    expect((await rest.send("GET", "/kindred/projects/demo/indexes")).indexFile).toMatchObject({ exists: false });
  });
});

describe.each(STORES)("on %s", (store) => {
  /** A server whose one composite index has this source. An automatic one comes with the query that needs it. */
  async function openWith(source, definition, query) {
    const entry = yamlOf(definition);
    const text = { written: entry, generated: entry.replace("\n", "\n# AUTOGENERATED\n") }[source];
    const db = await openDb({ store, indexFile: text && indexFileWith(text) });
    if (source === "automatic") await db.ids(query);
    expect(await restClient(db.hostPort).sources()).toEqual([source]);
    return db;
  }

  test.each([
    ["written", ["first by name", "first by family"]],
    ["generated", ["first by family", "first by name"]],
    ["automatic", ["first by family", "first by name"]],
  ])("with a %s index, an open order gives %j", async (source, expected) => {
    const db = await openWith(source, index("Person", "name", "family"), from("Person", { order: ["name", "family"] }));
    await db.seed("Person", {
      "first by name": { name: "Arya", family: "Stark" },
      "first by family": { name: "Tyrion", family: "Lannister" },
    });
    expect(await db.ids(from("Person", { select: ["name", "family"] }))).toEqual(expected);
  });

  const LISTS = index("Post", "tags", "readers");
  const BY_READER = from("Post", { filter: where("tags", "=", 7), order: ["readers"] });
  const LONG = { tags: range(200), readers: range(200) };

  test.each(["automatic", "generated"])(
    "a %s index over two long lists neither fails a write nor explodes",
    async (source) => {
      const db = await openWith(source, LISTS, BY_READER);
      await db.seed("Post", { long: LONG, short: { tags: [7], readers: [-1] }, other: { tags: [8], readers: [0] } });
      expect(await db.ids(BY_READER)).toEqual(["short", "long"]);
      expect((await restClient(db.hostPort).expectClean()).indexRows).toBeLessThan(1000);
    },
  );

  test("a written index over two long lists fails the write, as in production", async () => {
    const db = await openWith("written", LISTS);
    await refused(db.put(key("Post", "long"), LONG), "Too many indexed properties");
    expect(await db.get(key("Post", "long"))).toBeUndefined();
  });
});
