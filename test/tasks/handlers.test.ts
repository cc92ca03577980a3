import { setImmediate } from "node:timers/promises";
import {
  enqueueRequest,
  Key,
  model,
  open,
  p,
  PermanentTaskError,
  task,
  transaction,
  withNamespace,
} from "kindred-datastore";
import { testDatabase, withDatabase } from "kindred-datastore/testing";
import { describe, expect, expectTypeOf, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { serveInstance } from "../../src/server/server.js";
import { connect, openDb, range } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { launch } from "../support/process.js";
import { eventually, fileOf, outbox, queuesAt, startHandler } from "./support.js";

const User = model("User", { id: "name" }, { karma: p.int().default(0) });
const reward = task("reward", { user: p.ref(User), points: p.int().default(1) }, ({ user, points }) =>
  transaction(() => User.update(user, ({ karma }) => ({ karma: karma + points }))),
);

async function opened(options) {
  const db = await open({ log: () => {}, ...options });
  onTestFinished(() => db.close());
  return db;
}

/** Stands for Google: the same protocol, with nothing behind it that knows of tasks. */
async function serverWithoutQueues() {
  const { server, instance } = await serveInstance({});
  onTestFinished(() => server.close());
  instance.datastore.commit = instance.engine.commit;
  return server.hostPort;
}

const PLACES = {
  embedded: () => ({ store: "memory" }),
  "on a server": async () => ({ host: (await openDb()).hostPort }),
  "on a classic server whose queries lag": async () => ({ host: (await openDb({ consistency: 0 })).hostPort }),
  "on a server without queues": async () => ({ host: await serverWithoutQueues() }),
};

describe.each(Object.keys(PLACES))("%s", (place) => {
  test("a task commits or vanishes with its transaction, and runs in its namespace", async () => {
    const db = await opened(await PLACES[place]());
    const inAcme = (work) => db.run(work, { namespace: "acme" });
    await inAcme(async () => {
      const ann = await User.put({ id: "ann" });
      const failing = transaction(async () => {
        await reward.enqueue({ user: ann.key, points: 100 });
        throw new Error("Changed my mind.");
      });
      await expect(failing).rejects.toThrow("Changed my mind.");
      await transaction(async () => {
        await User.get("ann");
        await reward.enqueue({ user: ann.key, points: 10 });
      });
      await reward.enqueue({ user: ann.key }, { name: "welcome-ann" });
      await expect(reward.enqueue({ user: ann.key }, { name: "welcome-ann" })).rejects.toMatchObject({
        status: "ALREADY_EXISTS",
      });
    });
    await eventually(async () => expect(await db.tasks.list()).toEqual([]));
    expect(await inAcme(() => User.get("ann"))).toMatchObject({ karma: 11 });
  });
});

test("a worker runs what another process has only added, within the server's queue file", async () => {
  const queueFile = fileOf("queue.yaml", "queue:\n- name: slow\n  rate: 1/d\n  bucket_size: 2\n");
  const { hostPort: host } = await openDb({ queueFile });
  const done = [];
  const count = task("count", z.number(), (n) => done.push(n), { queue: "slow" });
  const web = await opened({ host, runTasks: false });
  await expect(web.run(() => count.enqueue(0, { queue: "sloww" }))).rejects.toThrow("Queue does not exist: sloww");
  for (const i of range(5)) await web.run(() => count.enqueue(i));
  expect(await queuesAt(host).tasks("slow")).toHaveLength(5);
  expect(done).toEqual([]);

  const worker = await opened({ host });
  const working = worker.tasks.work();
  await eventually(async () => expect(await web.tasks.list()).toHaveLength(3));
  await worker.close();
  await working;
  expect(done).toEqual([0, 1]);
});

test("a client follows the server's queue file from its very first task", async () => {
  const queueFile = fileOf("queue.yaml", "queue:\n- name: once\n  retry_parameters:\n    task_retry_limit: 0\n");
  const { hostPort: host } = await openDb({ queueFile });
  // Listing tasks makes a client look for the file again, so another one does that.
  const [db, watcher] = [await opened({ host }), await opened({ host, runTasks: false })];
  await watcher.run(() => User.put({ id: "ann" }).then(() => watcher.tasks.list()));
  await db.run(() => task("doomed", {}, () => Promise.reject(new Error("No.")), { queue: "once" }).enqueue({}));
  await eventually(async () => expect(await watcher.tasks.list()).toMatchObject([{ state: "failed" }]));
  expect(await watcher.tasks.list()).toMatchObject([{ attempts: 1 }]);
});

test("where no server sends them, a program with a target sends other languages' outbox entities", async () => {
  const [host, handler, logged] = [await serverWithoutQueues(), await startHandler(), []];
  const tasks = [
    outbox({ url: "/a", body: "one" }),
    outbox({ url: "/a", body: "two" }, "named"),
    outbox({ body: "no url" }),
  ];
  await connect(host).commit(tasks);
  const options = { host, taskTarget: handler.url, log: (line) => logged.push(line) };
  const both = await Promise.all([opened(options), opened(options)]);
  await handler.received(2);
  await eventually(() => expect(logged[0]).toContain('needs the property "url"'));
  await Promise.all(both.map((db) => db.close()));
  expect(handler.bodies().sort()).toEqual(["one", "two"]);
});

test("closing stops a handler, and its task runs again when the store is next opened", async () => {
  const attempts = [];
  const slow = task("slow", {}, (_, { attempt, signal }) => {
    attempts.push(attempt);
    return attempt > 1 || new Promise((_, reject) => (signal.onabort = () => reject(signal.reason)));
  });
  const store = tempDir();
  const db = await opened({ store });
  await db.run(() => slow.enqueue({}, { retry: { maxAttempts: 1 } }));
  await eventually(() => expect(attempts).toEqual([1]));
  await db.close();
  await opened({ store });
  await eventually(() => expect(attempts).toEqual([1, 2]));
});

test("a waiting task does not keep a program alive", async () => {
  const program = `
    import { open, task } from "kindred-datastore";
    const later = task("later", {}, () => {});
    const db = await open({ store: "memory" });
    await db.run(() => later.enqueue({}, { delaySeconds: 3600 }));`;
  expect(await launch(process.execPath, ["--input-type=module", "-e", program]).exited).toMatchObject({
    status: 0,
    stderr: "",
  });
});

describe("payloads", () => {
  let received;
  const echo = task("echo", z.any(), (payload) => (received = payload));

  test(
    "keep what JSON would lose",
    withDatabase(async (db) => {
      const payload = {
        keys: [User.key("ann"), withNamespace("other", () => Key.of("Post", 2n ** 62n, Key.of("User", "é")))],
        numbers: [5n, 2n ** 70n, -0, NaN, -Infinity, 1.5],
        date: new Date(123),
        bytes: [Buffer.from([1]), new Uint8Array([2])],
        nested: [[new Map([[1n, new Set(["a"])]])], null, undefined],
        $date: { $$key: "\ud800" },
        ["__proto__"]: { polluted: true },
      };
      await echo.enqueue(payload);
      expect((await db.tasks.list())[0].payload).toStrictEqual(payload);
      await db.tasks.runDue();
      expect(received).toStrictEqual(payload);
      expect(received.keys.map((key, i) => key.equals(payload.keys[i]))).toEqual([true, true]);
    }),
  );

  test(
    "are refused if they cannot be kept, or do not fit the schema",
    withDatabase(async (db) => {
      const cycle = {};
      cycle.self = cycle;
      await expect(echo.enqueue({ a: [new URL("http://localhost")] })).rejects.toThrow("a.0: ");
      await expect(echo.enqueue({ f() {} })).rejects.toThrow("cannot be stored");
      await expect(echo.enqueue(cycle)).rejects.toThrow("holds itself");
      await expect(echo.enqueue("x".repeat(1e6))).rejects.toThrow("over the limit");
      await expect(reward.enqueue({ user: Key.of("Post", 1) })).rejects.toMatchObject({ name: "ValidationError" });
      expect(await db.tasks.list()).toEqual([]);
    }),
  );

  test(
    "reach the handler as the schema's output",
    withDatabase(async (db) => {
      const measure = task("measure", z.object({ text: z.string().transform((text) => text.length) }), (payload) => {
        expectTypeOf(payload).toEqualTypeOf<{ text: number }>();
        received = payload;
      });
      await expect(measure.enqueue({ text: 1 })).rejects.toMatchObject({ issues: [{ path: "text" }] });
      await measure.enqueue({ text: "abc" });
      await db.tasks.runDue();
      expect(received).toEqual({ text: 3 });
    }),
  );

  test(
    "go to no other handler that has taken the name",
    withDatabase(async () => {
      const first = task("twice", {}, () => 1);
      task("twice", {}, () => 2);
      await expect(first.enqueue({})).rejects.toThrow('Two tasks are called "twice"');
    }),
  );
});

describe("in a test database", () => {
  const now = "2030-01-01T00:00:00Z";

  test(
    "nothing runs until it is due and asked for",
    withDatabase({ now }, async (db) => {
      const { key: user } = await User.put({ id: "ann" });
      await reward.enqueue({ user, points: 5 }, { delaySeconds: 60 });
      await reward.enqueue({ user });
      for (let i = 0; i < 20; i++) await setImmediate();
      expect(await db.tasks.list()).toMatchObject([
        { handler: "reward", queue: "reward", state: "pending", eta: new Date(now), payload: { user } },
        { eta: new Date("2030-01-01T00:01:00Z") },
      ]);
      expect(await db.tasks.runDue()).toHaveLength(1);
      expect(await User.get("ann")).toMatchObject({ karma: 1 });
      db.clock.advance(60_000);
      await db.tasks.runDue();
      expect(await User.get("ann")).toMatchObject({ karma: 6 });
    }),
  );

  test(
    "tasks that tasks add run too, in order and beyond the queue's rate",
    withDatabase({ now }, async (db) => {
      const order = [];
      const split = task(
        "split",
        z.number(),
        async (n) => {
          order.push(n);
          for (const child of n < 8 ? [2 * n, 2 * n + 1] : []) await split.enqueue(child);
        },
        { queue: "default" },
      );
      await split.enqueue(1);
      await db.tasks.runDue();
      expect(order).toEqual(range(15).map((i) => i + 1));
    }),
  );

  test(
    "a failure shows, backs off, and if permanent is kept to be run again",
    withDatabase({ now }, async (db) => {
      const errors = [new TypeError("first"), new PermanentTaskError("second")];
      const flaky = task("flaky", {}, () => errors.length > 0 && Promise.reject(errors.shift()), {
        retry: { minBackoffSeconds: 10 },
      });
      await flaky.enqueue({});
      await expect(db.tasks.runDue()).rejects.toThrow(TypeError);
      expect(await db.tasks.runDue()).toEqual([]);
      db.clock.advance(10_000);
      expect(await db.tasks.runDue({ allowFailures: true })).toMatchObject([
        { attempts: 2, error: expect.stringContaining("second") },
      ]);
      db.clock.advance(1e9);
      expect(await db.tasks.runDue()).toEqual([]);
      const [failed] = await db.tasks.list({ state: "failed" });
      await db.tasks.runNow(failed);
      expect(await db.tasks.runDue()).toMatchObject([{ attempts: 3, error: undefined }]);
      expect(await db.tasks.list()).toEqual([]);
    }),
  );

  test(
    "a handler that never ends is given up at its deadline",
    withDatabase(async (db) => {
      let signal;
      await task("stuck", {}, (_, context) => new Promise(() => (signal = context.signal)), {
        deadlineSeconds: 0.05,
      }).enqueue({});
      await expect(db.tasks.runDue()).rejects.toThrow("deadline of 0.05 s");
      expect(signal.aborted).toBe(true);
    }),
  );

  test(
    "a request can be listed with no target, and deleted",
    withDatabase(async (db) => {
      await transaction(() => enqueueRequest("/mail", { body: "hello", headers: { "X-To": "ann" } }));
      const [request] = await db.tasks.list({ queue: "default" });
      expect(request).toMatchObject({ url: "/mail", method: "POST", body: "hello", headers: { "X-To": "ann" } });
      expect(await db.tasks.runDue()).toEqual([]);
      await db.tasks.delete(request);
      expect(await db.tasks.list()).toEqual([]);
    }),
  );

  test(
    "a request takes the headers of the Fetch API",
    withDatabase(async (db) => {
      await enqueueRequest("/mail", { headers: new Headers({ "x-to": "ann" }) });
      expect(await db.tasks.list()).toMatchObject([{ headers: { "x-to": "ann" } }]);
    }),
  );

  test(
    "a payload's defaults are those of the moment when it was enqueued",
    withDatabase({ now }, async (db) => {
      let serial = 0;
      const seen = [];
      const fields = { at: p.timestamp().onCreate(), serial: p.int().default(() => ++serial) };
      await task("stamped", fields, (payload) => seen.push(payload)).enqueue({});
      db.clock.advance(60_000);
      await db.tasks.runDue();
      expect(seen).toEqual([{ at: new Date(now), serial: 1 }]);
    }),
  );

  test(
    "an option that is undefined leaves the task's own setting",
    withDatabase(async (db) => {
      await task("placed", {}, () => {}, { queue: "default" }).enqueue({}, { queue: undefined });
      expect(await db.tasks.list()).toMatchObject([{ queue: "default" }]);
    }),
  );

  test(
    "a misspelt option or a value of the wrong type is refused, and adds nothing",
    withDatabase(async (db) => {
      const payload = { user: User.key("ann") };
      await expect(reward.enqueue(payload, { delay: 60 })).rejects.toThrow("'delay'");
      await expect(reward.enqueue(payload, { eta: 1_900_000_000 })).rejects.toThrow("eta is a Date");
      await expect(enqueueRequest("/mail", { payload: "x" })).rejects.toThrow("'payload'");
      await expect(enqueueRequest("/mail", { body: { to: "ann" } })).rejects.toThrow("JSON.stringify");
      await expect(db.tasks.list({ state: "dead" })).rejects.toThrow("pending, running, failed");
      expect(() => task("a", {}, () => {}, { retries: 3 })).toThrow("'retries'");
      expect(() => task("a", {}, () => {}, { retry: { attempts: 3 } })).toThrow('"attempts"');
      expect(await db.tasks.list()).toEqual([]);
    }),
  );

  test(
    "a transaction that has to run again adds its task once",
    withDatabase(async (db) => {
      let attempts = 0;
      db.injectFault({ effect: "abort", count: 2 });
      await transaction(() => reward.enqueue({ user: User.key("ann"), points: ++attempts }));
      expect(await db.tasks.list()).toMatchObject([{ payload: { points: 3 } }]);
    }),
  );

  test(
    "a task's own age limit ends its retries, whatever the queue's limit on attempts",
    withDatabase({ now }, async (db) => {
      await task("brief", {}, () => Promise.reject(new Error("No.")), { retry: { maxAgeSeconds: 60 } }).enqueue({});
      for (const state of ["pending", "failed"]) {
        await db.tasks.runDue({ allowFailures: true });
        expect(await db.tasks.list()).toMatchObject([{ state }]);
        db.clock.advance(60_000);
      }
    }),
  );

  test(
    "tasks run while the test runner's timers are stopped",
    withDatabase(async (db) => {
      vi.useFakeTimers();
      onTestFinished(() => vi.useRealTimers());
      await reward.enqueue({ user: (await User.put({ id: "ann" })).key });
      expect(await db.tasks.runDue()).toHaveLength(1);
    }),
  );

  test("moving the clock brings every cron run", async () => {
    const handler = await startHandler();
    const cronFile = fileOf("cron.yaml", "cron:\n- url: /hourly\n  schedule: every 1 hours\n");
    const db = await testDatabase({ now, cronFile, taskTarget: handler.url });
    onTestFinished(() => db.close());
    db.clock.advance(3 * 3_600_000);
    expect((await db.tasks.runDue()).map(({ eta }) => eta.getUTCHours())).toEqual([1, 2, 3]);
    expect(handler.requests).toHaveLength(3);
  });
});
