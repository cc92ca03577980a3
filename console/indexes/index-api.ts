import type { IndexShape, IndexSize, IndexText } from "../../src/server/console/api.js";
import { get, path, post, refresh, send } from "../lib/http.js";

export interface Index extends IndexShape, IndexText {
  readonly id: string;
  readonly state: "building" | "ready" | "deleting";
  readonly source: "written" | "generated" | "admin" | "automatic" | "removed";
  readonly database?: string;
  readonly progress?: { readonly entitiesDone: number; readonly entitiesTotal: number };
  readonly usedSuffixLengths: readonly unknown[];
}

export interface Indexes {
  readonly indexes: readonly Index[];
  readonly indexFile?: { readonly path: string; readonly exists: boolean; readonly error?: string };
}

export async function listIndexes(project: string, signal: AbortSignal): Promise<Indexes> {
  const listed = await get<Indexes>(path`kindred/projects/${project}/indexes`, signal);
  const texts = await get<Record<string, IndexText>>(path`kindred/console/projects/${project}/indexes`, signal);
  const indexes = listed.indexes.filter(({ id }) => id in texts).map((index) => ({ ...index, ...texts[index.id]! }));
  return { ...listed, indexes: indexes.sort((a, b) => a.name.localeCompare(b.name)) };
}

export const measureIndex = (project: string, id: string, signal: AbortSignal): Promise<IndexSize> =>
  get(path`kindred/console/projects/${project}/indexes/${id}/size`, signal);

export async function createIndex(project: string, { kind, ancestor, columns }: IndexShape): Promise<void> {
  await post(path`v1/projects/${project}/indexes`, {
    kind,
    ancestor: ancestor ? "ALL_ANCESTORS" : "NONE",
    properties: columns.map(({ name, descending }) => ({ name, direction: descending ? "DESCENDING" : "ASCENDING" })),
  });
  refresh();
}

export async function deleteIndex(project: string, id: string): Promise<void> {
  await send("DELETE", path`kindred/projects/${project}/indexes/${id}`);
  refresh();
}
