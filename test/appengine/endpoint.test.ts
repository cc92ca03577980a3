import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Query_Operator as Op } from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { ResponseSchema, RpcCode } from "../../src/protocol/generated/own/appengine/envelope_pb.js";
import { APP, encodeRequest, envelope, keyOf, METHODS, property, proto, reference, startApi } from "./support.js";

const GET = { key: [reference("A", "a")] };

async function traces({ server }, headers = {}) {
  const read = async (path) => (await fetch(`http://${server.hostPort}/kindred/traces/${path}`, { headers })).json();
  return Promise.all((await read("requests")).requests.map(({ id }) => read(id)));
}

test("another service or call is not found, by name", async () => {
  const { call } = await startApi();
  for (const [name, words] of [
    ["mail.Send", 'the service "mail"'],
    ["memcache.constructor", "the call memcache.constructor"],
  ]) {
    const refusal = { rpcCode: RpcCode.CALL_NOT_FOUND, message: expect.stringContaining(words) };
    await expect(call(name, Buffer.alloc(0))).rejects.toMatchObject(refusal);
  }
});

test("calls that share a ticket are one request in the traces", async () => {
  const api = await startApi();
  for (const ticket of ["kindred/demo/1 GET /home", "any text"]) {
    await api.cache("Get", { key: [Buffer.from("k")] }, ticket);
    await api.db("Get", GET, ticket);
  }
  const steps = ["memcache.Get", "Lookup"];
  expect((await traces(api)).map(({ path, timeline }) => [path, timeline.map(({ name }) => name)])).toEqual([
    [undefined, steps],
    ["GET /home", steps],
  ]);
});

test("a token comes in the ticket, and goes no further", async () => {
  const folder = mkdtempSync(join(tmpdir(), "kindred-appengine-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const token = "s3cr3t@x/y";
  writeFileSync(join(folder, "tokens"), `${token}\n`);
  const api = await startApi({ tokenFile: join(folder, "tokens"), traceValues: true });
  const authorization = `Bearer ${token}`;

  for (const ticket of ["", "wrong", "kindred/demo/1", "wrong@kindred/demo/1"]) {
    await expect(api.db("Put", { entity: [proto(["A", "a"])] }, ticket)).rejects.toMatchObject({ status: 401 });
  }
  for (const ticket of [token, `${token}@kindred/demo/1 GET /`]) {
    expect((await api.db("Get", GET, ticket)).result[0].entity).toHaveLength(0);
  }
  expect((await api.post(envelope("memcache.Stats"), { authorization })).status).toBe(200);
  const recorded = await traces(api, { authorization });
  expect(recorded).toHaveLength(3);
  expect(JSON.stringify([recorded, api.logged])).not.toContain("s3cr3t");
});

test("a foreign page or host is refused", async () => {
  const { server, names } = await startApi();
  const body = envelope("datastore_v3.Put", encodeRequest("datastore_v3.Put", { entity: [proto(["Task", "a"])] }));
  const statusWith = (headers) =>
    new Promise((resolve) => {
      const options = { host: "127.0.0.1", port: server.port, path: "/rpc_http", method: "POST", headers };
      request(options, (reply) => resolve(reply.resume().statusCode)).end(body);
    });
  expect([await statusWith({ origin: "http://evil.example" }), await statusWith({ host: "evil.example" })]).toEqual([
    403, 403,
  ]);
  expect(await names()).toEqual([]);
  expect([await statusWith({}), await names()]).toEqual([200, ["a"]]);
});

test("malformed input gets an error, never a crash", async () => {
  const { db, post, logged } = await startApi();
  const properties = {
    n: { integerValue: "1" },
    list: { arrayValue: { values: [{ doubleValue: 1.5 }, { keyValue: keyOf("B", "b") }] } },
    at: { geoPointValue: { latitude: 1, longitude: 2 } },
    when: { timestampValue: "2012-06-28T00:00:00Z" },
    inner: { entityValue: { properties: { text: { stringValue: "é" } } } },
  };
  const entity = [proto(["A", "a"], properties), proto(["A", "a", "A"], properties)];
  await db("Put", { entity });
  const filter = [{ op: Op.GREATER_THAN_OR_EQUAL, property: [property("n", properties.n)] }];
  const query = { app: APP, kind: "A", filter, order: [{ property: "n" }], count: 1, limit: 9, compile: true };
  const { cursor, end } = await db("RunQuery", query);
  const transaction = await db("BeginTransaction", { app: APP, crossGroup: true });
  const key = Buffer.from("k");
  const retry = { retryLimit: 1, ageLimitSec: 9n, minBackoffSec: 1 };
  const task = {
    queue: "default",
    url: "/a",
    etaUsec: 1n,
    retry,
    header: [{ key: "Host", value: key }],
    dispatchDeadlineUsec: 9n ** 8n,
  };
  const valid = [
    ["datastore_v3.Put", { entity }],
    ["datastore_v3.Put", { entity, transaction }],
    ["datastore_v3.Get", { key: [reference("A", "a"), reference("B", "b")], transaction }],
    ["datastore_v3.Delete", { key: [reference("B", "b")], transaction }],
    ["datastore_v3.RunQuery", { ...query, start: end, offset: 1, readTimeUs: BigInt(Date.now()) * 1000n }],
    [
      "datastore_v3.RunQuery",
      { ...query, ancestor: reference("A", "a"), projection: ["n"], groupBy: ["n"], transaction },
    ],
    ["datastore_v3.Next", { cursor, count: 1, compile: true }],
    ["datastore_v3.AllocateIds", { modelKey: reference("A"), size: 5n }],
    ["datastore_v3.AllocateIds", { reserve: [reference("A", "a")] }],
    ["datastore_v3.BeginTransaction", { app: APP, previous: { ...transaction, handle: 1n } }],
    ["memcache.Set", { item: [{ key, value: key, expiration: 5, policy: 4, casId: 1n }], namespace: "n" }],
    ["memcache.BatchIncrement", { item: [{ key, delta: 1n, initialValue: 1n }] }],
    ["memcache.Delete", { item: [{ key, lock: 5 }] }],
    ["taskqueue.BulkAdd", { task: [task, { ...task, name: "n" }] }],
    ["taskqueue.Add", { ...task, transaction }],
    ["taskqueue.Delete", { queue: "default", name: ["n"] }],
    ["taskqueue.FetchQueueStats", { queue: ["default"] }],
  ].map(([name, message]) => [name, encodeRequest(name, message)]);

  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.uint8Array({ maxLength: 2 })), {
    minLength: 1,
    maxLength: 3,
  });
  const mangle = (bytes, changes) =>
    changes.reduce((result, [at, cut, added]) => result.toSpliced(at % (result.length + 1), cut, ...added), [...bytes]);
  const bodies = fc.oneof(
    {
      weight: 8,
      arbitrary: fc
        .tuple(fc.constantFrom(...valid), edits)
        .map(([[name, bytes], changes]) => envelope(name, Buffer.from(mangle(bytes, changes)))),
    },
    {
      weight: 1,
      arbitrary: fc
        .tuple(fc.constantFrom(...valid), edits)
        .map(([[name, bytes], changes]) => Buffer.from(mangle(envelope(name, bytes, "kindred/demo/1 GET /"), changes))),
    },
    {
      weight: 1,
      arbitrary: fc
        .tuple(fc.constantFrom(...Object.keys(METHODS)), fc.constantFrom(...valid))
        .map(([name, [, bytes]]) => envelope(name, bytes)),
    },
  );

  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(bodies, async (body) => {
      const reply = await post(body, { "x-google-rpc-service-deadline": "0.5" });
      const bytes = Buffer.from(await reply.arrayBuffer());
      expect([200, 400], logged.join("\n")).toContain(reply.status);
      outcomes.add(reply.ok ? Object.keys(fromBinary(ResponseSchema, bytes)).at(-1) : "status");
    }),
    { seed: Number(process.env.KINDRED_SEED ?? 1), numRuns: Number(process.env.KINDRED_ROUNDS ?? 1200) },
  );
  expect(outcomes).toEqual(new Set(["response", "applicationError", "rpcError", "status"]));
  expect(logged.filter((line) => line.includes("Internal error"))).toEqual([]);
}, 600_000);
