import type { IndexSummary } from "../../../server/admin/overview.js";
import type { IndexesFlags } from "../../commands/indexes.js";
import { log, writeLines } from "../../output.js";
import { alignRows } from "../columns.js";
import { Remote } from "../remote.js";
import { jsonLines, printable } from "../text.js";
import { fetchIndexes, nameOf, stateOf } from "./overview.js";

export async function list(flags: IndexesFlags): Promise<void> {
  const remote = new Remote(flags);
  const { indexes, indexFile } = await fetchIndexes(remote);
  if (indexFile?.error !== undefined && indexFile.exists) log(printable(indexFile.error));
  if (flags.json) return writeLines(process.stdout, jsonLines(indexes));
  if (indexes.length === 0)
    return writeLines(process.stdout, [`Project ${remote.target.project} has no composite indexes.`]);
  const rows = indexes.map((index) => [index.id, nameOf(index), sourceOf(index), stateOf(index)]);
  writeLines(process.stdout, alignRows([["ID", "INDEX", "SOURCE", "STATE"], ...rows]));
}

export function sourceOf({ source, database }: IndexSummary): string {
  if (source === "removed") return "removed from the file";
  return database ? `${source}, in database ${database}` : source;
}
