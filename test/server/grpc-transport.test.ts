import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:http2";
import { setImmediate as tick } from "node:timers/promises";
import { deflateSync, gzipSync } from "node:zlib";
import { compressionAlgorithms, status } from "@grpc/grpc-js";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MAX_REQUEST_BYTES } from "../../src/protocol/datastore.js";
import { grpcClient, grpcFrame, h2Session, rawGrpc } from "./clients.js";
import { startProbe } from "./probe.js";

// The server's intervals avoid fake timers, unless they are led back to them.
vi.mock("node:timers", () => import("./global-timers.js"));

const TOO_LARGE = "Request payload size exceeds the limit: 10485760 bytes.";
const ping = (session) => new Promise((resolve) => session.ping(resolve));

async function start(options) {
  const probe = await startProbe();
  return { ...probe, ...grpcClient(probe.hostPort, options), session: h2Session(probe.hostPort) };
}

describe("messages", () => {
  test.each([0, 1, 255, 16_384, 65_536, MAX_REQUEST_BYTES])("one of %i bytes comes back unchanged", async (size) => {
    const { call } = await start();
    const message = randomBytes(size);
    const { code, reply } = await call("/Probe/Echo", message);
    expect(code).toBe(status.OK);
    expect(reply.equals(message)).toBe(true);
  });

  test.each(["gzip", "deflate"])("a request may be compressed with %s", async (name) => {
    const { call } = await start({ "grpc.default_compression_algorithm": compressionAlgorithms[name] });
    const message = Buffer.alloc(MAX_REQUEST_BYTES, "abc");
    expect((await call("/Probe/Echo", message)).reply.equals(message)).toBe(true);
  });

  test("many large calls at once share one connection", async () => {
    const { call } = await start();
    const message = randomBytes(3 << 20);
    const results = await Promise.all(Array.from({ length: 24 }, () => call("/Probe/Echo", message)));
    expect(results.filter(({ reply }) => reply?.equals(message))).toHaveLength(24);
  });

  test("large replies that are not read yet do not block new calls", async () => {
    const { session, calls } = await start();
    for (let i = 0; i < 12; i++) rawGrpc(session, "/Probe/Fill").stream.pause().end(grpcFrame("3000000"));
    await vi.waitFor(() => expect(calls).toHaveLength(12));
    expect(await rawGrpc(session, "/Probe/Note").send(grpcFrame("x"))).toMatchObject({ code: status.OK });
  });

  test("the windows take a whole request without a round trip", async () => {
    const { session } = await start();
    await rawGrpc(session, "/Probe/Echo").send(grpcFrame(""));
    expect(session.remoteSettings.initialWindowSize).toBeGreaterThan(MAX_REQUEST_BYTES);
    expect(session.state.remoteWindowSize).toBeGreaterThan(MAX_REQUEST_BYTES);
  });

  test("reply metadata is sent, with a refusal too", async () => {
    const { call } = await start();
    expect((await call("/Probe/Note", "hello")).headers["x-note"]).toBe("hello");
    expect((await call("/Probe/Refuse", "no")).trailers["x-note"]).toBe("refused");
  });
});

describe("statuses", () => {
  test.each(["plain", " two\nlines, 100% of them ", "京都 😀 %41 #?&", "\0\x7f"])(
    "the message %j arrives intact",
    async (text) => {
      const { call } = await start();
      expect(await call("/Probe/Refuse", text)).toMatchObject({ code: status.ABORTED, details: text });
    },
  );

  test.each(["x", "😀", "\n"])("a long message of %j keeps its ends and fits in 8 KiB of headers", async (filler) => {
    const { session } = await start();
    const { code, details, headers } = await rawGrpc(session, "/Probe/Refuse").send(
      grpcFrame(Buffer.from(`The property "${filler.repeat(100_000)}" is too long.`)),
    );
    expect(code).toBe(status.ABORTED);
    expect(details).toMatch(/^The property "[^\ufffd]+ \[\.\.\.\] [^\ufffd]+" is too long\.$/);
    expect(headers["grpc-message"].length).toBeLessThan(7000);
  });

  test("an unknown method is UNIMPLEMENTED", async () => {
    const { call } = await start();
    for (const path of ["/Probe/Nothing", "/Nothing/Echo", "/Probe/constructor"]) {
      expect(await call(path)).toMatchObject({ code: status.UNIMPLEMENTED, details: expect.stringContaining(path) });
    }
  });

  test.each(["Reject", "Throw"])("a bug (%s) is logged, answered INTERNAL, and survived", async (name) => {
    const { call, logged } = await start();
    const { code, details } = await call(`/Probe/${name}`);
    expect(code).toBe(status.INTERNAL);
    expect(details).not.toContain("secret");
    expect(logged).toEqual([expect.stringContaining(`/Probe/${name}: TypeError: secret detail`)]);
    expect((await call("/Probe/Echo")).code).toBe(status.OK);
  });

  test("metadata that HTTP/2 cannot carry is a bug like any other", async () => {
    const { call, logged } = await start();
    expect((await call("/Probe/BadNote")).code).toBe(status.INTERNAL);
    expect(logged).toEqual([expect.stringContaining("bad name")]);
  });
});

describe("bad requests", () => {
  const gzip = { "grpc-encoding": "gzip" };
  const bomb = Buffer.alloc(MAX_REQUEST_BYTES + 1);

  test.each([
    ["no message", Buffer.alloc(0), {}, "holds no gRPC message"],
    ["half a prefix", Buffer.from([0, 0]), {}, "truncated inside the prefix"],
    ["half a message", grpcFrame("abc", { length: 9 }), {}, "has 3 of 9 bytes"],
    ["two messages", Buffer.concat([grpcFrame("a"), grpcFrame("b")]), {}, "takes exactly one"],
    ["an unknown flag", grpcFrame("a", { flag: 2 }), {}, "compression flag 2"],
    ["compression without a name", grpcFrame(gzipSync("a"), { flag: 1 }), {}, "names no compression"],
    ["broken gzip", grpcFrame("not gzip", { flag: 1 }), gzip, "not valid gzip"],
    ["truncated gzip", grpcFrame(gzipSync("abc").subarray(0, 14), { flag: 1 }), gzip, "not valid gzip"],
    ["gzip that inflates past the limit", grpcFrame(gzipSync(bomb), { flag: 1 }), gzip, TOO_LARGE],
    ["deflate that does", grpcFrame(deflateSync(bomb), { flag: 1 }), { "grpc-encoding": "deflate" }, TOO_LARGE],
    ["a timeout without a unit", grpcFrame("a"), { "grpc-timeout": "5" }, 'grpc-timeout "5"'],
  ])("%s is refused before the method runs", async (_, bytes, headers, cause) => {
    const { session, calls } = await start();
    expect(await rawGrpc(session, "/Probe/Echo", headers).send(bytes)).toMatchObject({
      code: status.INVALID_ARGUMENT,
      details: expect.stringContaining(cause),
    });
    expect(calls).toEqual([]);
    expect((await rawGrpc(session, "/Probe/Echo").send(grpcFrame("a"))).code).toBe(status.OK);
  });

  test("an unknown compression is UNIMPLEMENTED, and the known ones are listed", async () => {
    const { session } = await start();
    const result = await rawGrpc(session, "/Probe/Echo", { "grpc-encoding": "snappy" }).send(
      grpcFrame("a", { flag: 1 }),
    );
    expect(result).toMatchObject({
      code: status.UNIMPLEMENTED,
      headers: { "grpc-accept-encoding": "identity,gzip,deflate" },
    });
  });

  test("an oversized message is refused on its prefix alone", async () => {
    const { session } = await start();
    const { stream, status: result } = rawGrpc(session, "/Probe/Echo");
    stream.write(grpcFrame("", { length: MAX_REQUEST_BYTES + 1 }));
    expect(await result).toMatchObject({ code: status.INVALID_ARGUMENT, details: TOO_LARGE });
  });

  test("a client that sends all of an oversized message gets the status, and can go on", async () => {
    const { call } = await start();
    for (let i = 0; i < 3; i++) {
      expect(await call("/Probe/Echo", Buffer.alloc(40 << 20))).toMatchObject({
        code: status.INVALID_ARGUMENT,
        details: TOO_LARGE,
      });
    }
    expect((await call("/Probe/Echo")).code).toBe(status.OK);
  });

  test("a request that is cut off after its whole message is not run", async () => {
    const { session, calls, hostPort } = await start();
    const abort = new AbortController();
    rawGrpc(session, "/Probe/Echo", {}, { signal: abort.signal }).stream.write(grpcFrame("a"));
    await once(session, "remoteSettings");
    await ping(session);
    abort.abort();
    await rawGrpc(h2Session(hostPort), "/Probe/Note").send(grpcFrame("x"));
    expect(calls.map(({ name }) => name)).toEqual(["Note"]);
  });

  test("a request that never ends is reset after five minutes, and a waiting call is not", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => vi.useRealTimers());
    const { session, calls } = await start();
    const endless = rawGrpc(session, "/Probe/Echo");
    endless.stream.write(grpcFrame("a", { length: 2 }));
    const waiting = rawGrpc(session, "/Probe/Wait").send(grpcFrame(""));
    await vi.waitFor(() => expect(calls).toHaveLength(1));

    vi.advanceTimersByTime(290_000);
    await ping(session);
    expect(endless.stream.closed).toBe(false);
    vi.advanceTimersByTime(45_000);
    await endless.status;
    expect(endless.stream.rstCode).toBe(constants.NGHTTP2_CANCEL);
    calls[0].release("");
    expect((await waiting).code).toBe(status.OK);
  });

  test("fuzz: however the bytes are cut, exactly one whole frame is run and anything else is refused", async () => {
    const { session, logged } = await start();
    const wellFormed = fc.uint8Array({ maxLength: 40 }).map((message) => grpcFrame(message));
    const damaged = fc
      .tuple(wellFormed, fc.nat(6), fc.nat(255), fc.nat(50), fc.uint8Array({ maxLength: 2 }))
      .map(([frame, at, byte, end, extra]) => {
        frame[at] = byte;
        return Buffer.concat([frame.subarray(0, end), extra]);
      });
    const cuts = fc.array(fc.nat(12), { maxLength: 4 });

    const property = fc.asyncProperty(fc.oneof(wellFormed, damaged), cuts, async (bytes, sizes) => {
      const call = rawGrpc(session, "/Probe/Echo");
      let rest = bytes;
      for (const size of sizes) {
        call.stream.write(rest.subarray(0, size));
        rest = rest.subarray(size);
        await tick();
      }
      const { code, details, body } = await call.send(rest);
      if (bytes.length >= 5 && bytes[0] === 0 && bytes.readUInt32BE(1) === bytes.length - 5) {
        expect({ code, body }).toEqual({ code: status.OK, body: bytes });
      } else {
        expect({ code, details }).toEqual({
          code: status.INVALID_ARGUMENT,
          details: expect.stringMatching(/gRPC message|limit/),
        });
      }
    });
    await fc.assert(property, { seed: 20260101, numRuns: 500 });
    expect(logged).toEqual([]);
  });
});

describe("deadlines and cancellation", () => {
  test.each([
    ["2H", 7_200_000],
    ["3M", 180_000],
    ["40S", 40_000],
    ["50000m", 50_000],
    ["60000000u", 60_000],
    ["99999999n", 99.999999],
  ])("grpc-timeout %s sets the deadline", async (timeout, ms) => {
    const { session, calls } = await start();
    const before = performance.now();
    await rawGrpc(session, "/Probe/Echo", { "grpc-timeout": timeout }).send(grpcFrame(""));
    expect(calls[0].call.deadline - ms).toBeGreaterThan(before);
    expect(calls[0].call.deadline - ms).toBeLessThan(performance.now());
  });

  test("a call that waits past its deadline is answered by the server", async () => {
    const { session } = await start();
    const { code } = await rawGrpc(session, "/Probe/Wait", { "grpc-timeout": "20m" }).send(grpcFrame(""));
    expect(code).toBe(status.DEADLINE_EXCEEDED);
  });

  test("cancelling a call, or dropping its connection, reaches the method", async () => {
    const { call, session, calls, logged } = await start();
    const cancelled = call("/Probe/Wait");
    rawGrpc(session, "/Probe/Wait").send(grpcFrame(""));
    await vi.waitFor(() => expect(calls).toHaveLength(2));
    cancelled.cancel();
    session.destroy();
    await vi.waitFor(() => expect(calls.map(({ abandoned }) => abandoned)).toEqual(["CANCELLED", "CANCELLED"]));
    expect(logged).toEqual([]);
  });

  test("a client goes on working after thousands of cancellations", async () => {
    const { call, calls } = await start();
    for (let round = 0; round < 25; round++) {
      calls.length = 0;
      const pending = Array.from({ length: 100 }, () => call("/Probe/Wait"));
      await vi.waitFor(() => expect(calls).toHaveLength(100), { interval: 2, timeout: 20_000 });
      for (const each of pending) each.cancel();
      await vi.waitFor(() => expect(calls.filter(({ abandoned }) => abandoned)).toHaveLength(100), {
        interval: 2,
        timeout: 20_000,
      });
      expect((await call("/Probe/Echo")).code).toBe(status.OK);
    }
  });

  test("keepalive pings on an idle connection are answered, however frequent", async () => {
    const { session } = await start();
    await once(session, "remoteSettings");
    for (let i = 0; i < 200; i++) expect(await ping(session)).toBeNull();
    expect((await rawGrpc(session, "/Probe/Echo").send(grpcFrame(""))).code).toBe(status.OK);
  });
});
