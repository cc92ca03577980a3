// Several dispatchers on one store, none of which hears of the others' writes, as with servers on a shared store.
import { describe, expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../src/engine/engine.js";
import { datastoreOf } from "../../src/protocol/datastore.js";
import { StatusError } from "../../src/protocol/status.js";
import { TaskHost } from "../../src/tasks/host.js";
import { range } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { eventually, FAST, fileOf, startHandler, stoppedClock } from "./support.js";

const DEMO = { projectId: "demo", databaseId: "" };

async function cluster({ queues = FAST, answer, engine: engineOptions, ...options } = {}) {
  const engine = await openEngine({ store: "memory", ...engineOptions });
  onTestFinished(() => engine.close());
  const handler = await startHandler(answer);
  const queueFile = fileOf("queue.yaml", queues);

  /** Its requests begin with its name. While it is `cutOff`, its calls fail. */
  async function join(name) {
    const member = { cutOff: false, calls: 0 };
    const datastore = datastoreOf((method) => async (request, call) => {
      member.calls++;
      if (member.cutOff) throw new StatusError("UNAVAILABLE", "The store is away.");
      return engine.internal[method](request, call);
    });
    const host = new TaskHost(datastore, {
      queueFile,
      taskTarget: `${handler.url}/${name}`,
      shared: true,
      findDatabases: () => engine.databasesWith("kindred.tasks"),
      ...options,
    });
    onTestFinished(() => host.close());
    await host.start([]);
    return Object.assign(member, { host, queues: (await host.load()).of(DEMO) });
  }
  return { handler, join };
}

const work = (count) => range(count).map((i) => ({ url: "/", body: String(i) }));
const drained = ({ queues }) => eventually(async () => expect((await queues.listTasks("default")).tasks).toEqual([]));

describe.each([{}, { mode: "classic", consistency: 0 }, { onDisk: true }])("%o", ({ onDisk, ...engine }) => {
  test("dispatchers that race for the same tasks run each once", async () => {
    const { handler, join } = await cluster({
      engine: { ...engine, store: onDisk ? tempDir() : "memory" },
      clock: stoppedClock(),
      queues: FAST,
    });
    const members = await Promise.all(["a", "b", "c"].map(join));
    await members[0].queues.intake.add(work(250));
    for (const { queues } of members) queues.dispatcher.refresh();
    await drained(members[0]);
    expect(
      handler
        .bodies()
        .map(Number)
        .sort((a, b) => a - b),
    ).toEqual(range(250));
  });
});

test("a lease holds for as long as it is renewed; then the attempt is stopped before another begins", async () => {
  const clock = stoppedClock();
  const events = [];
  const answer = ({ url }, response) => {
    events.push(`${url} began`);
    if (url === "/b/") return 200;
    response.on("close", () => events.push(`${url} ended`));
  };
  const { handler, join } = await cluster({ clock, answer });
  const a = await join("a");
  const [{ name }] = await a.queues.intake.add(work(1));
  await handler.received(1);
  const b = await join("b");
  for (let i = 0; i < 3; i++) {
    const { calls } = b;
    clock.advance(3);
    await eventually(async () => expect((await a.queues.getTask("default", name)).due).toBe(clock() + 5e6));
    await eventually(() => expect(b.calls).toBeGreaterThan(calls));
  }
  expect(events).toEqual(["/a/ began"]);

  a.cutOff = true;
  clock.advance(4.5);
  await eventually(() => expect(events).toEqual(["/a/ began", "/a/ ended"]));
  clock.advance(1);
  await drained(b);
  expect(events).toEqual(["/a/ began", "/a/ ended", "/b/ began"]);
  expect(handler.requests[1].headers["x-appengine-taskretrycount"]).toBe("1");
});

test("tight limits hold for all dispatchers together", async () => {
  let [running, most] = [0, 0];
  const answer = async () => {
    most = Math.max(most, ++running);
    await new Promise((resolve) => setTimeout(resolve, 5));
    running--;
    return 200;
  };
  const clock = stoppedClock();
  const queues = "queue:\n- name: default\n  rate: 1/h\n  bucket_size: 30\n  max_concurrent_requests: 2\n";
  const { handler, join } = await cluster({ queues, answer, clock });
  const members = await Promise.all(["a", "b", "c"].map(join));
  await Promise.all(members.map(({ queues }) => queues.intake.add(work(30))));
  await eventually(async () => {
    clock.advance(0.05);
    expect(await members[0].queues.statistics("default")).toMatchObject({ pending: 60, running: 0 });
  });
  expect([handler.requests.length, most]).toEqual([30, 2]);
});

test("a pause by one is obeyed by another, and so is the resumption", async () => {
  const { handler, join } = await cluster();
  const a = await join("a");
  await a.queues.setPaused("default", true);
  const b = await join("b");
  await b.queues.intake.add(work(1));
  const { calls } = b;
  await eventually(() => expect(b.calls).toBeGreaterThan(calls + 2));
  expect(handler.requests).toEqual([]);
  await a.queues.setPaused("default", false);
  await a.host.close();
  await handler.received(1);
});

test("dispatch goes on by itself when the store is back", async () => {
  const logged = [];
  const { handler, join } = await cluster({ log: (line) => logged.push(line) });
  const a = await join("a");
  await a.queues.intake.add(work(3));
  a.cutOff = true;
  await eventually(() => expect(logged).toContain("Tasks are held up: The store is away."));
  a.cutOff = false;
  await drained(a);
  expect(new Set(handler.bodies()).size).toBe(3);
});

test("attempts are counted", async () => {
  const statuses = [500, 200];
  const a = await (await cluster({ answer: () => statuses.shift() })).join("a");
  await a.queues.intake.add(work(1));
  await drained(a);
  expect(a.host.attempts).toEqual({ running: 0, succeeded: 1, failed: 1 });
});

test("each cron run is added once, however many servers there are", async () => {
  const clock = stoppedClock();
  const cronFile = fileOf("cron.yaml", "cron:\n- url: /tick\n  schedule: every 1 minutes\n");
  const { handler, join } = await cluster({ clock, cronFile });
  const members = await Promise.all(["a", "b", "c"].map(join));
  for (const runs of [1, 2]) {
    clock.advance(60);
    await handler.received(runs);
    await eventually(async () => expect((await members[0].queues.listTasks("__cron")).tasks).toEqual([]));
  }
  await Promise.all(members.map(({ host }) => host.close()));
  expect(handler.requests.map(({ headers }) => headers["x-appengine-tasketa"] % 3600)).toEqual([60, 120]);
});

test("alone, an idle dispatcher makes no calls", async () => {
  const clock = stoppedClock();
  const { handler, join } = await cluster({ shared: false, clock });
  const a = await join("a");
  await a.queues.intake.add([{ url: "/", eta: clock() + 3600e6 }, { url: "/" }]);
  await eventually(async () => expect(await a.queues.statistics("default")).toMatchObject({ pending: 1, running: 0 }));
  const { calls } = a;
  clock.advance(3600);
  await handler.received(2);
  // A scan, a look for the next, the claim, and perhaps already the deletion.
  expect(a.calls - calls).toBeLessThanOrEqual(4);
});
