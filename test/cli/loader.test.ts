import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { KINDRED, launch } from "../support/process.js";
import { expectRefusal, sandbox } from "./support.js";

function cachesIn(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".cache")).map((name) => join(folder, name));
}

/** A copy of the built command, which a test may change and no other build replaces. */
function installCopy() {
  const { root, cwd, env, tmp } = sandbox();
  for (const name of ["kindred.js", "command.js", "package.json"])
    cpSync(join(dirname(KINDRED), name), join(root, name));
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  const run = (...args: string[]) => launch(process.execPath, [join(root, "kindred.js"), ...args], { cwd, env }).exited;
  return { root, tmp, run };
}

test("compiled code is saved once for each kind of store", async () => {
  const { tmp, run } = installCopy();
  const versions = [];
  for (const store of ["memory", "memory", "data", "data", "memory"]) {
    expect(await run("exec", "--store", store, "--", "true")).toMatchObject({ status: 0 });
    versions.push(statSync(cachesIn(tmp)[0]).mtimeMs);
  }
  expect(versions.map((version) => versions.indexOf(version))).toEqual([0, 0, 2, 2, 2]);
});

test("another build of the same length does not run the saved code", async () => {
  const { root, run } = installCopy();
  await run("exec", "--", "true");
  const script = readFileSync(join(root, "command.js"), "latin1");
  writeFileSync(join(root, "command.js"), script.replace(/^\/\/ ./, "// -").replace("run a server", "RUN A SERVER"));
  expect((await run("--help")).stdout).toContain("RUN A SERVER");
});

test("a cache that is cut short is replaced", async () => {
  const { tmp, run } = installCopy();
  await run("exec", "--", "true");
  const [cache] = cachesIn(tmp);
  writeFileSync(cache, readFileSync(cache).subarray(0, 1000));
  expect(await run("exec", "--", "true")).toMatchObject({ status: 0, stderr: "" });
  expect(statSync(cache).size).toBeGreaterThan(1000);
});

test("a temporary folder that others can write to is not used", async () => {
  const { tmp, run, start } = sandbox();
  const shared = join(tmp, `kindred-${process.getuid()}`);
  mkdirSync(shared);
  chmodSync(shared, 0o777);
  await start("--testing");
  expect(readdirSync(shared)).toEqual([]);
  expectRefusal(await run("env-init"), /others can write to .*TMPDIR/);
});
