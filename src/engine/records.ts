import type { Address } from "../data/key.js";
import type { Partition } from "../data/partition.js";
import type { EntityRecord } from "../data/record.js";
import { entityTable } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Reader } from "../store/store.js";

/** As `Reader.get`, for addresses in any partitions. Neighbours that share a partition share a read. */
export async function readByAddress(
  reader: Reader,
  tableOf: (partition: Partition) => Bytes,
  addresses: readonly Address[],
  maxBytes = Infinity,
): Promise<(Bytes | undefined)[]> {
  const values: (Bytes | undefined)[] = [];
  while (values.length < addresses.length && maxBytes >= 0) {
    const { partition } = addresses[values.length]!;
    const paths: Bytes[] = [];
    for (let i = values.length; addresses[i]?.partition.id === partition.id; i++) paths.push(addresses[i]!.path);
    for (const value of await reader.get(tableOf(partition), paths, maxBytes)) {
      values.push(value);
      maxBytes -= value?.length ?? 0;
    }
  }
  return values;
}

export function readRecords(
  reader: Reader,
  addresses: readonly Address[],
  maxBytes?: number,
): Promise<(EntityRecord | undefined)[]> {
  return readByAddress(reader, entityTable, addresses, maxBytes);
}
