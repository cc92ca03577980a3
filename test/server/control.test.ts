import { once } from "node:events";
import { status } from "@grpc/grpc-js";
import { describe, expect, test } from "vitest";
import { SetupError } from "../../src/server/index.js";
import { tempDir } from "../support/files.js";
import { h2Request, h2Session, httpRequest, identity, rawSocket } from "./clients.js";
import { start, upsert } from "./server.js";

async function ask({ server }, method, path) {
  const { status, text } = await httpRequest(server.port, method, path);
  return [status, text];
}

test("GET / says Ok, over HTTP/2 and to HEAD too", async () => {
  const started = await start();
  expect(await ask(started, "GET", "/?probe")).toEqual([200, "Ok\n"]);
  expect(await ask(started, "HEAD", "/")).toEqual([200, ""]);
  const session = h2Session(started.server.hostPort);
  for (const [method, expected] of [
    ["GET", "Ok\n"],
    ["HEAD", ""],
  ]) {
    const { headers, body } = await h2Request(session, { ":method": method, ":path": "/" }).answer;
    expect([headers[":status"], String(body)]).toEqual([200, expected]);
  }
});

test("OPTIONS is answered, and anything unknown is 404", async () => {
  const started = await start();
  expect((await ask(started, "OPTIONS", "/v1/projects/demo:commit"))[0]).toBe(200);
  for (const request of ["GET /nothing", "GET /reset", "GET /shutdown", "POST /", "POST /v1/projects/demo:nothing"]) {
    expect(await ask(started, ...request.split(" "))).toEqual([404, "Not Found\n"]);
  }
});

describe("reset", () => {
  test("erases a store in memory, and restarts its ids", async () => {
    const started = await start({ autoIdPolicy: "sequential" });
    const insert = { mode: "NON_TRANSACTIONAL", mutations: [{ insert: { key: { path: [{ kind: "Task" }] } } }] };
    const nextId = async () => (await started.json("commit", insert)).mutationResults[0].key.path[0].id;
    const first = await nextId();
    expect(await ask(started, "POST", "/reset")).toEqual([200, "Resetting...\n"]);
    expect(await started.names()).toEqual([]);
    expect(await nextId()).toBe(first);
    await started.server.reset();
    expect(await started.names()).toEqual([]);
  });

  test("is refused on disk, and the refusal is logged", async () => {
    const started = await start({ store: tempDir() });
    await started.json("commit", upsert("a"));
    expect(await ask(started, "POST", "/reset")).toEqual([500, expect.stringContaining("--allow-reset")]);
    expect(started.logged).toEqual([expect.stringMatching(/^Refused POST \/reset.*--allow-reset/)]);
    await expect(started.server.reset()).rejects.toThrow(SetupError);
    expect(await started.names()).toEqual(["a"]);
  });

  test("works on disk with allowReset", async () => {
    const started = await start({ store: tempDir(), allowReset: true });
    await started.json("commit", upsert("a"));
    expect(await ask(started, "POST", "/reset")).toEqual([200, "Resetting...\n"]);
    expect(await started.names()).toEqual([]);
  });
});

test("/persist succeeds only on disk", async () => {
  expect(await ask(await start({ store: tempDir() }), "POST", "/persist")).toEqual([200, "Persisting...\n"]);
  expect(await ask(await start(), "POST", "/persist")).toEqual([500, expect.stringContaining("in memory")]);
});

test.each(["/shutdown", "/_ah/admin/quit"])("POST %s is answered, and frees the port and the store", async (path) => {
  const store = tempDir();
  const { server, json, post } = await start({ store });
  await json("commit", upsert("a"));
  const response = await post(path);
  expect([response.status, await response.text()]).toEqual([200, "Shutting down...\n"]);
  await server.closed;
  await expect(rawSocket(server.port)).rejects.toThrow("ECONNREFUSED");
  expect(await (await start({ store })).names()).toEqual(["a"]);
});

describe("gRPC health", () => {
  const request = (service) => Buffer.from([0x0a, service.length, ...Buffer.from(service)]);
  const [SERVING, NOT_SERVING, SERVICE_UNKNOWN] = [1, 2, 3].map((state) => Buffer.from([0x08, state]));

  function watch(client, service) {
    const stream = client.makeServerStreamRequest("/grpc.health.v1.Health/Watch", identity, identity, request(service));
    const states = [];
    stream.on("data", (state) => states.push(state)).on("error", () => {});
    const ended = new Promise((resolve) => stream.on("status", ({ code }) => resolve({ code, states })));
    return { stream, ended };
  }

  test("Check knows the server and its service", async () => {
    const { call } = await start();
    const check = (bytes) => call("/grpc.health.v1.Health/Check", bytes);
    expect((await check()).reply).toEqual(SERVING);
    expect((await check(request("google.datastore.v1.Datastore"))).reply).toEqual(SERVING);
    expect((await check(request("other"))).code).toBe(status.NOT_FOUND);
    expect((await check(request("other").subarray(0, 3))).code).toBe(status.INVALID_ARGUMENT);
  });

  test("Watch stays open until it is cancelled or the server closes", async () => {
    const { server, client, logged } = await start();
    const [known, unknown, cancelled] = ["", "other", ""].map((service) => watch(client, service));
    await Promise.all([known, unknown, cancelled].map(({ stream }) => once(stream, "data")));
    cancelled.stream.cancel();
    expect(await cancelled.ended).toEqual({ code: status.CANCELLED, states: [SERVING] });
    await server.close();
    expect(await known.ended).toEqual({ code: status.UNAVAILABLE, states: [SERVING, NOT_SERVING] });
    expect(await unknown.ended).toEqual({ code: status.UNAVAILABLE, states: [SERVICE_UNKNOWN] });
    expect(logged).toEqual([]);
  });
});
