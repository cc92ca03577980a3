import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { compile } from "../models/compiler.js";
import { tempDir } from "../support/files.js";
import { programOf, samplesIn } from "./program.js";

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith(".md"),
);
const programs = Object.fromEntries(
  pages.flatMap((page) => {
    const samples = samplesIn(readFileSync(page, "utf8"));
    return samples.length > 0 ? [[page, programOf(samples)]] : [];
  }),
);

let complaints;
beforeAll(() => void (complaints = compile(programs)));

/** Runs a program in an empty project that has the built package, and ours for all else. */
function run(program) {
  const root = tempDir();
  const project = join(root, "project");
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(resolve("node_modules"), join(root, "node_modules"));
  symlinkSync(resolve("."), join(project, "node_modules", "kindred-datastore"));
  writeFileSync(join(project, "main.mjs"), transformSync(program, { loader: "ts", target: "node20" }).code);
  return promisify(execFile)(process.execPath, ["main.mjs"], { cwd: project, timeout: 50_000 });
}

describe.each(Object.keys(programs))("the samples of %s", (page) => {
  test("compile", () => expect(complaints[page]).toEqual([]));
  test("run", () => expect(run(programs[page])).resolves.toBeDefined());
});

test.each([
  ["a wrong value", "1 + 1; // => 3"],
  ["a missing refusal", "Math.abs(1); // throws NOT_FOUND"],
])("a sample that states %s fails", async (_, sample) => {
  await expect(run(programOf([`${sample}\n`]))).rejects.toThrow("AssertionError");
});
