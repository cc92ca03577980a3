import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { openInput } from "../../src/cli/transfer/input.js";
import { SeenKeys } from "../../src/transfer/text/seen-keys.js";
import { range } from "../support/db.js";
import { tempDir, tempFile } from "../support/files.js";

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

test.each([
  ["csv", "id\n", (id) => id],
  ["jsonl", "", (id) => `{"id":"${id}"}`],
])("a long %s file's repeats are found among its first keys and its last", async (format, header, rowOf) => {
  const ids = range(7000).map((i) => String(i).padStart(1400, "0"));
  const file = tempFile(header + [...ids, ids[0], ids.at(-1)].map(rowOf).join("\n"));
  const folder = useAsTemporary(tempDir());
  const { sources } = await openInput(file, { format, kind: ["Row"], key: "id" });
  const refused = [];
  for await (const entries of sources[0].read(() => {})) {
    for (const { place, decode } of entries) {
      try {
        decode();
      } catch {
        refused.push([place.at - Number(header !== ""), readdirSync(folder).length]);
      }
    }
  }
  expect(refused).toEqual([
    [7001, 1],
    [7002, 1],
  ]);
});

test("without room on disk it stops, and does not go on unchecked", async () => {
  useAsTemporary(join(tempDir(), "missing"));
  const seen = new SeenKeys(0);
  const reading = async () => {
    for await (const key of seen.over(["a", "b"])) seen.add(key);
  };
  await expect(reading()).rejects.toThrow(/Cannot keep the rows' keys in .*missing.* Set TMPDIR/);
});
