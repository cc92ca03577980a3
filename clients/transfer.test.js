import { test } from "vitest";
import { KINDRED } from "../test/support/process.ts";
import { runTests, serve } from "./harness.js";
import { python } from "./toolchains.js";

test("Python: App Engine's SDK reads and writes exports, and DuckDB reads the files for BigQuery", async () => {
  const KINDRED_COMMAND = JSON.stringify([process.execPath, KINDRED]);
  await runTests({ toolchain: python }, "test_transfer.py", await serve([]), { KINDRED_COMMAND });
});
