import { detach } from "../protocol/bytes.js";
import type { DatabaseName } from "../protocol/transfer.js";

/** What an export or an import has done so far. A total is 0 if it is not known. */
export class Tally {
  entities = 0;
  totalEntities = 0;
  bytes = 0;
  totalBytes = 0;
  /** Entities by kind, for each database in the order met. */
  readonly databases: (DatabaseName & { readonly kinds: Map<string, number> })[] = [];

  add({ project, database }: DatabaseName, kind: string, count: number): void {
    this.entities += count;
    let known = this.databases.findLast((other) => other.project === project && other.database === database);
    if (!known) this.databases.push((known = { project, database, kinds: new Map() }));
    const before = known.kinds.get(kind);
    known.kinds.set(before === undefined ? detach(kind) : kind, (before ?? 0) + count);
  }
}
