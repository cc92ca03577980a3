// What the Indexes page shows beyond the admin API's list.
import { LAST } from "../../data/ordering.js";
import { projectScope } from "../../index/catalogue.js";
import { describeIndex } from "../../index/definition.js";
import { partitionsOf } from "../../index/directory.js";
import { formatIndexEntry } from "../../index/file/format.js";
import { compositeTable } from "../../index/tables.js";
import { pagesOf, withSnapshot } from "../../store/store.js";
import { checkProject, findIndex } from "../admin/project.js";
import type { IndexSize, IndexText } from "./api.js";
import type { Scope } from "./scope.js";

/** By id. */
export async function indexTexts({ engine }: Scope, projectId: string): Promise<Record<string, IndexText>> {
  const indexes = await engine.indexes.list(checkProject(projectId), true);
  return Object.fromEntries(
    indexes.map((index) => [index.id, { name: describeIndex(index), yaml: formatIndexEntry(index) }]),
  );
}

/** Counts the index's rows in one project. Nothing stores that, so it takes a pass over them. */
export async function indexSize({ engine, call }: Scope, projectId: string, id: string): Promise<IndexSize> {
  await findIndex(engine.indexes, projectId, id, true);
  return withSnapshot(engine.indexes.store, async (snapshot) => {
    const size = { rows: 0, bytes: 0 };
    for await (const partition of partitionsOf(snapshot, projectScope(projectId))) {
      if (call.isPauseDue()) await call.pause();
      for await (const rows of pagesOf(snapshot, compositeTable(partition, id), { from: "", to: LAST })) {
        if (call.isPauseDue()) await call.pause();
        size.rows += rows.length;
        for (const { key, value } of rows) size.bytes += key.length + value.length;
      }
    }
    return size;
  });
}
