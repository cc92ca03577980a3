// What export and import ask of a Kindred server. Beyond Commit, Google's API has no calls for it.
import type { Bytes } from "./bytes.js";
import type { Call } from "./call.js";
import type { Datastore } from "./datastore.js";

export interface DatabaseName {
  readonly project: string;
  readonly database: string;
}

/** An empty list lets everything pass. The default namespace is `""`. */
export interface EntityFilter {
  readonly kinds: readonly string[];
  readonly namespaces: readonly string[];
}

/** Ids that a database must not give out: up to its counter under each policy, and those listed. */
export interface UsedIds extends DatabaseName {
  scattered?: number;
  sequential?: number;
  readonly ids: readonly number[];
}

/** Without `project` it means every project, and without `database` each of a project's databases. */
export interface SnapshotRequest extends Partial<DatabaseName>, EntityFilter {
  /** Within a database, entities come by kind and then by namespace. Otherwise by namespace, with kinds mixed. */
  readonly byKind: boolean;
}

export interface EntitiesPage extends DatabaseName {
  readonly type: "entities";
  readonly namespace: string;
  /** Only in a snapshot that is read by kind. */
  readonly kind?: string;
  /** Encoded, and never none. */
  readonly entities: readonly Bytes[];
}

export type Page =
  /** The first. `time` is the snapshot's, in microseconds. `projects` are all that hold entities, asked for or not. */
  | { readonly type: "start"; readonly time: number; readonly projects: readonly string[] }
  | EntitiesPage
  | { readonly type: "ids"; readonly used: UsedIds };

export interface TransferService extends Pick<Datastore, "commit"> {
  /** The data as of one instant. The snapshot is held until the iteration ends, one way or another. */
  readSnapshot(request: SnapshotRequest, call: Call): AsyncGenerator<Page>;
  adoptIds(used: UsedIds): Promise<void>;
}
