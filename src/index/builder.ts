// Fills new indexes and empties deleted ones, in small updates between the others. Writes keep an index up from the
// moment it is in the catalogue, and each step reads the entities in its own batch, so no write can slip past a build.
import { setImmediate } from "node:timers/promises";
import { LAST, NEXT } from "../data/ordering.js";
import type { Partition } from "../data/partition.js";
import { indexedValuesOf } from "../data/record.js";
import { encodeUtf8, type Bytes } from "../protocol/bytes.js";
import { StatusError } from "../protocol/status.js";
import { getOne, type Batch, type Guards, type Reader, type Store } from "../store/store.js";
import { readIndexes, writeIndexes, type Catalogue, type StoredIndex } from "./catalogue.js";
import { nextPartition } from "./directory.js";
import { IndexWriter } from "./index-writer.js";
import { BUILDS_TABLE, compositeTable, entityTable, kindTable, overflowTable, USED_TABLE } from "./tables.js";

const STEP_ROWS = 200;
const STEP_BYTES = 256 * 1024;
const STEP_PARTITIONS = 16;

/** Where a build or a removal goes on. It is stored with each step, so that it resumes after a crash. */
export interface Progress {
  readonly state: StoredIndex["state"];
  /** Partitions before this id are done, and in that partition, the keys before `key`. */
  partition: Bytes;
  key: Bytes;
  entities: number;
}

/** The next entities to index. One that is created among them later has been indexed by its own write. */
interface Page {
  readonly partition: Partition;
  readonly from: Bytes;
  readonly paths: readonly Bytes[];
}

/** What a step holds on a shared store: its progress, a page of entities too, or to change the catalogue everything. */
type Need = "progress" | Page | "all";

export async function progressOf(reader: Reader, { id, state }: StoredIndex): Promise<Progress> {
  const row = await getOne(reader, BUILDS_TABLE, id);
  const stored = row === undefined ? undefined : (JSON.parse(row) as Progress);
  return stored?.state === state ? stored : { state, partition: "", key: "", entities: 0 };
}

export class IndexBuilder {
  readonly #running = new Map<string, Promise<void>>();
  #stopped = false;

  constructor(
    private readonly store: Store,
    private readonly catalogue: Catalogue,
  ) {}

  /** Works on an index until it is ready or gone. Callers for the same index share the work. */
  settle(index: StoredIndex): Promise<void> {
    let run = this.#running.get(index.id);
    if (!run) this.#running.set(index.id, (run = this.#run(index).finally(() => this.#running.delete(index.id))));
    return run;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.allSettled(this.#running.values());
  }

  async #run(index: StoredIndex): Promise<void> {
    for (let need: Need = this.store.shared ? "progress" : "all"; !this.#stopped; await setImmediate()) {
      const had: Need = need;
      const next: Need | "done" = await this.store.update(
        (batch) => this.#step(batch, index, had),
        guardsFor(index, had),
      );
      if (next === "done") return;
      if (this.store.shared) need = next;
    }
    throw new StatusError("UNAVAILABLE", "The server is stopping.");
  }

  /** Does what it can with what it `has`, and gives what the next step needs. */
  async #step(batch: Batch, { id, scope, kind }: StoredIndex, has: Need): Promise<Need | "done"> {
    const siblings = await readIndexes(batch, scope, kind);
    const index = siblings.find((sibling) => sibling.id === id);
    if (!index || index.state === "ready") return "done";
    const building = index.state === "building";
    const progress = await progressOf(batch, index);
    const stop = (need: Need): Need => {
      batch.put(BUILDS_TABLE, id, JSON.stringify(progress));
      return need;
    };

    for (let visited = 0; visited < STEP_PARTITIONS; visited++) {
      const partition = await nextPartition(batch, scope, progress.partition);
      if (!partition) {
        if (has !== "all") return stop("all");
        const rest = siblings.flatMap((other) => (other !== index ? other : building ? ready(index) : []));
        writeIndexes(batch, scope, kind, rest);
        batch.delete(BUILDS_TABLE, id);
        if (!building) batch.delete(USED_TABLE, id);
        return "done";
      }
      if (partition.id !== progress.partition) [progress.partition, progress.key] = [partition.id, ""];
      if (!building) {
        if (await empty(batch, index, partition, progress)) break;
      } else {
        const isHeld = typeof has === "object" && has.partition.id === partition.id && has.from === progress.key;
        const page = isHeld ? has : await pageAt(batch, partition, kind, progress.key);
        if (page.paths.length > 0 && !isHeld && has !== "all") return stop(page);
        if (await this.#fill(batch, index, page, progress)) {
          return stop(has === "all" ? "progress" : await pageAt(batch, partition, kind, progress.key));
        }
      }
      progress.partition += LAST;
    }
    return stop("progress");
  }

  /** Gives true if the partition may have more. */
  async #fill(batch: Batch, index: StoredIndex, { partition, paths }: Page, progress: Progress): Promise<boolean> {
    if (paths.length === 0) return false;
    const records = await batch.get(entityTable(partition), paths, STEP_BYTES);
    const writer = new IndexWriter(batch, partition, index.kind, await this.catalogue.of(batch, partition, index.kind));
    const names = index.columns.length > 0 ? index.columns.map(({ name }) => encodeUtf8(name)) : undefined;
    records.forEach((record, i) => record && writer.backfill(index, indexedValuesOf(paths[i]!, record, names)));
    progress.key = paths[records.length - 1]! + NEXT;
    progress.entities += records.length;
    return records.length < paths.length || paths.length === STEP_ROWS;
  }
}

async function pageAt(reader: Reader, partition: Partition, kind: string, from: Bytes): Promise<Page> {
  const rows = await reader.scan(kindTable(partition, kind), { from, to: LAST }, STEP_ROWS, { keysOnly: true });
  return { partition, from, paths: rows.map(({ key }) => key) };
}

function guardsFor({ id }: StoredIndex, need: Need): (() => Guards) | undefined {
  if (need === "all") return undefined;
  const entities = need === "progress" ? [] : need.paths.map((key) => ({ table: entityTable(need.partition), key }));
  return () => ({ rows: [{ table: BUILDS_TABLE, key: id }, ...entities] });
}

function ready(index: StoredIndex): StoredIndex {
  return { ...index, state: "ready" };
}

/** Gives true if the partition has more. */
async function empty(batch: Batch, { id }: StoredIndex, partition: Partition, progress: Progress): Promise<boolean> {
  const limit = 5 * STEP_ROWS;
  const rows = await batch.scan(compositeTable(partition, id), { from: progress.key, to: LAST }, limit);
  const overflow = await batch.scan(overflowTable(partition, id), { from: "", to: LAST }, limit);
  for (const { key } of rows) batch.delete(compositeTable(partition, id), (progress.key = key));
  for (const { key } of overflow) batch.delete(overflowTable(partition, id), key);
  return rows.length === limit || overflow.length === limit;
}
