// What makes transactions serializable, in every concurrency mode: a commit goes ahead only if all that the transaction
// read would read the same now. That covers entities, missing entities and the ranges that its queries scanned.
import type { IndexedValues } from "../../data/indexed-values.js";
import { indexedValuesOf, versionOf } from "../../data/record.js";
import { entityTable } from "../../index/tables.js";
import type { Bytes } from "../../protocol/bytes.js";
import { Positions } from "../../query/shape.js";
import type { Reader } from "../../store/store.js";
import { overlayAt } from "../history.js";
import { readRecords } from "../records.js";
import { isHeld } from "../retention.js";
import { groupVersions } from "./groups.js";
import type { ReadSet, ScanRange, ScanRead, VersionRead } from "./transaction.js";

const MAX_SUBJECTS = 100;

/** Whether an entity in this state has a row in the scanned range. */
export function isInScan({ shape, from, to }: ScanRange, entity: IndexedValues | undefined): boolean {
  const position = entity && new Positions(shape, entity).first(from);
  return position !== undefined && position < to;
}

/** What has changed since it was read: the address ids of entities or groups, or a range's partition and kind. */
export async function findConflicts(reader: Reader, { keys, scans, groups }: ReadSet): Promise<Bytes[]> {
  const subjects: Bytes[] = [];
  if (groups.size > 0) subjects.push(...outdated(groups, await groupVersions(reader, [...groups.values()])));
  if (keys.size > 0) subjects.push(...outdated(keys, (await readRecords(reader, [...keys.values()])).map(versionOf)));
  for (const scan of scans) {
    if (subjects.length === 0 && (await hasChanged(reader, scan)))
      subjects.push(scan.shape.partition.id + scan.shape.kind);
  }
  return subjects;
}

function outdated(reads: ReadonlyMap<Bytes, VersionRead>, versions: readonly number[]): Bytes[] {
  return [...reads].flatMap(([id, { version }], i) => (versions[i] === version ? [] : id)).slice(0, MAX_SUBJECTS);
}

/** It looks at the kind's changes since the scan, so its cost does not grow with the rows that were scanned. */
async function hasChanged(reader: Reader, scan: ScanRead): Promise<boolean> {
  if (!(await isHeld(reader, scan.time))) return true;
  const { partition, kind } = scan.shape;
  const overlay = await overlayAt(reader, partition, kind, scan.time);
  const latest = await reader.get(entityTable(partition), [...overlay.keys()]);
  return [...overlay].some(([path, earlier], i) =>
    [earlier, latest[i]].some((record) => record !== undefined && isInScan(scan, indexedValuesOf(path, record))),
  );
}
