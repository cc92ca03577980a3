import type { IndexedValues } from "../data/indexed-values.js";
import type { Partition } from "../data/partition.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Batch } from "../store/store.js";
import type { KindIndexes, StoredIndex } from "./catalogue.js";
import { compositeRows, propertyRowFlags, type IndexRows } from "./rows.js";
import { compositeTable, kindTable, overflowTable, propertyTable } from "./tables.js";

/** A row that every overflow table has and never loses, so that one get tells whether a scan of it is needed. */
export const OVERFLOW_SIGN: Bytes = "";

const NO_ROWS: IndexRows = new Map();
const NO_VALUES: readonly Bytes[] = [];

export type RowSink = Pick<Batch, "put" | "delete">;

/** An entity's indexed values, or nothing where it does not exist. */
type State = IndexedValues | undefined;

/** Writes the index rows of one kind of one partition. Only rows that differ between two states are touched. */
export class IndexWriter {
  readonly #kindTable: Bytes;
  /** By property name. Holding the names' strings lets each be hashed once. */
  readonly #propertyTables = new Map<string, Bytes>();
  readonly #compositeTables = new Map<StoredIndex, Bytes>();

  constructor(
    private readonly sink: RowSink,
    private readonly partition: Partition,
    private readonly kind: string,
    readonly indexes: KindIndexes,
  ) {
    this.#kindTable = kindTable(partition, kind);
  }

  /** Brings all the kind's indexes from one state of an entity to another. */
  update(before: State, after: State): void {
    if (!before && after) this.sink.put(this.#kindTable, after.path, "");
    if (before && !after) this.sink.delete(this.#kindTable, before.path);
    for (const name of after?.byName.keys() ?? []) {
      if (this.indexes.keepsBuiltIn(name)) this.#updateProperty(name, before, after);
    }
    for (const name of before?.byName.keys() ?? []) {
      if (!after?.byName.has(name) && this.indexes.keepsBuiltIn(name)) this.#updateProperty(name, before, after);
    }
    for (const index of this.indexes.composites) this.#updateComposite(index, before, after);
  }

  /** Adds an existing entity to an index that is being built. */
  backfill(index: StoredIndex, entity: IndexedValues): void {
    if (index.origin !== "builtIn") return this.#updateComposite(index, undefined, entity);
    const names = index.columns.length > 0 ? index.columns.map(({ name }) => name) : entity.byName.keys();
    for (const name of names) this.#updateProperty(name, undefined, entity);
  }

  #updateProperty(name: string, before: State, after: State): void {
    const old = before?.byName.get(name) ?? NO_VALUES;
    const next = after?.byName.get(name) ?? NO_VALUES;
    let table = this.#propertyTables.get(name);
    if (!table) this.#propertyTables.set(name, (table = propertyTable(this.partition, this.kind, name)));

    // Both lists are sorted, so one pass finds what went, what came and what stayed.
    for (let i = 0, j = 0; i < old.length || j < next.length;) {
      const [was, is] = [old[i], next[j]];
      if (is === undefined || (was !== undefined && was < is)) {
        this.sink.delete(table, old[i++]! + before!.path);
        continue;
      }
      const flags = propertyRowFlags(after!, name, is, next.length);
      if (was !== is || flags !== propertyRowFlags(before!, name, is, old.length)) {
        this.sink.put(table, is + after!.path, flags);
      }
      if (was === is) i++;
      j++;
    }
  }

  #updateComposite(index: StoredIndex, before: State, after: State): void {
    if (before && after && index.columns.every(({ name }) => before.agreesWith(after, name))) return;
    const old = before ? compositeRows(index, before) : NO_ROWS;
    const next = after ? compositeRows(index, after) : NO_ROWS;
    let table = this.#compositeTables.get(index);
    if (!table) this.#compositeTables.set(index, (table = compositeTable(this.partition, index.id)));

    for (const key of old?.keys() ?? []) if (!next?.has(key)) this.sink.delete(table, key);
    for (const [key, flags] of next ?? []) if (old?.get(key) !== flags) this.sink.put(table, key, flags);

    if (!old && next) this.sink.delete(overflowTable(this.partition, index.id), before!.path);
    if (old && !next) {
      for (const key of [OVERFLOW_SIGN, after!.path]) this.sink.put(overflowTable(this.partition, index.id), key, "");
    }
  }
}
