// Index files of real projects. KINDRED_CASES names the folder that holds samples/indexes and samples/expected.json.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addToIndexFile, readIndexFile } from "../../../src/index/file/index-file.js";
import { fileWith, index } from "./support.js";

const cases = process.env.KINDRED_CASES;

const VARIANTS = {
  "as published": (text) => text,
  "with a BOM": (text) => `\ufeff${text}`,
  "with CRLF": (text) => text.replace(/\r?\n/g, "\r\n"),
  "with tabs after colons": (text) => text.replaceAll(": ", ":\t"),
  "with ancestor: true": (text) =>
    text.replaceAll("ancestor: yes", "ancestor: true").replaceAll("ancestor: no", "ancestor: false"),
};

describe.skipIf(!cases)("real index files", () => {
  test.each(Object.entries(VARIANTS))("%s, they load and can be extended", async (_, vary) => {
    const counts = JSON.parse(readFileSync(join(cases, "samples/expected.json"), "utf8")).indexes;
    const folder = join(cases, "samples/indexes");
    expect(readdirSync(folder).sort()).toEqual(Object.keys(counts).sort());

    for (const [name, count] of Object.entries(counts)) {
      const text = vary(readFileSync(join(folder, name), "utf8"));
      const path = fileWith(text, name);
      const entries = await readIndexFile(path);
      expect(entries, name).toHaveLength(count);
      expect(entries, name).toEqual(await readIndexFile(join(folder, name)));

      const definition = index("Added", "a", "-b");
      const generates = !text.includes('autoGenerate="false"');
      expect(await addToIndexFile(path, definition), name).toBe(generates);
      expect(await readIndexFile(path), name).toMatchObject(
        generates ? [...entries, { definition, generated: true }] : entries,
      );
      expect(readFileSync(path, "utf8").slice(0, text.length), name).toBe(text);
    }
  });
});
