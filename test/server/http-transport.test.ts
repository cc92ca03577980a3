import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { deflateSync, gzipSync } from "node:zlib";
import { fromBinary } from "@bufbuild/protobuf";
import { describe, expect, test, vi } from "vitest";
import { MAX_REQUEST_BYTES } from "../../src/protocol/datastore.js";
import { StatusSchema } from "../../src/protocol/generated/full/google/rpc/status_pb.js";
import { h2Request, h2Session, httpRequest, rawSocket } from "./clients.js";
import { startProbe } from "./probe.js";

const PROTOBUF = { "content-type": "application/x-protobuf" };
const TOO_LARGE = "Request payload size exceeds the limit: 10485760 bytes.";
const head = (method, ...lines) =>
  [`POST /probe:${method} HTTP/1.1`, "Host: localhost", "Content-Type: application/x-protobuf", ...lines, "\r\n"].join(
    "\r\n",
  );

const VERSIONS = {
  "HTTP/1.1": (hostPort) => async (path, headers, body) => {
    const response = await fetch(`http://${hostPort}${path}`, { method: "POST", headers, body });
    const received = Buffer.from(await response.arrayBuffer());
    return { status: response.status, headers: Object.fromEntries(response.headers), body: received };
  },
  "HTTP/2": (hostPort) => {
    const session = h2Session(hostPort);
    return async (path, headers, body) => {
      const { stream, answer } = h2Request(session, { ":path": path, ...headers });
      stream.end(body);
      return { status: (await answer).headers[":status"], ...(await answer) };
    };
  },
};

describe.each(Object.keys(VERSIONS))("over %s", (version) => {
  async function start() {
    const probe = await startProbe();
    return { ...probe, post: VERSIONS[version](probe.hostPort) };
  }

  test.each([0, 300, MAX_REQUEST_BYTES])("a protobuf body of %i bytes comes back unchanged", async (size) => {
    const { post } = await start();
    const message = randomBytes(size);
    const { status, headers, body } = await post("/probe:Echo?alt=proto", PROTOBUF, message);
    expect({ status, headers }).toMatchObject({ status: 200, headers: PROTOBUF });
    expect(body.equals(message)).toBe(true);
  });

  test("a service brings its own JSON types", async () => {
    const { post } = await start();
    const any = { "@type": "type.googleapis.com/google.protobuf.StringValue", value: "京都" };
    expect(JSON.parse((await post("/probe:Echo", {}, JSON.stringify(any))).body)).toEqual(any);
  });

  test.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
  ])("a body may be compressed with %s", async (name, compress) => {
    const { post } = await start();
    expect(String((await post("/probe:Echo", { ...PROTOBUF, "content-encoding": name }, compress("abc"))).body)).toBe(
      "abc",
    );
  });

  test("an error is a google.rpc.Status with gRPC's code, under the bare content type", async () => {
    const { post } = await start();
    const { status, headers, body } = await post(
      "/probe:Refuse",
      { "content-type": "application/x-protobuf; charset=x" },
      "京都\n",
    );
    expect({ status, headers }).toMatchObject({ status: 409, headers: { ...PROTOBUF, "x-note": "refused" } });
    expect(fromBinary(StatusSchema, body)).toMatchObject({ code: 10, message: "京都\n" });
  });

  test("an error for any other content type is JSON with HTTP's code", async () => {
    const { post } = await start();
    const { status, headers, body } = await post("/probe:Refuse", { "content-type": "application/json" }, "{}");
    expect([status, headers["content-type"]]).toEqual([409, "application/json; charset=utf-8"]);
    expect(JSON.parse(body)).toEqual({ error: { code: 409, message: "", status: "ABORTED" } });
  });

  test("reply metadata is sent", async () => {
    const { post } = await start();
    expect((await post("/probe:Note", PROTOBUF, "hello")).headers["x-note"]).toBe("hello");
  });

  test.each([
    ["too many bytes", {}, Buffer.alloc(MAX_REQUEST_BYTES + 1), 400, TOO_LARGE],
    ["far too many bytes", {}, Buffer.alloc(40 << 20), 400, TOO_LARGE],
    [
      "gzip that inflates past the limit",
      { "content-encoding": "gzip" },
      gzipSync(Buffer.alloc(11 << 20)),
      400,
      TOO_LARGE,
    ],
    ["broken gzip", { "content-encoding": "gzip" }, "not gzip", 400, "not valid gzip"],
    ["an unknown compression", { "content-encoding": "br" }, "x", 501, '"br" is not supported'],
  ])("%s: refused before the method runs", async (_, headers, body, status, cause) => {
    const { post, calls } = await start();
    const reply = await post("/probe:Echo", { ...PROTOBUF, ...headers }, body);
    expect(reply.status).toBe(status);
    expect(fromBinary(StatusSchema, reply.body).message).toContain(cause);
    expect(calls).toEqual([]);
    expect((await post("/probe:Echo", PROTOBUF, "a")).status).toBe(200);
  });

  test.each(["Reject", "Throw", "BadNote"])("a bug (%s) is logged, answered INTERNAL, and survived", async (name) => {
    const { post, logged } = await start();
    const { status, body } = await post(`/probe:${name}`, {}, "{}");
    expect([status, JSON.parse(body).error.status]).toEqual([500, "INTERNAL"]);
    expect(String(body)).not.toContain("secret");
    expect(logged).toEqual([expect.stringContaining(`/probe:${name}: TypeError`)]);
    expect((await post("/probe:Echo", PROTOBUF, "a")).status).toBe(200);
  });
});

test("a route is given its decoded path parameters and the query", async () => {
  const { port } = await startProbe();
  expect((await httpRequest(port, "GET", "/probe/a%2F%C3%A9?size=2&x=?", PROTOBUF)).text).toBe("a/é size=2&x=?");
  const { status, text } = await httpRequest(port, "GET", "/probe/%E9");
  expect([status, JSON.parse(text).error.message]).toEqual([400, expect.stringContaining("percent-encoded")]);
});

describe("on a bare HTTP/1.1 connection", () => {
  test("an oversized body is refused on its length alone, and the connection goes on once it has passed", async () => {
    const { port } = await startProbe();
    const { socket, received } = await rawSocket(port);
    socket.write(head("Echo", `Content-Length: ${MAX_REQUEST_BYTES + 1}`));
    await vi.waitFor(() => expect(received()).toContain(TOO_LARGE));
    socket.write(Buffer.alloc(MAX_REQUEST_BYTES + 1));
    socket.write(`${head("Echo", "Content-Length: 4")}next`);
    await vi.waitFor(() => expect(received()).toMatch(/200 OK.*next$/s), 20_000);
  });

  test("a client that reads only after it has written gets the refusal, even with Connection: close", async () => {
    const { port } = await startProbe();
    const { socket, closed } = await rawSocket(port);
    socket.pause().write(head("Echo", `Content-Length: ${40 << 20}`, "Connection: close"));
    expect(await new Promise((resolve) => socket.write(Buffer.alloc(40 << 20), resolve))).toBeFalsy();
    socket.resume();
    expect(await closed).toContain(TOO_LARGE);
  });

  test("a chunked body is refused as it passes the limit", async () => {
    const { port } = await startProbe();
    const { socket, received } = await rawSocket(port);
    socket.write(`${head("Echo", "Transfer-Encoding: chunked")}fffffff\r\n`);
    socket.write(Buffer.alloc(MAX_REQUEST_BYTES + 1));
    await vi.waitFor(() => expect(received()).toContain(TOO_LARGE), 20_000);
  });

  test.each([
    ["a truncated body", `${head("Echo", "Content-Length: 9")}abc`, /^HTTP\/1.1 400 .*it is truncated/s],
    ["a bad chunk", `${head("Echo", "Transfer-Encoding: chunked")}zz\r\n`, /^HTTP\/1.1 400 .*chunk size/s],
    ["a bad length", head("Echo", "Content-Length: -1"), /^HTTP\/1.1 400 .*Content-Length\./s],
    ["huge headers", head("Echo", `X: ${"x".repeat(20_000)}`), /^HTTP\/1.1 431 .*overflow/s],
    ["another protocol", "\x16\x03\x01\x02\x00", /^HTTP\/1.1 400 .*Invalid method/s],
  ])("%s gets a status and the cause", async (_, bytes, expected) => {
    const { port, calls, logged } = await startProbe();
    const { socket, closed } = await rawSocket(port);
    socket.end(bytes);
    expect(await closed).toMatch(expected);
    expect([calls, logged]).toEqual([[], []]);
  });

  test("an offer to upgrade to HTTP/2, as Java's HttpClient makes, is passed over", async () => {
    const { port } = await startProbe();
    const { socket, received } = await rawSocket(port);
    const request = head(
      "Echo",
      "Connection: Upgrade, HTTP2-Settings",
      "Upgrade: h2c",
      "HTTP2-Settings: ",
      "Content-Length: 4",
    );
    for (const body of ["body", "more"]) {
      socket.write(request + body);
      await vi.waitFor(() => expect(received()).toMatch(new RegExp(`200 OK.*${body}$`, "s")));
    }
  });

  test("hanging up cancels the call", async () => {
    const { port, calls, logged } = await startProbe();
    const { socket } = await rawSocket(port);
    socket.write(head("Wait", "Content-Length: 0"));
    await vi.waitFor(() => expect(calls).toHaveLength(1));
    socket.destroy();
    await vi.waitFor(() => expect(calls[0].abandoned).toBe("CANCELLED"));
    expect(logged).toEqual([]);
  });
});

describe("on a bare HTTP/2 stream", () => {
  test("the part of a body that came before a reset is not run", async () => {
    const { hostPort, port, calls } = await startProbe();
    const session = h2Session(hostPort);
    const abort = new AbortController();
    h2Request(session, { ":path": "/probe:Echo", ...PROTOBUF }, { signal: abort.signal }).stream.write("part");
    await once(session, "remoteSettings");
    await new Promise((resolve) => session.ping(resolve));
    abort.abort();
    await httpRequest(port, "POST", "/probe:Note", PROTOBUF, "x");
    expect(calls.map(({ name }) => name)).toEqual(["Note"]);
  });

  test("hanging up cancels the call", async () => {
    const { hostPort, calls, logged } = await startProbe();
    const session = h2Session(hostPort);
    h2Request(session, { ":path": "/probe:Wait", ...PROTOBUF }).stream.end();
    await vi.waitFor(() => expect(calls).toHaveLength(1));
    session.destroy();
    await vi.waitFor(() => expect(calls[0].abandoned).toBe("CANCELLED"));
    expect(logged).toEqual([]);
  });
});
