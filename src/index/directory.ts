// Which partitions and kinds hold entities. Nothing records that: it follows from which tables exist.
import { decodeText, LAST } from "../data/ordering.js";
import { Partition } from "../data/partition.js";
import { decodeUtf8, type Bytes } from "../protocol/bytes.js";
import { tablesOf, type Reader } from "../store/store.js";
import { databaseScope } from "./catalogue.js";
import { CHANGE_TABLES, entityTable, FIRST_PARTITION_TABLE, kindTables } from "./tables.js";

/** The first partition that has any table, among those whose id begins with `scope` and is not less than `from`. */
export async function nextPartition(reader: Reader, scope: Bytes, from: Bytes): Promise<Partition | undefined> {
  const table = await reader.nextTable([FIRST_PARTITION_TABLE, scope, from].reduce((a, b) => (a > b ? a : b)));
  return table?.startsWith(scope) && table < CHANGE_TABLES ? Partition.decode(table) : undefined;
}

export async function* partitionsOf(reader: Reader, scope: Bytes, from = ""): AsyncGenerator<Partition> {
  for (let partition = await nextPartition(reader, scope, from); partition;) {
    yield partition;
    partition = await nextPartition(reader, scope, partition.id + LAST);
  }
}

/** An emptied partition still has tables for its history. */
export async function hasEntities(reader: Reader, partition: Partition): Promise<boolean> {
  return (await reader.nextTable(entityTable(partition))) === entityTable(partition);
}

/** The namespace of this name in each database where it has entities. It takes two seeks a database. */
export async function partitionsNamed(reader: Reader, namespace: string): Promise<Partition[]> {
  const found: Partition[] = [];
  for (let first = await nextPartition(reader, "", ""); first;) {
    const partition = new Partition(first.projectId, first.databaseId, namespace);
    if (await hasEntities(reader, partition)) found.push(partition);
    first = await nextPartition(reader, "", databaseScope(first) + LAST);
  }
  return found;
}

/** The kind or property name that follows `prefix` in each table's name. */
export async function* namesOf(reader: Reader, prefix: Bytes, from = prefix): AsyncGenerator<string> {
  for await (const table of tablesOf(reader, prefix, from)) yield decodeUtf8(decodeText(table, prefix.length)[0]);
}

export function kindsOf(reader: Reader, partition: Partition): AsyncGenerator<string> {
  return namesOf(reader, kindTables(partition));
}
