// Reads the entities of one pinned snapshot straight from the store. It needs no transaction and no history, and in
// classic mode it holds every acknowledged write, since an unapplied one is only hidden from queries.
import { LAST, NEXT, TEXT_END } from "../../../data/ordering.js";
import { Database, type Partition } from "../../../data/partition.js";
import { splitRecord } from "../../../data/record.js";
import { usedIdsOf } from "../../../engine/ids.js";
import { hasEntities, kindsOf, nextPartition, partitionsOf } from "../../../index/directory.js";
import { entityTable, kindTable } from "../../../index/tables.js";
import type { Bytes } from "../../../protocol/bytes.js";
import type { Call } from "../../../protocol/call.js";
import type { EntitiesPage, Page, SnapshotRequest } from "../../../protocol/transfer.js";
import { pagesOf, type Reader, type Store } from "../../../store/store.js";

const PAGE_ROWS = 1024;
const PAGE_BYTES = 256 * 1024;

export async function* readSnapshot(store: Store, request: SnapshotRequest, call: Call): AsyncGenerator<Page> {
  const snapshot = await store.pin();
  try {
    const databases = (await databasesIn(snapshot)).filter(({ projectId }) => call.projects?.has(projectId) ?? true);
    const isWanted = (project: string, database: string): boolean =>
      project === (request.project ?? project) && database === (request.database ?? database);
    yield { type: "start", time: snapshot.time, projects: [...new Set(databases.map(({ projectId }) => projectId))] };
    for (const database of databases.filter(({ projectId, databaseId }) => isWanted(projectId, databaseId))) {
      for await (const page of entitiesOf(snapshot, database, request)) {
        yield page;
        await call.pause();
      }
    }
    for await (const used of usedIdsOf(snapshot, request.project === undefined ? "" : request.project + TEXT_END)) {
      if (isWanted(used.project, used.database)) yield { type: "ids", used };
      if (call.isPauseDue()) await call.pause();
    }
  } finally {
    snapshot.close();
  }
}

/** Those that hold entities. A partition whose entities are all deleted may still have history. */
async function databasesIn(reader: Reader): Promise<Database[]> {
  const databases: Database[] = [];
  for (let partition = await nextPartition(reader, "", ""); partition;) {
    const isHeld = await hasEntities(reader, partition);
    if (isHeld) databases.push(Database.of(partition.projectId, partition.databaseId));
    partition = await nextPartition(reader, "", (isHeld ? databases.at(-1)! : partition).id + LAST);
  }
  return databases;
}

async function* entitiesOf(reader: Reader, database: Database, request: SnapshotRequest): AsyncGenerator<EntitiesPage> {
  const { kinds, namespaces, byKind } = request;
  const holders = new Map<string, Partition[]>();
  for await (const partition of partitionsOf(reader, database.id)) {
    if (namespaces.length > 0 && !namespaces.includes(partition.namespaceId)) continue;
    if (!byKind) yield* wholePartition(reader, partition);
    for await (const kind of byKind ? kindsOf(reader, partition) : []) {
      if (kinds.length > 0 && !kinds.includes(kind)) continue;
      if (!holders.get(kind)?.push(partition)) holders.set(kind, [partition]);
    }
  }
  for (const [kind, partitions] of holders) for (const partition of partitions) yield* oneKind(reader, partition, kind);
}

async function* wholePartition(reader: Reader, partition: Partition): AsyncGenerator<EntitiesPage> {
  for (let from = ""; ;) {
    const rows = await reader.scan(entityTable(partition), { from, to: LAST }, PAGE_ROWS, { maxBytes: PAGE_BYTES });
    if (rows.length === 0) return;
    // A store need not heed `maxBytes`, so the rows may make several pages.
    let [records, bytes] = [[] as Bytes[], 0];
    for (const row of rows) {
      records.push(row.value);
      if ((bytes += row.value.length) < PAGE_BYTES && row !== rows.at(-1)) continue;
      yield pageOf(partition, undefined, records);
      [records, bytes] = [[], 0];
    }
    from = rows.at(-1)!.key + NEXT;
  }
}

async function* oneKind(reader: Reader, partition: Partition, kind: string): AsyncGenerator<EntitiesPage> {
  for await (const rows of pagesOf(reader, kindTable(partition, kind), { from: "", to: LAST })) {
    for (const paths = rows.map(({ key }) => key); paths.length > 0;) {
      const records = await reader.get(entityTable(partition), paths, PAGE_BYTES);
      if (records.includes(undefined)) throw new Error("An index row has no entity. Run `kindred check`.");
      yield pageOf(partition, kind, records as Bytes[]);
      paths.splice(0, records.length);
    }
  }
}

function pageOf(partition: Partition, kind: string | undefined, records: readonly Bytes[]): EntitiesPage {
  const { projectId: project, databaseId: database, namespaceId: namespace } = partition;
  const entities = records.map((record) => splitRecord(record).entity);
  return { type: "entities", project, database, namespace, kind, entities };
}
