import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describeIndex } from "../../../src/index/definition.js";
import { readIndexFile } from "../../../src/index/file/index-file.js";
import { tempDir } from "../../support/files.js";

export const XML = "WEB-INF/datastore-indexes.xml";

export const generatedXmlBeside = (path) => join(dirname(path), "appengine-generated/datastore-indexes-auto.xml");

/** A path in a folder that lasts for one test. With no content, neither the file nor the folders in `name` exist. */
export function fileWith(content?, name = "index.yaml") {
  const path = join(tempDir(), name);
  if (content !== undefined) write(path, content);
  return path;
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** `index("Task", "done", "-created")`. */
export function index(kind, ...names) {
  const columns = names.map((name) => ({ name: name.replace(/^-/, ""), descending: name.startsWith("-") }));
  return { kind, ancestor: false, columns };
}

export async function described(path) {
  const entries = await readIndexFile(path);
  return entries.map(({ definition, generated }) => describeIndex(definition) + (generated ? " generated" : ""));
}
