// Automatic ids. Each database has one counter for each policy, stored in the batch that uses it, so no id is given
// twice, across restarts too.
import { addressId, type Key } from "../data/key.js";
import { decodeInteger, encodeInteger, LAST, TEXT_END } from "../data/ordering.js";
import { Database } from "../data/partition.js";
import { elementsOf, withId } from "../data/path.js";
import { IDS_TABLE, LEASES_TABLE, RESERVED_IDS_TABLE } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import type { UsedIds } from "../protocol/transfer.js";
import { getOne, pagesOf, type Batch, type Reader } from "../store/store.js";
import { readRecords } from "./records.js";

export type IdPolicy = "scattered" | "sequential";

export const FIRST_SCATTERED = 2 ** 52;
const SCATTERED_BITS = 51;
const STEP_IDS = 512;
/** A counter may jump this far for an imported id. That is a sliver of its range. */
const NEAR_BITS = 32;

/** Production's formula: the counter's bits in reverse, which spreads neighbours far apart. */
function scatter(counter: number): number {
  let id = FIRST_SCATTERED;
  for (let weight = 2 ** (SCATTERED_BITS - 1); counter > 0; weight /= 2, counter = Math.floor(counter / 2)) {
    id += (counter % 2) * weight;
  }
  return id;
}

export const idAt = (policy: IdPolicy, counter: number): number =>
  policy === "scattered" ? scatter(counter) : counter;

export const reservedKey = (databaseId: Bytes, id: number): Bytes => databaseId + encodeInteger(id);

/** The counter that gives an id, under the policy that would come to it soon, if one would. */
function nearCounterOf(id: number): [IdPolicy, number] | undefined {
  if (id < 2 ** NEAR_BITS) return ["sequential", id];
  const reversed = (id - FIRST_SCATTERED) / 2 ** (SCATTERED_BITS - NEAR_BITS);
  if (reversed !== reversed >>> 0) return undefined;
  return ["scattered", (scatter(reversed) - FIRST_SCATTERED) / 2 ** (SCATTERED_BITS - NEAR_BITS)];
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
  let counter = Number((await getOne(batch, IDS_TABLE, counterKey)) ?? 0);
  const keys: Key[] = [];
  // Each round offers the next ids to the next keys, and keeps the offers up to the first that fails.
  for (let size = STEP_IDS; keys.length < incomplete.length;) {
    if (call.isPauseDue()) await call.pause();
    const open = incomplete.slice(keys.length, keys.length + size);
    const ids = open.map((_, i) => idAt(policy, counter + 1 + i));
    const offers = open.map((key, i) => ({ ...key, path: withId(key.path, ids[i]!), complete: true }));
    const reserved = await batch.get(
      RESERVED_IDS_TABLE,
      ids.map((id) => reservedKey(database.id, id)),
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
      batch.put(RESERVED_IDS_TABLE, reservedKey(database.id, Number(id)), "");
    }
  }
}

/**
 * Takes over ids that were used elsewhere. Where it can, it moves a counter past an id instead of reserving it: the
 * counter would otherwise have to walk over a million reserved ids at the first insert after an import.
 */
export async function adoptIds(batch: Batch, { project, database, ids, ...counters }: UsedIds): Promise<void> {
  const scope = Database.of(project, database).id;
  batch.delete(LEASES_TABLE, scope);
  for (const id of ids) {
    const near = nearCounterOf(id);
    if (near) counters[near[0]] = Math.max(counters[near[0]] ?? 0, near[1]);
    else batch.put(RESERVED_IDS_TABLE, reservedKey(scope, id), "");
  }
  for (const policy of ["scattered", "sequential"] as const) {
    const counter = counters[policy] ?? 0;
    const stored = Number((await getOne(batch, IDS_TABLE, scope + policy)) ?? 0);
    if (counter > stored) batch.put(IDS_TABLE, scope + policy, String(counter));
  }
}

/** The counters and the reserved ids of the databases whose id begins with `scope`. */
export async function* usedIdsOf(reader: Reader, scope: Bytes): AsyncGenerator<UsedIds> {
  const range = { from: scope, to: scope + LAST };
  for await (const rows of pagesOf(reader, IDS_TABLE, range)) {
    for (const { key, value } of rows) {
      const [project = "", database = "", policy] = key.split(TEXT_END);
      yield { project, database, ids: [], [policy as IdPolicy]: Number(value) };
    }
  }
  for await (const rows of pagesOf(reader, RESERVED_IDS_TABLE, range)) {
    const runs: (UsedIds & { ids: number[] })[] = [];
    for (const { key } of rows) {
      const [project = "", database = ""] = key.split(TEXT_END, 2);
      if (runs.at(-1)?.project !== project || runs.at(-1)?.database !== database)
        runs.push({ project, database, ids: [] });
      runs.at(-1)!.ids.push(decodeInteger(key, Database.of(project, database).id.length));
    }
    yield* runs;
  }
}
