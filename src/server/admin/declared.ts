import { existsSync } from "node:fs";
import type { IndexDefinition } from "../../index/definition.js";
import { readIndexFile } from "../../index/file/index-file.js";
import { SetupError } from "../../protocol/status.js";

/** The indexes of a file that has to be there. Throws a `SetupError` if it is missing or broken. */
export async function readDeclared(path: string): Promise<IndexDefinition[]> {
  if (!existsSync(path)) throw new SetupError(`The index file ${path} does not exist.`);
  return (await readIndexFile(path)).map(({ definition }) => definition);
}
