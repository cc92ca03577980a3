import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { connect, embedded, entity, from, key, openDb, range, refused, STORES, upsert } from "../support/db.js";
import { eventually, fileOf, openQueues, outbox, outboxKey, queuesAt, startHandler } from "./support.js";

const SERVERS = STORES.flatMap((store) => [
  { store, concurrencyMode: "optimistic" },
  { store, mode: "classic" },
]);

describe.each(SERVERS)("%o", (options) => {
  test("a task exists exactly if its transaction commits", async () => {
    const { begin, call, commit, get, put, handler, drained } = await openQueues(options);
    const writes = (body) => [upsert(key("Order", 1), { body }), outbox({ url: "/ship", body })];

    const rolledBack = await begin();
    await call("rollback", { transaction: rolledBack });
    await expect(commit(writes("rolled back"), rolledBack)).rejects.toThrow();

    const loser = await begin();
    await get(key("Order", 1), { transaction: loser });
    await put(key("Order", 1), { body: "other" });
    await refused(commit(writes("aborted"), loser), "contention", "ABORTED");

    const failing = [...writes("failed"), { update: entity(key("Missing", 1)) }];
    await refused(commit(failing, await begin()), "no entity to update", "NOT_FOUND");

    await commit(writes("committed"), await begin());
    await drained();
    expect(handler.bodies()).toEqual(["committed"]);
  });
});

test("every property reaches the handler, and a long body need not be unindexed", async () => {
  const worker = await startHandler();
  const { add, handler } = await openQueues({ taskTarget: `worker=${worker.url}/base/` });
  const body = "é".repeat(5000);
  const headers = embedded({ "Content-Type": "text/plain" });
  await add({ url: "/a/é?b=1", method: "put", body, headers, service: "v2.worker", namespace: "acme" }, "first");
  await add({ url: `${handler.url}/full`, headers: ["X-One: 1", "X-One:2"], body: { blobValue: "/wA=" } });
  expect(await worker.received(1)).toMatchObject([{ method: "PUT", url: "/base/a/%C3%A9?b=1", name: "first", body }]);
  expect(worker.requests[0].headers).toMatchObject({
    "content-type": "text/plain",
    "x-appengine-current-namespace": "acme",
  });
  expect(await handler.received(1)).toMatchObject([{ raw: Buffer.from([255, 0]), headers: { "x-one": "1, 2" } }]);
});

test("a struct's unset fields count as absent, and an incomplete key gets the task's name", async () => {
  const { add, handler, commit } = await openQueues({ autoIdPolicy: "sequential" });
  const blank = {
    queue: "",
    method: "",
    body: null,
    headers: [],
    delay: 0,
    eta: { timestampValue: "0001-01-01T00:00:00Z" },
  };
  const { mutationResults } = await add(blank);
  expect((await handler.received(1))[0].name).toBe(mutationResults[0].key.path[0].id);
  expect((await commit([upsert(key("Note"))])).mutationResults[0].key.path[0].id).toBe("1");
});

test.each([
  [{ url: null }, 'needs the property "url"'],
  [{ url: 7 }, 'needs a string for "url"'],
  [{ URL: "/x" }, 'has no property "URL"'],
  [{ url: "work" }, 'begins with "/"'],
  [{ url: "/a b" }, "has a space"],
  [{ url: "ftp://localhost/" }, "http:// or https://"],
  [{ url: "http://u:p@localhost/" }, "user name or password"],
  [{ method: "GET", body: "x" }, "cannot have a body"],
  [{ method: "CONNECT" }, "is not one of"],
  [{ eta: "tomorrow" }, 'needs a timestamp for "eta"'],
  [{ eta: { timestampValue: "2031-01-01T00:00:00Z" }, delay: 5 }, "not both"],
  [{ delay: NaN }, "ETA"],
  [{ headers: ["no colon"] }, '"Name: value"'],
  [{ headers: ["X-A: 1\r\nX-B: 2"] }, "line break"],
  [{ headers: embedded({ "X A": "1" }) }, "not a header name"],
  [{ namespace: "a\nb" }, "not a namespace"],
  [{ body: "x".repeat(1_000_001) }, "over the limit"],
  [{ queue: "nowhere" }, "Queue does not exist: nowhere"],
  [{ queue: "__cron" }, "queue name"],
  [{ queue: "mail" }, "mail is a pull queue"],
])("refusal %#: the whole commit fails, and its transaction ends", async (properties, message) => {
  const { begin, commit, get } = await openQueues({ queues: "queue:\n- name: mail\n  mode: pull\n" });
  const transaction = await begin();
  await refused(commit([upsert(key("Order", 1)), outbox({ url: "/work", ...properties })], transaction), message);
  expect(await get(key("Order", 1))).toBeUndefined();
  await refused(commit([], transaction), /transaction/i);
});

test("other entities in the task namespace are refused, but a value may mention it", async () => {
  const { commit, put, get } = await openQueues();
  const inNamespace = (...path) => ({ ...outboxKey(), ...key(...path) });
  await refused(put(inNamespace("Task"), { url: "/work" }), "use the kind Outbox", "FAILED_PRECONDITION");
  await refused(put(inNamespace("Job", 1)), "use the kind Outbox");
  await refused(commit([upsert(inNamespace("Order", 1, "Outbox"), { url: "/work" })]), "cannot have a parent");
  await put(key("kindred.tasks", "kindred.tasks"), { text: "kindred.tasks" });
  expect(await get(key("kindred.tasks", "kindred.tasks"))).toEqual({ text: "kindred.tasks" });
});

test("a name is taken while its task lives, and after", async () => {
  const { add } = await openQueues();
  await add({ delay: 600 }, "later");
  await refused(add({}, "later"), "already exists", "ALREADY_EXISTS");
  await add({}, "once");
  await eventually(() => refused(add({}, "once"), "too recently", "ALREADY_EXISTS"));
});

test("classic mode's limits and lag do not touch tasks, and no index is needed", async () => {
  const indexFile = fileOf("index.yaml", "indexes:\n");
  const { begin, commit, handler, server, drained, ids } = await openQueues({
    consistency: 0,
    indexFile,
    requireIndexes: true,
  });
  server.holdWrites();
  const tasks = range(30).map((i) => outbox({ url: "/work", body: String(i) }));
  await commit([...range(25).map((i) => upsert(key("Group", i + 1))), ...tasks], await begin());
  await drained();
  expect(handler.requests).toHaveLength(30);
  expect(await ids(from("Group"))).toEqual([]);
  expect(readFileSync(indexFile, "utf8")).toBe("indexes:\n");
});

test("a seeded run is the same with and without tasks", async () => {
  async function visible(withTasks) {
    const { commit, ids, drained } = await openQueues({ consistency: 0.3, consistencySeed: 5 });
    const seen = [];
    for (const i of range(12)) {
      await commit([upsert(key("Note", i + 1)), ...(withTasks ? [outbox({ url: "/work" })] : [])]);
      await drained();
      seen.push(await ids(from("Note")));
    }
    return seen;
  }
  expect(await visible(true)).toEqual(await visible(false));
});

test("dispatching takes no injected fault, and tasks show in no list of namespaces", async () => {
  const { add, rest, server, put, drained, ids } = await openQueues();
  await rest("POST", "/default:pause");
  await add({}, "named");
  server.injectFault({ effect: "abort" });
  await rest("POST", "/default:resume");
  await drained();
  await refused(put(key("Note", 1)), "Injected", "ABORTED");
  expect(await ids(from("__namespace__"))).toEqual([]);
});

test("a reset clears tasks, names and pauses", async () => {
  const { add, rest, server, tasks, handler } = await openQueues();
  await rest("POST", "/default:pause");
  await add({ body: "before" }, "same");
  await server.reset();
  expect(await tasks()).toEqual([]);
  await add({ body: "after" }, "same");
  expect(await handler.received(1)).toMatchObject([{ body: "after" }]);
});

test("after a restart, the tasks of every project and database run unasked", async () => {
  const handler = await startHandler(() => 503);
  const { server, store, hostPort } = await openDb({ store: "disk" });
  for (const [projectId, databaseId] of [
    ["one", ""],
    ["one", "other"],
    ["two", ""],
  ]) {
    await connect(hostPort, { projectId, databaseId }).commit([
      outbox({ url: handler.url, body: projectId + databaseId }),
    ]);
  }
  await server.close();
  const delivered = [];
  handler.answer = ({ body }) => (delivered.push(body), 200);
  const again = await openDb({ store });
  await eventually(() => expect(delivered.sort()).toEqual(["one", "oneother", "two"]));
  await queuesAt(again.hostPort, "two").drained();
});

test("a stored task can be written back, but not in a later format or out of shape", async () => {
  const { add, put, query, commit, rest, handler } = await openQueues();
  await rest("POST", "/default:pause");
  await add({ body: "restored" }, "t");
  const [stored] = (await query(from("Task"), { partitionId: outboxKey().partitionId })).entities;
  await commit([{ delete: stored.key }]);
  const edited = (changes) => put(stored.key, { ...stored.properties, ...changes });
  const withJson = (changes) =>
    edited({ json: JSON.stringify({ ...JSON.parse(stored.properties.json.stringValue), ...changes }) });
  await refused(edited({ format: 2 }), "task format 2", "FAILED_PRECONDITION");
  await refused(edited({ slot: "pending/other//1" }), "not a task as Kindred stores them");
  for (const changes of [{ attempts: "1" }, { name: "u" }, { headers: 5 }, { url: undefined, handler: "h" }]) {
    await refused(withJson(changes), "not a task as Kindred stores them");
  }
  await edited({});
  await rest("POST", "/default:resume");
  expect(await handler.received(1)).toMatchObject([{ body: "restored" }]);
});
