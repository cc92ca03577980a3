// The advisor on plain clients, of which the server knows only the calls and a traceparent.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { start } from "../node-client/client.js";
import { from, key, range, under, unindexed, upsert, where } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { apiOf, newTraceId, patternsOf, serve, traceparent } from "./support.js";

const user = (n) => key("User", `u${n}`);
const byEmail = (n, rest = {}) => from("User", { filter: where("email", "=", `u${n}@example.com`), ...rest });
const inTurn = async (items, work) => {
  for (const item of items) await work(item);
};

const updateInTurn = (db, keys) =>
  inTurn(keys, async (at) => {
    const transaction = await db.begin();
    await db.get(at, transaction);
    await db.commit([upsert(at, { n: 1 })], transaction);
  });

async function seeded(options = {}) {
  const api = await serve(options);
  const properties = (n) => ({ email: `u${n}@example.com`, city: n === 0 ? "Oslo" : "Kyoto", isAdmin: n === 0 });
  await api.client({ "kindred-browse": "1" }).commit(range(40).map((n) => upsert(user(n), properties(n))));
  return api;
}

const wide = { a: 1, b: 2, c: 3, d: 4, e: 5 };

const POOR = {
  "a query for the one user with an address": [1, (db) => db.query(byEmail(1, { limit: 1 }))],
  "five addresses that each match one user": [1, (db) => inTurn(range(5), (n) => db.query(byEmail(n)))],
  "a query on the key": [1, (db) => db.query(from("User", { filter: where("__key__", "=", user(1)) }))],
  "five indexed properties that nothing queries": [2, (db) => db.put(key("Log", 1), wide)],
  "page 2 by offset": [4, (db) => db.query(from("User", { offset: 10, limit: 10 }))],
  "one key twice": [5, (db) => inTurn([1, 2, 1], (n) => db.get(user(n)))],
  "puts in a loop": [6, (db) => inTurn(range(5), (n) => db.put(key("Log", n + 1)))],
  "gets in a loop": [6, (db) => inTurn(range(5), (n) => db.get(user(n)))],
  "a transfer": [8, (db) => inTurn([1, 2], (n) => db.get(user(n)).then(() => db.put(user(n), { cash: n })))],
  "a parent, then its child": [8, (db) => inTurn([key("Order", 1), key("Order", 1, "Line", 1)], (at) => db.put(at))],
  "a transfer in two transactions": [8, (db) => updateInTurn(db, [user(1), user(2)])],
  "a get before and after a put, in a transaction": [
    9,
    async (db) => {
      const transaction = await db.begin();
      await inTurn([1, 1], (n) => db.get(user(n), transaction));
      await db.commit([upsert(user(1))], transaction);
    },
  ],
  "a global query after a put": [10, (db) => db.put(user(50)).then(() => db.query(from("User")))],
};

const SENSIBLE = {
  "a filter that happens to match once": (db) => db.query(from("User", { filter: where("city", "=", "Oslo") })),
  "the first of many": (db) => db.query(from("User", { filter: where("city", "=", "Kyoto"), limit: 1 })),
  "the only match of a flag": (db) => db.query(from("User", { filter: where("isAdmin", "=", true), limit: 1 })),
  "the first of one, where another value has many": (db) =>
    inTurn(["Kyoto", "Oslo"], (city) => db.query(from("User", { filter: where("city", "=", city), limit: 1 }))),
  "taking the last pending job": async (db) => {
    await db.query(from("User", { filter: where("city", "=", "Oslo"), limit: 1 }));
    await db.put(user(0), { city: "Bergen" });
  },
  "a few indexed properties": (db) => db.put(key("Log", 1), { a: 1, b: 2, c: 3 }),
  "many properties, few of them indexed": (db) =>
    db.put(key("Log", 1), { ...wide, ...Object.fromEntries(range(5).map((n) => [`t${n}`, unindexed(n)])) }),
  "indexed properties that are queried": async (db) => {
    await inTurn(["a", "b"], (name) => db.query(from("Log", { order: [name] })));
    await db.put(key("Log", 1), wide);
  },
  "a put that takes properties out of the indexes": async (db) => {
    await db.put(key("Log", 1), wide);
    await db.put(key("Log", 1), Object.fromEntries(Object.entries(wide).map(([name, n]) => [name, unindexed(n)])));
  },
  "the runner-up": (db) => db.query(from("User", { offset: 1, limit: 1 })),
  "counting by offset": (db) => db.query(from("User", { select: ["__key__"], offset: 1000, limit: 0 })),
  "paging by cursor": async (db) => {
    let startCursor;
    for (let page = 0; page < 6; page++)
      startCursor = (await db.query(from("User", { limit: 5, startCursor }))).batch.endCursor;
  },
  "a get, a put and a get": (db) =>
    db
      .get(user(1))
      .then(() => db.put(user(1)))
      .then(() => db.get(user(1))),
  "batches that overlap": (db) => inTurn([1, 2], (n) => db.call("lookup", { keys: [user(n), user(n + 1)] })),
  "a get, and again in a transaction": async (db) => {
    await db.get(user(1));
    const transaction = await db.begin();
    await db.get(user(1), transaction);
    await db.commit([upsert(user(1))], transaction);
  },
  "a transaction and its retry": (db) =>
    inTurn(["rollback", "commit"], async (end) => {
      const transaction = await db.begin();
      await inTurn([1, 2], (n) => db.get(user(n), transaction));
      await (end === "commit"
        ? db.commit([upsert(user(1)), upsert(user(2))], transaction)
        : db.call(end, { transaction }));
    }),
  "batches in a loop": (db) =>
    inTurn(range(6), (n) => db.commit(range(20).map((i) => upsert(key("Log", 20 * n + i + 1))))),
  "gets of several kinds": (db) => inTurn([..."ABCDEF"], (kind) => db.get(key(kind, 1))),
  "an update and a log entry": (db) => db.get(user(1)).then(() => inTurn([user(1), key("Log")], (at) => db.put(at))),
  "additions to two sharded counters": async (db) => {
    const shards = [key("CounterShard", "a-1"), key("CounterShard", "b-7")];
    await db.commit(shards.map((at) => upsert(at, { n: 0 })));
    await updateInTurn(db, shards);
  },
  "a query, then a put": (db) => db.query(from("User")).then(() => db.put(user(50))),
  "an ancestor query after a put": (db) =>
    db.put(user(50)).then(() => db.query(from("User", { filter: under(user(50)) }))),
  "keys and then gets, after a put": async (db) => {
    await db.put(user(50));
    await db.query(from("User", { select: ["__key__"], limit: 2 }));
    await db.call("lookup", { keys: [user(0), user(1)] });
  },
  "a put of one kind, and a query of another": (db) => db.put(key("Log", 1)).then(() => db.query(from("User"))),
};

test.each(Object.entries(POOR))("finds %s", async (_, [pattern, work]) => {
  const trace = await (await seeded({ mode: "classic" })).request(work);
  expect(patternsOf(trace)).toEqual([pattern]);
  expect(trace.patterns).toEqual([pattern]);
  for (const step of trace.advice[0].steps) expect(trace.timeline[step].type).toBe("datastore");
});

test.each(Object.entries(SENSIBLE))("is silent on %s", async (_, work) => {
  expect((await (await seeded({ mode: "classic" })).request(work)).advice).toEqual([]);
});

test("trusts a global query in current mode", async () => {
  expect((await (await seeded()).request(POOR["a global query after a put"][1])).advice).toEqual([]);
});

test("says what an offset cost", async () => {
  const { advice } = await (await seeded()).request((db) => db.query(from("User", { offset: 30, limit: 10 })));
  expect(advice).toMatchObject([
    {
      problem: expect.stringMatching(/skipped 30 rows.*\$21\.00.*\$9\.00/),
      code: expect.stringContaining("User.query().page(10"),
      saving: { operations: { classic: { reads: 30 }, current: { reads: 30 } } },
    },
  ]);
});

test("names only the unread properties that the request itself wrote", async () => {
  const api = await seeded();
  await api.client().put(key("Log", 1), wide);
  const { advice } = await api.request((db) => db.put(key("Log", 1), { ...wide, c: 0 }));
  expect(advice).toMatchObject([{ problem: expect.stringContaining("has used c, yet indexing it took 4 writes") }]);
});

test.each([
  ["current", [8, 4, 2]],
  ["classic", [8, 2, 4]],
])("in %s mode, lists wrong data first and then what costs most", async (mode, patterns) => {
  const api = await seeded({ mode });
  await api.request((db) => db.query(from("User", { offset: 5, limit: 5 })));
  await api.request(POOR["a parent, then its child"][1]);
  await api.request((db) => db.put(key("Log", 1), wide));
  expect(patternsOf(await api.overview())).toEqual(patterns);
});

test("tells Google's client's serial saves from its concurrent ones", async () => {
  const { server, datastore } = await start();
  const api = apiOf(server.hostPort);
  async function patternsFor(each) {
    const traceId = newTraceId();
    const gaxOptions = { otherArgs: { headers: { traceparent: traceparent(traceId) } } };
    await each(range(30), (n) => datastore.save({ key: datastore.key(["Log", n + 1]), data: {} }, gaxOptions));
    const trace = await api.get(`traces/${traceId}`);
    expect(trace.calls).toBe(30);
    return trace.patterns;
  }
  expect(await patternsFor(inTurn)).toEqual([6]);
  expect(await patternsFor((items, work) => Promise.all(items.map(work)))).toEqual([]);
});

describe("from the totals", () => {
  test("advice on loose calls is given once, with their number", async () => {
    const api = await seeded();
    await inTurn([10, 20, 30], (offset) => api.client().query(from("User", { offset, limit: 10 })));
    await inTurn(range(6), (n) => api.client().query(byEmail(n)));
    await inTurn([1, 1, 2, 3, 4, 5, 6], (n) => api.client().get(user(n)));
    const { advice } = await api.overview();
    expect(advice).toMatchObject([
      { pattern: 4, requests: 3 },
      { pattern: 1, requests: 6 },
    ]);
    expect(patternsOf(await api.get(`traces/${advice[0].example}`))).toEqual([4]);
    expect(await api.list("advised=true")).toHaveLength(9);
  });

  test("indexes that are written and never read are named, once the kind has seen use", async () => {
    const indexFile = join(tempDir(), "index.yaml");
    writeFileSync(indexFile, "indexes:\n- kind: Task\n  properties:\n  - name: done\n  - name: due\n");
    const api = await serve({ indexFile });
    const db = api.client();
    await db.commit(range(100).map((n) => upsert(key("Task", n + 1), { done: false, due: n, note: "x" })));
    const queries = (count) =>
      Promise.all(range(count).map(() => db.query(from("Task", { order: ["due"], limit: 1 }))));
    await queries(1);
    expect((await api.overview()).advice).toEqual([]);

    await queries(99);
    const { advice, indexes } = await api.overview();
    expect(advice).toMatchObject([
      { problem: expect.stringContaining("has used note, yet"), saving: { operations: { classic: { writes: 200 } } } },
      { title: "Remove the index Task(done, due)", saving: { operations: { classic: { writes: 100 } } } },
    ]);
    expect(indexes).toContainEqual({
      project: "demo",
      kind: "Task",
      index: "Task(due)",
      composite: false,
      writes: 200,
      queries: 100,
    });
  });
});
