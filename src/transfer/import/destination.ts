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
  const project = choose("project", target.project, [...new Set(manifest?.databases.map((source) => source.project))]);
  const picked = manifest?.databases.filter((source) => project(source.project) !== undefined);
  const database = choose("database", target.database, [...new Set(picked?.map((source) => source.database))]);
  return (source) => {
    const [toProject, toDatabase] = [project(source.project), database(source.database)];
    return toProject === undefined || toDatabase === undefined
      ? undefined
      : { project: toProject, database: toDatabase };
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
