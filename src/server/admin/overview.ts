// What `kindred indexes` needs beyond the admin API: the automatic indexes, where each index came from, and its use.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TEXT_END } from "../../data/ordering.js";
import { isInFile, isVisible, type Origin, type StoredIndex } from "../../index/catalogue.js";
import { identityOf, type IndexDefinition } from "../../index/definition.js";
import type { IndexManager, IndexStatus } from "../../index/manager.js";
import { SetupError } from "../../protocol/status.js";
import type { EntityCounts } from "./entity-counts.js";
import { readDeclared } from "./declared.js";
import type { OperationLog } from "./operation-log.js";
import { checkProject, findIndex } from "./project.js";

/** Someone who has just saved the index file means the new one. The server reloads it well within this time. */
const RELOAD_PATIENCE_MS = 2000;
const POLL_MS = 50;

export interface IndexSummary extends IndexDefinition {
  readonly id: string;
  readonly state: StoredIndex["state"];
  /** `removed` means that it was once in the index file. */
  readonly source: Exclude<Origin, "retired" | "builtIn"> | "removed";
  /** The one database that an automatic index covers. */
  readonly database?: string;
  /** While it is being built. The total is 0 until it is known. */
  readonly progress?: { readonly entitiesDone: number; readonly entitiesTotal: number };
  readonly usedSuffixLengths: readonly number[];
}

export interface ProjectIndexes {
  readonly indexes: readonly IndexSummary[];
  /** The server's own. With an error, it is missing or broken, and `indexes` says nothing about what it holds. */
  readonly indexFile?: { readonly path: string; readonly exists: boolean; readonly error?: string };
}

export class Overview {
  constructor(
    private readonly indexes: IndexManager,
    private readonly operations: OperationLog,
    private readonly counts: EntityCounts,
    private readonly indexFile: string | undefined,
  ) {}

  async of(projectId: string): Promise<ProjectIndexes> {
    checkProject(projectId);
    const path = this.indexFile;
    const patience = performance.now() + RELOAD_PATIENCE_MS;
    for (;;) {
      const indexes = await this.indexes.list(projectId, true);
      const fault = path === undefined ? undefined : await disagreement(path, indexes);
      if (!fault?.mayPass || performance.now() > patience) {
        const indexFile = path === undefined ? undefined : { path, exists: existsSync(path), error: fault?.message };
        return { indexes: indexes.map((index) => this.#summaryOf(index)), indexFile };
      }
      await sleep(POLL_MS);
    }
  }

  /** Unlike DeleteIndex, it takes an automatic index, and one that is still being built. */
  async delete(projectId: string, id: string): Promise<void> {
    const index = await findIndex(this.indexes, projectId, id, true);
    if (isVisible(index) && index.state === "ready") await this.operations.deleteIndex(projectId, index);
    else await this.indexes.delete(index);
  }

  #summaryOf(index: IndexStatus): IndexSummary {
    const { id, kind, ancestor, columns, state, origin, scope, entitiesDone, usedSuffixLengths } = index;
    return {
      id,
      kind,
      ancestor,
      columns,
      state,
      source: origin === "retired" ? "removed" : (origin as IndexSummary["source"]),
      database: origin === "automatic" ? scope.split(TEXT_END)[1] : undefined,
      progress: state === "building" ? { entitiesDone, entitiesTotal: this.counts.estimate(index) } : undefined,
      usedSuffixLengths,
    };
  }
}

/** Why the file's indexes among `indexes` are not what the file says, if they are not. */
async function disagreement(
  path: string,
  indexes: readonly StoredIndex[],
): Promise<{ message: string; mayPass: boolean } | undefined> {
  const summary = (definitions: readonly IndexDefinition[]): string => definitions.map(identityOf).sort().join();
  const loaded = indexes.filter((index) => isInFile(index) && index.state !== "deleting");
  try {
    if (summary(await readDeclared(path)) === summary(loaded)) return undefined;
    return { message: `The server has not loaded the latest ${path}; see its log.`, mayPass: true };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    return { message: error.message, mayPass: false };
  }
}
