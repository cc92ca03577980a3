import { gzipSync } from "node:zlib";
import { fromBinary } from "@bufbuild/protobuf";
import { Datastore } from "@google-cloud/datastore";
import { status } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { StatusSchema } from "../../src/protocol/generated/full/google/rpc/status_pb.js";
import { grpcFrame, h2Session, rawGrpc, rawSocket } from "./clients.js";
import { decode, encode, grpcPath, key, PROTOBUF, start, upsert } from "./server.js";

const TOO_LARGE = "Request payload size exceeds the limit: 10485760 bytes.";

/** Each gives the reply as JSON, or throws an error with the gRPC `code`. */
const TRANSPORTS = {
  async gRPC({ call }, method, request) {
    const { code, details, reply } = await call(grpcPath(method), encode(method, { projectId: "demo", ...request }));
    if (code !== status.OK) throw Object.assign(new Error(details), { code });
    return decode(method, reply);
  },
  async "HTTP+protobuf"({ post }, method, request) {
    const response = await post(`/v1/projects/demo:${method}`, encode(method, request), PROTOBUF);
    const body = Buffer.from(await response.arrayBuffer());
    if (response.ok) return decode(method, body);
    const { code, message } = fromBinary(StatusSchema, body);
    throw Object.assign(new Error(message), { code });
  },
  async "HTTP+JSON"({ json }, method, request) {
    const { error, ...reply } = await json(method, request);
    if (error) throw Object.assign(new Error(error.message), { code: status[error.status] });
    return reply;
  },
};

function largeCommit(count) {
  const text = { stringValue: "x".repeat(1_000_000), excludeFromIndexes: true };
  return {
    mode: "NON_TRANSACTIONAL",
    mutations: Array.from({ length: count }, (_, i) => upsert(`n${i}`, { text }).mutations[0]),
  };
}

describe.each(Object.entries(TRANSPORTS))("over %s", (_, transport) => {
  async function connect() {
    const started = await start();
    return { ...started, send: (method, request) => transport(started, method, request) };
  }

  test("each method reaches the engine", async () => {
    const { send } = await connect();
    const { transaction } = await send("beginTransaction", {});
    await send("commit", { ...upsert("a", { n: { integerValue: "7" } }), mode: "TRANSACTIONAL", transaction });
    expect((await send("lookup", { keys: [key("a")] })).found[0].entity.properties).toEqual({
      n: { integerValue: "7" },
    });
    expect((await send("runQuery", { query: { kind: [{ name: "Task" }] } })).batch.entityResults).toHaveLength(1);
    const aggregationQuery = { nestedQuery: { kind: [{ name: "Task" }] }, aggregations: [{ alias: "n", count: {} }] };
    const { batch } = await send("runAggregationQuery", { aggregationQuery });
    expect(batch.aggregationResults[0].aggregateProperties.n.integerValue).toBe("1");
    await send("rollback", { transaction: (await send("beginTransaction", {})).transaction });
    expect((await send("allocateIds", { keys: [{ path: [{ kind: "Task" }] }] })).keys[0].path[0].id).toMatch(/^\d+$/);
    await send("reserveIds", { keys: [{ path: [{ kind: "Task", id: "5" }] }] });
  });

  test("a refusal keeps its status", async () => {
    const { send } = await connect();
    const insert = { mode: "NON_TRANSACTIONAL", mutations: [{ insert: { key: key("a") } }] };
    await send("commit", insert);
    await expect(send("commit", insert)).rejects.toMatchObject({ code: status.ALREADY_EXISTS });
  });

  test("a commit just under 10 MiB is taken, and a larger one writes nothing", async () => {
    const { send, names, logged } = await connect();
    await expect(send("commit", largeCommit(11))).rejects.toMatchObject({
      code: status.INVALID_ARGUMENT,
      message: TOO_LARGE,
    });
    expect(await names()).toEqual([]);
    expect((await send("commit", largeCommit(10))).mutationResults).toHaveLength(10);
    expect(logged).toEqual([]);
  });
});

test("Google's Node client stores, queries and transacts", async () => {
  const { server } = await start({ project: "demo" });
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const datastore = new Datastore();
  const task = datastore.key(["Task", "a"]);
  await datastore.save({ key: task, data: { n: 1 } });

  const transaction = datastore.transaction();
  await transaction.run();
  const [{ n }] = await transaction.get(task);
  transaction.save({ key: task, data: { n: n + 1 } });
  await transaction.commit();

  expect((await datastore.createQuery("Task").run())[0]).toMatchObject([{ n: 2 }]);
  await expect(datastore.insert({ key: task, data: {} })).rejects.toMatchObject({ code: status.ALREADY_EXISTS });
});

test("the project comes from the HTTP path, which may hold a colon and the /datastore prefix", async () => {
  const { post, call } = await start();
  const body = gzipSync(encode("commit", { ...upsert("a"), projectId: "ignored" }));
  const response = await post("/datastore/v1/projects/example.com:shop:commit", body, {
    ...PROTOBUF,
    "content-encoding": "gzip",
  });
  expect(response.status).toBe(200);

  const lookup = async (projectId) =>
    decode("lookup", (await call(grpcPath("lookup"), encode("lookup", { projectId, keys: [key("a")] }))).reply);
  expect((await lookup("example.com:shop")).found).toHaveLength(1);
  expect((await lookup("ignored")).found).toBeUndefined();
  const encoded = await post("/v1/projects/example.com%3Ashop:lookup?alt=json", JSON.stringify({ keys: [key("a")] }));
  expect((await encoded.json()).found).toHaveLength(1);
});

test("a damaged commit is refused on every transport, and nothing is written", async () => {
  const { server, call, post, json, names, logged } = await start();
  const whole = encode("commit", { projectId: "demo", ...upsert("a") });
  const refused = { code: status.INVALID_ARGUMENT };

  for (const damaged of [whole.subarray(0, -1), Buffer.concat([whole, Buffer.from([0xff])])]) {
    expect(await call(grpcPath("commit"), damaged)).toMatchObject({
      ...refused,
      details: expect.stringContaining("not a valid CommitRequest"),
    });
    const response = await post("/v1/projects/demo:commit", damaged, PROTOBUF);
    expect(response.status).toBe(400);
    expect(fromBinary(StatusSchema, Buffer.from(await response.arrayBuffer()))).toMatchObject(refused);
  }
  expect((await json("commit", JSON.stringify(upsert("a")).slice(0, -1))).error.status).toBe("INVALID_ARGUMENT");

  // Here the bytes that did arrive are a valid commit.
  const short = grpcFrame(whole, { length: whole.length + 1 });
  expect(await rawGrpc(h2Session(server.hostPort), grpcPath("commit")).send(short)).toMatchObject(refused);
  const { socket, closed } = await rawSocket(server.port);
  socket.write("POST /v1/projects/demo:commit HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-protobuf\r\n");
  socket.write(`Content-Length: ${whole.length + 1}\r\n\r\n`);
  socket.end(whole);
  expect(await closed).toMatch(/^HTTP\/1.1 400/);

  expect([await names(), logged]).toEqual([[], []]);
});
