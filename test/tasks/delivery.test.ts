import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Random } from "../../bench/model/random.js";
import { startServer } from "../../src/server/index.js";
import { verifyTaskRequest } from "../../src/tasks/delivery/signature.js";
import { isForbidden, Targets } from "../../src/tasks/delivery/targets.js";
import { backoffSeconds, DEFAULT_RETRY, isExhausted } from "../../src/tasks/retry.js";
import { key, openDb, range, refused } from "../support/db.js";
import { tempFile } from "../support/files.js";
import { eventually, FAST, openQueues, outbox, startHandler, stoppedClock } from "./support.js";

const retrying = (...lines) => `${FAST}  retry_parameters:\n${lines.map((line) => `    ${line}\n`).join("")}`;
const ONCE = retrying("task_retry_limit: 0");

/** The first task of the default queue, once that many attempts have failed. */
const afterFailures = (tasks, count) =>
  eventually(async () => {
    const [task] = await tasks();
    expect(task).toMatchObject({ dispatchCount: count, lastAttempt: { responseStatus: {} } });
    return task;
  });

describe("headers", () => {
  test.each([
    ["App Engine", "x-appengine-", () => "/work", ["1", "2"], "App Error", /^AppEngine-Google/],
    ["Cloud Tasks", "x-cloudtasks-", (handler) => handler.url, ["0", "1"], "", /^Google-Cloud-Tasks$/],
  ])("of %s, through two failures", async (_, prefix, urlOf, executions, reason, agent) => {
    const statuses = [503, 404, 204];
    const { add, handler, drained } = await openQueues({ answer: () => statuses.shift() });
    const eta = { timestampValue: "2020-01-02T03:04:05.678Z" };
    await add({ url: urlOf(handler), eta }, "t1");
    await drained();
    const seen = (name) => handler.requests.map(({ headers }) => headers[prefix + name]);
    expect(seen("queuename")).toEqual(["default", "default", "default"]);
    expect(seen("taskname")).toEqual(["t1", "t1", "t1"]);
    expect(seen("tasketa")[0]).toBe("1577934245.678000");
    expect(seen("taskretrycount")).toEqual(["0", "1", "2"]);
    expect(seen("taskexecutioncount")).toEqual(["0", ...executions]);
    expect(seen("taskpreviousresponse")).toEqual([undefined, "503", "404"]);
    expect(seen("taskretryreason")).toEqual([undefined, reason, reason]);
    expect(handler.requests[0].headers["user-agent"]).toMatch(agent);
  });

  test("a task cannot set those that frame the request or that handlers trust", async () => {
    const { add, handler } = await openQueues();
    const forged = [
      "Host",
      "Content-Length",
      "Transfer-Encoding",
      "X-AppEngine-Cron",
      "X_AppEngine_Cron",
      "X-Google-X",
    ];
    forged.push("X-CloudTasks-TaskName", "X-AppEngine-QueueName", "X-Kindred-Signature", "X-Kindred-Task");
    await add({ body: "abc", headers: [...forged.map((name) => `${name}: forged`), "constructor: kept"] });
    const [{ headers, body }] = await handler.received(1);
    expect(JSON.stringify(headers)).not.toContain("forged");
    expect([headers.constructor, body]).toEqual(["kept", "abc"]);
  });
});

describe("retries", () => {
  test("the delay doubles, then grows in steps, up to its bound", () => {
    const retry = { ...DEFAULT_RETRY, minBackoffSeconds: 10, maxBackoffSeconds: 300, maxDoublings: 3 };
    expect(range(8).map((i) => backoffSeconds(retry, i + 1))).toEqual([10, 20, 40, 80, 160, 240, 300, 300]);
    expect(backoffSeconds({ ...retry, minBackoffSeconds: 0, maxDoublings: 5000 }, 5000)).toBe(0);
  });

  test.each([
    [0, 0, false],
    [3, 0, true],
    [4, 0, false],
    [0, 60, true],
    [3, 61, false],
    [4, 60, false],
    [3, 60, true],
  ])("with limits of %i attempts and %i s, 3 attempts in 60 s are the end: %s", (maxAttempts, maxAgeSeconds, end) => {
    expect(isExhausted({ ...DEFAULT_RETRY, maxAttempts, maxAgeSeconds }, 3, 60)).toBe(end);
  });

  test("a task waits out its backoff, is kept when its retries end, and can be run again", async () => {
    const clock = stoppedClock();
    const answer = (_, response) => void response.writeHead(500).end("out of stock");
    const queues = retrying("task_retry_limit: 1", "min_backoff_seconds: 10");
    const { add, tasks, handler, rest, drained, logged } = await openQueues({ queues, clock, answer });
    await add({}, "t");
    expect((await afterFailures(tasks, 1)).scheduleTime).toBe("2030-01-01T00:00:10Z");
    clock.advance(10);
    const { lastAttempt } = await afterFailures(tasks, 2);
    expect(lastAttempt.responseStatus).toEqual({ code: 13, message: "500 Internal Server Error: out of stock" });
    expect(logged).toEqual([
      "Task default/t will be retried, after attempt 1: 500 Internal Server Error: out of stock",
      "Task default/t has failed, and is kept: 500 Internal Server Error: out of stock",
    ]);

    clock.advance(86_400);
    handler.answer = () => 200;
    await add({}, "next");
    await handler.received(3);
    await rest("POST", "/default/tasks/t:run");
    await drained();
    expect(handler.requests.map(({ name }) => name)).toEqual(["t", "t", "next", "t"]);
  });

  test("Retry-After puts the retry off", async () => {
    const answer = (_, response) => void response.writeHead(429, { "retry-after": "90" }).end();
    const { add, tasks, handler } = await openQueues({ clock: stoppedClock(), answer });
    await add({ url: handler.url });
    expect((await afterFailures(tasks, 1)).scheduleTime).toBe("2030-01-01T00:01:30Z");
  });

  test.each([
    ["a dropped connection", (response) => response.destroy(), "socket hang up"],
    ["a success that is cut off", (response) => response.write("a", () => response.destroy()), "cut off"],
  ])("%s is a failure", async (_, spoil, message) => {
    const { add, tasks } = await openQueues({ queues: ONCE, answer: (_, response) => void spoil(response) });
    await add({});
    expect((await afterFailures(tasks, 1)).lastAttempt.responseStatus.message).toContain(message);
  });
});

describe("limits", () => {
  test("the bucket gives a burst, and then the rate", async () => {
    const clock = stoppedClock();
    const queues = "queue:\n- name: default\n  rate: 2/m\n  bucket_size: 3\n";
    const { commit, handler, tasks } = await openQueues({ queues, clock });
    await commit(range(20).map((i) => outbox({ url: "/work", body: String(i) })));
    for (const [seconds, done] of [
      [0, 3],
      [60, 5],
      [3600, 8],
    ]) {
      clock.advance(seconds);
      await eventually(async () => expect(await tasks()).toHaveLength(20 - done));
      expect(handler.bodies().sort()).toEqual(range(done).map(String));
    }
  });

  test("no more run at once than the queue allows", async () => {
    const held = [];
    const queues = `${FAST}  max_concurrent_requests: 3\n`;
    const { commit, handler, tasks } = await openQueues({ queues, answer: (_, response) => void held.push(response) });
    await commit(range(7).map(() => outbox({ url: "/work" })));
    for (const ended of range(5)) {
      await handler.received(ended + 3);
      await eventually(async () => expect(await tasks()).toHaveLength(7 - ended));
      expect((await tasks()).filter(({ dispatchCount }) => dispatchCount)).toHaveLength(3);
      held.shift().end();
    }
    handler.answer = () => 200;
    for (const response of held) response.end();
  });

  test("a task waits for its time, and a rate of 0 stops its queue", async () => {
    const clock = stoppedClock();
    const { add, handler } = await openQueues({ clock, queues: `${FAST}- name: off\n  rate: 0\n` });
    await add({ body: "never", queue: "off" });
    await add({ body: "later", delay: 3600 });
    await add({ body: "now" });
    await handler.received(1);
    clock.advance(3600);
    await handler.received(2);
    expect(handler.bodies()).toEqual(["now", "later"]);
  });
});

test("tasks that are added in any order of times each run when they are due", async () => {
  const [clock, random] = [stoppedClock(), new Random(1)];
  const { add, handler } = await openQueues({ clock });
  const times = [];
  for (const now of range(40)) {
    for (const delay of range(1 + random.below(3)).map(() => random.pick([0, 0, 1, 2, 7]))) {
      await add({ delay, body: String(times.push(now + delay) - 1) });
    }
    // This one wakes the dispatcher, which otherwise looks at the clock once a second.
    await add({ body: String(times.push(now) - 1) });
    const due = [...times.keys()].filter((i) => times[i] <= now);
    await handler.received(due.length);
    expect(
      handler
        .bodies()
        .map(Number)
        .sort((a, b) => a - b),
    ).toEqual(due);
    clock.advance(1);
  }
});

describe("targets", () => {
  // Resolving a target sends nothing.
  const targets = new Targets({
    taskTarget: ["http://app.test:8080", "worker=https://worker.test/jobs"],
    taskAllowHost: ["api.test", "hooks.test:444", "*.example.test"],
  });

  test.each([
    ["/a?b", "", "http://app.test:8080/a?b"],
    ["//other.test/a", "", "http://app.test:8080//other.test/a"],
    ["/\\other.test", "unknown", "http://app.test:8080//other.test"],
    ["/a", "v1.worker", "https://worker.test/jobs/a"],
    ["/../a/%2e%2e/../b?c=..", "worker", "https://worker.test/jobs/b?c=.."],
    ["http://0x7f.1:1/", "", "http://127.0.0.1:1/"],
    ["http://[0::1]/", "", "http://[::1]/"],
    ["http://a.localhost/", "", "http://a.localhost/"],
    ["http://app.test:8080/x", "", "http://app.test:8080/x"],
    ["https://API.test:9/", "", "https://api.test:9/"],
    ["https://hooks.test:444/", "", "https://hooks.test:444/"],
    ["https://a.b.example.test/", "", "https://a.b.example.test/"],
  ])("%s for the service %j goes to %s", (url, service, expected) => {
    expect(targets.resolve(url, service).href).toBe(expected);
  });

  test.each([
    "http://app.test/",
    "https://hooks.test/",
    "http://example.test/",
    "http://notexample.test/",
    "http://127.0.0.1.other.test/",
    "http://localhost.other.test/",
    "http://other.test\\@localhost/",
    "http://192.0.2.1/",
  ])("%s is refused", (url) => {
    expect(() => targets.resolve(url)).toThrow("Tasks may not be sent to");
  });

  test("an allowed name may not lead to a link-local address", () => {
    const addresses = [
      ["169.254.0.9", 4],
      ["::ffff:169.254.0.9", 6],
      ["fe80::1", 6],
      ["192.0.2.1", 4],
    ];
    expect(addresses.map(([address, family]) => isForbidden({ address, family }))).toEqual([true, true, true, false]);
  });

  test.each([
    [{ taskTarget: "localhost:8080" }, "must be URL or SERVICE=URL"],
    [{ taskTarget: ["http://localhost:1", "default=http://localhost:2"] }, "given twice"],
    [{ taskAllowHost: "https://api.test" }, "must be HOST"],
    [{ taskAllowHost: "*" }, "must be HOST"],
    [{ taskSecretFile: "/no/such/file" }, "Cannot read --task-secret-file"],
  ])("%o does not start", async (options, message) => {
    await expect(startServer(options)).rejects.toMatchObject({
      name: "SetupError",
      message: expect.stringContaining(message),
    });
  });

  test("a path needs a target", async () => {
    await refused((await openDb()).commit([outbox({ url: "/work" })]), "--task-target");
  });

  test("a name under localhost is loopback", async () => {
    const { add, handler } = await openQueues();
    await add({ url: `http://app.localhost:${handler.port}/` });
    expect((await handler.received(1))[0].headers.host).toBe(`app.localhost:${handler.port}`);
  });

  test("a redirect is a failure, and is not followed", async () => {
    const elsewhere = await startHandler();
    const answer = (_, response) => void response.writeHead(307, { location: elsewhere.url }).end();
    const { add, tasks } = await openQueues({ queues: ONCE, answer });
    await add({});
    expect((await afterFailures(tasks, 1)).lastAttempt.responseStatus.message).toContain("not followed");
    expect(elsewhere.requests).toEqual([]);
  });

  test("a task reaches neither this server nor another Kindred", async () => {
    const other = await openDb();
    await other.put(key("Note", 1), { kept: true });
    const { add, tasks, server } = await openQueues({ queues: ONCE });
    await refused(add({ url: `http://localhost:${server.port}/shutdown` }), "this Kindred server itself");
    await add({ url: `http://${other.hostPort}/reset` });
    expect((await afterFailures(tasks, 1)).lastAttempt.responseStatus.message).toContain("403");
    expect(await other.get(key("Note", 1))).toEqual({ kept: true });
  });
});

test("a handler can tell a request of the queue from a changed or an old one", async () => {
  const { add, handler } = await openQueues({ taskSecretFile: tempFile("s3cret\n") });
  await add({ url: "/work?a=1", body: "pay 5", namespace: "acme" }, "t");
  const [request] = await handler.received(1);
  const [, time, digest] = /^t=(\d+),v1=(\w+)$/.exec(request.headers["x-kindred-signature"]);
  const hmac = (time) =>
    createHmac("sha256", "s3cret").update(`${time}\nPOST\n/work?a=1\ndefault\nt\nacme\npay 5`).digest("hex");
  expect(digest).toBe(hmac(time));

  const withHeader = (name, value) => ({ ...request, headers: { ...request.headers, [name]: value } });
  const { method, url, headers } = request;
  expect(verifyTaskRequest(request, request.raw, "s3cret")).toBe(true);
  expect(verifyTaskRequest({ method, url: handler.url + url, headers: new Headers(headers) }, "pay 5", "s3cret")).toBe(
    true,
  );
  expect(verifyTaskRequest(request, "pay 500", "s3cret")).toBe(false);
  expect(verifyTaskRequest(request, request.raw, "other")).toBe(false);
  for (const changed of [
    { ...request, url: "/work?a=2" },
    withHeader("x-appengine-current-namespace", "other"),
    withHeader("x-kindred-signature", undefined),
    withHeader("x-kindred-signature", `t=${time - 400},v1=${hmac(time - 400)}`),
  ]) {
    expect(verifyTaskRequest(changed, request.raw, "s3cret")).toBe(false);
  }
});
