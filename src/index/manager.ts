// The life of indexes: it puts them in the catalogue, from the index file, the admin API or a query's need, has them
// built in the background, and removes them.
import { describeIndex, identityOf, type IndexDefinition } from "./definition.js";
import type { Partition } from "../data/partition.js";
import type { Bytes } from "../protocol/bytes.js";
import { messageOf, StatusError } from "../protocol/status.js";
import { getOne, withSnapshot, type Reader, type Store } from "../store/store.js";
import { IndexBuilder, progressOf } from "./builder.js";
import {
  ALL_PROJECTS,
  Catalogue,
  databaseScope,
  isInFile,
  isVisible,
  listIndexes,
  newIndex,
  projectScope,
  readIndexes,
  writeIndexes,
  type Origin,
  type StoredIndex,
} from "./catalogue.js";
import { USED_TABLE } from "./tables.js";

const MAX_INDEXES_PER_PROJECT = 1000;

export interface IndexStatus extends StoredIndex {
  /** How many entities a build has passed so far. */
  readonly entitiesDone: number;
  /** For each way in which queries have used it, how many of its last columns gave the order. Empty if none has. */
  readonly usedSuffixLengths: readonly number[];
}

export interface FileEntry {
  readonly definition: IndexDefinition;
  readonly origin: "written" | "generated";
}

export class IndexManager {
  readonly catalogue: Catalogue;
  readonly #builder: IndexBuilder;
  readonly #knownUses = new Set<string>();
  #closed = false;

  constructor(
    private readonly store: Store,
    private readonly log: (message: string) => void,
  ) {
    // Most properties are never queried. A store that holds little and starts empty gains by not indexing them.
    this.catalogue = new Catalogue(!store.durable);
    this.#builder = new IndexBuilder(store, this.catalogue);
  }

  /** Goes on with what an earlier run left unfinished. */
  async resume(): Promise<void> {
    for (const index of await withSnapshot(this.store, listIndexes)) this.#settleInBackground(index);
  }

  /** Resolves when the index is ready, or gone. */
  settle(index: StoredIndex): Promise<void> {
    return index.state === "ready" ? Promise.resolve() : this.#builder.settle(index);
  }

  /** Builds an index for the partition's database that no user sees, unless there is one. */
  async buildOwn(partition: Partition, definition: IndexDefinition, origin: "automatic" | "builtIn"): Promise<void> {
    const { index } = await this.#add(databaseScope(partition), definition, origin);
    await this.settle(index);
  }

  /** Makes the catalogue agree with the index file, and gives the file's indexes. Builds go on in the background. */
  async declare(entries: readonly FileEntry[]): Promise<StoredIndex[]> {
    const indexes = await this.store.update(async (batch) => {
      const before = await listIndexes(batch, ALL_PROJECTS);
      const wanted = new Map(entries.map((entry) => [identityOf(entry.definition), entry]));
      const after = before.map((index): StoredIndex => {
        if (index.state === "deleting") return index;
        const origin = wanted.get(identityOf(index))?.origin;
        // A capped index is slow for the entities it keeps out, which would not do once a person has asked for it.
        if (origin === "written" && index.capped) return { ...index, state: "deleting" };
        wanted.delete(identityOf(index));
        return { ...index, origin: origin ?? "retired" };
      });
      for (const { definition, origin } of wanted.values()) {
        after.push(newIndex(batch, after.length, definition, ALL_PROJECTS, origin));
      }
      const changed = after.filter((index, i) => JSON.stringify(index) !== JSON.stringify(before[i]));
      for (const kind of new Set(changed.map((index) => index.kind))) {
        const ofKind = after.filter((index) => index.kind === kind);
        writeIndexes(batch, ALL_PROJECTS, kind, ofKind);
      }
      return after;
    });
    for (const index of indexes) this.#settleInBackground(index);
    return indexes.filter((index) => isInFile(index) && index.state !== "deleting");
  }

  /** Adds an index to a project. It is built in the background. */
  async create(projectId: string, definition: IndexDefinition): Promise<StoredIndex> {
    const existing = (await this.list(projectId)).filter(({ state }) => state !== "deleting");
    if (existing.length >= MAX_INDEXES_PER_PROJECT) {
      throw new StatusError("RESOURCE_EXHAUSTED", `A project can have ${MAX_INDEXES_PER_PROJECT} indexes at most.`);
    }
    const twin = existing.find((index) => index.origin !== "retired" && identityOf(index) === identityOf(definition));
    const { index, isNew } = twin
      ? { index: twin, isNew: false }
      : await this.#add(projectScope(projectId), definition, "admin");
    if (!isNew) throw new StatusError("ALREADY_EXISTS", `Index ${describeIndex(index)} already exists as ${index.id}.`);
    this.#settleInBackground(index);
    return index;
  }

  /** Takes an index out of use at once. Its rows go in the background. */
  async delete(index: StoredIndex): Promise<StoredIndex> {
    const deleting: StoredIndex = { ...index, state: "deleting" };
    await this.store.update(async (batch) => {
      const siblings = await readIndexes(batch, index.scope, index.kind);
      if (siblings.some((other) => other.id === index.id && isInFile(other))) {
        const advice = "It applies to every project. Remove it from the file first.";
        throw new StatusError("FAILED_PRECONDITION", `Index ${describeIndex(index)} is in the index file. ${advice}`);
      }
      const replaced = siblings.map((other) => (other.id === index.id ? deleting : other));
      writeIndexes(batch, index.scope, index.kind, replaced);
    });
    this.#settleInBackground(deleting);
    return deleting;
  }

  /** A project's composite indexes: those that production would list, or with `own` also the automatic ones. */
  list(projectId: string, own = false): Promise<IndexStatus[]> {
    return withSnapshot(this.store, async (snapshot) => {
      const indexes = (await listIndexes(snapshot)).filter(
        (index) =>
          (index.scope === ALL_PROJECTS || index.scope.startsWith(projectScope(projectId))) &&
          (isVisible(index) || (own && index.origin === "automatic")),
      );
      const statusOf = async (index: StoredIndex): Promise<IndexStatus> => {
        const { entities } = await progressOf(snapshot, index);
        return { ...index, entitiesDone: entities, usedSuffixLengths: await usesOf(snapshot, index) };
      };
      return Promise.all(indexes.map(statusOf));
    });
  }

  /** Records that a query has used an index in this way, the first time only. */
  async noteUse(index: StoredIndex, suffixLength: number): Promise<void> {
    const use = `${index.id} ${suffixLength}`;
    if (!isVisible(index) || this.#knownUses.has(use)) return;
    this.#knownUses.add(use);
    try {
      await this.store.update(async (batch) => {
        const lengths = await usesOf(batch, index);
        if (!lengths.includes(suffixLength))
          batch.put(USED_TABLE, index.id, JSON.stringify([...lengths, suffixLength]));
      });
    } catch {
      // A store that cannot write still answers queries. A later one notes the use.
      this.#knownUses.delete(use);
    }
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#builder.stop();
  }

  #add(scope: Bytes, definition: IndexDefinition, origin: Origin): Promise<{ index: StoredIndex; isNew: boolean }> {
    return this.store.update(async (batch) => {
      const siblings = await readIndexes(batch, scope, definition.kind);
      const twin = siblings.find(
        (other) =>
          other.origin === origin && other.state !== "deleting" && identityOf(other) === identityOf(definition),
      );
      if (twin) return { index: twin, isNew: false };
      const index = newIndex(batch, 0, definition, scope, origin);
      writeIndexes(batch, scope, definition.kind, [...siblings, index]);
      return { index, isNew: true };
    });
  }

  #settleInBackground(index: StoredIndex): void {
    if (index.state === "ready") return;
    this.settle(index)
      .then(() => (index.state === "building" && isVisible(index) ? this.#dropAutomaticTwins(index) : undefined))
      .catch((error: unknown) => {
        if (!this.#closed) this.log(`Work on index ${describeIndex(index)} has stopped: ${messageOf(error)}`);
      });
  }

  async #dropAutomaticTwins(index: StoredIndex): Promise<void> {
    const all = await withSnapshot(this.store, listIndexes);
    if (!all.some(({ id, state }) => id === index.id && state === "ready")) return;
    for (const other of all) {
      const isTwin = other.scope.startsWith(index.scope) && identityOf(other) === identityOf(index);
      if (isTwin && other.origin === "automatic" && other.state !== "deleting") await this.delete(other);
    }
  }
}

async function usesOf(reader: Reader, { id }: StoredIndex): Promise<number[]> {
  return JSON.parse((await getOne(reader, USED_TABLE, id)) ?? "[]") as number[];
}
