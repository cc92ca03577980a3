// Opens an export, in either lossless format.
import { join } from "node:path";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { unfinished } from "../export/unfinished.js";
import { OVERALL_SUFFIX } from "../managed/metadata.js";
import { openManaged, openSet } from "../managed/read.js";
import { IDS_FILE, MANIFEST_FILE } from "../manifest.js";
import { followPointer, type Guard } from "../paths.js";
import { findExports, type Found } from "./find.js";
import { sizeOfListed, type Input, type Source } from "./input.js";

export async function openExport(path: string, guard: Guard): Promise<Input> {
  return openOnly(path, await findExports(path, guard), guard);
}

/** Opens what was found at `path`, which must be one export. */
export async function openOnly(path: string, found: readonly Found[], guard: Guard): Promise<Input> {
  const [only, second] = found;
  if (!only) throw new StatusError("NOT_FOUND", `There is no export in ${path}: it has no ${OVERALL_SUFFIX} file.`);
  if (second) {
    const [a, b] = [only, found.at(-1)!].map(({ overall, folder }) => overall ?? folder);
    throw invalidArgument(`${path} holds ${found.length} exports, from ${a} to ${b}. Name one of them.`);
  }

  const { folder, isUnfinished, overall, manifest, sets = [] } = only;
  if (isUnfinished) throw unfinished(folder);
  const sources = overall === undefined ? [] : await openManaged(overall, guard);
  for (const set of sets) sources.push(await openSet(set, "its folder", guard));
  if (!manifest) return { sources };

  if (manifest.format === "bigquery") {
    throw invalidArgument(`${folder} holds files for BigQuery, which lack what is needed to import them again.`);
  }
  if (manifest.format === "managed" && overall === undefined) {
    throw new StatusError("NOT_FOUND", `The export in ${folder} has lost its ${OVERALL_SUFFIX} file.`);
  }
  const lister = join(folder, MANIFEST_FILE);
  for (const { path: pointer, entities } of manifest.parts) {
    const file = followPointer(lister, pointer, folder);
    const source = await (manifest.format === "managed" ? openSet : openLines)(file, lister, guard);
    sources.push({ ...source, declared: { entities, file } });
  }
  const idsFile = join(folder, IDS_FILE);
  await sizeOfListed(idsFile, lister, guard);
  return { sources, manifest, idsFile };
}

async function openLines(file: string, lister: string, guard: Guard): Promise<Source> {
  const { readEntityLines } = await import("../text/json-lines.js");
  return { bytes: await sizeOfListed(file, lister, guard), read: (onRead) => readEntityLines({ file, onRead }) };
}
