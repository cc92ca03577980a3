import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { and, from, key, range, refused, unindexed, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { newTraceId, serve, traceparent } from "./support.js";

const ann = key("User", "ann");

describe("a request", () => {
  test("has each call's time, operations, cost, index and rows", async () => {
    const api = await serve();
    await api.client().commit(range(30).map((n) => upsert(key("User", n + 1), { city: "Kyoto", age: n })));
    const trace = await api.request(
      async (db) => {
        await db.put(ann, { city: "Oslo" });
        await db.call("lookup", { keys: [ann, key("User", "nobody")] });
        await db.query(from("User", { filter: where("city", "=", "Kyoto"), order: ["-age"], offset: 2, limit: 10 }));
        await db.commit([{ insert: { key: ann } }]).catch(() => {});
      },
      { "kindred-path": "GET /users/42?secret=1" },
    );

    expect(trace).toMatchObject({ grouping: "request", path: "GET /users/:id", calls: 4, errors: 1, omitted: 0 });
    expect(trace.operations).toEqual({
      classic: { reads: 15, writes: 4, small: 0 },
      current: { reads: 14, writes: 1, deletes: 0, small: 0 },
    });
    expect(trace.cost).toEqual({ classic: 0.0000145, current: 0.0000051 });
    expect(trace.timeline).toMatchObject([
      { name: "Commit", summary: "User: 1 entity", offsetMs: 0, project: "demo", cost: { classic: 0.000004 } },
      { name: "Lookup", summary: "User: 2 keys, 1 found" },
      {
        name: "RunQuery",
        summary: "SELECT * FROM User WHERE city = ? ORDER BY age DESC LIMIT 10 OFFSET 2",
        indexes: ["User(city, -age)"],
        rows: { scanned: 13, skipped: 2, returned: 10 },
      },
      { name: "Commit", error: "ALREADY_EXISTS", cost: { classic: 0 } },
    ]);
    const last = trace.timeline.at(-1);
    expect(last.offsetMs + last.ms).toBeCloseTo(trace.ms, 1);
  });

  test("is named by kindred-request, where one trace has many", async () => {
    const api = await serve();
    const headers = { traceparent: traceparent(newTraceId()) };
    for (const name of ["a", "b", "a"]) await api.client({ ...headers, "kindred-request": name }).get(ann);
    expect((await api.list()).map(({ calls }) => calls)).toEqual([1, 2]);
  });

  test.each([
    `00-${"0".repeat(32)}-00f067aa0ba902b7-01`,
    `00-${"1".repeat(32)}-${"0".repeat(16)}-01`,
    `ff-${"1".repeat(32)}-00f067aa0ba902b7-01`,
    `00-${"A".repeat(32)}-00f067aa0ba902b7-01`,
    `00-${"1".repeat(32)}-00f067aa0ba902b7-01-more`,
    "nonsense",
  ])("is not formed by the traceparent %s", async (header) => {
    const api = await serve();
    await api.client({ traceparent: header }).get(ann);
    expect(await api.list()).toMatchObject([{ grouping: "call" }]);
  });
});

test("calls without a traceparent are listed, by transaction if they have one", async () => {
  const api = await serve();
  const db = api.client();
  const transaction = await db.begin();
  await db.get(ann, transaction);
  await db.get(key("Post", 1));
  await db.commit([upsert(ann)], transaction);
  expect(await api.list()).toMatchObject([
    { grouping: "call", label: "Lookup Post: 1 key, 0 found" },
    { grouping: "transaction", label: "Transaction on User", calls: 3 },
  ]);
});

test("totals go by path and by call, and lists can be narrowed and paged", async () => {
  const api = await serve();
  for (const id of [1, 2, 3]) await api.request((db) => db.get(ann), { "kindred-path": `/users/${id}` });
  await api.request((db) => db.put(ann, { a: 1 }).then(() => db.get(ann)), { "kindred-path": "/save" });
  await api.client().get(ann);

  const { totals, byPath, byCall } = await api.overview();
  expect(totals).toMatchObject({ calls: 6, operations: { classic: { reads: 5, writes: 4 } } });
  expect(byPath.map(({ path, requests, calls }) => [path, requests, calls])).toEqual([
    ["/save", 1, 2],
    ["/users/:id", 3, 3],
    ["(no path)", 0, 1],
  ]);
  expect(byCall).toMatchObject([
    { name: "Commit", byPath: [{ path: "/save" }] },
    { name: "Lookup", calls: 5, byPath: [{ path: "/users/:id", calls: 3 }, {}, {}] },
  ]);

  expect(await api.list("call=Commit")).toMatchObject([{ path: "/save" }]);
  const first = await api.get("traces/requests?path=/users/:id&limit=2");
  const second = await api.get(`traces/requests?path=/users/:id&limit=2&before=${first.next}`);
  expect([first.requests.length, second.requests.length, second.next]).toEqual([2, 1, undefined]);
  await refused(api.list("limit=0"), "limit must be");
  await refused(api.list("before=x"), "before must be");

  await api.send("DELETE", "/kindred/traces");
  expect(await api.overview()).toMatchObject({ totals: { calls: 0 }, byPath: [] });
  await refused(api.get(`traces/${first.next}`), "No such request", "NOT_FOUND");
});

describe("values", () => {
  async function useSecrets(api) {
    const secret = key("User", "SECRET-name");
    await api.request(
      async (db) => {
        await db.put(secret, { a: "SECRET-value", b: unindexed("SECRET-text") });
        await db.get(secret);
        await db.query(from("User", { filter: and(where("a", "=", "SECRET-filter"), where("__key__", ">", secret)) }));
        await db.call("runQuery", {
          gqlQuery: { queryString: "SELECT * FROM User WHERE a = 'SECRET-literal'", allowLiterals: true },
        });
        await refused(db.commit([{ insert: { key: secret } }]), "SECRET-name", "ALREADY_EXISTS");
      },
      { "kindred-request": "SECRET-ticket", "kindred-path": "/SECRET@example.com/x?q=SECRET" },
    );
  }

  test("are not kept", async () => {
    const api = await serve();
    await useSecrets(api);
    const told = await api.everything();
    expect(told).toContain("SELECT * FROM User WHERE a = ?");
    expect(told).not.toContain("SECRET");
  });

  test("are kept if asked for", async () => {
    const api = await serve({ traceValues: true });
    await useSecrets(api);
    const told = await api.everything();
    for (const part of ["name", "value", "text", "filter", "literal"]) expect(told).toContain(`SECRET-${part}`);
    expect(told).toContain("entity already exists: [User: SECRET-name]");
  });
});

test("traceMib 0 records nothing, and a bad size is refused", async () => {
  const api = await serve({ traceMib: 0 });
  await api.client({ traceparent: traceparent(newTraceId()) }).put(ann);
  expect(await api.overview()).toMatchObject({ recording: false, totals: { calls: 0 } });
  await expect(serve({ traceMib: -1 })).rejects.toThrow("--trace-mib must be 0, or");
});

test("a malformed report is refused, and nothing of it is kept", async () => {
  const api = await serve();
  const good = { request: "r", path: "GET /x?SECRET", start: Date.now(), ms: 1, extra: "SECRET" };
  const post = (requests) => api.send("POST", "/kindred/traces", { requests });
  await refused(post("x"), '"requests" must be a list');
  await refused(post([good, { ...good, ms: "1" }]), '"ms" must be a number');
  await refused(post([{ ...good, fetches: [null] }]), '"fetches" must be made of objects');
  expect(await api.list()).toEqual([]);
  await post([good]);
  expect(await api.list()).toMatchObject([{ path: "GET /x" }]);
  expect(await api.everything()).not.toContain("SECRET");
});

describe("browsing", () => {
  const query = from("Task", { filter: where("done", "=", true), order: ["due"] });
  const browse = (api) => api.client({ "kindred-browse": "1" });

  test("adds nothing to the index file, the bill or the traces", async () => {
    const indexFile = join(tempDir(), "index.yaml");
    const api = await serve({ indexFile });
    await browse(api).put(key("Task", 1), { done: true, due: 1 });
    expect((await browse(api).query(query)).batch.entityResults).toHaveLength(1);
    expect(existsSync(indexFile)).toBe(false);
    expect(await api.overview()).toMatchObject({ totals: { calls: 0 }, indexes: [] });
    expect(await api.client().put(key("Task", 2), { done: true, due: 2 })).toMatchObject({ indexUpdates: 5 });
    await api.client().query(query);
    expect(existsSync(indexFile)).toBe(true);
  });

  test("is no use of a declared index, and may explain in classic mode", async () => {
    const indexFile = join(tempDir(), "index.yaml");
    writeFileSync(indexFile, "indexes:\n- kind: Task\n  properties:\n  - name: done\n  - name: due\n");
    const api = await serve({ indexFile, mode: "classic" });
    const uses = async () => (await api.get("projects/demo/indexes")).indexes[0].usedSuffixLengths;
    expect(await browse(api).call("runQuery", { query, explainOptions: { analyze: true } })).toHaveProperty(
      "explainMetrics",
    );
    expect(await uses()).toEqual([]);
    await api.client().query(query);
    expect(await uses()).toEqual([1]);
  });
});
