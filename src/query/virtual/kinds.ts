// Kinds whose entities are not stored, but made up from the data when they are asked for.
import { sortByName } from "../../data/canonical.js";
import { writeKey } from "../../data/key.js";
import type { Partition } from "../../data/partition.js";
import { joinRecord, stampAt, type EntityRecord } from "../../data/record.js";
import { joinEntity, joinValue, type Value } from "../../data/value.js";
import type { Bytes } from "../../protocol/bytes.js";

export const NAMESPACE_KIND = "__namespace__";
export const KIND_KIND = "__kind__";
export const PROPERTY_KIND = "__property__";
export const GROUP_KIND = "__entity_group__";

export function isMetadataKind(kind: string | undefined): boolean {
  return kind === NAMESPACE_KIND || kind === KIND_KIND || kind === PROPERTY_KIND;
}

export function isStatisticsKind(kind: string | undefined): boolean {
  return kind !== undefined && kind.startsWith("__Stat_") && kind.endsWith("__");
}

/** The property names must be ASCII. */
export function virtualRecord(
  partition: Partition,
  path: Bytes,
  time: number,
  values: Record<string, Value> = {},
): EntityRecord {
  const properties = Object.entries(values).map(([name, value]) => ({ name, value: joinValue(value) }));
  return joinRecord(stampAt(time), joinEntity(writeKey(partition, path), sortByName(properties)));
}
