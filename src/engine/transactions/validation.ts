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
import type { ReadSet, ScanRange, ScanRead } from "./transaction.js";

export interface Conflict {
  /** The address ids of the keys that have changed. Empty if it was a range or a group. */
  readonly keys: readonly Bytes[];
}

/** Whether an entity in this state has a row in the scanned range. */
export function isInScan({ shape, from, to }: ScanRange, entity: IndexedValues | undefined): boolean {
  const position = entity && new Positions(shape, entity).first(from);
  return position !== undefined && position < to;
}

export async function findConflict(reader: Reader, { keys, scans, groups }: ReadSet): Promise<Conflict | undefined> {
  if (groups.size > 0) {
    const roots = [...groups.values()];
    const versions = await groupVersions(reader, roots);
    if (roots.some(({ version }, i) => versions[i] !== version)) return { keys: [] };
  }
  if (keys.size > 0) {
    const records = await readRecords(reader, [...keys.values()]);
    const changed = [...keys].filter(([, { version }], i) => versionOf(records[i]) !== version);
    if (changed.length > 0) return { keys: changed.map(([id]) => id) };
  }
  for (const scan of scans) if (await hasChanged(reader, scan)) return { keys: [] };
  return undefined;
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
