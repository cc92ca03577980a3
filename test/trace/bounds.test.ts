import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { fromJson, toBinary } from "@bufbuild/protobuf";
import { expect, onTestFinished, test } from "vitest";
import { Call } from "../../src/protocol/call.js";
import { Datastore } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { serveInstance } from "../../src/server/server.js";
import { key, range, unindexed, upsert } from "../support/db.js";
import { apiOf, newTraceId, traceparent } from "./support.js";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

/** Calls go straight to the instance, since there are many. */
async function start(options = {}) {
  const { server, instance } = await serveInstance(options);
  onTestFinished(() => server.close());
  function send(method, json, requestMetadata = {}) {
    const { input } = Datastore.method[method];
    const request = toBinary(input, fromJson(input, { projectId: "demo", ...json }));
    return instance.datastore[method](request, Object.assign(new Call(), { requestMetadata }));
  }
  /** How much memory is freed by forgetting the traces. */
  function heldBytes() {
    const used = () => (collect(), collect(), process.memoryUsage().heapUsed + process.memoryUsage().external);
    const before = used();
    instance.recorder.clear();
    return before - used();
  }
  return { api: apiOf(server.hostPort), send, heldBytes, instance };
}

const one = { keys: [key("User", "ann")] };

test("the newest requests are held, and the totals still count all", async () => {
  const { api, send } = await start();
  for (const n of range(1500))
    await send("lookup", one, { traceparent: traceparent(newTraceId()), "kindred-path": `/p${n}` });
  const { totals, byPath } = await api.overview();
  expect(totals.calls).toBe(1500);
  expect(byPath.length).toBeLessThanOrEqual(202);
  expect(byPath[0].path).toBe("(other paths)");
  const { requests, next } = await api.get("traces/requests?limit=1000");
  expect([requests[0].path, requests.at(-1).path, next]).toEqual(["/p1499", "/p500", undefined]);
});

test("a thousand requests can be open at once, and each moves to the path that it names last", async () => {
  const { api, send } = await start();
  const names = range(1000).map((n) => ({ "kindred-request": `r${n}` }));
  for (const name of names) await send("lookup", one, name);
  for (const name of names) await send("lookup", one, { ...name, "kindred-path": "/named" });
  expect((await api.overview()).byPath).toMatchObject([{ path: "/named", requests: 1000, calls: 2000 }]);

  const reports = range(1000).map((n) => ({ request: `r${n}`, path: "/reported", start: 1, ms: 1 }));
  await api.send("POST", "/kindred/traces", { requests: reports });
  expect((await api.overview()).byPath).toMatchObject([
    { path: "/reported", requests: 1000, calls: 2000, operations: { classic: { reads: 2000 } } },
  ]);
});

test("a flood of loose calls leaves the requests alone", async () => {
  const { api, send } = await start();
  const traceId = newTraceId();
  await send("lookup", one, { traceparent: traceparent(traceId) });
  for (let n = 0; n < 3000; n++) await send("lookup", one);
  expect(await api.get(`traces/${traceId}`)).toMatchObject({ calls: 1 });
});

test("an endless request keeps its first calls, and counts the rest", async () => {
  const { api, send } = await start();
  const traceId = newTraceId();
  for (let n = 0; n < 2500; n++) await send("lookup", one, { traceparent: traceparent(traceId) });
  const trace = await api.get(`traces/${traceId}`);
  expect([trace.timeline.length, trace.omitted, trace.operations.classic.reads]).toEqual([1000, 1500, 2500]);
});

test("a name that comes back after a long silence begins a new request", async () => {
  const { api, send, instance } = await start();
  await send("lookup", one, { "kindred-request": "ticket" });
  const [first] = instance.recorder.archive.requests[0].calls;
  for (const seconds of [30, 120]) {
    instance.recorder.archive.add({ ...first, start: first.start + seconds * 1000 }, { name: "ticket" });
  }
  expect(await api.list()).toMatchObject([{ calls: 1 }, { calls: 2 }]);
});

test.each([false, true])("wide calls stay within the size, with traceValues %s", async (traceValues) => {
  const { api, send, heldBytes } = await start({ traceMib: 2, traceValues });
  const keys = range(200).map((n) => key("User", n + 1));
  for (const n of range(300)) {
    const headers = { traceparent: traceparent(newTraceId()) };
    await send("lookup", { keys }, headers);
    const properties = Object.fromEntries(range(10).map((i) => [`${"長".repeat(150)}${i}`, n]));
    await send("commit", { mode: "NON_TRANSACTIONAL", mutations: [upsert(key("Wide", 1), properties)] }, headers);
  }
  expect((await api.list()).length).toBeLessThan(300);
  expect(heldBytes()).toBeLessThan(3 * 2 ** 20);
});

test("a kind or a property name does not keep the entity that it was cut from", async () => {
  const { send, heldBytes } = await start();
  for (const n of range(40)) {
    const properties = { [`a long property name ${n}`]: 1, text: unindexed("x".repeat(500_000)) };
    const at = key(`AKindWithALongName${n}`, 1);
    await send("commit", { mode: "NON_TRANSACTIONAL", mutations: [upsert(at, properties)] });
  }
  expect(heldBytes()).toBeLessThan(2 * 2 ** 20);
});
