// Keeps history within its age and its size. A ledger divides history into slices, and the horizon moves past whole
// slices: first in the ledger, which readers check, and only then by deleting rows.
import { clearInterval, setInterval } from "node:timers";
import { setImmediate } from "node:timers/promises";
import { encodeInteger, NEXT } from "../data/ordering.js";
import { Partition } from "../data/partition.js";
import { CHANGE_TABLES, HISTORY_TABLE, replacedTable } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import { messageOf } from "../protocol/status.js";
import { getOne, withSnapshot, type Batch, type Reader, type Store } from "../store/store.js";
import { changesIn } from "./history.js";

const SLICES = 16;
/** Open transactions hold history beyond its size, but only up to this multiple. */
const PINNED_FACTOR = 4;
const [MIN_TICK_MS, MAX_TICK_MS] = [100, 60_000];
const STEP_ROWS = 256;
const STEP_PATHS = 1000;

interface Ledger {
  /** The earliest time that can be read. */
  horizon: number;
  /** Rows up to this time are gone. */
  swept: number;
  /** Oldest first. Each holds what was written since the one before. */
  slices: [end: number, bytes: number][];
}

export interface RetentionLimits {
  readonly seconds: number;
  readonly bytes: number;
}

async function readLedger(reader: Reader): Promise<Ledger> {
  const row = await getOne(reader, HISTORY_TABLE, "");
  return row === undefined ? { horizon: 0, swept: 0, slices: [] } : (JSON.parse(row) as Ledger);
}

/** Whether history reaches back to `time`. */
export async function isHeld(reader: Reader, time: number): Promise<boolean> {
  const row = await getOne(reader, HISTORY_TABLE, "horizon");
  return time >= Number(row ?? 0);
}

export class Retention {
  /** Bytes that are in no slice yet. An earlier run may have left some. */
  #unsliced: number;
  #trimming: Promise<void> | undefined;
  #closed = false;
  readonly #timer: NodeJS.Timeout;

  /** @param oldestNeeded The time of the oldest open transaction. */
  constructor(
    private readonly store: Store,
    readonly limits: RetentionLimits,
    private readonly oldestNeeded: (reader: Reader) => number | Promise<number>,
    private readonly log: (message: string) => void,
  ) {
    this.#unsliced = Number(store.durable);
    const tickMs = Math.min(Math.max((limits.seconds * 1000) / SLICES, MIN_TICK_MS), MAX_TICK_MS);
    this.#timer = setInterval(() => this.#trimInBackground(), tickMs).unref();
  }

  /** Takes account of history that has been written. */
  add(bytes: number): void {
    this.#unsliced += bytes;
    if (this.#isSliceFull) this.#trimInBackground();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    await this.#trimming;
  }

  get #isSliceFull(): boolean {
    return this.#unsliced > this.limits.bytes / SLICES;
  }

  #trimInBackground(): void {
    this.#trimming ??= this.#trim()
      .catch((error: unknown) => this.log(`Old history could not be removed: ${messageOf(error)}`))
      .finally(() => (this.#trimming = undefined));
  }

  async #trim(): Promise<void> {
    do {
      const bytes = this.#unsliced;
      const { swept, horizon } = await this.store.update((batch) => this.#moveHorizon(batch, bytes));
      this.#unsliced -= bytes;
      if (swept < horizon) await this.#sweep(swept, horizon);
    } while (this.#isSliceFull && !this.#closed);
  }

  async #moveHorizon(batch: Batch, bytes: number): Promise<Ledger> {
    const ledger = await readLedger(batch);
    const before = JSON.stringify(ledger);
    if (bytes > 0) ledger.slices.push([batch.time, bytes]);
    const needed = await this.oldestNeeded(batch);
    let total = ledger.slices.reduce((sum, [, size]) => sum + size, 0);
    for (const [end, size] of [...ledger.slices]) {
      const isDue = end < batch.time - this.limits.seconds * 1e6 || total > this.limits.bytes;
      if (!isDue || (end > needed && total <= PINNED_FACTOR * this.limits.bytes)) break;
      ledger.slices.shift();
      ledger.horizon = end;
      total -= size;
    }
    if (JSON.stringify(ledger) !== before) writeLedger(batch, ledger);
    return ledger;
  }

  async #sweep(swept: number, horizon: number): Promise<void> {
    const nextTable = (from: Bytes): Promise<Bytes | undefined> =>
      withSnapshot(this.store, (snapshot) => snapshot.nextTable(from));
    for (let table = await nextTable(CHANGE_TABLES); table; table = await nextTable(`${table}\x01`)) {
      const name = table;
      // Starting where the last sweep ended spares LevelDB a walk over deleted rows.
      for (let from: Bytes | undefined = encodeInteger(swept + 1); from !== undefined;) {
        if (this.#closed) return;
        const start: Bytes = from;
        // No commit touches rows this old, so a step holds only a row that keeps out other servers' sweeps.
        from = await this.store.update(
          (batch) => sweepStep(batch, name, start, horizon),
          () => ({ rows: [{ table: name, key: "" }] }),
        );
        // Behind a flood of writes, catching up comes before being polite.
        if (this.#unsliced < this.limits.bytes / 4) await setImmediate();
      }
    }
    await this.store.update(async (batch) => {
      const ledger = await readLedger(batch);
      if (ledger.horizon === horizon) writeLedger(batch, { ...ledger, swept: horizon });
    });
  }
}

/** The horizon also has a row of its own, which is cheap to read. */
function writeLedger(batch: Batch, ledger: Ledger): void {
  batch.put(HISTORY_TABLE, "", JSON.stringify(ledger));
  batch.put(HISTORY_TABLE, "horizon", String(ledger.horizon));
}

/** Gives the key to go on from, if there may be more. */
async function sweepStep(batch: Batch, table: Bytes, from: Bytes, horizon: number): Promise<Bytes | undefined> {
  const replaced = replacedTable(Partition.decode(table.slice(CHANGE_TABLES.length)));
  const rows = await batch.scan(table, { from, to: encodeInteger(horizon + 1) }, STEP_ROWS);
  let paths = 0;
  for (const row of rows) {
    batch.delete(table, row.key);
    for (const [, key] of changesIn(row)) {
      if (key !== undefined) batch.delete(replaced, key);
      paths++;
    }
    if (paths >= STEP_PATHS) return row.key + NEXT;
  }
  return rows.length === STEP_ROWS ? rows.at(-1)!.key + NEXT : undefined;
}
