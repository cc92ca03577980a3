import { InvalidArgumentError, Option } from "commander";
import { CELL_TYPES, type CellType } from "../../transfer/text/cell-types.js";
import type { KindredCommand } from "../command.js";
import { choiceOption, textOption } from "../flags/parsers.js";
import { remoteOptions } from "../remote/flags.js";
import { scopeOptions, type ScopeFlags } from "../transfer/flags.js";

export interface ImportFlags extends ScopeFlags {
  readonly format?: "managed" | "jsonl" | "csv";
  readonly withTasks?: boolean;
  readonly skipInvalid?: boolean;
  readonly key?: string;
  readonly type?: ReadonlyMap<string, CellType>;
  readonly delimiter?: string;
  readonly decimalComma?: boolean;
  readonly encoding?: string;
}

function parseType(value: string, earlier: ImportFlags["type"]): ImportFlags["type"] {
  const [, column, type] = /^(.+)=(\w+)$/s.exec(value) ?? [];
  const known = CELL_TYPES.find((name) => name === type);
  if (!column || !known) throw new InvalidArgumentError(`Write COLUMN=TYPE, with one of ${CELL_TYPES.join(", ")}.`);
  return new Map(earlier).set(column, known);
}

function parseDelimiter(value: string): string {
  const delimiter = value === "tab" || value === "\\t" ? "\t" : value;
  if (!/^[^"\r\n]$/u.test(delimiter)) throw new InvalidArgumentError('Give one character, or "tab".');
  return delimiter;
}

export function addImport(program: KindredCommand): void {
  const rowOptions = [
    textOption("--key <COLUMN>", "the column that holds each entity's name, or with the type int its id"),
    new Option("--type <COLUMN=TYPE>", `${CELL_TYPES.join(", ")}; text is not indexed. Repeatable`).argParser(
      parseType,
    ),
    new Option("--delimiter <CHAR>", "(default: the one of , ; | and tab that the header has)").argParser(
      parseDelimiter,
    ),
    new Option("--decimal-comma", "doubles are written as 1234,5"),
    textOption("--encoding <NAME>", "such as windows-1252 (default: UTF-8, or UTF-16 after its byte order mark)"),
  ];
  program
    .command("import")
    .summary("load an export, JSON Lines or CSV")
    .description(
      "Load entities into a running server from a managed export, from JSON Lines or from CSV. " +
        "An entity with the same key is overwritten, so an import is safe to run again.",
    )
    .argument("<PATH>", "an export's folder or metadata file, a .jsonl or .csv file, or - for stdin")
    .addOptions([
      choiceOption("--format <FORMAT>", "managed, jsonl or csv (default: by the path)", ["managed", "jsonl", "csv"]),
      ...scopeOptions("the database to import into (default: the one that each key names)"),
      new Option("--with-tasks", "also restore task queues; their pending tasks will run"),
      new Option("--skip-invalid", "report an entity that Datastore refuses, and go on"),
      ...rowOptions.map((option) =>
        option.helpGroup("CSV and plain JSON objects, which go into --kind and --namespace:"),
      ),
      ...remoteOptions(),
    ])
    .examples({
      "kindred import 2024-05-01T12:00:00_12345": "load a copy of production",
      "kindred import backup --with-tasks": "restore a backup, with its pending tasks",
      "kindred import users.csv --kind User --key email --type age=int": "load a spreadsheet",
    })
    .action(async (path: string, flags: ImportFlags) => (await import("../transfer/import.js")).runImport(path, flags));
}
