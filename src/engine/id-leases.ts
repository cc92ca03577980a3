// Automatic ids on a shared store. If every insert moved the counter, all would queue for it; so a server leases a run of
// the counter's values, and offers those. An offer is checked where it is used. One that fails, which is rare, sends its
// call to the counter itself.
import { addressId, type Key } from "../data/key.js";
import type { Database } from "../data/partition.js";
import { withId } from "../data/path.js";
import { IDS_TABLE, LEASES_TABLE, RESERVED_IDS_TABLE } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import { getOne, type Reader, type RowId, type Store } from "../store/store.js";
import { Turns } from "../store/turns.js";
import { idAt, type IdPolicy, reservedKey } from "./ids.js";
import { readRecords } from "./records.js";

/** Each lease of a counter is twice as long as the one before, so that a quiet server wastes few ids. */
const [FIRST_LEASE, MAX_LEASE] = [32, 8192];
const MAX_COUNTERS = 10_000;

interface Lease {
  /** The last value that has been offered, and the last that may be. */
  given: number;
  end: number;
  size: number;
  /** A reset or an import changes the stored one, which voids the lease. */
  epoch: Bytes;
  readonly turns: Turns;
}

export interface Offer {
  /** The keys that were given, with ids for those that had none. */
  readonly keys: readonly Key[];
  /** What `holds` reads, besides the entities. */
  readonly rows: readonly RowId[];
  holds(reader: Reader): Promise<boolean>;
}

export class IdLeases {
  readonly #leases = new Map<Bytes, Lease>();

  constructor(private readonly store: Store) {}

  async offer(database: Database, policy: IdPolicy, given: readonly Key[]): Promise<Offer> {
    const counterKey = database.id + policy;
    if (this.#leases.size > MAX_COUNTERS) this.#leases.clear();
    const lease = this.#leases.get(counterKey) ?? {
      given: 0,
      end: 0,
      size: FIRST_LEASE,
      epoch: "",
      turns: new Turns(),
    };
    this.#leases.set(counterKey, lease);
    const count = given.filter(({ complete }) => !complete).length;
    const { first, epoch } = await lease.turns.take(async () => {
      if (lease.given + count > lease.end) await this.#renew(lease, database, counterKey, count);
      return { first: (lease.given += count) - count + 1, epoch: lease.epoch };
    });

    const ids = Array.from({ length: count }, (_, i) => idAt(policy, first + i));
    const offered: Key[] = [];
    const keys = given.map((key) => {
      if (key.complete) return key;
      return (offered[offered.length] = { ...key, path: withId(key.path, ids[offered.length]!), complete: true });
    });
    const reserved = ids.map((id) => reservedKey(database.id, id));
    return {
      keys,
      rows: [{ table: LEASES_TABLE, key: database.id }, ...reserved.map((key) => ({ table: RESERVED_IDS_TABLE, key }))],
      async holds(reader) {
        const taken = new Set(given.filter(({ complete }) => complete).map(addressId));
        const isGood =
          (await getOne(reader, LEASES_TABLE, database.id)) === epoch &&
          !offered.some((key) => taken.has(addressId(key))) &&
          (await reader.get(RESERVED_IDS_TABLE, reserved)).every((row) => row === undefined) &&
          (await readRecords(reader, offered)).every((record) => record === undefined);
        // Its next values would most likely fail too.
        if (!isGood && lease.epoch === epoch) lease.end = 0;
        return isGood;
      },
    };
  }

  async #renew(lease: Lease, { id }: Database, counterKey: Bytes, least: number): Promise<void> {
    const size = Math.max(lease.size, least);
    const renewed = await this.store.update(
      async (batch) => {
        const given = Number((await getOne(batch, IDS_TABLE, counterKey)) ?? 0);
        const epoch = (await getOne(batch, LEASES_TABLE, id)) ?? String(batch.time);
        batch.put(IDS_TABLE, counterKey, String(given + size));
        batch.put(LEASES_TABLE, id, epoch);
        return { given, end: given + size, epoch };
      },
      () => ({
        rows: [
          { table: IDS_TABLE, key: counterKey },
          { table: LEASES_TABLE, key: id },
        ],
      }),
    );
    Object.assign(lease, renewed, { size: Math.min(lease.size * 2, MAX_LEASE) });
  }
}
