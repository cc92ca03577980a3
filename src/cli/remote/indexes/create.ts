import { isBuiltInIndex } from "../../../index/advice.js";
import { identityOf, type IndexDefinition } from "../../../index/definition.js";
import type { IndexesFlags } from "../../commands/indexes.js";
import { log, writeLines } from "../../output.js";
import { Refusal, Remote } from "../remote.js";
import { counted } from "../../../protocol/words.js";
import { printable } from "../text.js";
import { chooseFile, fetchIndexes, isDeclared, nameOf } from "./overview.js";
import { waitUntilSettled } from "./wait.js";

export async function create(path: string | undefined, flags: IndexesFlags): Promise<void> {
  const remote = new Remote(flags);
  const overview = await fetchIndexes(remote);
  const file = await chooseFile(path, overview);
  const existing = new Map(overview.indexes.filter(isDeclared).map((index) => [identityOf(index), index]));
  const say = (line: string): void => writeLines(process.stdout, [line]);
  let failures = 0;
  const fail = (index: IndexDefinition, cause: string): void => {
    log(`Cannot create ${nameOf(index)}: ${cause}`);
    failures++;
  };

  const building: (IndexDefinition & { id: string })[] = [];
  for (const definition of file.definitions) {
    const twin = existing.get(identityOf(definition));
    if (twin) {
      if (twin.state === "building") building.push(twin);
    } else if (isBuiltInIndex(definition)) {
      say(`Skipped ${nameOf(definition)}, which is built in.`);
    } else {
      try {
        building.push({ ...definition, id: await createIndex(remote, definition) });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        fail(definition, error.message);
      }
    }
  }
  await waitUntilSettled(remote, building, (index, isReady) =>
    isReady ? say(`Created ${nameOf(index)}`) : fail(index, "it was deleted while it was being built."),
  );

  const declared = counted(file.definitions.length, "index", "indexes");
  if (failures > 0) process.exitCode = 1;
  else say(`Project ${remote.target.project} has the ${declared} of ${printable(file.path)}.`);
}

/** Gives the new index's id. */
async function createIndex(remote: Remote, { kind, ancestor, columns }: IndexDefinition): Promise<string> {
  const operation = await remote.json<{ metadata: { indexId: string } }>("POST", `/v1/${remote.projectPath}/indexes`, {
    kind,
    ancestor: ancestor ? "ALL_ANCESTORS" : "NONE",
    properties: columns.map(({ name, descending }) => ({ name, direction: descending ? "DESCENDING" : "ASCENDING" })),
  });
  return operation.metadata.indexId;
}
