import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

/** The paths of the files below `folder`, if it exists. */
export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => resolve(entry.parentPath, entry.name));
}

/**
 * Writes `outputs`, a map from absolute path to text, and then removes all other files below `folder`.
 * Each file is replaced in one step, and only if it differs, as a build, a server or a test may be reading it.
 */
export function replaceFiles(folder, outputs) {
  for (const [path, text] of outputs) {
    if (existsSync(path) && readFileSync(path, "utf8") === text) continue;
    mkdirSync(dirname(path), { recursive: true });
    const draft = join(dirname(path), `.${process.pid}.draft`);
    writeFileSync(draft, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    renameSync(draft, path);
  }
  for (const path of filesIn(folder)) {
    if (!outputs.has(path) && !path.endsWith(".draft")) rmSync(path, { force: true });
  }
}
