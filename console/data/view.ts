// What the Data page shows, as its URL says it.
import type { Key } from "../../src/server/console/api.js";
import type { Partition } from "../lib/datastore.js";
import { linkTo, linkWith, type Changes } from "../lib/location.js";
import { formatKey, partitionOf } from "../values/key-text.js";
import { readFilter, writeFilter, type Filter } from "./filters.js";

export const PAGE_SIZES = [25, 50, 100, 250];
const DEFAULT_PAGE_SIZE = 50;

/** In place of a key, for an entity that is yet to be created. */
export const NEW_ENTITY = "new";

export interface View {
  readonly partition: Partition;
  /** Without one, and without GQL, the filters apply to all kinds. */
  readonly kind: string | undefined;
  readonly filters: readonly Filter[];
  readonly order: { readonly name: string; readonly descending: boolean } | undefined;
  /** Whether the filters are applied by reading every entity. */
  readonly isScan: boolean;
  /** If set, it replaces all of the above but the partition. */
  readonly gql: string | undefined;
  readonly size: number;
  readonly cursor: string | undefined;
  /** How many results precede the page. */
  readonly position: number;
  readonly isExplained: boolean;
  /** The text of the key that the panel is open for. */
  readonly entity: string | undefined;
}

export function readView(projectId: string, params: URLSearchParams): View {
  const text = (name: string): string | undefined => params.get(name) || undefined;
  const sorted = text("desc") ?? text("asc");
  const position = Number(text("at"));
  return {
    partition: { projectId, databaseId: text("database") ?? "", namespaceId: text("namespace") ?? "" },
    kind: text("kind"),
    filters: params.getAll("where").map(readFilter),
    order: sorted === undefined ? undefined : { name: sorted, descending: text("desc") !== undefined },
    isScan: params.has("scan") && !text("gql"),
    gql: text("gql"),
    size: PAGE_SIZES.find((size) => String(size) === text("size")) ?? DEFAULT_PAGE_SIZE,
    cursor: text("cursor"),
    position: Number.isInteger(position) && position > 0 ? position : 0,
    isExplained: params.has("explain"),
    entity: text("entity"),
  };
}

/** Another query in the same place, from its first page. */
export const linkToQuery = (changes: Changes): string => linkWith({ cursor: undefined, at: undefined, ...changes });

export function linkToPartition({ projectId, databaseId, namespaceId }: Partition, changes: Changes = {}): string {
  return linkTo("", { project: projectId, database: databaseId, namespace: namespaceId, ...changes });
}

export function linkToEntity(key: Key): string {
  const partition = partitionOf(key);
  return linkToPartition(partition, { kind: key.path?.at(-1)?.kind, entity: formatKey(key, partition) });
}

export function linkToDescendants(key: Key): string {
  const partition = partitionOf(key);
  const filter: Filter = { name: "__key__", operator: "under", type: "key", text: formatKey(key, partition) };
  return linkToPartition(partition, { where: writeFilter(filter) });
}
