// Limits, probes, draining, metrics and logs.
import { once } from "node:events";
import { gzipSync } from "node:zlib";
import { status } from "@grpc/grpc-js";
import { expect, onTestFinished, test, vi } from "vitest";
import { startServer } from "../../src/server/index.js";
import { serveInstance } from "../../src/server/server.js";
import { tempDir, tempFile } from "../support/files.js";
import { runKindred, startKindred } from "../support/process.js";
import { grpcClient, grpcFrame, h2Session, httpRequest, rawGrpc } from "./clients.js";
import { startProbe } from "./probe.js";
import { encode, grpcPath, key, start, upsert } from "./server.js";

const CHECK = "/grpc.health.v1.Health/Check";
const [SERVING, NOT_SERVING] = ["0801", "0802"];
const until = (check) => vi.waitFor(check, { timeout: 20_000 });

test("calls beyond --max-calls are refused, until one ends or its client goes", async () => {
  const { hostPort, port, calls, traffic } = await startProbe(undefined, { maxCalls: 2 });
  const { call } = grpcClient(hostPort);
  const waiting = [call("/Probe/Wait"), call("/Probe/Wait")];
  await until(() => expect(calls).toHaveLength(2));
  expect(await call("/Probe/Echo")).toMatchObject({
    code: status.RESOURCE_EXHAUSTED,
    details: expect.stringContaining("--max-calls"),
  });
  expect((await httpRequest(port, "POST", "/probe:Echo")).status).toBe(429);

  waiting[0].cancel();
  await until(() => expect(traffic.calls).toBe(1));
  expect((await call("/Probe/Echo")).code).toBe(status.OK);
  calls[1].release("");
  await waiting[1];
  expect([traffic.calls, traffic.bytes]).toEqual([0, 0]);
});

test("unfinished requests fill --max-inflight-mib, but small ones still pass", async () => {
  const { hostPort, port, traffic } = await startProbe(undefined, { maxRequestMib: 1, maxInflightMib: 1 });
  const { call } = grpcClient(hostPort);
  const large = Buffer.alloc(700_000);
  const slow = rawGrpc(h2Session(hostPort), "/Probe/Echo");
  slow.stream.write(grpcFrame(large, { length: large.length + 1 }));
  await until(() => expect(traffic.bytes).toBeGreaterThan(large.length));

  expect((await call("/Probe/Echo", large)).details).toContain("--max-inflight-mib");
  expect((await httpRequest(port, "POST", "/probe:Echo", {}, large)).status).toBe(429);
  expect((await call("/Probe/Echo", "small")).code).toBe(status.OK);
  expect((await slow.send("x")).code).toBe(status.OK);
  expect((await call("/Probe/Echo", large)).code).toBe(status.OK);
  expect([traffic.calls, traffic.bytes]).toEqual([0, 0]);
});

test("replies that are not taken fill --max-inflight-mib, which refuses only large reads", async () => {
  const { server, json, call } = await start({ maxRequestMib: 1, maxInflightMib: 1 });
  const large = upsert("a", { text: { stringValue: "x".repeat(600_000), excludeFromIndexes: true } });
  await json("commit", large);
  const lookup = { projectId: "demo", keys: [key("a")] };
  const session = h2Session(server.hostPort);
  const headers = { ":method": "POST", ":path": grpcPath("lookup"), "content-type": "application/grpc" };
  const unread = [1, 2].map(() => session.request(headers).end(grpcFrame(encode("lookup", lookup))));
  await Promise.all(unread.map((stream) => once(stream, "response")));

  expect((await call(grpcPath("lookup"), encode("lookup", lookup))).details).toContain("--max-inflight-mib");
  expect((await json("lookup", lookup)).error.status).toBe("RESOURCE_EXHAUSTED");
  expect((await json("lookup", { keys: [key("b")] })).missing).toHaveLength(1);
  const mutations = Array.from({ length: 500 }, (_, i) => upsert(`k${i}`, {}).mutations[0]);
  expect((await json("commit", { ...large, mutations })).mutationResults).toHaveLength(500);
  unread[0].resume();
  unread[1].close();
  const metrics = async () => (await httpRequest(server.port, "GET", "/metrics")).text;
  await until(async () => expect(await metrics()).toContain("\nkindred_reply_bytes_in_flight 0\n"));
  expect((await json("lookup", lookup)).found).toHaveLength(1);
});

test("a connection beyond --max-connections is closed, until another has gone", async () => {
  const { hostPort, port, traffic } = await startProbe(undefined, { maxConnections: 1 });
  const session = h2Session(hostPort);
  const echo = () => rawGrpc(session, "/Probe/Echo").send(grpcFrame("x"));
  await echo();
  await expect(httpRequest(port, "POST", "/probe:Echo")).rejects.toThrow();
  expect([(await echo()).code, traffic.refusedConnections]).toEqual([status.OK, 1]);
  session.destroy();
  await until(() => expect(traffic.connections).toBe(0));
  expect((await httpRequest(port, "POST", "/probe:Echo")).status).toBe(200);
});

test("--max-request-mib holds after decompression too, and --max-transactions holds", async () => {
  const { json, call, names } = await start({ maxRequestMib: 0.1, maxTransactions: 1 });
  const large = upsert("a", { text: { stringValue: "x".repeat(200_000), excludeFromIndexes: true } });
  expect((await call(grpcPath("commit"), encode("commit", large))).code).toBe(status.RESOURCE_EXHAUSTED);
  const packed = await json("commit", gzipSync(JSON.stringify(large)), { "content-encoding": "gzip" });
  expect(packed.error).toMatchObject({
    status: "RESOURCE_EXHAUSTED",
    message: expect.stringContaining("--max-request-mib"),
  });
  expect(await names()).toEqual([]);
  await json("beginTransaction", {});
  expect((await json("beginTransaction", {})).error.status).toBe("RESOURCE_EXHAUSTED");
});

test.each([
  { maxCalls: 0 },
  { maxConnections: 0.5 },
  { maxRequestMib: 11 },
  { maxInflightMib: 5 },
  { drainSeconds: -1 },
])("%j is refused at the start", (options) => expect(startServer(options)).rejects.toThrow(/^--(max|drain)-/));

test("probes need no token and no place, and readiness follows the store", async () => {
  const { server, instance } = await serveInstance({ tokenFile: tempFile("secret"), maxCalls: 1 });
  onTestFinished(() => server.close());
  const { call } = grpcClient(server.hostPort);
  const probes = async () => [
    (await httpRequest(server.port, "GET", "/livez")).status,
    (await httpRequest(server.port, "GET", "/readyz")).status,
    (await call(CHECK)).reply.toString("hex"),
  ];
  const { stream } = rawGrpc(h2Session(server.hostPort), grpcPath("lookup"), { authorization: "Bearer secret" });
  const authorized = { authorization: "Bearer secret" };
  await until(async () => expect((await httpRequest(server.port, "POST", "/persist", authorized)).status).toBe(429));
  expect(await probes()).toEqual([200, 200, SERVING]);
  stream.close();

  const snapshot = vi.spyOn(instance.engine.indexes.store, "snapshot").mockRejectedValue(new Error("It is away."));
  expect(await probes()).toEqual([200, 503, NOT_SERVING]);
  snapshot.mockRestore();
  expect(await probes()).toEqual([200, 200, SERVING]);
});

test("after SIGTERM a draining server is not ready, but serves, and ends HTTP/1.1 connections in good order", async () => {
  const kindred = await startKindred(["--store", "memory", "--drain-seconds", "600"], { cwd: tempDir() });
  onTestFinished(() => kindred.stop("SIGKILL"));
  kindred.child.kill("SIGTERM");
  await kindred.waitFor(/Draining/, "stderr");
  const url = `http://${kindred.hostPort}`;
  const { call } = grpcClient(kindred.hostPort);
  expect((await fetch(`${url}/readyz`)).status).toBe(503);
  expect((await call(CHECK)).reply.toString("hex")).toBe(NOT_SERVING);
  expect((await call(grpcPath("commit"), encode("commit", { projectId: "demo", ...upsert("a") }))).code).toBe(
    status.OK,
  );
  const reply = await fetch(`${url}/v1/projects/demo:commit`, { method: "POST", body: JSON.stringify(upsert("b")) });
  expect([reply.status, reply.headers.get("connection")]).toEqual([200, "close"]);
}, 60_000);

test("metrics count calls by method and status, and no request adds a series of its own", async () => {
  const { server, json, call, post } = await start();
  await json("commit", upsert("a"));
  await json("lookup", { keys: [key("a")] });
  await call(grpcPath("lookup"), encode("lookup", { projectId: "demo", keys: [key("a")] }));
  await call(grpcPath("lookup"));
  await json("beginTransaction", {});
  await call("/made.Up/Name");
  await post("/made-up");
  await httpRequest(server.port, "GET", "/kindred/traces/made-up");

  const { text } = await httpRequest(server.port, "GET", "/metrics");
  expect(text).not.toMatch(/made|demo/);
  const lines = text.trimEnd().split("\n");
  for (const line of lines) expect(line).toMatch(/^# (HELP|TYPE) \w+ |^\w+(\{(\w+="[^"]*",?)+\})? [\d.e+-]+$/);
  for (const line of [
    'kindred_calls_total{method="Datastore/Lookup",status="OK"} 2',
    'kindred_calls_total{method="Datastore/Lookup",status="INVALID_ARGUMENT"} 1',
    'kindred_calls_total{method="unknown",status="UNIMPLEMENTED"} 1',
    'kindred_calls_total{method="unknown",status="NOT_FOUND"} 1',
    'kindred_call_duration_seconds_bucket{method="Datastore/Lookup",le="+Inf"} 3',
    'kindred_call_duration_seconds_count{method="Datastore/Lookup"} 3',
    'kindred_billed_operations_total{prices="current",type="reads"} 2',
    'kindred_billed_operations_total{prices="current",type="writes"} 1',
    "kindred_open_transactions 1",
    "kindred_calls_in_flight 0",
    'kindred_task_attempts_total{outcome="failed"} 0',
    "kindred_ready 1",
  ]) {
    expect(lines).toContain(line);
  }
});

test("a JSON log has one object a line, and neither tokens nor passwords", async () => {
  const options = { cwd: tempDir() };
  const json = ["--log-format", "json"];
  const kindred = await startKindred([...json, "--token-file", tempFile("s3cret-a\ns3cret-b read-only")], options);
  onTestFinished(() => kindred.stop());
  for (const token of ["s3cret-a", "s3cret-b", "s3cret-c"]) {
    await fetch(`http://${kindred.hostPort}/reset`, { method: "POST", headers: { authorization: `Bearer ${token}` } });
  }
  const served = await kindred.stop();
  expect(served.stderr).toContain("Refused POST /reset");

  // The server's own port is closed by now, and nothing else listens there.
  const url = `postgres://kindred:s3cret@${kindred.hostPort}/db?password=s3cret`;
  const failed = await Promise.all([
    runKindred(["start", ...json, "--host-port", ":0", "--store", url], options),
    runKindred(["start", ...json, `--stor=${url}`], options),
    runKindred(["start", ...json, "--token-file", tempFile("s3cret s3cret")], options),
  ]);
  expect(failed.map(({ status }) => status)).toEqual([1, 1, 1]);
  for (const { stdout, stderr } of [served, ...failed]) {
    expect(stdout + stderr).not.toContain("s3cret");
    for (const line of stderr.trimEnd().split("\n")) {
      expect(Object.keys(JSON.parse(line))).toEqual(["time", "severity", "message"]);
    }
  }
  expect(JSON.parse(failed[0].stderr).severity).toBe("ERROR");
}, 60_000);
