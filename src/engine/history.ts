// The past is an overlay on the present. Each commit notes which entities it changed, by kind and time, and keeps the
// records that it replaced, by key and time. The state at an earlier time is the present with those entities swapped
// back. Transactions and `read_time` both read that way, so reads of the present never touch history.
import { decodeInteger, encodeInteger, KEY_END, LAST } from "../data/ordering.js";
import type { Partition } from "../data/partition.js";
import { versionOf, type EntityRecord } from "../data/record.js";
import { changeTable, changeTables, replacedTable } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import { bytesField, bytesTag, WireReader } from "../protocol/wire.js";
import type { Overlay } from "../query/scan/source.js";
import { pagesOf, tablesOf, type Batch, type Reader, type Row } from "../store/store.js";

// A row of a change table lists paths as protobuf fields, whose number says whether a record was replaced.
const REPLACED = bytesTag(1);
const CREATED = bytesTag(2);

/** About what a row costs a store besides its bytes. */
const ROW_OVERHEAD_BYTES = 100;

export interface PastState {
  readonly path: Bytes;
  readonly earlier: EntityRecord | undefined;
}

const replacedKey = (path: Bytes, time: number): Bytes => path + KEY_END + encodeInteger(time);

/** Notes the changes of one batch to one kind. Gives the bytes that this takes. */
export function recordChanges(batch: Batch, partition: Partition, kind: string, changes: readonly PastState[]): number {
  const table = replacedTable(partition);
  let bytes = ROW_OVERHEAD_BYTES;
  const paths = changes.map(({ path, earlier }) => {
    if (earlier === undefined) return bytesField(CREATED, path);
    batch.put(table, replacedKey(path, batch.time), earlier);
    bytes += path.length + earlier.length + ROW_OVERHEAD_BYTES;
    return bytesField(REPLACED, path);
  });
  const row = paths.join("");
  batch.put(changeTable(partition, kind), encodeInteger(batch.time), row);
  return bytes + row.length;
}

/** Each path in a row of a change table, with the key of its replaced record if there is one. */
export function* changesIn({ key, value }: Row): Generator<[path: Bytes, replacedKey: Bytes | undefined]> {
  const time = decodeInteger(key, 0);
  const reader = new WireReader(value);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    const path = reader.bytes();
    yield [path, tag === REPLACED ? replacedKey(path, time) : undefined];
  }
}

/** What an entity was at `time`, given what it is now. Requires that history reaches back that far. */
export async function recordAt(
  reader: Reader,
  partition: Partition,
  path: Bytes,
  now: EntityRecord | undefined,
  time: number,
): Promise<EntityRecord | undefined> {
  if (now !== undefined && versionOf(now) <= time) return now;
  const later = { from: replacedKey(path, time + 1), to: path + KEY_END + LAST };
  const [row] = await reader.scan(replacedTable(partition), later, 1);
  return row && versionOf(row.value) <= time ? row.value : undefined;
}

/** The entities of a kind, or of all kinds, that have changed since `time`, as they were then. */
export async function overlayAt(
  reader: Reader,
  partition: Partition,
  kind: string | undefined,
  time: number,
  pace?: () => Promise<void> | undefined,
): Promise<Overlay> {
  const overlay = new Map<Bytes, EntityRecord | undefined>();
  const tables = kind === undefined ? tablesOf(reader, changeTables(partition)) : [changeTable(partition, kind)];
  for await (const table of tables) {
    for await (const rows of pagesOf(reader, table, { from: encodeInteger(time + 1), to: LAST })) {
      for (const row of rows) {
        const firsts = [...changesIn(row)].filter(([path]) => !overlay.has(path));
        const keys = firsts.flatMap(([, key]) => key ?? []);
        const records = keys.length > 0 ? await reader.get(replacedTable(partition), keys) : [];
        let i = 0;
        for (const [path, key] of firsts) overlay.set(path, key && records[i++]);
        await pace?.();
      }
    }
  }
  return overlay;
}
