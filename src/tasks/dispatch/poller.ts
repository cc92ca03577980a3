import { END, laneOf, positionAt, prefixOf, timeOf } from "../slot.js";
import type { Table } from "../table.js";

/** Failed tasks sort before this, and need no dispatcher. */
export const FIRST_LIVE_SLOT = "forced/";

/** A poll sees a task that is committed up to this long after the time it was given. */
const LATENESS = 10e6;
/** Every so often a poll starts from the beginning, for those that came later still. */
const FULL_POLL_INTERVAL = 30e6;
/** A lane costs each poll a query, for this long after its last task. */
const MEMORY = 300e6;

/** Finds the tasks that other processes have added or left behind. An idle database costs one query a poll. */
export class Poller {
  /** The lanes that may begin with many deleted rows, and when each was last in use. */
  readonly #used = new Map<string, number>();
  #lastPoll = 0;
  #lastFullPoll = -Infinity;

  constructor(private readonly table: Table) {}

  noteUse(slot: string, now: number): void {
    this.#used.set(prefixOf(laneOf(slot)), now);
  }

  /** The first slot of each lane, but for those that earlier polls gave. */
  async poll(now: number): Promise<string[]> {
    const isFull = now - this.#lastFullPoll >= FULL_POLL_INTERVAL;
    for (const [prefix, time] of this.#used) if (now - time > MEMORY) this.#used.delete(prefix);
    const heads: string[] = [];
    let from = FIRST_LIVE_SLOT;
    for (const prefix of isFull ? [] : [...this.#used.keys()].sort()) {
      heads.push(...(await this.table.heads(from, prefix)));
      from = positionAt(prefix, Math.max(this.#lastPoll - LATENESS, 0));
    }
    heads.push(...(await this.table.heads(from, END)));
    this.#lastPoll = now;
    if (isFull) this.#lastFullPoll = now;
    for (const head of heads) if (timeOf(head) <= now) this.noteUse(head, now);
    return heads;
  }

  /** The next poll starts from the beginning. */
  restart(): void {
    this.#lastFullPoll = -Infinity;
  }
}
