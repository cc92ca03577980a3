// The client against a real server.
import { expect, onTestFinished, test } from "vitest";
import { Call } from "../../src/protocol/call.js";
import { isOutcomeUnknown } from "../../src/protocol/status.js";
import { key, start, upsert } from "../server/server.js";
import { tempDir } from "../support/files.js";
import { launch, startKindred } from "../support/process.js";
import { clientOf, relayTo } from "./support.js";

const TASKS = { kind: [{ name: "Task" }] };
const blob = (length) => ({ blobValue: Buffer.alloc(length, 0xfe).toString("base64"), excludeFromIndexes: true });

async function setUp() {
  const started = await start();
  return { ...started, ...clientOf(started.server.hostPort) };
}

test("all eight calls work", async () => {
  const { ask } = await setUp();
  const { transaction } = await ask("beginTransaction");
  await ask("commit", { ...upsert("a"), mode: "TRANSACTIONAL", transaction });
  await ask("rollback", await ask("beginTransaction"));
  await ask("reserveIds", { keys: [{ path: [{ kind: "Task", id: "7" }] }] });
  expect((await ask("allocateIds", { keys: [{ path: [{ kind: "Task" }] }] })).keys[0].path[0].id).toMatch(/^\d+$/);
  expect(await ask("lookup", { keys: [key("a"), key("b")] })).toMatchObject({ found: [{}], missing: [{}] });
  expect((await ask("runQuery", { query: TASKS })).batch.entityResults).toHaveLength(1);
  const aggregationQuery = { nestedQuery: TASKS, aggregations: [{ count: {}, alias: "n" }] };
  const { batch } = await ask("runAggregationQuery", { aggregationQuery });
  expect(batch.aggregationResults[0].aggregateProperties.n.integerValue).toBe("1");
});

test("a refusal keeps its status and its words", async () => {
  const { ask } = await setUp();
  const error = await ask("commit", upsert("a", { "__値 100%__": { nullValue: null } })).catch((error) => error);
  expect(error).toMatchObject({ name: "StatusError", status: "INVALID_ARGUMENT" });
  expect(error.message).toContain("__値 100%__");
  expect(isOutcomeUnknown(error)).toBe(false);
});

test("large requests pass side by side, and one past the limit is refused", async () => {
  const { ask, client } = await setUp();
  const names = Array.from({ length: 9 }, (_, i) => `${i}`);
  const mutations = names.flatMap((name) => upsert(name, { data: blob(1_000_000) }).mutations);
  await Promise.all([1, 2, 3].map(() => ask("commit", { mode: "NON_TRANSACTIONAL", mutations })));
  expect((await ask("lookup", { keys: [key("8")] })).found[0].entity.properties.data).toEqual(blob(1_000_000));
  await expect(client.commit(Buffer.alloc(11 << 20), new Call())).rejects.toThrow("exceeds the limit");
});

test("thousands of calls at once each get their own reply", async () => {
  const { ask } = await setUp();
  const names = Array.from({ length: 3000 }, (_, i) => `${i}`);
  const replies = await Promise.all(names.map((name) => ask("lookup", { keys: [key(name)] })));
  expect(replies.map(({ missing }) => missing[0].entity.key.path[0].name)).toEqual(names);
});

test("a commit that fails after it was applied is in doubt, and is not sent again", async () => {
  const { ask, server } = await setUp();
  server.injectFault({ effect: "errorAfterCommit" });
  const insert = { mode: "NON_TRANSACTIONAL", mutations: [{ insert: { key: { path: [{ kind: "Task" }] } } }] };
  expect(isOutcomeUnknown(await ask("commit", insert).catch((error) => error))).toBe(true);
  expect((await ask("runQuery", { query: TASKS })).batch.entityResults).toHaveLength(1);
});

test("a commit made while the server restarts waits for it", async () => {
  const { ask, server } = await setUp();
  await ask("commit", upsert("before"));
  await server.close();
  await expect(ask("lookup", {}, new Call(performance.now() + 100))).rejects.toThrow();
  const during = ask("commit", upsert("during"));
  const { names } = await start({ hostPort: server.hostPort });
  await during;
  expect(await names()).toEqual(["during"]);
});

test.each(["SIGTERM", "SIGKILL"])(
  "through restarts by %s under load, each commit is applied once or is in doubt",
  async (signal) => {
    const flags = ["--store", tempDir()];
    let kindred = await startKindred(flags);
    onTestFinished(() => kindred.stop());
    const { hostPort } = kindred;
    const { ask } = clientOf(hostPort);
    const outcomes = [];
    let running = true;
    async function insertAll() {
      while (running) {
        const i = outcomes.push("open") - 1;
        const request = { mode: "NON_TRANSACTIONAL", mutations: [{ insert: { key: key(`${i}`) } }] };
        outcomes[i] = await ask("commit", request).then(
          () => "applied",
          (error) => (isOutcomeUnknown(error) ? "in doubt" : error.status),
        );
      }
    }
    const load = Promise.all(Array.from({ length: 16 }, insertAll));
    for (let restarts = 0; running; restarts++) {
      await expect.poll(() => outcomes.length, { timeout: 30_000, interval: 5 }).toBeGreaterThan(outcomes.length + 100);
      running = restarts < 2;
      if (running) kindred = await kindred.stop(signal).then(() => startKindred([...flags, "--host-port", hostPort]));
    }
    await load;

    // A commit that was sent twice would have failed with ALREADY_EXISTS.
    for (const [i, outcome] of outcomes.entries()) {
      if (outcome === "in doubt") continue;
      const { found } = await ask("lookup", { keys: [key(`${i}`)] });
      expect(outcome).toBe(found ? "applied" : "UNAVAILABLE");
    }
  },
);

test("a connection that has gone silent is replaced: a read is answered, and a commit is in doubt", async () => {
  const { server } = await start();
  const relay = await relayTo(server.port);
  const { ask } = clientOf(relay.host, { timeoutSeconds: 1.8 });
  const patient = () => new Call(performance.now() + 50_000);
  await ask("commit", upsert("a"), patient());
  relay.cut();
  const commit = ask("commit", upsert("b"), patient()).catch((error) => error);
  expect((await ask("lookup", { keys: [key("a")] }, patient())).found).toHaveLength(1);
  expect(await commit).toMatchObject({ status: "UNAVAILABLE", message: expect.stringContaining("does not answer") });
  expect(isOutcomeUnknown(await commit)).toBe(true);
});

test("close lets the calls in flight finish, refuses new ones, and disconnects", async () => {
  const { server } = await start();
  const relay = await relayTo(server.port);
  const { ask, client } = clientOf(relay.host);
  const commit = ask("commit", upsert("a"));
  const closed = client.close();
  await expect(ask("lookup")).rejects.toThrow("has been closed");
  expect((await commit).mutationResults).toHaveLength(1);
  await closed;
  await expect.poll(() => [...relay.sockets].map(({ destroyed }) => destroyed), { timeout: 30_000 }).toEqual([true]);
});

test("a client keeps its process alive for its calls, and no longer", async () => {
  const { server } = await start();
  const program = `import { connect } from "./src/client/client.ts";
    import { Call } from "./src/protocol/call.ts";
    const client = connect({ project: "demo" });
    for (const deadline of [Infinity, 1e6, 1e15]) await client.beginTransaction(Buffer.from("\\x42\\x04demo"), new Call(deadline));
    console.log(await client.post("/no/such/path", "{}"));`;
  const { exited } = launch(process.execPath, ["--import=tsx", "--input-type=module", "-e", program], {
    env: server.env,
  });
  expect(await exited).toMatchObject({ status: 0, stdout: "404\n", stderr: "" });
});
