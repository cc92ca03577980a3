// Where operations are kept: by project and id, as JSON. Like the catalogue, they outlast a reset.
import { LAST } from "../../data/ordering.js";
import { projectScope } from "../../index/catalogue.js";
import { decodeUtf8, encodeUtf8, type Bytes } from "../../protocol/bytes.js";
import { getOne, pagesOf, withSnapshot, type Batch, type Reader, type Store } from "../../store/store.js";

/** How many ended operations a project keeps in one table. */
const MAX_ENDED = 1000;

export interface OperationRecord {
  readonly projectId: string;
  readonly id: string;
  /** In milliseconds since 1970. */
  readonly startTime: number;
  readonly endTime?: number;
}

const keyOf = ({ projectId, id }: Pick<OperationRecord, "projectId" | "id">): Bytes =>
  projectScope(projectId) + encodeUtf8(id);

export class OperationTable<Stored extends OperationRecord> {
  constructor(
    private readonly store: Store,
    private readonly table: Bytes,
  ) {}

  find(projectId: string, id: string): Promise<Stored | undefined> {
    return withSnapshot(this.store, (reader) => this.#read(reader, keyOf({ projectId, id })));
  }

  list(projectId: string): Promise<Stored[]> {
    return withSnapshot(this.store, (reader) => this.#readAll(reader, projectId));
  }

  add(record: Stored): Promise<void> {
    return this.store.update(async (batch) => {
      const ended = (await this.#readAll(batch, record.projectId)).filter(({ endTime }) => endTime !== undefined);
      const oldest = ended.sort((a, b) => b.startTime - a.startTime).slice(MAX_ENDED);
      for (const old of oldest) batch.delete(this.table, keyOf(old));
      this.#put(batch, record);
    });
  }

  /** Gives the end that holds: meanwhile another call may have recorded one, or deleted the operation. */
  end(ended: Stored): Promise<Stored> {
    return this.store.update(async (batch) => {
      const stored = await this.#read(batch, keyOf(ended));
      if (stored?.endTime !== undefined) return stored;
      if (stored) this.#put(batch, ended);
      return ended;
    });
  }

  /** Changes an operation that has not ended, and gives it as it then is. */
  amend(record: Pick<Stored, "projectId" | "id">, change: Partial<Stored>): Promise<Stored | undefined> {
    const key = keyOf(record);
    return this.store.update(
      async (batch) => {
        const stored = await this.#read(batch, key);
        if (!stored || stored.endTime !== undefined) return stored;
        this.#put(batch, { ...stored, ...change });
        return { ...stored, ...change };
      },
      () => ({ rows: [{ table: this.table, key }] }),
    );
  }

  forget(record: Stored): Promise<void> {
    return this.store.update((batch) => batch.delete(this.table, keyOf(record)));
  }

  #put(batch: Batch, record: Stored): void {
    batch.put(this.table, keyOf(record), encodeUtf8(JSON.stringify(record)));
  }

  #parse(row: Bytes): Stored {
    return JSON.parse(decodeUtf8(row)) as Stored;
  }

  async #read(reader: Reader, key: Bytes): Promise<Stored | undefined> {
    const row = await getOne(reader, this.table, key);
    return row === undefined ? undefined : this.#parse(row);
  }

  async #readAll(reader: Reader, projectId: string): Promise<Stored[]> {
    const from = projectScope(projectId);
    const records: Stored[] = [];
    for await (const rows of pagesOf(reader, this.table, { from, to: from + LAST })) {
      records.push(...rows.map(({ value }) => this.#parse(value)));
    }
    return records;
  }
}
