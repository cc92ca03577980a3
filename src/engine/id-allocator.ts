// Ids as App Engine's API hands them out, which the v1 API cannot: before the commit, and in unbroken ranges.
import type { Key } from "../data/key.js";
import { decodeInteger } from "../data/ordering.js";
import type { Database } from "../data/partition.js";
import { IDS_TABLE, RESERVED_IDS_TABLE } from "../index/tables.js";
import type { Call } from "../protocol/call.js";
import { invalidArgument } from "../protocol/status.js";
import { getOne, withSnapshot, type Batch } from "../store/store.js";
import type { Context } from "./context.js";
import { allocateIds, FIRST_SCATTERED, reservedKey } from "./ids.js";

/** Both ends are included. It is empty if `last` is less than `first`. */
export interface IdRange {
  readonly first: number;
  readonly last: number;
}

/** No id that it gives is ever given again in the database, by it or by a commit. */
export class IdAllocator {
  constructor(private readonly context: Context) {}

  /** Gives incomplete keys their ids, by default those that a commit would. */
  async complete(
    database: Database,
    keys: readonly Key[],
    call: Call,
    policy = this.context.idPolicy,
  ): Promise<readonly Key[]> {
    const { store, idLeases } = this.context;
    const offer = keys.length > 0 ? await idLeases?.offer(database, policy, keys) : undefined;
    if (offer && (await withSnapshot(store, (snapshot) => offer.holds(snapshot)))) return offer.keys;
    return keys.length === 0 ? [] : store.update((batch) => allocateIds(batch, database, policy, keys, call));
  }

  /** The next `size` sequential ids in a row among which none is reserved. */
  takeRange(database: Database, size: number, call: Call): Promise<IdRange> {
    return this.#advance(database, async (batch, given) => {
      for (;;) {
        checkSequential(given + size);
        const range = { from: reservedKey(database.id, given + 1), to: reservedKey(database.id, given + size + 1) };
        const [reserved] = await batch.scan(RESERVED_IDS_TABLE, range, 1, { reverse: true, keysOnly: true });
        if (!reserved) return { first: given + 1, last: given + size };
        given = decodeInteger(reserved.key, database.id.length);
        if (call.isPauseDue()) await call.pause();
      }
    });
  }

  /** The sequential ids up to `max` that have not been given yet. */
  takeUpTo(database: Database, max: number): Promise<IdRange> {
    checkSequential(max);
    return this.#advance(database, (_, given) => ({ first: given + 1, last: Math.max(given, max) }));
  }

  #advance(database: Database, choose: (batch: Batch, given: number) => IdRange | Promise<IdRange>): Promise<IdRange> {
    const counterKey = `${database.id}sequential`;
    return this.context.store.update(
      async (batch) => {
        const range = await choose(batch, Number((await getOne(batch, IDS_TABLE, counterKey)) ?? 0));
        batch.put(IDS_TABLE, counterKey, String(range.last));
        return range;
      },
      () => ({ rows: [{ table: IDS_TABLE, key: counterKey }] }),
    );
  }
}

function checkSequential(id: number): void {
  if (id >= FIRST_SCATTERED)
    throw invalidArgument(`Exceeded maximum allocated IDs. They end below ${FIRST_SCATTERED}.`);
}
