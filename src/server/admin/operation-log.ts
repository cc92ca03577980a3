// Long-running operations on indexes. The store holds what was asked and, later, how it ended. Until then an
// operation's state is read off its index in the catalogue, so it stays true across a restart or a crash.
import { progressOf } from "../../index/builder.js";
import { readIndexes, type StoredIndex } from "../../index/catalogue.js";
import type { IndexDefinition } from "../../index/definition.js";
import type { IndexManager } from "../../index/manager.js";
import { StatusError } from "../../protocol/status.js";
import { withSnapshot, type Store } from "../../store/store.js";
import type { EntityCounts } from "./entity-counts.js";
import { OperationTable, type OperationRecord } from "./operation-table.js";

export interface Operation extends OperationRecord {
  readonly type: "create" | "delete";
  /** In the state that it had when the operation was last looked at. */
  readonly index: StoredIndex;
  readonly state: "PROCESSING" | "CANCELLING" | "SUCCESSFUL" | "CANCELLED";
  readonly entitiesDone: number;
  readonly entitiesTotal: number;
}

export class OperationLog {
  readonly #store: Store;
  readonly #table: OperationTable<Operation>;
  readonly #watched = new Map<string, Promise<void>>();

  constructor(
    private readonly indexes: IndexManager,
    private readonly counts: EntityCounts,
  ) {
    this.#store = indexes.store;
    this.#table = new OperationTable(indexes.store, "!operations");
  }

  async createIndex(projectId: string, definition: IndexDefinition): Promise<Operation> {
    return this.#begin(projectId, "create", await this.indexes.create(projectId, definition));
  }

  async deleteIndex(projectId: string, index: StoredIndex): Promise<Operation> {
    // A creation that has not been recorded as a success would pass for cancelled once its index is gone.
    await this.find(projectId, `create-${index.id}`);
    await this.indexes.delete(index);
    return this.#begin(projectId, "delete", index);
  }

  async find(projectId: string, id: string): Promise<Operation | undefined> {
    const stored = await this.#table.find(projectId, id);
    return stored && this.#upToDate(stored);
  }

  async list(projectId: string): Promise<Operation[]> {
    const stored = await this.#table.list(projectId);
    return Promise.all(stored.map((operation) => this.#upToDate(operation)));
  }

  /** Does nothing if the operation has ended. */
  async cancel({ type, index, endTime }: Operation): Promise<void> {
    if (endTime !== undefined) return;
    if (type === "delete")
      throw new StatusError("FAILED_PRECONDITION", "The deletion of an index cannot be cancelled.");
    await this.indexes.delete(index, "building");
  }

  /** The work goes on. */
  forget(operation: Operation): Promise<void> {
    return this.#table.forget(operation);
  }

  /** Resolves when the end is recorded. It also takes up work that has stopped, on a full disk say. */
  whenEnded(operation: Operation): Promise<void> {
    if (operation.endTime !== undefined) return Promise.resolve();
    const key = `${operation.projectId}/${operation.id}`;
    let ended = this.#watched.get(key);
    if (!ended) {
      ended = this.indexes
        .settle(operation.index)
        .finally(() => this.#watched.delete(key))
        .then(async () => void (await this.find(operation.projectId, operation.id)));
      this.#watched.set(key, ended);
    }
    return ended;
  }

  async #begin(projectId: string, type: Operation["type"], index: StoredIndex): Promise<Operation> {
    const operation: Operation = {
      projectId,
      id: `${type}-${index.id}`,
      type,
      index,
      state: "PROCESSING",
      startTime: Date.now(),
      entitiesDone: 0,
      entitiesTotal: 0,
    };
    await this.#table.add(operation);
    return this.#upToDate(operation);
  }

  async #upToDate(stored: Operation): Promise<Operation> {
    if (stored.endTime !== undefined) return stored;
    const { scope, kind, id } = stored.index;
    const [index, entitiesDone] = await withSnapshot(this.#store, async (reader) => {
      const index = (await readIndexes(reader, scope, kind)).find((index) => index.id === id);
      return [index, index ? (await progressOf(reader, index)).entities : 0] as const;
    });
    if (!index || index.state === "ready") return this.#end(stored, index);

    const operation: Operation =
      index.state === "building"
        ? { ...stored, index, entitiesDone, entitiesTotal: this.counts.estimate(index) }
        : { ...stored, index, state: stored.type === "create" ? "CANCELLING" : "PROCESSING" };
    // The index manager logs a failure, and the next look at the operation tries again.
    this.whenEnded(operation).catch(() => {});
    return operation;
  }

  /** @param ready The index, unless it is gone. */
  async #end(stored: Operation, ready: StoredIndex | undefined): Promise<Operation> {
    const endTime = Date.now();
    const state = stored.type === "create" && !ready ? "CANCELLED" : "SUCCESSFUL";
    const entities = ready ? await this.counts.total(ready) : 0;
    return this.#table.end({ ...stored, state, endTime, entitiesDone: entities, entitiesTotal: entities });
  }
}
