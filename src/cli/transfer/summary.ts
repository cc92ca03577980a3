// What an import or an export says when it is done.
import { showDatabase } from "../../transfer/import/destination.js";
import type { Tally } from "../../transfer/tally.js";
import { log } from "../output.js";
import { alignRows } from "../remote/columns.js";
import { printable } from "../remote/text.js";

const MAX_KINDS_SHOWN = 50;

/** The entities of each kind, under their database. */
export function describeTally({ databases }: Tally): string[] {
  return databases.flatMap(({ project, database, kinds }) => {
    const sorted = [...kinds].sort(([a], [b]) => (a < b ? -1 : 1));
    const rows = sorted
      .slice(0, MAX_KINDS_SHOWN)
      .map(([kind, count]) => [`  ${printable(kind)}`, count.toLocaleString("en-US")]);
    const more = kinds.size > rows.length ? [`  and ${kinds.size - rows.length} more kinds`] : [];
    return [`Project ${project}, database ${showDatabase(database)}:`, ...alignRows(rows), ...more];
  });
}

/** A misspelt --kind must not pass for a success. */
export function logAbsentKinds({ databases }: Tally, wanted: readonly string[] | undefined, done: string): void {
  for (const kind of wanted ?? []) {
    if (databases.some(({ kinds }) => kinds.has(kind))) continue;
    log(`No entity of the kind ${printable(JSON.stringify(kind))} was ${done}.`);
  }
}
