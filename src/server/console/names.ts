// The projects, databases, namespaces and kinds that hold entities. Each name costs a seek, however much lies under it.
import { LAST } from "../../data/ordering.js";
import { Partition } from "../../data/partition.js";
import { ALL_PROJECTS, databaseScope, projectScope } from "../../index/catalogue.js";
import { hasEntities, kindsOf, nextPartition } from "../../index/directory.js";
import type { Bytes } from "../../protocol/bytes.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import { withSnapshot, type Reader } from "../../store/store.js";
import type { NameLevel, Names } from "./api.js";
import { readCount } from "./input.js";
import type { Scope } from "./scope.js";

const MAX_NAMES = 100_000;

/** The first `limit` names that contain `search`, in either case. The levels above `level` are named by parameters. */
export function listNames({ engine, call }: Scope, level: NameLevel, parameters: URLSearchParams): Promise<Names> {
  const text = (name: string): string => parameters.get(name) ?? "";
  const limit = readCount("limit", Number(text("limit") || 100), 1, MAX_NAMES);
  const search = text("search").toLowerCase();
  const within = (): Partition => new Partition(text("project"), text("database"), text("namespace"));

  return withSnapshot(engine.indexes.store, async (snapshot) => {
    const names: string[] = [];
    for await (const name of LEVELS[level](snapshot, within)) {
      if (call.isPauseDue()) await call.pause();
      if (!name.toLowerCase().includes(search)) continue;
      if (level === "projects" && call.projects?.has(name) === false) continue;
      if (names.length === limit) return { names, more: true };
      names.push(name);
    }
    return { names, more: false };
  });
}

const LEVELS: Record<NameLevel, (reader: Reader, within: () => Partition) => AsyncIterable<string>> = {
  projects: (reader) => occupied(reader, ALL_PROJECTS, "projectId", ({ projectId }) => projectScope(projectId)),
  databases: (reader, within) => occupied(reader, projectScope(within().projectId), "databaseId", databaseScope),
  namespaces: (reader, within) => occupied(reader, databaseScope(within()), "namespaceId", ({ id }) => id),
  kinds: (reader, within) => kindsOf(reader, within()),
};

/** The values of `part` among the partitions in `scope`. `prefixOf` gives what the ids with one such value begin with. */
async function* occupied(
  reader: Reader,
  scope: Bytes,
  part: "projectId" | "databaseId" | "namespaceId",
  prefixOf: (partition: Partition) => Bytes,
): AsyncGenerator<string> {
  for (let partition = await nextPartition(reader, scope, ""); partition;) {
    // Tasks are kept in a namespace, but have a page of their own.
    const isShown =
      !(part === "namespaceId" && partition[part] === TASK_NAMESPACE) && (await hasEntities(reader, partition));
    if (isShown) yield partition[part];
    partition = await nextPartition(reader, scope, (isShown ? prefixOf(partition) : partition.id) + LAST);
  }
}
