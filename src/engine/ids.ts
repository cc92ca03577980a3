// Automatic ids. Each database has one counter for each policy, stored in the batch that uses it, so no id is given
// twice, across restarts too.
import { addressId, type Key } from "../data/key.js";
import { encodeInteger } from "../data/ordering.js";
import type { Database } from "../data/partition.js";
import { elementsOf, withId } from "../data/path.js";
import { IDS_TABLE, RESERVED_IDS_TABLE } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { getOne, type Batch } from "../store/store.js";
import { readRecords } from "./records.js";

export type IdPolicy = "scattered" | "sequential";

const FIRST_SCATTERED = 2 ** 52;
const SCATTERED_BITS = 51;
const STEP_IDS = 512;

/** Production's formula: the counter's bits in reverse, which spreads neighbours far apart. */
function scatter(counter: number): number {
  let id = FIRST_SCATTERED;
  for (let weight = 2 ** (SCATTERED_BITS - 1); counter > 0; weight /= 2, counter = Math.floor(counter / 2)) {
    id += (counter % 2) * weight;
  }
  return id;
}

/**
 * Completes keys, in order. It passes over an id that is reserved, whose entity exists, or whose address is in `taken`.
 * It can be called once in a batch.
 */
export async function allocateIds(
  batch: Batch,
  database: Database,
  policy: IdPolicy,
  incomplete: readonly Key[],
  call: Call,
  taken: ReadonlySet<Bytes> = new Set(),
): Promise<Key[]> {
  const counterKey = database.id + policy;
  const idAt = (counter: number): number => (policy === "scattered" ? scatter(counter) : counter);
  let counter = Number((await getOne(batch, IDS_TABLE, counterKey)) ?? 0);
  const keys: Key[] = [];
  // Each round offers the next ids to the next keys, and keeps the offers up to the first that fails.
  for (let size = STEP_IDS; keys.length < incomplete.length;) {
    if (call.isPauseDue()) await call.pause();
    const open = incomplete.slice(keys.length, keys.length + size);
    const ids = open.map((_, i) => idAt(counter + 1 + i));
    const offers = open.map((key, i) => ({ ...key, path: withId(key.path, ids[i]!), complete: true }));
    const reserved = await batch.get(
      RESERVED_IDS_TABLE,
      ids.map((id) => database.id + encodeInteger(id)),
    );
    const existing = await readRecords(batch, offers);
    const failed = offers.findIndex(
      (key, i) => (reserved[i] ?? existing[i]) !== undefined || (taken.size > 0 && taken.has(addressId(key))),
    );
    keys.push(...(failed < 0 ? offers : offers.slice(0, failed)));
    counter += failed < 0 ? offers.length : failed + 1;
    size = Math.min(failed < 0 ? 2 * size : failed + 1, STEP_IDS);
  }
  batch.put(IDS_TABLE, counterKey, String(counter));
  return keys;
}

/** Keeps the keys' ids from being given out anywhere in the database. */
export function reserveIds(batch: Batch, database: Database, keys: readonly Key[]): void {
  for (const { path } of keys) {
    const { id } = elementsOf(path).at(-1)!;
    if (typeof id === "bigint" && id > 0n && id <= Number.MAX_SAFE_INTEGER) {
      batch.put(RESERVED_IDS_TABLE, database.id + encodeInteger(Number(id)), "");
    }
  }
}
