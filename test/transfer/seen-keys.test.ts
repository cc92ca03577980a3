import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { SeenKeys } from "../../src/transfer/text/seen-keys.js";
import { tempDir } from "../support/files.js";

afterEach(() => vi.unstubAllEnvs());

function useAsTemporary(folder) {
  for (const name of ["TMPDIR", "TEMP"]) vi.stubEnv(name, folder);
  return folder;
}

test("a repeat is found however long ago its key was moved to disk, and nothing is left there", async () => {
  const folder = useAsTemporary(tempDir());
  const unit = fc.constantFrom("\0", "a", "\xc3\xa9", "\xe9", "\xe9".repeat(500));
  const key = fc.string({ unit, minLength: 1, maxLength: 3 });
  const runs = fc.sample(fc.array(key, { minLength: 1 }), { seed: 1, numRuns: 60 });
  const [seen, model] = [new SeenKeys(500), new Set()];
  let usedDisk = false;
  for await (const run of seen.over(runs)) {
    for (const key of run) expect(seen.add(key), key).toBe(model.size < model.add(key).size);
    usedDisk ||= readdirSync(folder).length > 0;
  }
  expect([usedDisk, readdirSync(folder)]).toEqual([true, []]);
});

test("without room on disk it stops, and does not go on unchecked", async () => {
  useAsTemporary(join(tempDir(), "missing"));
  const seen = new SeenKeys(0);
  const reading = async () => {
    for await (const key of seen.over(["a", "b"])) seen.add(key);
  };
  await expect(reading()).rejects.toThrow(/Cannot keep the rows' keys in .*missing.* Set TMPDIR/);
});
