// Task queues through two servers on one store. `npm run build` must have run.
import { describe, expect, onTestFinished, test } from "vitest";
import { connect, range, refused } from "../support/db.js";
import { startKindred } from "../support/process.js";
import { eventually, FAST, fileOf, outbox, queuesAt, startHandler } from "../tasks/support.js";
import { freshStore, SHARED_STORES } from "./support.js";

describe.each(SHARED_STORES)("on %s", (name) => {
  /** The path of each request begins with the name of the server that sent it. */
  async function startTwo({ answer, queues = FAST, flags = [] } = {}) {
    const [store, handler, queueFile] = [
      await freshStore(name),
      await startHandler(answer),
      fileOf("queue.yaml", queues),
    ];
    async function start(label) {
      const target = `${handler.url}/${label}`;
      const kindred = await startKindred([
        "--store",
        store,
        "--queue-file",
        queueFile,
        "--task-target",
        target,
        ...flags,
      ]);
      onTestFinished(() => kindred.stop("SIGKILL"));
      return { ...kindred, ...connect(kindred.hostPort), ...queuesAt(kindred.hostPort) };
    }
    return { handler, a: await start("a"), b: await start("b") };
  }

  test("a server takes over the tasks of one that died, in a database that it has never heard of", async () => {
    const { a, handler } = await startTwo({ answer: ({ url }) => (url === "/a/held" ? undefined : 200) });
    const elsewhere = connect(a.hostPort, { projectId: "new", databaseId: "other" });
    await elsewhere.commit([outbox({ url: "/held" }), outbox({ url: "/later", delay: 6 })]);
    await handler.received(1);
    await a.stop("SIGKILL");
    await eventually(() =>
      expect(handler.requests.map(({ url }) => url)).toEqual(expect.arrayContaining(["/b/held", "/b/later"])),
    );
  });

  test("each task runs once, within the queue's limit, and one that outlasts a lease is left to its server", async () => {
    let [running, most] = [0, 0];
    async function answer({ body }) {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, body === "0" ? 9000 : 5));
      running--;
      return 200;
    }
    const { a, b, handler } = await startTwo({ answer, queues: `${FAST}  max_concurrent_requests: 4\n` });
    const add = (server, from) => server.commit(range(15).map((i) => outbox({ url: "/", body: String(from + i) })));
    await Promise.all([add(a, 0), add(b, 15)]);
    await b.drained();
    expect(
      handler
        .bodies()
        .map(Number)
        .sort((x, y) => x - y),
    ).toEqual(range(30));
    expect(most).toBeLessThanOrEqual(4);
  });

  test("a queue, a pause and a name through one server hold at once for the other", async () => {
    const { a, b, handler } = await startTwo();
    await b.queues();
    await a.rest("POST", "", { name: "projects/demo/locations/here/queues/mail" });
    await b.commit([outbox({ url: "/first", queue: "mail" }, "first")]);
    await refused(a.commit([outbox({ url: "/", queue: "mail" }, "first")]), "first", "ALREADY_EXISTS");
    await b.drained("mail");

    await a.rest("POST", "/mail:pause");
    await b.commit([outbox({ url: "/paused", queue: "mail" }), outbox({ url: "/running" })]);
    await b.drained();
    expect((await b.tasks("mail"))[0].dispatchCount).toBeUndefined();
    await a.rest("POST", "/mail:resume");
    await b.drained("mail");
    expect(handler.requests.map(({ url }) => url.slice(2))).toEqual(["/first", "/running", "/paused"]);
  });

  // The store's clock cannot be moved, and a minute is the shortest schedule.
  test("a cron run is added once", { timeout: 150_000 }, async () => {
    const cronFile = fileOf("cron.yaml", "cron:\n- url: /tick\n  schedule: every 1 minutes\n");
    const { a, b, handler } = await startTwo({ flags: ["--cron-file", cronFile, "--project", "demo"] });
    const bothUp = Date.now() / 1000;
    const times = () => handler.requests.map(({ headers }) => Number(headers["x-appengine-tasketa"]));
    await expect.poll(() => times().at(-1) ?? 0, { timeout: 100_000 }).toBeGreaterThan(bothUp);
    await a.drained("__cron");
    await Promise.all([a.stop(), b.stop()]);
    expect(times()).toEqual([...new Set(times())]);
  });
});
