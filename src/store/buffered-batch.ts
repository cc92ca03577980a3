import type { Bytes } from "../protocol/bytes.js";
import type { Batch, Range, Reader, Row, ScanOptions } from "./store.js";

export interface Write {
  readonly table: Bytes;
  readonly key: Bytes;
  /** Nothing, to delete the row. */
  readonly value: Bytes | undefined;
}

/** How many writes a store handles before it lets other calls run: about a millisecond's worth. */
export const WRITES_PER_SLICE = 512;

/** A batch that reads through to the store and only notes its writes. */
export class BufferedBatch implements Batch {
  readonly writes: Write[] = [];
  readonly #reader: Reader;

  constructor(
    reader: Reader,
    readonly time: number,
  ) {
    this.#reader = reader;
  }

  get seekCost(): number {
    return this.#reader.seekCost;
  }

  get(table: Bytes, keys: readonly Bytes[], maxBytes?: number): Promise<(Bytes | undefined)[]> {
    return this.#reader.get(table, keys, maxBytes);
  }

  scan(table: Bytes, range: Range, limit: number, options?: ScanOptions): Promise<Row[]> {
    return this.#reader.scan(table, range, limit, options);
  }

  nextTable(from: Bytes): Promise<Bytes | undefined> {
    return this.#reader.nextTable(from);
  }

  put(table: Bytes, key: Bytes, value: Bytes): void {
    this.writes.push({ table, key, value });
  }

  delete(table: Bytes, key: Bytes): void {
    this.writes.push({ table, key, value: undefined });
  }
}
