import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KINDRED, runKindred } from "../support/process.js";
import { expectRefusal, freePort, sandbox } from "./support.js";

const PRINT_ENV = `"$NODE" -p "JSON.stringify(process.env)"`;

/** Runs a script in which `kindred` is the built command, and gives the environment that it ends with. */
function envAfter(script, { cwd, env }) {
  const whole = `kindred() { "$NODE" "$KINDRED" "$@"; }\n${script}\n${PRINT_ENV}`;
  const options = { cwd, env: { ...process.env, ...env, NODE: process.execPath, KINDRED } };
  return JSON.parse(execFileSync("sh", ["-c", whole], options).toString());
}

test("prints the address and project of the last start in the directory", async () => {
  const { cwd, run, start } = sandbox();
  await start("--store", "memory", "--project", "earlier");
  const { hostPort } = await start("--store", "memory", "--project", "shop");
  expect(await run("env-init", "--no-appengine")).toMatchObject({
    status: 0,
    stderr: "",
    stdout: [
      "export DATASTORE_DATASET=shop",
      `export DATASTORE_EMULATOR_HOST=${hostPort}`,
      `export DATASTORE_EMULATOR_HOST_PATH=${hostPort}/datastore`,
      `export DATASTORE_HOST=http://${hostPort}`,
      "export DATASTORE_PROJECT_ID=shop\n",
    ].join("\n"),
  });
  expect(readdirSync(cwd)).toEqual([]);
});

test("takes gcloud's project variable, and otherwise names no project", async () => {
  const configured = sandbox({ CLOUDSDK_CORE_PROJECT: "configured" });
  await configured.start("--testing");
  expect((await configured.run("env-init")).stdout).toContain("DATASTORE_PROJECT_ID=configured\n");

  const bare = sandbox();
  await bare.start("--testing");
  expect((await bare.run("env-init")).stdout).not.toContain("DATASTORE_PROJECT_ID");
  expect((await bare.run("env-init", "--project", "given")).stdout).toContain("DATASTORE_PROJECT_ID=given\n");
});

test("knows nothing of a start in another directory", async () => {
  const { root, env, start } = sandbox();
  await start("--testing");
  expectRefusal(await runKindred(["env-init"], { cwd: root, env }), `No server has been started in ${root}.`);
});

test("--data-dir finds a server from anywhere", async () => {
  const { root, cwd, env, start } = sandbox();
  const { hostPort } = await start("--no-store-on-disk", "--data-dir", "data");
  await start("--testing");
  const { stdout } = await runKindred(["env-init", "--quiet", `--data-dir=${join(cwd, "data")}`], { cwd: root, env });
  expect(stdout).toContain(`DATASTORE_EMULATOR_HOST=${hostPort}\n`);
});

test("after parallel starts, it describes one of them whole", async () => {
  const { run, start } = sandbox();
  const servers = await Promise.all([0, 1, 2, 3].map((n) => start("--database-mode=datastore-mode", `--project=${n}`)));
  const env = JSON.parse((await run("env-init", "--format=json")).stdout);
  expect(env.DATASTORE_EMULATOR_HOST).toBe(servers[env.DATASTORE_PROJECT_ID].hostPort);
});

test("looks past the record of a server that has stopped, for one that is starting", async () => {
  const { cwd, launch, start } = sandbox();
  const { hostPort } = await start("--testing", "next");
  // Opening a pipe waits for its reader, so the new record is known to come after env-init's first look.
  execFileSync("mkfifo", ["env.yaml"], { cwd });
  const stale = `DATASTORE_EMULATOR_HOST: 127.0.0.1:${await freePort()}`;
  const envInit = launch("env-init", "--data-dir", ".");
  const pipe = await open(join(cwd, "env.yaml"), "w");
  renameSync(join(cwd, "next/env.yaml"), join(cwd, "env.yaml"));
  await pipe.write(stale);
  await pipe.close();
  expect((await envInit.exited).stdout).toContain(`DATASTORE_EMULATOR_HOST=${hostPort}\n`);
});

test("says so if the server has stopped", async () => {
  const { run, start } = sandbox();
  const server = await start("--testing");
  await server.stop();
  const { status, stdout, stderr } = await run("env-init");
  expect([status, stderr]).toEqual([0, `kindred: No server answers at ${server.hostPort} now.\n`]);
  expect(stdout).toContain(`DATASTORE_EMULATOR_HOST=${server.hostPort}\n`);
});

test("a server that cannot leave its record serves all the same", async () => {
  const server = await sandbox({ TMPDIR: "/dev/null" }).start("--testing");
  expect((await fetch(`http://${server.hostPort}/`)).status).toBe(200);
  expect((await server.stop()).stderr).toContain("Cannot record this server for env-init");
});

test("works in a shell with or without eval, and env-unset undoes it", async () => {
  const box = sandbox();
  const { hostPort } = await box.start("--testing", "--project", "example.com:shop");
  const expected = { DATASTORE_EMULATOR_HOST: hostPort, DATASTORE_PROJECT_ID: "example.com:shop" };
  expect(envAfter("$(kindred env-init)", box)).toMatchObject(expected);
  expect(envAfter("eval $(kindred env-init)", box)).toMatchObject(expected);
  const after = envAfter('eval "$(kindred env-init)"; eval "$(kindred env-unset)"', box);
  expect(Object.keys(after).filter((name) => name.startsWith("DATASTORE_"))).toEqual([]);
});

test("a project's text stays text under eval", async () => {
  const box = sandbox();
  const project = `it's "a" $(touch ran) \`touch ran\`; touch ran\n* \\ ~`;
  await box.start("--testing", "--project", project);
  expect(envAfter('eval "$(kindred env-init)"', box).DATASTORE_PROJECT_ID).toBe(project);
  expect(existsSync(join(box.cwd, "ran"))).toBe(false);
});

test("writes for Windows' shells", async () => {
  const { run, start } = sandbox();
  const { hostPort } = await start("--testing", "--project", "it's a & b");
  const cmd = (await run("env-init", "--format", "cmd")).stdout;
  expect(cmd).toContain(`\nset DATASTORE_EMULATOR_HOST=${hostPort}\n`);
  expect(cmd).toContain(`\nset "DATASTORE_PROJECT_ID=it's a & b"\n`);
  expect((await run("env-init", "--format=powershell")).stdout).toContain(
    "$env:DATASTORE_PROJECT_ID = 'it''s a & b'\n",
  );
  expect((await run("env-unset", "--format=cmd")).stdout).toContain("\nset DATASTORE_EMULATOR_HOST=\n");
  expectRefusal(await run("env-init", "--format=cmd", "--project", '"%PATH%'), "no way to quote");
});

test("takes only the emulator's variables from an env.yaml, and refuses a broken one", async () => {
  const { cwd, run, start } = sandbox();
  const { hostPort } = await start("--testing");
  mkdirSync(join(cwd, "old"));
  writeFileSync(join(cwd, "old/env.yaml"), `---\nDATASTORE_EMULATOR_HOST: ${hostPort}\nPATH: elsewhere\n`);
  expect((await run("env-init", "--data-dir", "old")).stdout).toBe(`export DATASTORE_EMULATOR_HOST=${hostPort}\n`);
  writeFileSync(join(cwd, "old/env.yaml"), "DATASTORE_EMULATOR_HOST: [");
  expectRefusal(await run("env-init", "--data-dir", "old"), /Cannot read old.env\.yaml/);
});
