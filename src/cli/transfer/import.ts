import { countedEntities } from "../../protocol/words.js";
import { withOutcome } from "../../transfer/faults.js";
import { Import } from "../../transfer/import/import.js";
import { describeLeftOut } from "../../transfer/import/report.js";
import type { ImportFlags } from "../commands/import.js";
import { log, writeLines } from "../output.js";
import { Remote } from "../remote/remote.js";
import { printable } from "../remote/text.js";
import { openInput } from "./input.js";
import { reporting, runJob } from "./job.js";
import { clearProgress } from "./progress.js";
import { describeTally, logAbsentKinds } from "./summary.js";

export function runImport(path: string, flags: ImportFlags): Promise<void> {
  const remote = new Remote(flags, true);
  return reporting(async () => {
    const input = await openInput(path, flags).catch((error: unknown) => {
      throw withOutcome(error, "Nothing was imported.");
    });
    const job = new Import(input, {
      project: input.manifest?.allProjects ? flags.project : remote.target.project,
      database: flags.database,
      kinds: flags.kind,
      namespaces: flags.namespace,
      withTasks: flags.withTasks,
      onInvalid: flags.skipInvalid ? reportInvalid : undefined,
    });
    await runJob(job, remote, "Importing");

    const { tally } = job;
    const summary = `Imported ${countedEntities(tally.entities)} into ${remote.target.url.origin}.`;
    writeLines(process.stdout, [summary, ...describeTally(tally)]);
    logAbsentKinds(tally, flags.kind, "imported");
    for (const line of describeLeftOut(job)) log(line);
  });
}

function reportInvalid(fault: string): void {
  clearProgress();
  log(`Skipped ${printable(fault)}`);
}
