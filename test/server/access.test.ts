import { status } from "@grpc/grpc-js";
import { describe, expect, test } from "vitest";
import { Access } from "../../src/server/access.js";
import { controlService } from "../../src/server/control.js";
import { Router } from "../../src/server/router.js";
import { tempFile } from "../support/files.js";
import { h2Request, h2Session, httpRequest, rawSocket } from "./clients.js";
import { encode, grpcPath, PROTOBUF, start, upsert } from "./server.js";

const COMMIT = "/v1/projects/demo:commit";
const QUERY = "/v1/projects/demo:runQuery";
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const commitMessage = (name) => encode("commit", { projectId: "demo", ...upsert(name) });

describe("a loopback server", () => {
  test.each([
    ["a fetch from another site", { origin: "https://evil.example", "sec-fetch-site": "cross-site" }],
    ["a form", { origin: "https://evil.example", "content-type": "text/plain", "sec-fetch-dest": "document" }],
    ["a form in an old browser", { referer: "https://evil.example/page", "content-type": "text/plain" }],
    ["a no-cors request", { "sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors" }],
    ["a sandboxed frame", { origin: "null" }],
    ["a page on another local port", { origin: "http://127.0.0.1:1" }],
    ["a rebound name", { host: "evil.example", origin: "http://evil.example", "sec-fetch-site": "same-origin" }],
    ["a name that starts like a local one", { host: "localhost.evil.example" }],
    ["a name that starts like a local address", { host: "127.0.0.1.evil.example" }],
    ["a name that ends like a local one", { host: "notlocalhost" }],
  ])("lets %s neither read nor change anything", async (_, headers) => {
    const { server, json, names } = await start();
    await json("commit", upsert("kept"));
    const requests = [
      ["POST", COMMIT, JSON.stringify(upsert("planted"))],
      ["POST", QUERY, '{"query":{}}'],
      ["POST", "/reset"],
      ["POST", "/shutdown"],
      ["OPTIONS", COMMIT],
    ];
    for (const [method, path, body] of requests) {
      const reply = await httpRequest(server.port, method, path, headers, body);
      expect([reply.status, JSON.parse(reply.text).error.status]).toEqual([403, "PERMISSION_DENIED"]);
      expect(reply.headers["access-control-allow-origin"]).toBeUndefined();
    }
    expect(await names()).toEqual(["kept"]);
  });

  test("refuses a foreign :authority, over gRPC and plain HTTP/2", async () => {
    const { server, call, names } = await start();
    expect(await call(grpcPath("commit"), commitMessage("a"), { host: "evil.example" })).toMatchObject({
      code: status.PERMISSION_DENIED,
      details: expect.stringMatching(/"evil.example".*--allow-anonymous/),
    });
    const { stream, answer } = h2Request(h2Session(server.hostPort), { ":path": COMMIT, ":authority": "evil.example" });
    stream.end(JSON.stringify(upsert("a")));
    expect((await answer).headers[":status"]).toBe(403);
    expect(await names()).toEqual([]);
  });

  test.each([
    { host: "localhost" },
    { host: "LOCALHOST:9999" },
    { host: "db.localhost:8081" },
    { host: "[::1]:8081" },
    { host: "0.0.0.0:8081" },
    { host: "localhost:8081", origin: "http://localhost:8081", "sec-fetch-site": "same-origin" },
    { authorization: "Bearer owner" },
  ])("serves a request with %j", async (headers) => {
    const { server } = await start();
    expect((await httpRequest(server.port, "POST", "/reset", headers)).status).toBe(200);
  });

  test("serves a request without any header", async () => {
    const { socket, closed } = await rawSocket((await start()).server.port);
    socket.write("POST /reset HTTP/1.0\r\n\r\n");
    expect(await closed).toMatch(/^HTTP\/1.1 200 OK.*Resetting/s);
  });

  test("can be linked to from another site, but not embedded", async () => {
    const { server } = await start();
    const get = (dest) =>
      httpRequest(server.port, "GET", "/", { "sec-fetch-site": "cross-site", "sec-fetch-dest": dest });
    expect([(await get("document")).status, (await get("script")).status, (await get("iframe")).status]).toEqual([
      200, 403, 403,
    ]);
  });
});

describe("with allowAnonymous", () => {
  test("any host name is served, but still no page of another origin", async () => {
    const { server, call } = await start({ hostPort: "0.0.0.0:0", allowAnonymous: true });
    expect((await call(grpcPath("commit"), commitMessage("a"), { host: "datastore:8081" })).code).toBe(status.OK);
    expect((await httpRequest(server.port, "POST", "/reset", { host: "datastore:8081" })).status).toBe(200);
    expect((await httpRequest(server.port, "POST", "/reset", { origin: "https://evil.example" })).status).toBe(403);
  });

  // Tests connect only over loopback, so the peer's address is given to the check directly.
  test("another machine may reset the server, but needs a token to stop it", async () => {
    const address = { host: "0.0.0.0", ips: ["0.0.0.0"], port: 0 };
    const router = new Router([controlService({}, () => {})]);
    const attempt =
      (access, path, peer, headers = {}) =>
      () =>
        access.check(router.route("POST", path).audience, "POST", headers, () => peer);

    const anonymous = await Access.create(address, { allowAnonymous: true });
    expect(attempt(anonymous, "/reset", "172.17.0.1")).not.toThrow();
    for (const peer of ["172.17.0.1", "::ffff:172.17.0.1", undefined]) {
      expect(attempt(anonymous, "/shutdown", peer)).toThrow("own machine");
    }
    for (const peer of ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
      expect(attempt(anonymous, "/shutdown", peer)).not.toThrow();
    const guarded = await Access.create(address, { tokenFile: tempFile("secret") });
    expect(attempt(guarded, "/shutdown", "172.17.0.1", bearer("secret"))).not.toThrow();
  });
});

describe("with tokens", () => {
  const startGuarded = (options) =>
    start({ tokenFile: tempFile("\ufefffirst\r\n\n#comment\n  second  \n"), ...options });

  test.each([
    {},
    bearer("wrong"),
    bearer("firs"),
    bearer("first1"),
    bearer("#comment"),
    { authorization: "Bearer" },
    { authorization: "first" },
  ])("%j is refused on every transport", async (headers) => {
    const { call, post, json, names } = await startGuarded();
    expect((await call(grpcPath("commit"), commitMessage("a"), { headers })).code).toBe(status.UNAUTHENTICATED);
    expect((await json("commit", upsert("a"), headers)).error).toMatchObject({ code: 401, status: "UNAUTHENTICATED" });
    const response = await post(COMMIT, commitMessage("a"), { ...PROTOBUF, ...headers });
    expect(response.status).toBe(401);
    expect(Object.fromEntries(response.headers)).toMatchObject({ ...PROTOBUF, "www-authenticate": "Bearer" });
    for (const path of ["/reset", "/persist", "/shutdown", "/nothing"])
      expect((await post(path, "", headers)).status).toBe(401);
    expect(await names(bearer("first"))).toEqual([]);
  });

  test("each token of the file is taken on every transport, under any host name", async () => {
    const { server, call, post, json, names } = await startGuarded({ hostPort: "0.0.0.0:0" });
    await call(grpcPath("commit"), commitMessage("a"), { headers: bearer("first"), host: "db.example" });
    await post(COMMIT, commitMessage("b"), { ...PROTOBUF, ...bearer("second") });
    await json("commit", upsert("c"), { authorization: "bearer second" });
    expect(await names(bearer("first"))).toEqual(["a", "b", "c"]);
    expect((await post("/shutdown", "", bearer("first"))).status).toBe(200);
    await server.closed;
  });

  test("GET / and health stay open", async () => {
    const { server, call } = await startGuarded();
    expect((await httpRequest(server.port, "GET", "/")).status).toBe(200);
    expect((await call("/grpc.health.v1.Health/Check")).code).toBe(status.OK);
  });

  test("allowAnonymous does not turn them off", async () => {
    const { json } = await startGuarded({ allowAnonymous: true });
    expect((await json("commit", upsert("a"))).status).toBe(401);
  });
});
