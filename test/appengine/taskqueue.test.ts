import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { ErrorCode as DatastoreCode } from "../../src/protocol/generated/own/appengine/datastore_pb.js";
import { AddRequest_Mode as Mode, ErrorCode } from "../../src/protocol/generated/own/appengine/taskqueue_pb.js";
import { APP, startApi } from "./support.js";

const later = (fields = {}) => ({
  queue: "default",
  url: "/work",
  etaUsec: BigInt(Date.now() + 3_600_000) * 1000n,
  ...fields,
});
const count = async (queues) => (await queues("FetchQueueStats", { queue: ["default"] })).stats[0].tasks;

async function startApp() {
  const app = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void app.close().closeAllConnections());
  await once(app, "listening");
  return { host: `127.0.0.1:${app.address().port}`, next: async () => (await once(app, "request"))[0] };
}

test("with no target, tasks are taken and wait", async () => {
  const { queues } = await startApi();
  const { chosenName } = await queues("Add", later({ etaUsec: 0n }));
  expect([chosenName, await count(queues)]).toEqual([expect.stringMatching(/^\d+$/), 1]);
  await queues("PurgeQueue", { queue: "default" });
  expect((await queues("FetchQueueStats", { queue: ["default"] })).stats).toMatchObject([
    { tasks: 0, oldestEtaUsec: -1n },
  ]);
});

test("a name is taken while its task lives, and after", async () => {
  const { queues } = await startApi();
  const add = async (...names) =>
    (await queues("BulkAdd", { task: names.map((name) => later({ name })) })).result.map(({ code }) => code);
  const remove = async (...name) => (await queues("Delete", { queue: "default", name })).code;
  await add("a", "b");
  expect(await remove("b", "b", "c")).toEqual([ErrorCode.OK, ErrorCode.TOMBSTONED_TASK, ErrorCode.UNKNOWN_TASK]);
  expect(await add("a", "b", "c")).toEqual([ErrorCode.TASK_ALREADY_EXISTS, ErrorCode.TOMBSTONED_TASK, ErrorCode.OK]);
});

test.for([
  [{ queue: "undeclared" }, ErrorCode.UNKNOWN_QUEUE],
  [{ name: "a b" }, ErrorCode.INVALID_TASK_NAME],
  [{ url: "http://127.0.0.1:1/" }, ErrorCode.INVALID_URL],
  [{ etaUsec: BigInt(Date.now() + 31 * 86_400_000) * 1000n }, ErrorCode.INVALID_ETA],
  [{ body: Buffer.alloc(102_401) }, ErrorCode.TASK_TOO_LARGE],
  [{ mode: Mode.PULL }, ErrorCode.INVALID_QUEUE_MODE],
])("a bad task is refused with its code (%#)", async ([fields, code]) => {
  const { queues } = await startApi();
  await expect(queues("BulkAdd", { task: [later(fields)] })).rejects.toMatchObject({ code });
});

test("a transaction adds five tasks at most, and only if it commits", async () => {
  const { db, queues } = await startApi({ mode: "classic" });
  for (const [ending, tasks] of Object.entries({ Rollback: 0, Commit: 5 })) {
    const transaction = await db("BeginTransaction", { app: APP });
    await queues("BulkAdd", { task: Array(5).fill(later({ transaction })) });
    await expect(queues("Add", later({ transaction }))).rejects.toMatchObject({
      code: ErrorCode.DATASTORE_ERROR + DatastoreCode.BAD_REQUEST,
    });
    expect(await count(queues)).toBe(0);
    await db(ending, transaction);
    expect(await count(queues)).toBe(tasks);
  }
});

test("the Host header chooses the service", async () => {
  const [main, worker] = [await startApp(), await startApp()];
  const { queues } = await startApi({ taskTarget: [`http://${main.host}`, `worker=http://${worker.host}`] });
  const hosts = new Map([
    [main, ["localhost:8080", "unknown.localhost", "worker.example.com", "worker.uc.r.appspot.com"]],
    [
      worker,
      ["v2.worker.localhost:8080", "v2-dot-worker-dot-shop.uc.r.appspot.com", "worker.shop.appspot.com", worker.host],
    ],
  ]);
  for (const [app, names] of hosts) {
    for (const host of names) {
      const first = Promise.race([main, worker].map((each) => each.next().then(() => each)));
      await queues("Add", later({ etaUsec: 0n, header: [{ key: "Host", value: Buffer.from(host) }] }));
      expect((await first).host, host).toBe(app.host);
    }
  }
});
