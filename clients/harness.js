// Runs a client's own tests, in its language, against a real `kindred start`.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { launch, startKindred } from "../test/support/process.ts";
import { loopbackEnvironment } from "./environment.js";
import { prepare } from "./toolchains.js";

/** Starts a server in an empty folder, for the length of the current test. Returns its address. */
export async function serve(flags) {
  const cwd = mkdtempSync(join(tmpdir(), "kindred-clients-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const kindred = await startKindred(flags, { cwd });
  onTestFinished(async () => {
    const { status } = await kindred.stop();
    expect(status, kindred.output()).toBe(0);
  });
  return kindred.hostPort;
}

const prepared = new Set();

/** Fails, with the runner's own report, unless some tests ran and all of them passed. */
export async function runTests({ toolchain, env }, selection, hostPort, settings) {
  if (!prepared.has(toolchain)) prepare(toolchain);
  prepared.add(toolchain);

  const [program, ...args] = toolchain.test(selection);
  const runner = launch(program, args, {
    cwd: toolchain.folder,
    env: { ...toolchain.env, ...env, ...settings, ...loopbackEnvironment(hostPort) },
  });
  onTestFinished(() => runner.stop());
  const { status } = await runner.exited;
  if (status !== 0) expect.fail(runner.output());
  expect(runner.output()).toMatch(toolchain.passed);
}
