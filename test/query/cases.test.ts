// Recorded cases from outside the project: answers of App Engine's own Datastore stub, and faults that users of other
// emulators have reported. They run when KINDRED_CASES names the folder that holds `cases/`.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openDb, STORES } from "../support/db.js";
import { launch } from "../support/process.js";

const cases = (name) => join(process.env.KINDRED_CASES ?? "", "cases", name);

async function run(args, env = {}) {
  const { status, stdout, stderr } = await launch(process.execPath, args, { env }).exited;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

describe.runIf(process.env.KINDRED_CASES).each(STORES)("on the %s store", (store) => {
  test.each([
    ["classic queries", {}, ["classic-queries.json"], 600],
    ["the indexes that classic queries need", { requireIndexes: true }, ["classic-queries.json", "--indexes"], 600],
    [
      "classic write costs",
      { requireIndexes: true, indexFile: cases("classic-write-costs.index.yaml") },
      ["classic-write-costs.json"],
      80,
    ],
  ])("%s", async (_, options, [file, ...flags], count) => {
    const { hostPort } = await openDb({ store, mode: "classic", ...options });
    expect(await run([cases("run-classic.mjs"), cases(file), "--host", hostPort, ...flags])).toBe(
      `${count} passed, 0 failed\n`,
    );
  });

  test.each(["pessimistic", "optimistic"])("reported faults, with %s concurrency", async (concurrencyMode) => {
    const { hostPort } = await openDb({ store, concurrencyMode, allowReset: true });
    const output = await run(["--test", "--test-reporter=tap", cases("reported.test.mjs")], {
      DATASTORE_EMULATOR_HOST: hostPort,
    });
    expect(output).toMatch(/^# pass [1-9]\d*\n# fail 0$/m);
  });
});
