import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromJson, toBinary } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import { toBuffer, toBytes } from "../../src/protocol/bytes.js";
import { Datastore } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { embedded, entity, from, idOf, key, range, refused, STORES, unindexed, upsert, value } from "../support/db.js";
import { tempDir, tempFile } from "../support/files.js";
import { asking, openRoutes } from "./support.js";

const MODES = ["current", "classic"];
const numbered = (count, properties = (n) => ({ n })) =>
  range(count).map((i) => upsert(key("Item", i + 1), properties(i + 1)));
const inPartition = (partitionId, ...parts) => ({ ...key(...parts), partitionId });

describe("the web app's files", () => {
  test("come with a policy that allows nothing inline, nothing from elsewhere and no framing", async () => {
    const { db } = await openRoutes();
    const response = await fetch(`http://${db.hostPort}/console?kind=Task`);
    expect(response.url).toBe(`http://${db.hostPort}/console/?kind=Task`);
    const policy = response.headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|data:|https?:/);

    const names = [...(await response.text()).matchAll(/(?:href|src)="([^"]+)"/g)].map(([, name]) => name);
    expect(names).toHaveLength(3);
    for (const name of names) {
      const { status, headers } = await fetch(new URL(name, response.url));
      expect([status, headers.get("content-security-policy")]).toEqual([200, policy]);
    }
  });

  test.each(["missing.js", "..%2Fkindred.js", "a/b"])("do not include %s", async (name) => {
    const { db } = await openRoutes();
    expect((await fetch(`http://${db.hostPort}/console/${name}`)).status).toBe(404);
  });

  test("need no token, and every route with data needs one", async () => {
    const { db, ask } = await openRoutes({ tokenFile: tempFile("secret\n") });
    expect((await fetch(`http://${db.hostPort}/console/traces`)).status).toBe(200);
    const queue = "projects/demo/queues/default";
    const indexes = ["projects/demo/indexes", "projects/demo/indexes/a/size"];
    const names = ["projects", "databases", "namespaces", "kinds"];
    for (const path of ["server", ...names, ...indexes, "projects/demo/queues", `${queue}/tasks`, `${queue}/tasks/a`]) {
      await refused(ask(path), "needs a token", "UNAUTHENTICATED");
    }
    for (const path of ["page", "count", "scan", "weigh", `${queue}:purge`, `${queue}/tasks/a:run`]) {
      await refused(ask(path, {}), "needs a token", "UNAUTHENTICATED");
    }
  });
});

test.each(STORES)("names are those that hold entities, in %s", async (store) => {
  const { db, ask } = await openRoutes({ store });
  const write = (projectId, databaseId, namespaceId, operation = (key) => upsert(key)) => {
    const mutations = [operation(inPartition({ projectId, databaseId, namespaceId }, "Task", "a"))];
    return db.call("commit", { projectId, databaseId, mode: "NON_TRANSACTIONAL", mutations });
  };
  const emptied = [
    ["demo", "", "a"],
    ["demo", "gone", ""],
    ["gone", "", ""],
  ];
  for (const place of [
    ["demo", "", "b"],
    ["demo", "", "c"],
    ["demo", "second", ""],
    ["other", "only", "n"],
    ...emptied,
  ]) {
    await write(...place);
  }
  for (const place of emptied) await write(...place, (key) => ({ delete: key }));
  await db.commit(["Apple", "Grape", "日本"].map((kind) => upsert(key(kind, 1))));

  expect(await ask("projects")).toEqual({ names: ["demo", "other"], more: false });
  expect((await ask("databases?project=demo")).names).toEqual(["", "second"]);
  expect(await ask("namespaces?project=demo&limit=2")).toEqual({ names: ["", "b"], more: true });
  expect((await ask("kinds?project=demo")).names).toEqual(["Apple", "Grape", "日本"]);
  expect((await ask("kinds?project=demo&search=aP")).names).toEqual(["Apple", "Grape"]);
  await refused(ask("kinds?project=demo&namespace=a%20b"), "Illegal string");
  await refused(ask("projects?limit=0"), '"limit" must be');
});

describe.each(MODES)("a page, in %s mode", (mode) => {
  test("keeps to the query's own limit and offset, by cursor and by offset alike", async () => {
    const { db, ask } = await openRoutes({ mode });
    await db.commit(numbered(12));
    const request = asking("SELECT * FROM Item ORDER BY n DESC LIMIT 6 OFFSET 2");
    const first = await ask("page", { request, size: 4 });
    const second = await ask("page", { request, size: 4, cursor: first.cursor, position: 4 });
    expect([first.rows.map(idOf), second.rows.map(idOf), second.cursor]).toEqual([[10, 9, 8, 7], [6, 5], undefined]);
    expect(await ask("page", { request, size: 4, position: 4 })).toEqual(second);
    expect(await ask("count", { request })).toEqual({ count: 6 });
    expect(await ask("count", { request: asking("SELECT * FROM Item WHERE n > 3") })).toEqual({ count: 9 });
  });

  test("gives each entity the cost that deleting it is billed, and explains itself", async () => {
    const indexFile = join(tempDir(), "index.yaml");
    writeFileSync(indexFile, "indexes:\n- kind: Item\n  ancestor: yes\n  properties:\n  - name: a\n  - name: b\n");
    const { db, ask } = await openRoutes({ mode, indexFile });
    const child = key("Box", 1, "Item", 1);
    const properties = { a: [1, 2, 2], b: ["x", unindexed("y")], c: embedded({ d: 1 }), e: [] };
    await db.put(child, properties);
    const { rows, explanation } = await ask("page", {
      request: { ...asking(from("Item")), explainOptions: { analyze: true } },
      size: 5,
    });
    expect(explanation).toMatchObject({
      indexes: ["(__name__ ASC)"],
      operations: { classic: { reads: 2 }, current: { reads: 1 } },
    });

    const draft = entity(inPartition({ projectId: "demo" }, "Box", 1, "Item"), properties);
    expect(await ask("weigh", { entity: draft })).toEqual(rows[0].weight);
    const { metadata } = await db.commit([{ delete: child }]);
    expect(metadata["kindred-billing"]).toContain(`classic;reads=0;writes=${rows[0].weight.writes};`);
  });

  test("leaves the index file and the traces as they are", async () => {
    const indexFile = join(tempDir(), "index.yaml");
    writeFileSync(indexFile, "indexes:\n");
    const { db, ask } = await openRoutes({ mode, indexFile });
    await db.commit(numbered(3, (n) => ({ n, odd: n % 2 })));
    const { rows } = await ask("page", {
      request: asking("SELECT * FROM Item WHERE odd = 1 ORDER BY n DESC"),
      size: 5,
    });
    expect(rows.map(idOf)).toEqual([3, 1]);
    expect(readFileSync(indexFile, "utf8")).toBe("indexes:\n");
    const { byCall } = await (await fetch(`http://${db.hostPort}/kindred/traces`)).json();
    expect(byCall.map(({ name }) => name)).toEqual(["Commit"]);
  });
});

test("a page of large entities is whole, and small", async () => {
  const { db, ask } = await openRoutes();
  const properties = { text: unindexed("a" + "é".repeat(450_000)), list: range(1000), zero: { doubleValue: -0 } };
  for (const mutation of numbered(7, () => properties)) await db.commit([mutation]);
  const page = await ask("page", { request: asking(from("Item")), size: 6 });
  expect(page.rows.map(idOf)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(JSON.stringify(page).length).toBeLessThan(10_000);
  expect(page.rows[0].properties).toMatchObject({
    text: { stringValue: expect.stringMatching(/^aé+$/), fullLength: 900_001, excludeFromIndexes: true },
    list: { fullLength: 1000 },
    zero: { doubleValue: "-0" },
  });
});

test("a page can be an aggregation, a projection or metadata", async () => {
  const { db, ask } = await openRoutes();
  await db.commit(numbered(3));
  const rowsOf = async (gql) => (await ask("page", { request: asking(gql), size: 5 })).rows;
  expect(await rowsOf("SELECT SUM(n) AS total FROM Item;")).toEqual([{ properties: { total: value(6) } }]);
  expect((await rowsOf("SELECT n FROM Item")).map(({ weight }) => weight)).toEqual([undefined, undefined, undefined]);
  expect((await rowsOf("SELECT * FROM __kind__")).map(idOf)).toEqual(["Item"]);
});

test("a scan compares unindexed values as an index would, and goes on from where it stopped", async () => {
  const { db, ask } = await openRoutes();
  const mixed = [1, 5, 2.5, "Ünï", null, true, [0, 9]];
  const hide = (x) => (Array.isArray(x) ? x.map(unindexed) : unindexed(x));
  await db.commit(
    numbered(1200, (n) => {
      const x = mixed[n % mixed.length];
      return n % 100 === 0 ? {} : { shown: x, hidden: hide(x), box: [unindexed(embedded({ "a.b": x }))] };
    }),
  );
  async function scan(name, operator, operand) {
    const [ids, conditions] = [[], [{ name, operator, value: value(operand) }]];
    for (let step = { cursor: "" }, scanned = 0; ;) {
      step = await ask("scan", { request: asking(from("Item")), conditions, size: 300, cursor: step.cursor });
      ids.push(...step.rows.map(idOf));
      scanned += step.scanned;
      if (!step.cursor) return (expect(scanned).toBe(1200), ids);
    }
  }
  for (const operator of ["=", "!=", "<", ">="]) {
    const { batch } = await db.call("runQuery", asking(`SELECT __key__ FROM Item WHERE shown ${operator} 5`));
    const indexed = batch.entityResults.map(({ entity }) => idOf(entity)).sort((a, b) => a - b);
    expect(await scan("hidden", operator, 5)).toEqual(indexed);
    expect(await scan("box.a.b", operator, 5)).toEqual(indexed);
  }
  expect(await scan("hidden", "contains", "üN")).toEqual(await scan("shown", "=", "Ünï"));
  expect(await scan("hidden", "missing", null)).toEqual(range(12).map((i) => (i + 1) * 100));
});

test.each(MODES)("a save keeps the bits of the NaNs that it leaves alone, in %s mode", async (mode) => {
  const { db, ask } = await openRoutes({ mode });
  const at = inPartition({ projectId: "demo" }, "A", 1);
  const nan = { doubleValue: "NaN" };
  const withN = (n) => entity(at, { n, alone: nan, list: [n, unindexed(nan)], box: embedded({ deep: [nan] }) });
  const [usual, ofGo] = ["\0\0\0\0\0\0\xf8\x7f", "\x01\0\0\0\0\0\xf8\x7f"];
  async function send(method, json, edit = (bytes) => bytes) {
    const { input } = Datastore.method[method];
    const body = toBuffer(edit(toBytes(toBinary(input, fromJson(input, JSON.parse(JSON.stringify(json)))))));
    const init = { method: "POST", headers: { "content-type": "application/x-protobuf" }, body };
    const response = await fetch(`http://${db.hostPort}/v1/projects/demo:${method}`, init);
    return toBytes(new Uint8Array(await response.arrayBuffer()));
  }
  const commit = { mode: "NON_TRANSACTIONAL", mutations: [{ upsert: withN(1) }] };
  await send("commit", commit, (bytes) => bytes.replaceAll(usual, ofGo));
  const [{ version: baseVersion }] = (await db.call("lookup", { keys: [at] })).found;

  await ask("projects/demo/save", { entity: withN(2), baseVersion });
  const late = await ask("projects/demo/save", { entity: withN(3), baseVersion });
  expect(late.mutationResults).toMatchObject([{ conflictDetected: true }]);
  expect((await db.call("lookup", { keys: [at] })).found[0].entity.properties).toEqual(withN(2).properties);
  expect((await send("lookup", { keys: [at] })).split(ofGo)).toHaveLength(4);
});

test.each([
  ["projects/demo/save", { entity: entity(key("A", 1), {}) }, '"baseVersion" must be'],
  ["projects/demo/save", { baseVersion: "1" }, /key/i],
  ["page", {}, "needs a query"],
  ["page", { request: asking(from("Item")), size: 501 }, '"size" must be'],
  ["page", { request: asking(from("Item")), size: 5, cursor: "AAAA" }, /cursor/i],
  ["page", { request: asking("SELECT FROM"), size: 5 }, "Encountered"],
  ["count", { request: asking("SELECT COUNT(*) FROM Item") }, "not an aggregation"],
  ["scan", { request: asking(from("Item")), size: 5, conditions: [null] }, "property's name"],
  ["scan", { request: asking(from("Item")), size: 5, conditions: [{ name: "a", operator: "~" }] }, "Unknown operator"],
  ["weigh", { entity: null }, "no project id"],
  ["weigh", { entity: entity(inPartition({ projectId: "demo" }, "A", 1), { a: "x".repeat(1501) }) }, "1500 bytes"],
  ["projects/demo/queues/default/tasks?state=odd", undefined, '"state" must be'],
])("%s refuses %j", async (path, body, message) => {
  const { ask } = await openRoutes();
  await refused(ask(path, body), message);
});
