// The client against servers that misbehave.
import { constants } from "node:http2";
import { expect, test } from "vitest";
import { Call } from "../../src/protocol/call.js";
import { deadlineOf, frame } from "../../src/protocol/grpc-framing.js";
import { isOutcomeUnknown } from "../../src/protocol/status.js";
import { clientOf, rawServer, refuse, scriptedServer, succeed } from "./support.js";

const UNAVAILABLE = 14;
const PATIENT = { timeout: 30_000, interval: 5 };
const FAILURES = {
  "an UNAVAILABLE": (stream) => refuse(stream, UNAVAILABLE),
  "a lost connection": (stream) => stream.session.destroy(),
  "a reset": (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR),
  "a proxy's 503": (stream) => stream.respond({ ":status": 503 }, { endStream: true }),
};
const inTransaction = { readOptions: { transaction: "AQ==" } };
const CALLS = [
  ["lookup", {}, true],
  ["lookup", { readOptions: { readTime: "2020-01-01T00:00:00Z" } }, true],
  ["runQuery", { readOptions: { readConsistency: "EVENTUAL" } }, true],
  ["runAggregationQuery", {}, true],
  ["allocateIds", {}, true],
  ["reserveIds", {}, true],
  ["beginTransaction", {}, true],
  ["lookup", inTransaction, false],
  ["runQuery", inTransaction, false],
  ["runAggregationQuery", { readOptions: { newTransaction: {} } }, false],
  ["commit", {}, false],
  ["rollback", {}, false],
];

test.each(Object.entries(FAILURES))("after %s, only calls that can do no harm are sent again", async (_, fail) => {
  for (const [method, request, retried] of CALLS) {
    const { host, received } = await scriptedServer((stream, n) => (n === 0 ? fail(stream) : succeed(stream)));
    const outcome = await clientOf(host)
      .ask(method, request)
      .catch((error) => [error.status, isOutcomeUnknown(error)]);
    expect([outcome, received.length], method).toEqual(retried ? [{}, 2] : [["UNAVAILABLE", true], 1]);
  }
});

test("a commit that the server refuses to begin is sent again", async () => {
  const { host } = await scriptedServer((stream, n) =>
    n === 0 ? stream.close(constants.NGHTTP2_REFUSED_STREAM) : succeed(stream),
  );
  expect(await clientOf(host).ask("commit")).toEqual({});
});

test.each(["NGHTTP2_NO_ERROR", "NGHTTP2_ENHANCE_YOUR_CALM"])(
  "after a GOAWAY with %s, only the commit that it excludes is sent again",
  async (code) => {
    let first;
    const { host, received } = await scriptedServer((stream, n) => {
      if (n === 0) first = stream;
      else if (n > 1) succeed(stream);
      else {
        stream.session.goaway(constants[code], first.id);
        if (code === "NGHTTP2_NO_ERROR") succeed(first);
      }
    });
    const { ask } = clientOf(host);
    const outcomes = await Promise.all([ask("commit").catch(isOutcomeUnknown), ask("commit")]);
    expect([outcomes, received.length]).toEqual([[code === "NGHTTP2_NO_ERROR" ? {} : true, {}], 3]);
  },
);

test("a deadline, the default one and a cancellation each end a call that waits, and the server is told", async () => {
  const streams = [];
  const { host } = await scriptedServer((stream) => streams.push(stream));
  const { ask } = clientOf(host);
  const call = new Call();
  const cancelled = ask("commit", {}, call).catch((error) => [error.status, isOutcomeUnknown(error)]);
  await expect.poll(() => streams.length, PATIENT).toBe(1);
  call.cancel();
  expect(await cancelled).toEqual(["CANCELLED", true]);
  await expect.poll(() => streams[0].rstCode, PATIENT).toBe(constants.NGHTTP2_CANCEL);

  const late = { status: "DEADLINE_EXCEEDED" };
  await expect(ask("commit", {}, new Call(performance.now() + 50))).rejects.toMatchObject(late);
  await expect(clientOf(host, { timeoutSeconds: 0.2 }).ask("commit")).rejects.toThrow("before the deadline");
});

test("a burst of cancellations spares the call beside them", async () => {
  const streams = [];
  const { host } = await scriptedServer((stream, n) => (n <= 1500 ? streams.push(stream) : succeed(stream)));
  const { ask } = clientOf(host);
  const survivor = ask("commit");
  const calls = Array.from({ length: 1500 }, () => new Call());
  const cancelled = Promise.allSettled(calls.map((call) => ask("commit", {}, call)));
  await expect.poll(() => streams.length, PATIENT).toBe(1501);
  for (const call of calls) call.cancel();
  await cancelled;
  await ask("lookup");
  succeed(streams[0]);
  expect(await survivor).toEqual({});
});

test("refusals, however many, keep their connection", async () => {
  const { host, received, sockets } = await scriptedServer((stream) => refuse(stream, 10));
  const { ask } = clientOf(host);
  for (let round = 0; round < 10; round++) await Promise.allSettled(Array.from({ length: 100 }, () => ask("commit")));
  expect([received.length, sockets.size]).toEqual([1000, 1]);
});

test("other refusals are final, and retries end with the deadline", async () => {
  const aborting = await scriptedServer((stream) => refuse(stream, 10));
  await expect(clientOf(aborting.host).ask("lookup")).rejects.toMatchObject({ status: "ABORTED" });
  expect(aborting.received).toHaveLength(1);
  const away = await scriptedServer((stream) => refuse(stream, UNAVAILABLE));
  await expect(clientOf(away.host).ask("lookup", {}, new Call(performance.now() + 300))).rejects.toThrow();
  expect(away.received.length).toBeLessThan(6);
});

test.each([
  ["no message", (stream) => succeed(stream, ""), "INTERNAL", "holds no gRPC message"],
  ["half a message", (stream) => succeed(stream, frame("abcd").slice(0, 7)), "INTERNAL", "truncated"],
  ["two messages", (stream) => succeed(stream, frame("") + frame("")), "INTERNAL", "goes on after"],
  ["a compressed message", (stream) => succeed(stream, "\x01\0\0\0\0"), "INTERNAL", "compressed"],
  [
    "no status",
    (stream) => (stream.respond({ "content-type": "application/grpc" }), stream.end(frame(""))),
    "UNAVAILABLE",
    "before the reply",
  ],
  [
    "a web page",
    (stream) => (stream.respond({ "content-type": "text/html" }), stream.end("<html>")),
    "UNKNOWN",
    "HTTP 200",
  ],
  ["a new kind of status", (stream) => refuse(stream, 99, { "grpc-message": "100% odd" }), "UNKNOWN", "100% odd"],
])("a reply with %s is no success", async (_, reply, status, words) => {
  const { host } = await scriptedServer(reply);
  await expect(clientOf(host).ask("commit")).rejects.toMatchObject({ status, message: expect.stringContaining(words) });
});

test("a reply may be far larger than 4 MiB", async () => {
  const message = "\xfe\0abc".repeat(5 << 20);
  const { host } = await scriptedServer((stream) => succeed(stream, frame(message)));
  expect((await clientOf(host).client.lookup(Buffer.alloc(0), new Call())) === message).toBe(true);
});

test("calls that wait for each other do not starve on a server that takes few at once", async () => {
  const waiting = [];
  const answerAll = (stream) => waiting.push(stream) === 50 && waiting.forEach((each) => succeed(each));
  const { host, sockets } = await scriptedServer(answerAll, { maxConcurrentStreams: 10 });
  const { ask } = clientOf(host);
  await Promise.all(Array.from({ length: 50 }, () => ask("commit")));
  expect(sockets.size).toBe(5);
});

test("calls past what all connections take wait their turn", async () => {
  const { host, received } = await scriptedServer((stream) => setTimeout(succeed, 20, stream), {
    maxConcurrentStreams: 2,
  });
  const { ask } = clientOf(host);
  await Promise.all(Array.from({ length: 1000 }, () => ask("commit")));
  expect(received).toHaveLength(1000);
});

test("metadata and the deadline go out, and metadata comes back even with a refusal", async () => {
  const long = "x".repeat(30_000);
  const { host, received } = await scriptedServer((stream) => refuse(stream, 5, { "kindred-call": long }));
  const { ask } = clientOf(host, { token: "ours" });
  const call = new Call(performance.now() + 3_600_000);
  call.requestMetadata = { traceparent: "00-1", authorization: "Bearer theirs", ":path": "/", absent: undefined };
  await expect(ask("lookup", {}, call)).rejects.toMatchObject({ status: "NOT_FOUND" });
  expect(received[0]).toMatchObject({
    traceparent: "00-1",
    authorization: "Bearer ours",
    ":path": expect.stringMatching(/Lookup$/),
  });
  expect(Math.abs(deadlineOf(received[0]["grpc-timeout"]) - call.deadline)).toBeLessThan(60_000);
  expect(call.replyMetadata).toEqual({ "kindred-call": long });

  call.requestMetadata = { "kindred-route": "/a\r\nb: c" };
  await expect(ask("lookup", {}, call)).rejects.toMatchObject({ status: "INVALID_ARGUMENT" });
});

test("a server that turns every connection away is not called in a tight loop", async () => {
  const settingsThenGoaway = Buffer.from("000000040000000000" + "000008070000000000" + "0000000000000000", "hex");
  const { host, sockets } = await rawServer(settingsThenGoaway);
  const call = new Call(performance.now() + 300);
  expect(await clientOf(host).ask("commit", {}, call).catch(isOutcomeUnknown)).toBe(false);
  expect(sockets.size).toBeLessThan(6);
});

test("a server that speaks only HTTP/1.1 is named as such", async () => {
  const { host } = await rawServer("HTTP/1.1 400 Bad Request\r\n\r\n");
  await expect(clientOf(host).ask("lookup")).rejects.toThrow("speaks no gRPC");
});

test("a commit to a server that never speaks was provably not sent", async () => {
  const { ask } = clientOf((await rawServer("")).host, { timeoutSeconds: 0.3 });
  for (const call of [new Call(performance.now() + 50_000), new Call(performance.now() + 20), new Call()]) {
    const error = await ask("commit", {}, call).catch((error) => error);
    expect([error.name, isOutcomeUnknown(error)]).toEqual(["StatusError", false]);
  }
});
