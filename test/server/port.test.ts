import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { grpcClient, grpcFrame, h2Session, httpRequest, rawGrpc, rawSocket } from "./clients.js";
import { startProbe } from "./probe.js";

// The server's intervals avoid fake timers, unless they are led back to them.
vi.mock("node:timers", () => import("./global-timers.js"));

const PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const SETTINGS = "\0\0\0\x04\0\0\0\0\0";
const SETTINGS_ACK = "\0\0\0\x04\x01\0\0\0\0";
const PROTOBUF = { "content-type": "application/x-protobuf" };
const post = (method, body = "") =>
  `POST /probe:${method} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-protobuf\r\n` +
  `Content-Length: ${body.length}\r\n\r\n${body}`;

async function trickle(socket, text) {
  for (const byte of text) {
    socket.write(byte);
    await sleep(1);
  }
}

describe("telling the protocols apart", () => {
  test("an HTTP/2 preface may come a byte at a time", async () => {
    const { socket, received } = await rawSocket((await startProbe()).port);
    await trickle(socket, PREFACE + SETTINGS);
    await vi.waitFor(() => expect(received()).toContain(SETTINGS_ACK));
  });

  test("so may a POST, which starts with the same letter", async () => {
    const { socket, received } = await rawSocket((await startProbe()).port);
    await trickle(socket, post("Echo", "slow"));
    await vi.waitFor(() => expect(received()).toMatch(/^HTTP\/1.1 200 OK.*slow$/s));
  });

  test("connections that say nothing, stop halfway, break or talk nonsense do no harm", async () => {
    const { port, hostPort, logged } = await startProbe();
    for (const bytes of ["", "PRI * HT", PREFACE, `${PREFACE}${"\xff".repeat(50)}`]) {
      const polite = await rawSocket(port);
      polite.socket.end(bytes, "latin1");
      await polite.closed;
      const rude = await rawSocket(port);
      rude.socket.write(bytes, "latin1", () => rude.socket.resetAndDestroy());
      await rude.closed;
    }
    expect((await grpcClient(hostPort).call("/Probe/Echo")).code).toBe(status.OK);
    expect(logged).toEqual([]);
  });
});

test("an HTTP/2 connection that died of a protocol error is freed when it has been idle for long", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const { socket, received, closed } = await rawSocket((await startProbe()).port);
  const brokenHeaders = "\0\0\x01\x01\x05\0\0\0\x01\xff";
  const goawayForCompressionError = "\x07\0\0\0\0\0\0\0\0\x01\0\0\0\x09";
  socket.end(PREFACE + SETTINGS + brokenHeaders, "latin1");
  await vi.waitFor(() => expect(received()).toContain(goawayForCompressionError));
  vi.advanceTimersByTime(31 * 60_000);
  await closed;
});

test("an address that this machine lacks is passed over", async () => {
  const { port } = await startProbe(["2001:db8::1", "127.0.0.1"]);
  expect((await httpRequest(port, "POST", "/probe:Echo", PROTOBUF, "here")).text).toBe("here");
});

describe("closing", () => {
  test("calls in flight finish, while new connections are refused", async () => {
    const { port, hostPort, calls, close } = await startProbe();
    const session = h2Session(hostPort);
    const overGrpc = rawGrpc(session, "/Probe/Wait").send(grpcFrame(""));
    const overHttp = await rawSocket(port);
    overHttp.socket.write(post("Wait"));
    await vi.waitFor(() => expect(calls).toHaveLength(2));

    const closed = close();
    expect((await once(session, "goaway"))[0]).toBe(0);
    await expect(rawSocket(port)).rejects.toThrow("ECONNREFUSED");
    for (const { release } of calls) release("done");
    expect(await overGrpc).toMatchObject({ code: status.OK, body: grpcFrame("done") });
    expect(await overHttp.closed).toMatch(/200 OK.*Connection: close.*done$/s);
    await closed;
  });

  test("a large reply reaches a slow reader whole", async () => {
    const { port, hostPort, calls, close } = await startProbe();
    const overHttp = await rawSocket(port);
    overHttp.socket.pause().write(post("Fill", "20000000"));
    const overGrpc = rawGrpc(h2Session(hostPort), "/Probe/Fill");
    overGrpc.stream.pause().end(grpcFrame("4000000"));
    await vi.waitFor(() => expect(calls).toHaveLength(2));

    const closed = close();
    await sleep(300);
    overHttp.socket.resume();
    overGrpc.stream.resume();
    expect((await overHttp.closed).split("\r\n\r\n")[1].length).toBe(20_000_000);
    expect((await overGrpc.status).body.length).toBe(4_000_005);
    await closed;
  });

  test("idle connections are closed before the grace period, even if their clients never react", async () => {
    const { port, close } = await startProbe();
    const [, halfway, http1, http2] = await Promise.all(
      [0, 1, 2, 3].map(() => rawSocket(port, { allowHalfOpen: true })),
    );
    halfway.socket.write("PRI");
    http1.socket.write(post("Echo", "a"));
    http2.socket.write(PREFACE + SETTINGS);
    await vi.waitFor(() => expect([http1.received(), http2.received()]).not.toContain(""));

    // Timers fire in order, so a close that needed the grace period would lose this race on any machine.
    expect(await Promise.race([close().then(() => "closed"), sleep(4900, "waiting", { ref: false })])).toBe("closed");
  });

  test("a call that outlasts the grace period is cancelled", async () => {
    const { port, hostPort, calls, close } = await startProbe();
    const overGrpc = grpcClient(hostPort).call("/Probe/Wait");
    (await rawSocket(port)).socket.write(post("Wait"));
    await vi.waitFor(() => expect(calls).toHaveLength(2));
    await close();
    expect((await overGrpc).code).not.toBe(status.OK);
    await vi.waitFor(() => expect(calls.map(({ abandoned }) => abandoned)).toEqual(["CANCELLED", "CANCELLED"]));
  });
});
