// What the `indexes` commands share: the server's view of a project's indexes, and the file to compare it with.
import { existsSync } from "node:fs";
import { describeIndex, type IndexDefinition } from "../../../index/definition.js";
import { SetupError } from "../../../protocol/status.js";
import { readDeclared } from "../../../server/admin/declared.js";
import type { IndexSummary, ProjectIndexes } from "../../../server/admin/overview.js";
import type { Remote } from "../remote.js";
import { printable } from "../text.js";

const LOCAL_FILE = "index.yaml";

export interface IndexFile {
  readonly path: string;
  readonly definitions: readonly IndexDefinition[];
}

export const nameOf = (index: IndexDefinition): string => printable(describeIndex(index));
export const isInFile = ({ source }: IndexSummary): boolean => source === "written" || source === "generated";
/** Whether it counts under --require-indexes. */
export const isDeclared = (index: IndexSummary): boolean =>
  index.state !== "deleting" && (isInFile(index) || index.source === "admin");

export function fetchIndexes(remote: Remote): Promise<ProjectIndexes> {
  return remote.json("GET", `/kindred/${remote.projectPath}/indexes`);
}

/** The named file, else ./index.yaml, else the server's own. One that is missing or broken is never taken for empty. */
export async function chooseFile(
  named: string | undefined,
  { indexes, indexFile }: ProjectIndexes,
): Promise<IndexFile> {
  const path = named ?? (existsSync(LOCAL_FILE) ? LOCAL_FILE : undefined);
  if (path !== undefined) return { path, definitions: await readDeclared(path) };
  if (!indexFile) throw new SetupError(`There is no ./${LOCAL_FILE}, and the server has no index file. Name a file.`);
  if (indexFile.error !== undefined) throw new SetupError(printable(indexFile.error));
  return { path: indexFile.path, definitions: indexes.filter((index) => isInFile(index) && isDeclared(index)) };
}

/** `building 40% (800 of 2,000 entities)`, or the bare state. */
export function stateOf({ state, progress }: IndexSummary): string {
  if (!progress) return state;
  const [done, total] = [progress.entitiesDone, progress.entitiesTotal].map((n) => n.toLocaleString("en-US"));
  if (progress.entitiesTotal === 0) return `${state} (${done} entities)`;
  // Entities that arrive meanwhile are passed too.
  const percent = Math.min(Math.floor((100 * progress.entitiesDone) / progress.entitiesTotal), 99);
  return `${state} ${percent}% (${done} of ${total} entities)`;
}
