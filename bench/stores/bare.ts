import type { Bytes } from "../../src/protocol/bytes.js";
import type { Range, Row } from "../../src/store/store.js";

/** A sorted map on a database's own driver, as plainly and cheaply as it can be had: no locks, snapshots or times. */
export interface Bare {
  /** The values that exist, in any order. */
  get(keys: readonly Bytes[]): Promise<Bytes[]>;
  scan(range: Range, limit: number, reverse: boolean): Promise<Row[]>;
  /** All or nothing, and durably. A row without a value is deleted. */
  write(writes: ReadonlyMap<Bytes, Bytes | undefined>): Promise<void>;
  close(): Promise<void>;
}
