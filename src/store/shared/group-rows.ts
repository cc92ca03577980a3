import type { Bytes } from "../../protocol/bytes.js";
import type { Range, Row, ScanOptions } from "../store.js";
import type { Rows, Transaction } from "./backend.js";
import { Convoy, type Ticket } from "./convoy.js";

type Values = (Bytes | undefined)[];

/** Makes one `get` of the keys of all the tickets. */
export async function getTogether(
  load: readonly Ticket<readonly Bytes[], Values>[],
  get: (keys: readonly Bytes[]) => Promise<Values>,
): Promise<void> {
  const values = await get(load.flatMap(({ item }) => item));
  let next = 0;
  for (const ticket of load) ticket.resolve(values.slice(next, (next += ticket.item.length)));
}

/** What the updates of a group read from: the rows that were read ahead, and for the rest their transaction. */
export class GroupRows implements Rows {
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
    const missing = keys.filter((key) => !this.#ahead.has(key));
    if (missing.length > 1 && maxBytes < Infinity) return this.#read(() => this.transaction.get(keys, maxBytes));
    const fetched = missing.length > 0 ? await this.#gets.add(missing) : [];
    let next = 0;
    return keys.map((key) => (this.#ahead.has(key) ? this.#ahead.get(key) : fetched[next++]));
  }

  scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    return this.#read(() => this.transaction.scan(range, limit, options));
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
