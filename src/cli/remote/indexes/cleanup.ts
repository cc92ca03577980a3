import { createInterface } from "node:readline";
import { identityOf } from "../../../index/definition.js";
import { SetupError } from "../../../protocol/status.js";
import type { IndexesFlags } from "../../commands/indexes.js";
import { log, writeLines } from "../../output.js";
import { alignRows } from "../columns.js";
import { Refusal, Remote } from "../remote.js";
import { counted } from "../../../protocol/words.js";
import { printable } from "../text.js";
import { sourceOf } from "./list.js";
import { chooseFile, fetchIndexes, isInFile, nameOf } from "./overview.js";
import { waitUntilSettled } from "./wait.js";

export async function cleanup(path: string | undefined, flags: IndexesFlags): Promise<void> {
  const remote = new Remote(flags);
  const { project } = remote.target;
  const overview = await fetchIndexes(remote);
  const file = await chooseFile(path, overview);
  const wanted = new Set(file.definitions.map(identityOf));
  const unwanted = overview.indexes.filter(
    (index) => index.state !== "deleting" && (index.source === "automatic" || !wanted.has(identityOf(index))),
  );
  for (const index of unwanted.filter(isInFile)) {
    log(`${nameOf(index)} stays for as long as the server's own index file declares it.`);
  }
  const doomed = unwanted.filter((index) => !isInFile(index));
  const say = (...lines: string[]): void => writeLines(process.stdout, lines);
  if (doomed.length === 0) return say(`Project ${project} has no index to delete.`);

  say(
    `These indexes of project ${project} are automatic, or not in ${printable(file.path)}:`,
    ...alignRows(doomed.map((index) => ["", nameOf(index), sourceOf(index)])),
  );
  if (doomed.some(({ source }) => source === "removed")) say("Those removed from the file will go for every project.");
  if (!flags.yes && !(await confirm(`Delete ${counted(doomed.length, "index", "indexes")}?`))) {
    throw new SetupError("Nothing was deleted. Answer y, or add --yes.");
  }

  for (const { id } of doomed) {
    await remote.json("DELETE", `/kindred/${remote.projectPath}/indexes/${id}`).catch((error: unknown) => {
      // It has gone by other means while the question stood.
      if (!(error instanceof Refusal && error.status === "NOT_FOUND")) throw error;
    });
  }
  await waitUntilSettled(remote, doomed, (index) => say(`Deleted ${nameOf(index)}`));
}

/** The end of the input, or Ctrl-C, means no. */
async function confirm(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, prompt: `${question} [y/N] ` });
  lines.prompt();
  const answer = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (answer.done || !process.stdin.isTTY) process.stderr.write("\n");
  return !answer.done && /^\s*y(es)?\s*$/i.test(answer.value);
}
