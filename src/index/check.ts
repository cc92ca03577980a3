// Compares index rows with entities. First every entity's rows are looked up. A table that holds more rows than were
// found that way has strays, and only then are its rows traced back to their entities.
import { LAST } from "../data/ordering.js";
import type { Partition } from "../data/partition.js";
import { describePath, isCompletePath, kindOf } from "../data/path.js";
import { indexedValuesOf, type EntityRecord } from "../data/record.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { getOne, pagesOf, tablesOf, withSnapshot, type Reader, type Snapshot, type Store } from "../store/store.js";
import { listIndexes, type Catalogue, type KindIndexes, type StoredIndex } from "./catalogue.js";
import { describeIndex } from "./definition.js";
import { partitionsOf } from "./directory.js";
import { IndexWriter, OVERFLOW_SIGN } from "./index-writer.js";
import { pathOfRow } from "./rows.js";
import { entityTable, parseIndexTable } from "./tables.js";

const MAX_EXAMPLES = 20;
const EVERYTHING = { from: "", to: LAST + LAST };

export interface CheckReport {
  entities: number;
  indexRows: number;
  /** Rows that an entity should have and lacks, or has with the wrong flags. */
  missingRows: number;
  /** Rows that no entity accounts for. */
  strayRows: number;
  repairedRows: number;
  /** The first few faults, one line each. */
  readonly examples: string[];
}

/** By table and key. */
type Rows = Map<Bytes, Map<Bytes, Bytes>>;

interface Fault {
  readonly table: Bytes;
  readonly key: Bytes;
  readonly path: Bytes;
}

export function checkIndexes(store: Store, catalogue: Catalogue, repair: boolean, call: Call): Promise<CheckReport> {
  return withSnapshot(store, async (snapshot) => {
    const report: CheckReport = {
      entities: 0,
      indexRows: 0,
      missingRows: 0,
      strayRows: 0,
      repairedRows: 0,
      examples: [],
    };
    const indexes = new Map((await listIndexes(snapshot)).map((index) => [index.id, index]));
    for await (const partition of partitionsOf(snapshot, "")) {
      await new PartitionCheck(repair ? store : undefined, snapshot, catalogue, indexes, partition, report, call).run();
    }
    return report;
  });
}

class PartitionCheck {
  /** By table: how many of its rows an entity has accounted for. */
  readonly #found = new Map<Bytes, number>();

  constructor(
    /** Where to repair, if that is wanted. */
    private readonly store: Store | undefined,
    private readonly snapshot: Snapshot,
    private readonly catalogue: Catalogue,
    private readonly indexes: ReadonlyMap<string, StoredIndex>,
    private readonly partition: Partition,
    private readonly report: CheckReport,
    private readonly call: Call,
  ) {}

  async run(): Promise<void> {
    for await (const entities of pagesOf(this.snapshot, entityTable(this.partition), EVERYTHING)) {
      const faults: Fault[] = [];
      for (const { key, value } of entities) faults.push(...(await this.#missingRows(key, value)));
      this.report.entities += entities.length;
      this.report.missingRows += faults.length;
      await this.#note(faults, "lacks a row in");
    }
    for await (const table of tablesOf(this.snapshot, this.partition.id)) await this.#findStrays(table);
  }

  async #missingRows(path: Bytes, record: EntityRecord): Promise<Fault[]> {
    if (this.call.isPauseDue()) await this.call.pause();
    const indexes = await this.catalogue.of(this.snapshot, this.partition, kindOf(path));
    const faults: Fault[] = [];
    for (const [table, rows] of this.#rowsOf(path, record, indexes.ready())) {
      const stored = await this.snapshot.get(table, [...rows.keys()]);
      [...rows].forEach(([key, flags], i) => {
        if (stored[i] !== flags) faults.push({ table, key, path });
        if (stored[i] !== undefined && key !== OVERFLOW_SIGN) this.#found.set(table, (this.#found.get(table) ?? 0) + 1);
      });
    }
    return faults;
  }

  async #findStrays(table: Bytes): Promise<void> {
    const layout = this.#layoutOf(table);
    if (!layout) return;
    let count = 0;
    for await (const rows of pagesOf(this.snapshot, table, EVERYTHING)) {
      if (this.call.isPauseDue()) await this.call.pause();
      count += rows.filter(({ key }) => key !== OVERFLOW_SIGN).length;
    }
    this.report.indexRows += count;
    if (count === (this.#found.get(table) ?? 0)) return;

    for await (const rows of pagesOf(this.snapshot, table, EVERYTHING)) {
      const faults: Fault[] = [];
      for (const { key } of rows.filter(({ key }) => key !== OVERFLOW_SIGN)) {
        if (this.call.isPauseDue()) await this.call.pause();
        const row = { table, key, path: pathOfRow(layout, key) };
        if ((await this.#expected(this.snapshot, row)) === undefined) faults.push(row);
      }
      this.report.strayRows += faults.length;
      await this.#note(faults, "has a stray row in");
    }
  }

  /** How a table's rows are laid out, and what to call it. Nothing if it is no index, or is on its way out. */
  #layoutOf(table: Bytes): (Parameters<typeof pathOfRow>[0] & { name: string }) | undefined {
    const parsed = parseIndexTable(this.partition, table);
    const plain = { ancestor: false, columns: [] };
    if (parsed === undefined) return undefined;
    if (parsed.type === "kind") return { ...plain, name: `the index of kind ${parsed.kind}` };
    if (parsed.type === "property") {
      return {
        ...plain,
        columns: [{ name: parsed.name, descending: false }],
        name: `the index of property ${parsed.name}`,
      };
    }
    const index = this.indexes.get(parsed.id);
    if (index?.state === "deleting") return undefined;
    const name = index ? `index ${describeIndex(index)}` : `an unknown index (${parsed.id})`;
    return { ...(parsed.type === "composite" && index ? index : plain), name };
  }

  #rowsOf(path: Bytes, record: EntityRecord, indexes: KindIndexes): Rows {
    const rows: Rows = new Map();
    const put = (table: Bytes, key: Bytes, flags: Bytes): void => {
      rows.set(table, (rows.get(table) ?? new Map<Bytes, Bytes>()).set(key, flags));
    };
    new IndexWriter({ put, delete() {} }, this.partition, kindOf(path), indexes).update(
      undefined,
      indexedValuesOf(path, record),
    );
    return rows;
  }

  /** The flags that a row should have, or nothing if it should not be there. */
  async #expected(reader: Reader, { table, key, path }: Fault): Promise<Bytes | undefined> {
    const record = await getOne(reader, entityTable(this.partition), path);
    if (record === undefined) return undefined;
    const indexes = await this.catalogue.of(reader, this.partition, kindOf(path));
    return this.#rowsOf(path, record, indexes).get(table)?.get(key);
  }

  async #note(faults: readonly Fault[], verb: string): Promise<void> {
    const { report } = this;
    const { projectId, databaseId, namespaceId } = this.partition;
    const where = `project "${projectId}", database "${databaseId}", namespace "${namespaceId}"`;
    for (const { table, path } of faults.slice(0, MAX_EXAMPLES - report.examples.length)) {
      const entity = isCompletePath(path) ? describePath(path) : "an unreadable key";
      report.examples.push(`${entity} ${verb} ${this.#layoutOf(table)?.name} (${where})`);
    }
    if (!this.store || faults.length === 0) return;
    // The entity may have changed since the snapshot, so the row is worked out again from the present.
    await this.store.update(async (batch) => {
      for (const fault of faults) {
        const flags = await this.#expected(batch, fault);
        if (flags === undefined) batch.delete(fault.table, fault.key);
        else batch.put(fault.table, fault.key, flags);
      }
    });
    report.repairedRows += faults.length;
  }
}
