// `__namespace__`, `__kind__` and `__property__`, read from the names of the store's tables.
import { KEY_PROPERTY } from "../../data/names.js";
import { encodeText, LAST, NAME_MARK, Rank } from "../../data/ordering.js";
import type { Partition } from "../../data/partition.js";
import { ancestryOf, rootPath } from "../../data/path.js";
import type { EntityRecord } from "../../data/record.js";
import { joinArray, joinValue, plainValue, Type, type Value } from "../../data/value.js";
import { databaseScope } from "../../index/catalogue.js";
import { hasEntities, namesOf, partitionsOf } from "../../index/directory.js";
import { kindTable, kindTables, propertyTable, propertyTables } from "../../index/tables.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { invalidArgument } from "../../protocol/status.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import type { Range, Snapshot } from "../../store/store.js";
import type { Query } from "../query.js";
import { KIND_KIND, NAMESPACE_KIND, PROPERTY_KIND, virtualRecord } from "./kinds.js";

const REPRESENTATIONS: Record<Bytes, string> = {
  [Rank.null]: "NULL",
  [Rank.integer]: "INT64",
  [Rank.boolean]: "BOOLEAN",
  [Rank.string]: "STRING",
  [Rank.double]: "DOUBLE",
  [Rank.geoPoint]: "POINT",
  [Rank.user]: "USER",
  [Rank.key]: "REFERENCE",
};

export interface MetadataSource {
  /** The latest snapshot. It changes when an index has to be built. */
  readonly snapshot: Snapshot;
  readonly call: Call;
  /** Resolves when `snapshot` has the built-in indexes of all the kind's properties. */
  indexAllProperties(kind: string): Promise<void>;
}

type Entry = [path: Bytes, values?: Record<string, Value>];

export function checkMetadataQuery({ kind, ancestor, branches, explicitOrder, projection }: Query): void {
  const isKeyRange = branches.flat().every(({ name, operator }) => name === KEY_PROPERTY && operator !== "!=");
  const isKeyOrder = explicitOrder.every(({ name, descending }) => name === KEY_PROPERTY && !descending);
  if (!isKeyRange || branches.length > 1 || !isKeyOrder || projection.length > 0) {
    throw invalidArgument(`A ${kind} query supports only ranges of ${KEY_PROPERTY}, in ascending order.`);
  }
  if (ancestor === undefined) return;
  const kinds = [KIND_KIND, PROPERTY_KIND].map(encodeText);
  const parents = ["", ...ancestryOf(ancestor)];
  if (
    kind !== PROPERTY_KIND ||
    !parents.slice(1).every((path, i) => path.startsWith(parents[i]! + (kinds[i] ?? LAST)))
  ) {
    throw invalidArgument(
      `Only a ${PROPERTY_KIND} query can have an ancestor: a ${KIND_KIND} or ${PROPERTY_KIND} key.`,
    );
  }
}

/** The first `max` entities of a metadata kind whose paths lie in `range`. */
export async function readMetadata(
  source: MetadataSource,
  query: Query,
  range: Range,
  max: number,
): Promise<Map<Bytes, EntityRecord>> {
  const { partition, kind } = query;
  const list = kind === NAMESPACE_KIND ? namespaces : kind === KIND_KIND ? kinds : properties;
  const records = new Map<Bytes, EntityRecord>();
  for await (const [path, values] of list(source, partition, range)) {
    if (source.call.isPauseDue()) await source.call.pause();
    if (path >= range.to || records.size === max) break;
    if (path >= range.from) records.set(path, virtualRecord(partition, path, source.snapshot.time, values));
  }
  return records;
}

/** The encoded name at which a range of root keys of this kind begins, to start a listing from. */
function firstName(kind: string, { from }: Range): Bytes {
  const prefix = encodeText(kind) + NAME_MARK;
  return from.startsWith(prefix) ? (/^[^\0\x01]*/.exec(from.slice(prefix.length))?.[0] ?? "") : "";
}

async function* namespaces({ snapshot }: MetadataSource, within: Partition, range: Range): AsyncGenerator<Entry> {
  const scope = databaseScope(within);
  for await (const partition of partitionsOf(snapshot, scope, scope + firstName(NAMESPACE_KIND, range))) {
    if (partition.namespaceId === TASK_NAMESPACE || !(await hasEntities(snapshot, partition))) continue;
    yield [rootPath(NAMESPACE_KIND, partition.namespaceId || 1)];
  }
}

async function* kinds({ snapshot }: MetadataSource, partition: Partition, range: Range): AsyncGenerator<Entry> {
  const prefix = kindTables(partition);
  for await (const kind of namesOf(snapshot, prefix, prefix + firstName(KIND_KIND, range)))
    yield [rootPath(KIND_KIND, kind)];
}

async function* properties(source: MetadataSource, partition: Partition, range: Range): AsyncGenerator<Entry> {
  const prefix = kindTables(partition);
  for (let from = prefix + firstName(KIND_KIND, range); ;) {
    // The snapshot may change between kinds, so each is looked up afresh.
    const next = await namesOf(source.snapshot, prefix, from).next();
    if (next.done || rootPath(KIND_KIND, next.value) >= range.to) return;
    const kind = next.value;
    await source.indexAllProperties(kind);
    for await (const name of namesOf(source.snapshot, propertyTables(partition, kind))) {
      const representation = await representationOf(source.snapshot, propertyTable(partition, kind, name));
      yield [rootPath(KIND_KIND, kind) + rootPath(PROPERTY_KIND, name), { property_representation: representation }];
    }
    from = kindTable(partition, kind) + LAST;
  }
}

/** The classes of value in a property's index, found with one seek each. */
async function representationOf(snapshot: Snapshot, table: Bytes): Promise<Value> {
  const names: string[] = [];
  for (let from = ""; ;) {
    const [row] = await snapshot.scan(table, { from, to: LAST }, 1);
    if (!row) break;
    names.push(REPRESENTATIONS[row.key[0]!]!);
    from = String.fromCharCode(row.key.charCodeAt(0) + 1);
  }
  return plainValue(Type.array, joinArray(names.sort().map((name) => joinValue(plainValue(Type.string, name)))));
}
