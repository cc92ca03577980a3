import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { serverOptions } from "../../src/cli/flags/server-flags.js";
import { runKindred } from "../support/process.js";
import { expectRefusal } from "./support.js";

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await runKindred(["--version"])).toMatchObject({ status: 0, stdout: `${version}\n` });
});

test("--help lists the commands", async () => {
  const { status, stdout } = await runKindred(["--help"]);
  expect(status).toBe(0);
  for (const command of ["start", "exec", "env-init", "env-unset"]) expect(stdout).toContain(`\n  ${command} `);
  expect(stdout).not.toContain("stand-in-for-gcloud");
});

test("no command prints the help and fails", async () => {
  const { status, stderr } = await runKindred([]);
  expect(status).toBe(1);
  expect(stderr).toContain("Usage: kindred");
});

test.each(["start", "exec", "env-init", "env-unset"])("the help of %s has examples", async (command) => {
  const { status, stdout } = await runKindred([command, "--help"]);
  expect(status).toBe(0);
  expect(stdout.split("Examples:")[1]).toContain(`kindred ${command}`);
});

test.each([
  [["strat"], "Did you mean start?"],
  [["start", "--stor", "memory"], "Did you mean --store?"],
  [["exec", "--as-gclod", "--", "true"], "Did you mean --as-gcloud?"],
])("%j gets a suggestion", async (args, suggestion) => {
  expectRefusal(await runKindred(args), suggestion);
});

test("docs/cli.md names every flag of a server", () => {
  const documented = readFileSync("docs/cli.md", "utf8")
    .replaceAll("_", "-")
    .match(/--[a-z-]+/g);
  const flags = serverOptions({ host: "localhost", port: 0, onDisk: false }).filter((option) => !option.negate);
  expect(flags.map((option) => option.long).filter((flag) => !documented.includes(flag))).toEqual([]);
});
