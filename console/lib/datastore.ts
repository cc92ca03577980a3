// The Datastore calls that the console makes, over the same JSON API as any other client.
import type { Entity, Key, NameLevel, Names, PartitionId } from "../../src/server/console/api.js";
import { get, path, post, refresh } from "./http.js";

export type Partition = Required<PartitionId>;

export interface Stored {
  readonly entity: Entity;
  readonly version: string;
  readonly createTime?: string;
  readonly updateTime?: string;
}

export type Mutation = ({ insert: Entity } | { delete: Key }) & {
  /** The mutation is skipped, and reported as a conflict, unless the entity still has this version. */
  baseVersion?: string;
};

export interface Committed {
  readonly mutationResults: readonly (Omit<Stored, "entity"> & {
    readonly key?: Key;
    readonly conflictDetected?: boolean;
  })[];
}

export async function lookup(
  { projectId, databaseId }: Partition,
  key: Key,
  signal?: AbortSignal,
): Promise<Stored | null> {
  const request = { databaseId, keys: [key] };
  const { found } = await post<{ found?: Stored[] }>(path`v1/projects/${projectId}:lookup`, request, signal);
  return found?.[0] ?? null;
}

export const commit = ({ projectId, databaseId }: Partition, mutations: readonly Mutation[]): Promise<Committed> =>
  write(path`v1/projects/${projectId}:commit`, { databaseId, mode: "NON_TRANSACTIONAL", mutations });

/** Reports a conflict, and writes nothing, unless the entity still has `baseVersion`. */
export const replace = ({ projectId }: Partition, entity: Entity, baseVersion: string): Promise<Committed> =>
  write(path`kindred/console/projects/${projectId}/save`, { entity, baseVersion });

async function write(route: string, request: object): Promise<Committed> {
  const committed = await post<Committed>(route, request);
  refresh();
  return committed;
}

export function listNames(
  level: NameLevel,
  { projectId = "", databaseId = "", namespaceId = "" }: PartitionId,
  { search = "", limit = 100 },
  signal: AbortSignal,
): Promise<Names> {
  const place = path`project=${projectId}&database=${databaseId}&namespace=${namespaceId}`;
  return get(`kindred/console/${level}?${place}${path`&search=${search}&limit=${limit}`}`, signal);
}
