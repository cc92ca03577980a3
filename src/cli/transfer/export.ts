import { resolve } from "node:path";
import { Database } from "../../data/partition.js";
import { invalidArgument } from "../../protocol/status.js";
import { countedEntities } from "../../protocol/words.js";
import { tableIn } from "../../transfer/bigquery/names.js";
import { Export } from "../../transfer/export/export.js";
import type { Part } from "../../transfer/manifest.js";
import { refuseUrl } from "../../transfer/paths.js";
import type { ExportFlags } from "../commands/export.js";
import { log, writeLines } from "../output.js";
import { Remote } from "../remote/remote.js";
import { printable } from "../remote/text.js";
import { quoteForCmd, quoteForSh } from "../shell.js";
import { reporting, runJob } from "./job.js";
import { describeTally, logAbsentKinds } from "./summary.js";

export function runExport(folder: string, flags: ExportFlags): Promise<void> {
  const {
    format = "managed",
    allProjects,
    database,
    kind: kinds,
    namespace: namespaces,
    dataset = "datastore",
  } = flags;
  const remote = new Remote(flags, true);
  return reporting(async () => {
    refuseUrl(folder, "export");
    if (folder === "") throw invalidArgument("The folder's name is empty.");
    if (format === "bigquery" && allProjects) throw invalidArgument("--format bigquery takes one project at a time.");
    const { projectId } = Database.of(remote.target.project, database ?? "");
    const job = await Export.begin(folder, {
      project: allProjects ? undefined : projectId,
      database,
      kinds,
      namespaces,
      format,
    });
    const { manifest, otherProjects } = await runJob(job, remote, "Exporting");

    const summary = [
      `Exported ${countedEntities(job.tally.entities)} to ${printable(folder)}, as of ${manifest.time}.`,
      ...describeTally(job.tally),
      ...(job.taskEntities > 0 ? [`It also holds ${countedEntities(job.taskEntities)} of task queues.`] : []),
    ];
    // Stdout then has nothing but commands, and can be piped to a shell.
    writeLines(format === "bigquery" ? process.stderr : process.stdout, summary);
    if (format === "bigquery")
      writeLines(
        process.stdout,
        manifest.parts.map((part) => loadCommand(folder, dataset, part)),
      );
    logAbsentKinds(job.tally, kinds, "exported");
    if (otherProjects.length > 0) {
      log(
        `This is project ${projectId} only. The server also holds ${otherProjects.join(", ")}; see --project and --all-projects.`,
      );
    }
  });
}

function loadCommand(folder: string, dataset: string, part: Part): string {
  const { table, schema } = tableIn(part);
  const quoted = process.platform === "win32" ? quoteForCmd : quoteForSh;
  const files = [part.path, schema].map((name) => quoted(resolve(folder, name)));
  return `bq load --source_format=NEWLINE_DELIMITED_JSON ${dataset}.${table} ${files.join(" ")}`;
}
