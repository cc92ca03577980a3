// What a commit keeps other commits away from on a shared store. Commits to different entities do not meet.
//
// It holds each entity that it writes, or that its transaction has read. A scanned range has no row to hold, so every
// commit also shares the name of each kind and each entity group that it writes to, and one that has scanned excludes
// the name of its group, or without an ancestor that of its kind.
import { addressId, type Address, type Key } from "../../data/key.js";
import type { Partition } from "../../data/partition.js";
import { groupOf } from "../../data/path.js";
import { GENERATION_ROW } from "../../index/catalogue.js";
import { entityTable, groupTable } from "../../index/tables.js";
import { type Bytes, encodeUtf8 } from "../../protocol/bytes.js";
import type { Query } from "../../query/query.js";
import type { Guards, RowId, Scope } from "../../store/store.js";
import type { Context } from "../context.js";
import { groupsOf } from "../transactions/groups.js";
import type { Transaction } from "../transactions/transaction.js";

const kindName = ({ id }: Partition, kind: string): Bytes => `k${id}${encodeUtf8(kind)}`;
const groupName = (root: Address): Bytes => `g${addressId(root)}`;
const rootOf = (partition: Partition, path: Bytes): Address => ({ partition, path: groupOf(path) });

const entityRow = ({ partition, path }: Address): RowId => ({ table: entityTable(partition), key: path });

/** The commits that can change what a lookup finds. */
export const scopeOfKeys = (addresses: readonly Address[]): Scope => ({ rows: addresses.map(entityRow), names: [] });

/** Those that can change what a query finds. Any can, if it has neither a kind nor an ancestor. */
export function scopeOfQuery({ partition, kind, ancestor }: Query): Scope | undefined {
  if (ancestor === undefined) return kind === undefined ? undefined : { rows: [], names: [kindName(partition, kind)] };
  const root = rootOf(partition, ancestor);
  return { rows: [entityRow(root)], names: [groupName(root)] };
}

/** Whether the transaction has scanned all kinds at once, which no name covers. */
export function needsWholeStore(transaction: Transaction | undefined): boolean {
  return transaction?.reads.scans.some(({ shape, ancestor }) => (shape.kind ?? ancestor) === undefined) ?? false;
}

export function commitGuards(
  { rules, transactions }: Context,
  keys: readonly Key[],
  transaction: Transaction | undefined,
  morePeeks: readonly RowId[],
): Guards {
  const { keys: readKeys = [], groups: readGroups = [], scans = [] } = transaction?.reads ?? {};
  const groups = new Map<Bytes, Address>([...readGroups, ...(rules.entityGroups ? groupsOf(keys) : [])]);
  const held = new Map<Bytes, Address>([...readKeys, ...groups, ...keys.map((key) => [addressId(key), key] as const)]);
  const shares = new Set<Bytes>();
  for (const { partition, path, kind } of keys) {
    shares.add(kindName(partition, kind));
    const root = rootOf(partition, path);
    if (root.path !== path) shares.add(groupName(root));
  }
  const excludes = new Set<Bytes>();
  for (const { shape, ancestor } of scans) {
    const root = ancestor === undefined ? undefined : rootOf(shape.partition, ancestor);
    excludes.add(root ? groupName(root) : kindName(shape.partition, shape.kind!));
    // A write to the root itself shares no group.
    if (root) held.set(addressId(root), root);
  }
  const { rows, peeks = [] } = transactions.guardsFor(keys, transaction);
  return {
    rows: [...Array.from(held.values(), entityRow), ...rows],
    shares: [...shares].filter((name) => !excludes.has(name)),
    excludes: [...excludes],
    peeks: [
      GENERATION_ROW,
      ...Array.from(groups.values(), ({ partition, path }) => ({ table: groupTable(partition), key: path })),
      ...peeks,
      ...morePeeks,
    ],
  };
}
