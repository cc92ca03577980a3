// Tokens that are read-only or limited to projects, on every surface.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { create, toBinary } from "@bufbuild/protobuf";
import { status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { DatastoreAdmin } from "../../src/protocol/generated/full/google/datastore/admin/v1/datastore_admin_pb.js";
import { CloudTasks } from "../../src/protocol/generated/full/google/cloud/tasks/v2/cloudtasks_pb.js";
import { startServer } from "../../src/server/index.js";
import { openInstance } from "../../src/server/instance.js";
import { RULES } from "../../src/server/operations/permissions.js";
import { openServices } from "../../src/server/services.js";
import { tempDir, tempFile } from "../support/files.js";
import { encode, grpcPath, key, start, upsert } from "./server.js";

const TOKENS = "full\nreader read-only\r\nshop\tprojects=demo,example.com:shop\nviewer projects=demo  read-only\n";
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const TASKS = { kind: [{ name: "Task" }] };
const SORTED = { query: { ...TASKS, order: ["a", "b"].map((name) => ({ property: { name } })) } };

async function startGuarded(options = {}) {
  const started = await start({ tokenFile: tempFile(TOKENS), ...options });
  async function send(token, line, body = undefined) {
    const [method, path] = line.split(" ");
    const init = { method, headers: bearer(token), body: body instanceof Uint8Array ? body : JSON.stringify(body) };
    const response = await fetch(`http://${started.server.hostPort}${path}`, init);
    return { status: response.status, text: await response.text() };
  }
  /** The tokens that are not denied. A request may still fail for another reason. */
  async function allowed(line, body = undefined) {
    const tokens = ["viewer", "reader", "shop"];
    const replies = await Promise.all(tokens.map((token) => send(token, line, body)));
    for (const { status, text } of replies) expect([401, 500], `${line}: ${text}`).not.toContain(status);
    return tokens.filter((_, i) => replies[i].status !== 403).join(" ");
  }
  return { ...started, send, allowed };
}

test("every method and route has a rule, or is known to be open or for full tokens only", async () => {
  const options = { store: "memory", log: () => {} };
  const instance = await openInstance(options);
  onTestFinished(() => instance.close());
  const { router } = await openServices(instance, undefined, undefined, { stopping: new Promise(() => {}) }, options);
  const namesOf = (entries) => [...new Set(entries.map((entry) => router.nameOf(entry)))].sort();
  const guarded = namesOf(router.entries.filter(({ audience }) => audience !== "anyone"));

  expect([...RULES.keys()].filter((name) => !guarded.includes(name))).toEqual([]);
  expect(guarded.filter((name) => !RULES.has(name))).toEqual([
    "DELETE /kindred/faults",
    "DELETE /kindred/traces",
    "DatastoreAdmin/ExportEntities",
    "DatastoreAdmin/ImportEntities",
    "POST /(?:shutdown|_ah/admin/quit)",
    "POST /emulator/v1/projects/{project}(?:/databases/[^/]*)?:{direction}",
    "POST /kindred/check",
    "POST /kindred/faults",
    "POST /kindred/patterns/{number}:run",
    "POST /kindred/traces",
    "POST /kindred/writes:hold",
    "POST /kindred/writes:release",
    "POST /persist",
    "POST /reset",
  ]);
  expect(namesOf(router.entries.filter(({ audience }) => audience === "anyone"))).toEqual([
    "GET /",
    "GET /console",
    "GET /console/{name}",
    "GET /livez",
    "GET /readyz",
    "Health/Check",
    "Health/Watch",
    "OPTIONS .*",
    "POST /rpc_http",
  ]);
});

test("each request is open to the tokens that cover its project and what it does", async () => {
  const { allowed } = await startGuarded();
  const requestsFor = (project) => {
    const [v1, own] = [`/v1/projects/${project}`, `/kindred/console/projects/${project}`];
    const queues = `/v2/projects/${project}/locations/l/queues`;
    const request = { projectId: project, query: TASKS };
    const reads = [
      [`POST ${v1}:lookup`, { projectId: "demo", keys: [key("a")] }],
      [`POST /datastore${v1}:runQuery`, { query: TASKS }],
      [`POST ${v1}:runAggregationQuery`, {}],
      [`POST ${v1}:beginTransaction`, { transactionOptions: { readOnly: {} } }],
      [`POST ${v1}:commit`, { mode: "NON_TRANSACTIONAL" }],
      ...["indexes", "indexes/i", "operations", "operations/o"].map((rest) => [`GET ${v1}/${rest}`]),
      ...["", "/q", "/q/tasks", "/q/tasks/t"].map((rest) => [`GET ${queues}${rest}`]),
      [`POST ${queues}/q:getIamPolicy`],
      ...["indexes", "queues", "queues/q/tasks", "queues/q/tasks/t"].map((rest) => [`GET ${own}/${rest}`]),
      ...["page", "count", "scan"].map((name) => [`POST /kindred/console/${name}`, { request, size: 1 }]),
      ["POST /kindred/console/count", { request: { project_id: project, query: TASKS } }],
      ["POST /kindred/console/weigh", { entity: { key: { ...key("a"), partitionId: { projectId: project } } } }],
      [`GET /kindred/console/kinds?project=${project}`],
      [`GET /kindred/projects/${project}/indexes`],
      ["POST /kindred/snapshot", { project }],
    ];
    const writes = [
      [`POST ${v1}:commit`, upsert("a")],
      [`POST ${v1}:allocateIds`],
      [`POST ${v1}:reserveIds`],
      [`POST ${v1}:beginTransaction`],
      [`POST ${v1}:lookup`, { keys: [key("a")], readOptions: { newTransaction: {} } }],
      ["POST /kindred/console/count", { request: { ...request, readOptions: { newTransaction: { readWrite: {} } } } }],
      [`POST ${v1}/indexes`],
      [`DELETE ${v1}/indexes/i`],
      [`POST ${v1}/operations/o:cancel`, { name: "projects/demo/operations/o" }],
      [`POST ${queues}`],
      [`PATCH ${queues}/q`, { name: "projects/demo/locations/l/queues/q" }],
      [`DELETE ${queues}/q`],
      ...[":purge", ":pause", ":setIamPolicy", "/tasks", "/tasks/t:run"].map((rest) => [`POST ${queues}/q${rest}`]),
      [`POST ${own}/queues/q:purge`],
      [`POST ${own}/save`],
      [`POST ${own}/queues/q/tasks/t:delete`],
      [`DELETE /kindred/projects/${project}/indexes/i`],
      ["POST /kindred/ids:adopt", { project, database: "", ids: [] }],
    ];
    return [reads, writes];
  };
  const [[ownReads, ownWrites], [otherReads, otherWrites]] = ["demo", "other"].map(requestsFor);
  const everyProject = [
    ["GET /metrics"],
    ["GET /kindred/traces"],
    ["GET /kindred/traces/requests"],
    ["POST /kindred/snapshot"],
  ];
  const fullOnly = [
    "/reset",
    "/shutdown",
    "/kindred/faults",
    "/kindred/check",
    "/v1/projects/demo:import",
    "/emulator/v1/projects/demo:export",
  ];
  for (const [requests, tokens] of [
    [ownReads, "viewer reader shop"],
    [ownWrites, "shop"],
    [[...otherReads, ...everyProject], "reader"],
    [[...otherWrites, ...fullOnly.map((path) => [`POST ${path}`])], ""],
  ]) {
    await Promise.all(requests.map(async ([line, body]) => expect(await allowed(line, body), line).toBe(tokens)));
  }
}, 180_000);

test("gRPC calls are judged by their message", async () => {
  const { call, names } = await startGuarded();
  const code = async (token, path, message) => (await call(path, message, { headers: bearer(token) })).code;
  const commit = (projectId, name) => encode("commit", { projectId, ...upsert(name) });
  expect(await code("shop", grpcPath("commit"), commit("demo", "a"))).toBe(status.OK);
  expect(await code("reader", grpcPath("commit"), commit("demo", "b"))).toBe(status.PERMISSION_DENIED);
  expect(await code("shop", grpcPath("commit"), commit("other", "c"))).toBe(status.PERMISSION_DENIED);
  const twice = Buffer.concat([commit("demo", "d"), commit("other", "e")]);
  expect(await code("shop", grpcPath("commit"), twice)).toBe(status.PERMISSION_DENIED);
  expect(await names(bearer("viewer"))).toEqual(["a"]);

  for (const [{ parent, name, input }, fields] of [
    [DatastoreAdmin.method.listIndexes, (projectId) => ({ projectId })],
    [CloudTasks.method.listQueues, (project) => ({ parent: `projects/${project}/locations/l` })],
    [CloudTasks.method.updateQueue, (project) => ({ queue: { name: `projects/${project}/locations/l/queues/q` } })],
  ]) {
    const on = (project) =>
      code("shop", `/${parent.typeName}/${name}`, toBinary(input, create(input, fields(project))));
    expect([await on("demo"), await on("other")], name).toEqual([status.OK, status.PERMISSION_DENIED]);
  }
});

test("keys, partitions and transactions do not lead into another project", async () => {
  const { send, json } = await startGuarded();
  const partitionId = { projectId: "other" };
  const foreign = { ...key("secret"), partitionId };
  await send("full", "POST /v1/projects/other:commit", upsert("secret"));
  await json("commit", upsert("a"), bearer("full"));
  const { transaction } = JSON.parse((await send("full", "POST /v1/projects/other:beginTransaction")).text);
  const ancestor = { property: { name: "__key__" }, op: "HAS_ANCESTOR", value: { keyValue: foreign } };
  for (const [method, request] of [
    ["lookup", { keys: [foreign] }],
    ["runQuery", { partitionId, query: TASKS }],
    ["runQuery", { query: { filter: { propertyFilter: ancestor } } }],
    ["commit", { mode: "NON_TRANSACTIONAL", mutations: [{ delete: foreign }] }],
    ["reserveIds", { keys: [{ partitionId, path: [{ kind: "Task", id: "1" }] }] }],
    ["lookup", { keys: [key("secret")], readOptions: { transaction } }],
  ]) {
    expect((await json(method, request, bearer("shop"))).error?.status, method).toMatch(/INVALID_ARGUMENT|ABORTED/);
  }
  const projects = async (token) => JSON.parse((await send(token, "GET /kindred/console/projects")).text).names;
  expect([await projects("shop"), await projects("reader")]).toEqual([["demo"], ["demo", "other"]]);
  const snapshot = async (token) => (await send(token, "POST /kindred/snapshot", { project: "demo" })).text;
  expect(await snapshot("reader")).toContain("other");
  expect(await snapshot("shop")).not.toContain("other");
});

test("a read-only token has read-only transactions, and cannot touch another's", async () => {
  const { json } = await startGuarded();
  const steps = async (transaction) => [
    (await json("lookup", { keys: [key("a")], readOptions: { transaction } }, bearer("reader"))).status,
    (await json("commit", { transaction }, bearer("reader"))).status,
    (await json("rollback", { transaction }, bearer("reader"))).status,
  ];
  const own = await json("beginTransaction", { transactionOptions: { readOnly: {} } }, bearer("reader"));
  expect(await steps(own.transaction)).toEqual([200, 200, 200]);
  const { transaction } = await json("beginTransaction", {}, bearer("full"));
  expect(await steps(transaction)).toEqual([403, 403, 403]);
  expect((await json("commit", { transaction }, bearer("full"))).status).toBe(200);
});

test("no limited token edits the index file, and a read-only one builds no composite index", async () => {
  const indexFile = join(tempDir(), "index.yaml");
  writeFileSync(indexFile, "indexes:\n");
  const { json } = await startGuarded({ indexFile });
  await json("commit", upsert("a", { a: { integerValue: 1 }, b: { integerValue: 2 } }), bearer("full"));
  expect((await json("runQuery", SORTED, bearer("reader"))).error.status).toBe("FAILED_PRECONDITION");
  expect((await json("runQuery", SORTED, bearer("shop"))).batch.entityResults).toHaveLength(1);
  expect((await json("runQuery", SORTED, bearer("reader"))).batch.entityResults).toHaveLength(1);
  expect(readFileSync(indexFile, "utf8")).toBe("indexes:\n");
  await json("runQuery", SORTED, bearer("full"));
  expect(readFileSync(indexFile, "utf8")).toContain("kind: Task");
});

test.each([
  "s3cret readonly",
  "s3cret projects=",
  "s3cret projects=a, b",
  "s3cret projects=A",
  "s3cret projects=a projects=b",
  "read-only",
  "first read-only",
])("the line %j is refused without being quoted", async (line) => {
  const refusal = await startServer({ tokenFile: tempFile(`first\n${line}\n`) }).catch((error) => error);
  expect(refusal.message).toMatch(/^Line 2 of --token-file/);
  expect(refusal.message).not.toMatch(/s3cret|first/);
});
