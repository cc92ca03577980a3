import type { Bytes } from "../../protocol/bytes.js";
import { scanThrough } from "../scan-through.js";
import type { Range, Row, ScanOptions } from "../store.js";
import type { Rows, Transaction } from "./backend.js";
import { Convoy } from "./convoy.js";
import { getTogether, type Values } from "./gets.js";
import { MAX_LIMIT } from "./table-reader.js";

/** What the updates of a group read from: each other's writes, the rows that were read ahead, and their transaction. */
export class GroupRows implements Rows {
  /** Those of the updates that have ended, by key. A row without a value is deleted. */
  readonly writes = new Map<Bytes, Bytes | undefined>();
  readonly #ahead = new Map<Bytes, Bytes | undefined>();
  readonly #gets = new Convoy<readonly Bytes[], Values>(
    (load) => getTogether(load, (keys) => this.#read(() => this.transaction.get(keys, Infinity))),
    { width: 1 },
  );
  #failure: Error | undefined;
  #hasEnded = false;

  constructor(
    private readonly transaction: Transaction,
    ahead: readonly Bytes[],
  ) {
    ahead.forEach((key, i) => this.#ahead.set(key, transaction.ahead[i]));
  }

  async get(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    const missing = keys.filter((key) => !this.writes.has(key) && !this.#ahead.has(key));
    let fetched: Values = [];
    if (missing.length > 1 && maxBytes < Infinity)
      fetched = await this.#read(() => this.transaction.get(missing, maxBytes));
    else if (missing.length > 0) fetched = await this.#gets.add(missing);
    const values: Values = [];
    let next = 0;
    for (const key of keys) {
      const wasMissing = key === missing[next];
      if (wasMissing && next === fetched.length) break;
      const stored = wasMissing ? fetched[next++] : this.#ahead.get(key);
      values.push(this.writes.has(key) ? this.writes.get(key) : stored);
    }
    return values;
  }

  scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    const scanStored = (count: number, how: ScanOptions): Promise<Row[]> =>
      this.#read(() => this.transaction.scan(range, Math.min(count, MAX_LIMIT), how));
    return scanThrough(this.writes, scanStored, range, limit, options);
  }

  /** Refuses further reads. Gives the first failure of one, which voids whatever the updates made of it. */
  end(): Error | undefined {
    this.#hasEnded = true;
    return this.#failure;
  }

  async #read<T>(read: () => Promise<T>): Promise<T> {
    if (this.#hasEnded) throw new Error("A batch was read after its update had ended.");
    try {
      return await read();
    } catch (error) {
      throw (this.#failure ??= error as Error);
    }
  }
}
