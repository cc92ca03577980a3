import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { apiAt } from "../appengine/support.js";
import { tempFile } from "../support/files.js";
import { KINDRED, launch } from "../support/process.js";
import { call, countTasks, freePort, insertTask, isListening, modeOf, post, sandbox, storeOf } from "./support.js";

const START = "beta emulators datastore start --host-port=localhost:0";
const READY = /DATASTORE_EMULATOR_HOST=(\S+)\n\[\w+\] Dev App Server is now running\.\n/;

/**
 * Holds `exec --as-gcloud` open, so that the test can play the harness in its environment.
 * PATH has only the folder `bin`, which keeps any real gcloud of this machine out of reach.
 */
async function harness(...flags: string[]) {
  const box = sandbox();
  const bin = join(box.root, "bin");
  const tmp = join(box.root, "it's $tmp");
  for (const folder of [bin, tmp]) mkdirSync(folder);
  Object.assign(box.env, { PATH: bin, TMPDIR: tmp });
  const script = "console.log(JSON.stringify(process.env)); process.stdin.resume()";
  const exec = box.launch("exec", "--as-gcloud", ...flags, "--", process.execPath, "-e", script);
  const env = JSON.parse((await exec.waitFor(/^.*\n/))[0]);

  function gcloud(line: string | string[]) {
    const running = launch("gcloud", typeof line === "string" ? line.split(" ") : line, { cwd: box.cwd, env });
    onTestFinished(async () => void (await running.stop("SIGKILL")));
    return running;
  }

  async function start(line = START) {
    const emulator = gcloud(line);
    return { ...emulator, hostPort: (await emulator.waitFor(READY, "stderr"))[1]! };
  }

  return { cwd: box.cwd, bin, env, exec, gcloud, start };
}

test("it passes the checks of Java's LocalDatastoreHelper, and serves its life cycle", async () => {
  const { cwd, env, gcloud, start } = await harness();
  expect(env.PATH).toContain("google-cloud-sdk");
  for (const probe of ["version", "--version"]) {
    expect((await gcloud(probe).exited).stdout).toMatch(/^cloud-datastore-emulator 2\.3\.1$/m);
  }
  const emulator = await start(`${START} --project=test-project --consistency=0.9`);
  // The helper reads one character past the ready line before it returns.
  await emulator.waitFor(/is now running\.\n./, "stderr");
  expect(await modeOf(emulator.hostPort)).toBe("classic");
  expect((await post(emulator.hostPort, "/reset")).status).toBe(200);
  await post(emulator.hostPort, "/shutdown");
  expect(await emulator.exited).toMatchObject({ status: 0 });
  expect(readdirSync(cwd)).toEqual([]);
});

test("the legacy emulator prints as gcloud does, and gives sequential ids", async () => {
  const port = await freePort();
  const { start } = await harness();
  const emulator = await start(
    `-q --project shop beta emulators datastore start --host-port :${port} --no-store-on-disk`,
  );
  expect([await insertTask(emulator.hostPort), await insertTask(emulator.hostPort)]).toEqual(["1", "2"]);
  expect(await emulator.stop()).toMatchObject({
    status: 0,
    stdout: "",
    stderr:
      `[datastore] API endpoint: http://localhost:${port}\n` +
      `[datastore]   export DATASTORE_EMULATOR_HOST=localhost:${port}\n` +
      "[datastore] Dev App Server is now running.\n" +
      "kindred: The data is in memory, and ends with this process.\n" +
      `kindred: The console is at http://localhost:${port}/console/\n`,
  });
});

test("the legacy emulator's transactions are optimistic", async () => {
  const { hostPort } = await (await harness()).start();
  const key = { path: [{ kind: "Task", name: "a" }] };
  const { transaction } = await call(hostPort, "beginTransaction", {});
  await call(hostPort, "lookup", { readOptions: { transaction }, keys: [key] });
  const mutations = [{ upsert: { key } }];
  expect(await call(hostPort, "commit", { mode: "NON_TRANSACTIONAL", mutations })).toHaveProperty("mutationResults");
  expect((await call(hostPort, "commit", { mode: "TRANSACTIONAL", transaction, mutations })).error.status).toBe(
    "ABORTED",
  );
});

test.each(["--database-mode=datastore-mode", "--database-mode datastore-mode", "--use-firestore-in-datastore-mode"])(
  "the Firestore emulator with %s gives scattered ids",
  async (flag) => {
    const emulator = await (await harness()).start(`emulators firestore start ${flag} --host-port=127.0.0.1:0`);
    expect(Number(await insertTask(emulator.hostPort))).toBeGreaterThan(1e9);
    expect(emulator.output()).toContain("[firestore] Dev App Server is now running.");
  },
);

test("emulators run side by side, each with its own data", async () => {
  const { start } = await harness();
  const [one, other] = await Promise.all([start(), start()]);
  await insertTask(one.hostPort);
  expect([await countTasks(one.hostPort), await countTasks(other.hostPort)]).toEqual([1, 0]);
});

test("--data-dir keeps the data on disk, and env-init finds it", async () => {
  const { gcloud, start } = await harness();
  const { hostPort } = await start(`${START} --data-dir start`);
  expect(await storeOf(hostPort)).toBe("disk");
  const { stdout } = await gcloud("beta emulators datastore --data-dir start env-init").exited;
  expect(stdout).toContain(`export DATASTORE_EMULATOR_HOST=${hostPort}\n`);
});

test("env-init gives the server of exec until the harness starts its own", async () => {
  const { env, gcloud, start } = await harness();
  const envInit = async () => (await gcloud("-q beta emulators datastore env-init").exited).stdout;
  expect(await envInit()).toContain(`export DATASTORE_EMULATOR_HOST=${env.DATASTORE_EMULATOR_HOST}\n`);
  const { hostPort } = await start(`${START} --project shop`);
  expect(await envInit()).toMatch(new RegExp(`DATASTORE_DATASET=shop\nexport DATASTORE_EMULATOR_HOST=${hostPort}\n`));
  expect((await gcloud("beta emulators datastore env-unset").exited).stdout).toContain(
    "unset DATASTORE_EMULATOR_HOST\n",
  );
});

test("the flags of exec override the harness's", async () => {
  const { start } = await harness("--consistency", "1", "--auto-id-policy", "scattered");
  const { hostPort } = await start(`${START} --consistency=0.5`);
  expect(await modeOf(hostPort)).toBe("current");
  expect(Number(await insertTask(hostPort))).toBeGreaterThan(1e9);
});

test("the stand-in's server has the queues, memcache and traces that exec was given", async () => {
  const queues = tempFile("queue:\n- name: mail\n  rate: 1/s\n");
  const { start } = await harness("--queue-file", queues, "--memcache-mib", "2", "--trace-mib", "0");
  const { hostPort } = await start();
  const get = async (path: string) => (await fetch(`http://${hostPort}${path}`)).text();
  expect(await get("/v2/projects/demo/locations/l/queues")).toContain("queues/mail");
  const { cache } = apiAt(hostPort);
  for (const key of "abcd") await cache("Set", { item: [{ key: Buffer.from(key), value: Buffer.alloc(1e6) }] });
  expect((await cache("Stats")).stats.items).toBeLessThanOrEqual(2n);
  expect(await get("/kindred/traces")).not.toContain("memcache");
});

test("killing the stand-in's process stops its server", async () => {
  const emulator = await (await harness()).start();
  await emulator.stop("SIGKILL");
  expect(await isListening(emulator.hostPort)).toBe(false);
});

test("exec stops a forgotten emulator and removes the stand-in before it exits", async () => {
  const { env, exec, start } = await harness();
  const emulator = await start();
  exec.child.stdin.end();
  expect(await exec.exited).toMatchObject({ status: 0 });
  expect(await isListening(emulator.hostPort)).toBe(false);
  expect(existsSync(env.PATH.split(delimiter)[0])).toBe(false);
  expect(await emulator.exited).toMatchObject({ status: 0 });
});

test("an emulator does not outlive an exec that is killed", async () => {
  const { exec, start } = await harness();
  const emulator = await start();
  exec.child.kill("SIGKILL");
  expect(await emulator.exited).toMatchObject({ status: 0 });
});

test("bad flags fail in one line", async () => {
  const { gcloud } = await harness();
  const { status, stderr } = await gcloud("emulators firestore start --database-mode=datastore-mode --storage-file=x")
    .exited;
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^kindred: --storage-file is not supported.*\n$/)]);
});

test("installing the emulators succeeds with nothing to do", async () => {
  const { gcloud } = await harness();
  expect(await gcloud("components install beta cloud-datastore-emulator --quiet").exited).toMatchObject({ status: 0 });
});

const OTHER_COMMANDS = [
  ["beta", "emulators", "pubsub", "start"],
  ["emulators", "firestore", "start", "--host-port=localhost:0"],
  ["components", "install", "beta", "kubectl"],
  ["--project", "a b", "app", "deploy", "--version", "$1", "--", "--no_promote"],
  ["--help"],
];

test("every other command goes to the next gcloud on PATH", async () => {
  const { bin, gcloud } = await harness();
  writeFileSync(join(bin, "gcloud"), `#!/bin/sh\nprintf '%s\\n' "$@"\nexit 3\n`, { mode: 0o755 });
  for (const args of OTHER_COMMANDS) {
    expect(await gcloud(args).exited).toMatchObject({ status: 3, stdout: `${args.join("\n")}\n` });
  }
});

test("without one, such a command fails clearly, under nested execs too", async () => {
  const { cwd, env, gcloud } = await harness();
  const failure = {
    status: 127,
    stderr: expect.stringMatching(/^kindred: "gcloud app deploy" needs the real gcloud.*\n$/),
  };
  expect(await gcloud("app deploy").exited).toMatchObject(failure);
  const nested = launch(process.execPath, [KINDRED, "exec", "--as-gcloud", "gcloud", "app", "deploy"], { cwd, env });
  expect(await nested.exited).toMatchObject(failure);
});
