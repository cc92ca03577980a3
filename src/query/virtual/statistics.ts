// The `__Stat_*__` kinds, counted in one pass over a database.
import { IndexedValues } from "../../data/indexed-values.js";
import { readCanonicalKey } from "../../data/index-value.js";
import type { Key } from "../../data/key.js";
import { Meaning } from "../../data/meaning.js";
import { LAST } from "../../data/ordering.js";
import { Partition } from "../../data/partition.js";
import { groupOf, rootPath } from "../../data/path.js";
import { splitRecord, type EntityRecord } from "../../data/record.js";
import type { Rules } from "../../data/rules.js";
import { entitySize, indexValueSize, OVERHEAD_BYTES, valueSize } from "../../data/size.js";
import { writeTime } from "../../data/time.js";
import { integerValue, plainValue, splitArray, splitEntity, splitValue, Type, type Value } from "../../data/value.js";
import { databaseScope, isVisible, type Catalogue, type KindIndexes } from "../../index/catalogue.js";
import { kindsOf, partitionsOf } from "../../index/directory.js";
import { compositeEntries } from "../../index/entries.js";
import { entityTable, kindTable } from "../../index/tables.js";
import { decodeUtf8, encodeUtf8, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import { pagesOf, type Snapshot } from "../../store/store.js";
import { Reading } from "../scan/source.js";
import { virtualRecord } from "./kinds.js";

/** By partition id and kind, then by path. */
export type StatisticsRecords = ReadonlyMap<string, ReadonlyMap<Bytes, EntityRecord>>;

/** In UTF-16 units. It fits a key name, with room for a suffix. */
const MAX_NAME_LENGTH = 480;

const TYPE_NAMES: Record<number, string> = {
  [Type.null]: "NULL",
  [Type.boolean]: "Boolean",
  [Type.integer]: "Integer",
  [Type.double]: "Float",
  [Type.timestamp]: "Date/Time",
  [Type.key]: "Key",
  [Type.geoPoint]: "GeoPt",
};

function typeName({ type, meaning, excluded }: Value): string {
  if (type === Type.string) return excluded ? "Text" : "String";
  if (type === Type.blob) return excluded ? "Blob" : "ShortBlob";
  return TYPE_NAMES[type] ?? (meaning === Meaning.user ? "User" : "EmbeddedEntity");
}

/** The figures of one statistics entity, less `bytes`, which is the sum of those that end in `_bytes`. */
type Figures = Record<string, number>;
type Labels = Record<string, string>;

interface Tally {
  readonly statistic: string;
  readonly id: string | number;
  readonly labels: Labels;
  readonly figures: Figures;
}

/** The tallies of one namespace, or of the whole database. */
class Tallies {
  readonly all = new Map<string, Tally>();

  add(statistic: string, id: string | number, labels: Labels, figures: Figures): void {
    // Key names join their labels with underscores, and so can be equal where the labels are not.
    const key = `${statistic} ${Object.values(labels)
      .map(({ length }) => length)
      .join()} ${id}`;
    let tally = this.all.get(key);
    if (!tally) this.all.set(key, (tally = { statistic, id, labels, figures: {} }));
    for (const name in figures) tally.figures[name] = (tally.figures[name] ?? 0) + figures[name]!;
  }
}

export async function countStatistics(
  snapshot: Snapshot,
  within: Partition,
  catalogue: Catalogue,
  rules: Rules,
  call: Call,
): Promise<StatisticsRecords> {
  const records = new Map<string, Map<Bytes, EntityRecord>>();
  const publish = (partition: Partition, prefix: string, { statistic, id, labels, figures }: Tally): void => {
    const kind = `${prefix}${statistic}__`;
    const ofKind = records.get(partition.id + kind) ?? new Map<Bytes, EntityRecord>();
    const name = typeof id === "string" ? id.slice(0, MAX_NAME_LENGTH) : id;
    const path = rootPath(kind, ofKind.has(rootPath(kind, name)) ? `${name}_${ofKind.size}` : name);
    const sizes = Object.entries(figures).filter(([name]) => name.endsWith("bytes"));
    const values: Record<string, Value> = { timestamp: plainValue(Type.timestamp, writeTime(snapshot.time)) };
    values.bytes = integerValue(sizes.reduce((sum, [, size]) => sum + size, 0));
    for (const [name, figure] of Object.entries(figures)) values[name] = integerValue(figure);
    for (const [name, label] of Object.entries(labels)) values[name] = plainValue(Type.string, encodeUtf8(label));
    if (labels.alphanumeric_id) values.index_id = integerValue(parseInt(labels.alphanumeric_id.slice(-10), 36));
    records.set(partition.id + kind, ofKind.set(path, virtualRecord(partition, path, snapshot.time, values)));
  };

  const whole = new Tallies();
  const reading = new Reading(snapshot, new Map(), call);
  for await (const partition of partitionsOf(snapshot, databaseScope(within))) {
    const tallies = new Tallies();
    for await (const kind of kindsOf(snapshot, partition)) {
      const indexes = await catalogue.of(snapshot, partition, kind);
      for await (const rows of pagesOf(snapshot, kindTable(partition, kind), { from: "", to: LAST })) {
        const paths = rows.map(({ key }) => key);
        await reading.visit(entityTable(partition), paths, (_, record) => tallyEntity(tallies, record, indexes, rules));
      }
    }
    for (const tally of tallies.all.values()) {
      const { statistic, id, labels, figures } = tally;
      const { namespaceId } = partition;
      if (statistic !== "Kind_BuiltinIndex") publish(partition, "__Stat_Ns_", tally);
      if (namespaceId === TASK_NAMESPACE) continue;
      whole.add(statistic, id, labels, figures);
      if (statistic === "Total") whole.add("Namespace", namespaceId || 1, { subject_namespace: namespaceId }, figures);
    }
  }
  const home = new Partition(within.projectId, within.databaseId, "");
  for (const tally of whole.all.values()) publish(home, "__Stat_", tally);
  return records;
}

function tallyEntity(tallies: Tallies, record: EntityRecord, indexes: KindIndexes, rules: Rules): void {
  const { entity } = splitRecord(record);
  const parts = splitEntity(entity);
  const key = readCanonicalKey(parts.key!);
  const labels = { kind_name: key.kind };
  const size = { count: 1, entity_bytes: entitySize(entity) };
  const figures = {
    ...size,
    builtin_index_count: 1,
    builtin_index_bytes: key.size + OVERHEAD_BYTES,
    composite_index_count: 0,
    composite_index_bytes: 0,
  };

  for (const { name, value } of parts.properties) {
    const whole = splitValue(value);
    for (const element of whole.type === Type.array ? splitArray(whole.content) : [value]) {
      const own = tallyValue(tallies, key, name, element, whole.excluded);
      figures.builtin_index_count += own.builtin_index_count!;
      figures.builtin_index_bytes += own.builtin_index_bytes!;
    }
  }
  for (const index of indexes.composites.filter(isVisible)) {
    const entries = compositeEntries(index, new IndexedValues(key.path, parts.properties), key.size, rules);
    tallies.add("Kind_CompositeIndex", `${key.kind}_${index.id}`, { ...labels, alphanumeric_id: index.id }, entries);
    figures.composite_index_count += entries.count;
    figures.composite_index_bytes += entries.bytes;
  }
  tallies.add("Total", "total_entity_usage", {}, figures);
  tallies.add("Kind", key.kind, labels, figures);
  tallies.add(groupOf(key.path) === key.path ? "Kind_IsRootEntity" : "Kind_NotRootEntity", key.kind, labels, size);
}

function tallyValue(tallies: Tallies, key: Key, name: Bytes, wire: Bytes, excluded: boolean): Figures {
  const value = splitValue(wire);
  const figures = {
    count: 1,
    entity_bytes: name.length + 1 + valueSize(value),
    builtin_index_count: 0,
    builtin_index_bytes: 0,
  };
  const kind_name = key.kind;
  const indexed = new IndexedValues(key.path, excluded ? [] : [{ name, value: wire }]);
  for (const [property_name, values] of indexed.byName) {
    const fixed = key.size + Buffer.byteLength(kind_name + property_name) + 2 + OVERHEAD_BYTES;
    const bytes = values.reduce((sum, encoded) => sum + fixed + indexValueSize(encoded), 0);
    for (const value_mode of ["ASC", "DESC"]) {
      const id = `${kind_name}_${property_name}_${value_mode}`;
      tallies.add(
        "Kind_BuiltinIndex",
        id,
        { kind_name, property_name, value_mode, api_scope: "Datastore", query_scope: "COLLECTION_GROUP" },
        { count: values.length, bytes },
      );
      figures.builtin_index_count += values.length;
      figures.builtin_index_bytes += bytes;
    }
  }
  const [property_type, property_name] = [typeName(value), decodeUtf8(name)];
  const groupings: [string, Labels][] = [
    ["PropertyType", { property_type }],
    ["PropertyType_Kind", { property_type, kind_name }],
    ["PropertyName_Kind", { property_name, kind_name }],
    ["PropertyType_PropertyName_Kind", { property_type, property_name, kind_name }],
  ];
  for (const [statistic, labels] of groupings) tallies.add(statistic, Object.values(labels).join("_"), labels, figures);
  return figures;
}
