// Where each database of the input goes. If an export holds one project, naming a project says where it goes. If it
// holds several, naming one picks it out, since merging them would lose entities. The same holds for databases.
import { quote } from "../../data/names.js";
import { Database } from "../../data/partition.js";
import { invalidArgument } from "../../protocol/status.js";
import type { DatabaseName } from "../../protocol/transfer.js";
import type { Manifest } from "../manifest.js";

/** Gives nothing for a database that is left out. */
export type Destination = (source: DatabaseName) => DatabaseName | undefined;

export const showDatabase = (database: string): string => database || "(default)";

/** What `target` leaves open stays as the input has it. */
export function destinationOf(target: Partial<DatabaseName>, manifest: Manifest | undefined): Destination {
  Database.of(target.project ?? "any", target.database ?? "");
  if (!manifest) return withoutMerging(target);
  const project = choose("project", target.project, [...new Set(manifest.databases.map((source) => source.project))]);
  const picked = manifest.databases.filter((source) => project(source.project) !== undefined);
  const database = choose("database", target.database, [...new Set(picked.map((source) => source.database))]);
  return (source) => {
    const [toProject, toDatabase] = [project(source.project), database(source.database)];
    return toProject === undefined || toDatabase === undefined
      ? undefined
      : { project: toProject, database: toDatabase };
  };
}

/** Other input does not say what it holds, so a second source for one target shows only when it is met. */
function withoutMerging(target: Partial<DatabaseName>): Destination {
  const sources = new Map<string, DatabaseName>();
  return (source) => {
    const to = { project: target.project ?? source.project, database: target.database ?? source.database };
    // A key that names no project means the target's own.
    if (source.project === "") return to;
    const id = JSON.stringify(to);
    const first = sources.get(id) ?? source;
    if (first.project !== source.project || first.database !== source.database) {
      const [a, b] = [first, source].map(
        ({ project, database }) => `${quote(project)}, ${quote(showDatabase(database))}`,
      );
      throw invalidArgument(
        `The input holds two projects or databases (${a}; ${b}), whose entities would overwrite each other.`,
      );
    }
    sources.set(id, source);
    return to;
  };
}

function choose(what: string, named: string | undefined, held: string[]): (source: string) => string | undefined {
  if (named === undefined) return (source) => source;
  if (held.length === 0) return () => named;
  if (held.length > 1 && !held.includes(named)) {
    const list = held.map(showDatabase).join(", ");
    throw invalidArgument(
      `The export holds several ${what}s (${list}), and ${quote(showDatabase(named))} is none of them.`,
    );
  }
  return (source) => (source === (held.length > 1 ? named : held[0]) ? named : undefined);
}
