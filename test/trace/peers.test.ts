// What the library sends to servers of each sort. All of them are on loopback.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createSecureServer, createServer } from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { httpMiddleware, measure, model, open } from "../../src/library/index.js";
import { selfSigned } from "../support/certificate.js";
import { tempFile } from "../support/files.js";
import { listen, serve } from "./support.js";

const User = model("User", { id: "name" }, {});

/** Answers each gRPC call with an empty message, and all else with 404. Gives its port, and the headers that it gets. */
async function stranger(server) {
  const received = [];
  server.on("stream", (stream, headers) => {
    received.push(headers);
    stream.resume();
    if (headers["content-type"] !== "application/grpc") return stream.respond({ ":status": 404 }, { endStream: true });
    stream.respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).end(Buffer.alloc(5));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, received };
}

/** Gives a function that has one request served, to its very end. */
async function appOn(db) {
  const handler = httpMiddleware(db, async (_, response) => response.end(String(await User.get("ann"))));
  let served;
  const origin = await listen((request, response) => (served = handler(request, response)));
  return async () => {
    expect(await (await fetch(origin)).text()).toBe("null");
    await served;
  };
}

test("Google is sent traceparent, and nothing of Kindred's own", async () => {
  const { ca, tlsCert, tlsKey } = selfSigned();
  const { port, received } = await stranger(createSecureServer({ cert: ca, key: readFileSync(tlsKey) }));
  const credentials = { getRequestHeaders: async () => ({ authorization: "Bearer token" }) };
  const db = await open({ host: `localhost:${port}`, project: "demo", caFile: tlsCert, credentials });
  await (
    await appOn(db)
  )();
  await expect(db.run(() => measure(() => User.get("ann")))).rejects.toThrow("measure() needs Kindred");
  await db.close();

  expect(received.map((headers) => headers[":path"])).toEqual(Array(2).fill("/google.datastore.v1.Datastore/Lookup"));
  expect(received[0].traceparent).toMatch(/^00-/);
  expect(JSON.stringify(received)).not.toMatch(/"kindred-/);
});

test("another emulator is offered reports until it turns one down", async () => {
  const { port, received } = await stranger(createServer());
  const db = await open({ host: `127.0.0.1:${port}`, project: "demo" });
  const request = await appOn(db);
  const reports = () => received.filter((headers) => headers[":path"] === "/kindred/traces").length;
  await request();
  await expect.poll(reports, { timeout: 20_000 }).toBe(1);
  for (let n = 0; n < 5; n++) await request();
  await db.close();
  expect(reports()).toBe(1);
});

test("with tokens, reports carry one, and the traces need one", async () => {
  const api = await serve({ tokenFile: tempFile("secret") });
  const db = await open({ host: api.hostPort, project: "demo", token: "secret" });
  await (
    await appOn(db)
  )();
  await db.close();
  await expect(api.overview()).rejects.toMatchObject({ status: "UNAUTHENTICATED" });
  await expect(api.send("POST", "/kindred/patterns/1:run")).rejects.toMatchObject({ status: "UNAUTHENTICATED" });
  const { requests } = await api.send("GET", "/kindred/traces/requests", undefined, { authorization: "Bearer secret" });
  expect(requests).toMatchObject([{ path: "GET /", status: 200 }]);
});
