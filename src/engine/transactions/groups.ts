import { addressId, type Address } from "../../data/key.js";
import type { Partition } from "../../data/partition.js";
import { groupOf } from "../../data/path.js";
import { groupTable } from "../../index/tables.js";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import type { Reader } from "../../store/store.js";
import { readByAddress } from "../records.js";

const MAX_GROUPS = 25;

/** Tasks belong to no entity group, as on App Engine. A transaction's reads of them are validated one by one. */
export function hasGroup({ namespaceId }: Partition): boolean {
  return namespaceId !== TASK_NAMESPACE;
}

/** The roots of the addresses' entity groups, by address id. */
export function groupsOf(addresses: readonly Address[]): Map<Bytes, Address> {
  const roots = addresses
    .filter(({ partition }) => hasGroup(partition))
    .map(({ partition, path }) => ({ partition, path: groupOf(path) }));
  return new Map(roots.map((root) => [addressId(root), root]));
}

/** When each group last changed, or 0. */
export async function groupVersions(reader: Reader, roots: readonly Address[]): Promise<number[]> {
  return (await readByAddress(reader, groupTable, roots)).map((row) => Number(row ?? 0));
}

/** The groups that a transaction touches for the first time. Throws if they would be too many. */
export function newGroups(touched: ReadonlyMap<Bytes, Address>, addresses: readonly Address[]): [Bytes, Address][] {
  const added = [...groupsOf(addresses)].filter(([id]) => !touched.has(id));
  if (touched.size + added.length > MAX_GROUPS) {
    throw invalidArgument(`operating on too many entity groups in a single transaction. The limit is ${MAX_GROUPS}.`);
  }
  return added;
}
