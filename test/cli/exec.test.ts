import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { countTasks, expectRefusal, isListening, sandbox } from "./support.js";

const node = (script) => ["--", process.execPath, "-e", script, "--"];
const PRINT_ENV = node("console.log(JSON.stringify(process.env))");

const SAVE_AND_COUNT = node(`
  const { Datastore } = require(${JSON.stringify(createRequire(import.meta.url).resolve("@google-cloud/datastore"))});
  const datastore = new Datastore();
  datastore.save({ key: datastore.key("Task"), data: {} })
    .then(() => datastore.createQuery("Task").run())
    .then(([tasks]) => console.log(tasks.length));
`);

test("an unchanged client gets a fresh server each time, and has stdout to itself", async () => {
  const { cwd, run } = sandbox();
  expect(await run("exec", ...SAVE_AND_COUNT)).toMatchObject({ status: 0, stdout: "1\n" });
  expect(await run("exec", ...SAVE_AND_COUNT)).toMatchObject({ status: 0, stdout: "1\n" });
  expect(readdirSync(cwd)).toEqual([]);
});

test("the variables keep clients on loopback, and the server ends with the command", async () => {
  const { run } = sandbox({
    DATASTORE_EMULATOR_HOST: "localhost:1",
    METADATA_SERVER_DETECTION: undefined,
    NO_GCE_CHECK: undefined,
    GCE_METADATA_HOST: undefined,
    GCE_METADATA_IP: undefined,
    MINE: "kept",
  });
  const { stdout, stderr } = await run("exec", ...PRINT_ENV);
  const env = JSON.parse(stdout);
  const hostPort = env.DATASTORE_EMULATOR_HOST;
  expect(hostPort).toMatch(/^127\.0\.0\.1:\d+$/);
  expect(env).toMatchObject({
    DATASTORE_HOST: `http://${hostPort}`,
    DATASTORE_DATASET: "demo",
    DATASTORE_PROJECT_ID: "demo",
    GOOGLE_CLOUD_PROJECT: "demo",
    METADATA_SERVER_DETECTION: "none",
    NO_GCE_CHECK: "true",
    GCE_METADATA_HOST: hostPort,
    GCE_METADATA_IP: hostPort,
    MINE: "kept",
  });
  expect(stderr).toBe("");
  expect(await isListening(hostPort)).toBe(false);
});

test.each([
  [[], "mine"],
  [["--project", "flagged"], "flagged"],
])("with %j and a project in the environment, all variables name %s", async (flags, project) => {
  const { stdout } = await sandbox({ GOOGLE_CLOUD_PROJECT: "mine" }).run("exec", ...flags, ...PRINT_ENV);
  const env = JSON.parse(stdout);
  expect([env.DATASTORE_DATASET, env.DATASTORE_PROJECT_ID, env.GOOGLE_CLOUD_PROJECT]).toEqual(Array(3).fill(project));
});

test.each([["with", 0] as const, ["without", 1] as const])("arguments arrive untouched %s --", async (_, skip) => {
  const args = ["$HOME", "*", "a b", "", "; exit 9", "--store_on_disk=False", "--help", "--", "--version"];
  const command = node("console.log(JSON.stringify(process.argv.slice(1)))").slice(skip);
  const { stdout } = await sandbox().run("exec", "--mode", "classic", ...command, ...args);
  expect(JSON.parse(stdout)).toEqual(args);
});

test("the command reads stdin", async () => {
  const { child, exited } = sandbox().launch("exec", "--", "cat");
  child.stdin.end("typed");
  expect(await exited).toMatchObject({ status: 0, stdout: "typed" });
});

test.each([
  ["process.exit(42)", { status: 42 }],
  ["process.kill(process.pid, 'SIGKILL')", { status: 137 }],
  ["process.kill(process.pid, 'SIGINT')", { signal: "SIGINT" }],
])("%s ends it with %j", async (script, ending) => {
  expect(await sandbox().run("exec", ...node(script))).toMatchObject(ending);
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"] as const)(
  "%s goes to the command, which still has its server",
  async (signal) => {
    const script = `
    process.on("${signal}", async () => process.exit((await fetch(process.env.DATASTORE_HOST)).ok ? 7 : 8));
    process.stdin.resume();
    console.log("waiting");
  `;
    const kindred = sandbox().launch("exec", ...node(script));
    await kindred.waitFor(/waiting/);
    expect(await kindred.stop(signal)).toMatchObject({ status: 7 });
  },
);

test("the command runs on after it shuts the server down", async () => {
  const script = `fetch(process.env.DATASTORE_HOST + "/shutdown", { method: "POST" }).then(() => setTimeout(process.exit, 300, 5))`;
  expect(await sandbox().run("exec", ...node(script))).toMatchObject({ status: 5, stderr: "" });
});

test("a command that cannot be run ends as in a shell", async () => {
  const { cwd, run } = sandbox();
  expect(await run("exec", "--", "no-such-command")).toMatchObject({
    status: 127,
    stderr: 'kindred: Command not found: "no-such-command"\n',
  });
  writeFileSync(join(cwd, "notes"), "");
  expect(await run("exec", "--", "./notes")).toMatchObject({ status: 126, stderr: expect.stringContaining("./notes") });
  expectRefusal(await run("exec", "--"), "Name the command");
});

test.each([
  [["--store", "data"], "data"],
  [["--data-dir", "data"], "data"],
  [["--store-on-disk"], ".kindred"],
])("%j keeps the data in %s", async (flags, folder) => {
  const { run, start } = sandbox();
  expect(await run("exec", ...flags, ...SAVE_AND_COUNT)).toMatchObject({ status: 0 });
  expect(await countTasks((await start("--store", folder)).hostPort)).toBe(1);
});

test("the command is not run if the server cannot start", async () => {
  const { cwd, run, start } = sandbox();
  const { hostPort } = await start("--testing");
  expectRefusal(await run("exec", "--host-port", hostPort, "--", "touch", "ran"), "already in use");
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});

test("it leaves env-init pointing at the last start", async () => {
  const { run, start } = sandbox();
  const { hostPort } = await start("--testing");
  await run("exec", "--", "true");
  expect((await run("env-init")).stdout).toContain(`DATASTORE_EMULATOR_HOST=${hostPort}\n`);
});
