// Reads and changes the tasks of a queue in bulk, by their slots.
import { setImmediate } from "node:timers/promises";
import { type Queue, tombstoneSeconds } from "./queue.js";
import { END, type Lane, laneOf, timeOf } from "./slot.js";
import { readTask, type Replacement, type StoredTask, type Table } from "./table.js";
import { remainsOf, type State } from "./task.js";

type LiveState = Exclude<State, "tombstone">;

/** In the order of their slots. */
export const LIVE_STATES: readonly LiveState[] = ["failed", "forced", "pending", "running"];
export const PAGE = 200;

export interface QueueStatistics {
  /** Waiting for their time, for their turn or for a retry. */
  readonly pending: number;
  readonly running: number;
  /** Out of retries. */
  readonly failed: number;
  /** When the first pending task is or was due. */
  readonly oldestDue: number | undefined;
}

export class Backlog {
  /** @param note Tells the dispatcher of a task's new slot. */
  constructor(
    private readonly table: Table,
    private readonly note: (slot: string) => void,
  ) {}

  async statistics(name: string, max: number): Promise<QueueStatistics> {
    const [failed, forced, pending, running] = await Promise.all(
      LIVE_STATES.map((state) => this.table.count(...rangeOf(state, name), max)),
    );
    const times = (await this.table.heads(...rangeOf("pending", name))).map(timeOf);
    const oldestDue = times.length > 0 ? Math.min(...times) : undefined;
    return { pending: Math.min(pending! + forced!, max), running: running!, failed: failed!, oldestDue };
  }

  /** Those that have tasks, of one queue or of all. */
  async lanes(queue?: string): Promise<Lane[]> {
    const heads = await Promise.all(LIVE_STATES.map((state) => this.table.heads(...rangeOf(state, queue))));
    return heads.flat().map(laneOf);
  }

  async page(
    queue: string,
    states: readonly LiveState[],
    limit: number,
    after: string,
  ): Promise<{ stored: StoredTask[]; next?: string }> {
    const stored: StoredTask[] = [];
    for (const state of LIVE_STATES.filter((state) => states.includes(state))) {
      const [from, to] = rangeOf(state, queue);
      if (after >= to) continue;
      const { results, more } = await this.table.scan(after < from ? from : `${after} `, to, limit - stored.length);
      stored.push(...results.map(readTask));
      if (stored.length === limit || more === "unfinished") return { stored, next: stored.at(-1)!.slot };
    }
    return { stored };
  }

  /** Gives how many tasks it changed. */
  async changeAll(
    queue: string,
    states: readonly LiveState[],
    change: (stored: StoredTask) => Replacement[],
  ): Promise<number> {
    let count = 0;
    for (let after: string | undefined = ""; after !== undefined;) {
      const { stored, next }: { stored: StoredTask[]; next?: string } = await this.page(queue, states, PAGE, after);
      count += await this.replace(stored.flatMap(change));
      after = next;
      // Calls to an engine in this process never wait, and would keep all others waiting.
      await setImmediate();
    }
    return count;
  }

  /** Those that were added up to `now`. */
  async removeAll(queue: Queue, now: number): Promise<void> {
    const until = now + tombstoneSeconds(queue) * 1e6;
    // A task whose attempt ends meanwhile moves back to where a pass has already been.
    for (let found = true; found;) {
      found = false;
      await this.changeAll(queue.name, LIVE_STATES, (stored) => {
        if (stored.task.created > now) return [];
        found = true;
        return [[stored, remainsOf(stored.task, until)]];
      });
    }
  }

  /** Gives how many it made. */
  async replace(replacements: readonly Replacement[]): Promise<number> {
    const made = (await this.table.replace(replacements)).filter((result) => result !== "changed");
    for (const stored of made) if (stored) this.note(stored.slot);
    return made.length;
  }
}

function rangeOf(state: State, queue: string | undefined): [from: string, to: string] {
  const prefix = queue === undefined ? `${state}/` : `${state}/${queue}/`;
  return [prefix, prefix + END];
}
