// The life of indexes: it puts them in the catalogue, from the index file, the admin API or a query's need, has them
// built in the background, and removes them.
import { describeIndex, identityOf, type IndexDefinition } from "./definition.js";
import type { Partition } from "../data/partition.js";
import type { Bytes } from "../protocol/bytes.js";
import { messageOf, StatusError } from "../protocol/status.js";
import { getOne, withSnapshot, type Batch, type Reader, type Store } from "../store/store.js";
import { heirsOf } from "./advice.js";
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
  /**
   * For each way in which queries have used it, how many of its last columns gave the order. Empty if none has. A use
   * of an undeclared index also counts for those that would take over from it.
   */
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
    readonly store: Store,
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
  async settle(index: StoredIndex): Promise<void> {
    if (index.state !== "ready") await this.#builder.settle(index);
    // The work that it joined may have been the last step of the index's build.
    if (index.state === "deleting") await this.#builder.settle(index);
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
        const index = newIndex(batch, after.length, definition, ALL_PROJECTS, origin);
        const replaced = before.findLast((other) => identityOf(other) === identityOf(index));
        if (replaced) await addUses(batch, index, await usesOf(batch, replaced));
        after.push(index);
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

  /**
   * Takes an index out of use at once. Its rows go in the background. With `onlyIf`, an index in another state is left
   * alone.
   */
  async delete({ id, scope, kind }: StoredIndex, onlyIf?: StoredIndex["state"]): Promise<void> {
    const deleting = await this.store.update(async (batch) => {
      const siblings = await readIndexes(batch, scope, kind);
      const index = siblings.find((sibling) => sibling.id === id);
      if (!index || index.state !== (onlyIf ?? index.state)) return undefined;
      if (isInFile(index)) {
        const advice = "It applies to every project. Remove it from the file first.";
        throw new StatusError("FAILED_PRECONDITION", `Index ${describeIndex(index)} is in the index file. ${advice}`);
      }
      const bequests = await bequestsOf(batch, [index], await listIndexes(batch));
      for (const [heir, uses] of bequests) await addUses(batch, heir, uses);
      const deleting: StoredIndex = { ...index, state: "deleting" };
      writeIndexes(batch, scope, kind, siblings.with(siblings.indexOf(index), deleting));
      return deleting;
    });
    if (deleting) this.#settleInBackground(deleting);
  }

  /** A project's composite indexes: those that production would list, or with `own` also the automatic ones. */
  list(projectId: string, own = false): Promise<IndexStatus[]> {
    return withSnapshot(this.store, async (snapshot) => {
      const all = await listIndexes(snapshot);
      const undeclared = all.filter(({ origin }) => origin === "automatic" || origin === "retired");
      const bequests = await bequestsOf(snapshot, undeclared, all);
      const statusOf = async (index: StoredIndex): Promise<IndexStatus> => {
        const { entities } = await progressOf(snapshot, index);
        const usedSuffixLengths = [...new Set([...(await usesOf(snapshot, index)), ...(bequests.get(index) ?? [])])];
        return { ...index, entitiesDone: entities, usedSuffixLengths };
      };
      const indexes = all.filter(
        (index) =>
          (index.scope === ALL_PROJECTS || index.scope.startsWith(projectScope(projectId))) &&
          (isVisible(index) || (own && index.origin === "automatic")),
      );
      return Promise.all(indexes.map(statusOf));
    });
  }

  /** Records that a query has used an index in this way, the first time only. */
  async noteUse(index: StoredIndex, suffixLength: number): Promise<void> {
    const use = `${index.id} ${suffixLength}`;
    if (this.#knownUses.has(use)) return;
    this.#knownUses.add(use);
    try {
      await this.store.update((batch) => addUses(batch, index, [suffixLength]));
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

async function addUses(batch: Batch, index: StoredIndex, suffixLengths: readonly number[]): Promise<void> {
  if (suffixLengths.length === 0) return;
  const known = await usesOf(batch, index);
  const all = new Set([...known, ...suffixLengths]);
  if (all.size > known.length) batch.put(USED_TABLE, index.id, JSON.stringify([...all]));
}

/** The uses that pass from `indexes` to each of their heirs among `all`. */
async function bequestsOf(
  reader: Reader,
  indexes: readonly StoredIndex[],
  all: readonly StoredIndex[],
): Promise<Map<StoredIndex, number[]>> {
  const bequests = new Map<StoredIndex, number[]>();
  for (const index of indexes) {
    for (const length of await usesOf(reader, index)) {
      for (const heir of heirsOf(index, length, all)) bequests.set(heir, [...(bequests.get(heir) ?? []), length]);
    }
  }
  return bequests;
}
