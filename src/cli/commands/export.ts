import { InvalidArgumentError, Option } from "commander";
import type { ExportFormat } from "../../transfer/manifest.js";
import type { KindredCommand } from "../command.js";
import { choiceOption } from "../flags/parsers.js";
import { remoteOptions } from "../remote/flags.js";
import { scopeOptions, type ScopeFlags } from "../transfer/flags.js";

export interface ExportFlags extends ScopeFlags {
  readonly format?: ExportFormat;
  readonly allProjects?: boolean;
  readonly dataset?: string;
}

function parseDataset(value: string): string {
  if (!/^(?:\w[\w.:-]*[:.])?\w+$/.test(value)) throw new InvalidArgumentError("Give DATASET or PROJECT:DATASET.");
  return value;
}

export function addExport(program: KindredCommand): void {
  program
    .command("export")
    .summary("save a snapshot of the data")
    .description("Write one consistent snapshot of a running server's project to DIR, which must be new or empty.")
    .argument("<DIR>")
    .addOptions([
      choiceOption("--format <FORMAT>", "managed (default): as Google's; jsonl: lossless JSON Lines; bigquery", [
        "managed",
        "jsonl",
        "bigquery",
      ]),
      ...scopeOptions("only this database (default: all of the project's)"),
      new Option("--all-projects", "every project on the server").conflicts("project"),
      new Option("--dataset <NAME>", "the dataset in the bq commands (default: datastore)").argParser(parseDataset),
      ...remoteOptions(),
    ])
    .examples({
      "kindred export backup --all-projects": "back up the whole server",
      "kindred export out --format jsonl --kind Task": "write one kind as JSON Lines",
      "kindred export out --format bigquery": "write files for BigQuery, and print the commands that load them",
    })
    .action(async (folder: string, flags: ExportFlags) =>
      (await import("../transfer/export.js")).runExport(folder, flags),
    );
}
