// A task that is running is due again when its lease ends. Its dispatcher keeps moving that time ahead; if it dies,
// another finds the task due. Every write names the version that it replaces, so only one dispatcher gets a lease.
import { clearInterval, setInterval } from "node:timers";
import type { Setting } from "../setting.js";
import { laneStartOf } from "../slot.js";
import type { Replacement, StoredTask, Table } from "../table.js";
import { idOf, type Task } from "../task.js";
import { Loop } from "./loop.js";

export const INTERRUPTED = "Its dispatcher stopped during the attempt.";
export const LEASE = 5e6;
export const RENEWAL_INTERVAL = 1e6;
/** An attempt whose lease could not be renewed is stopped this long before it ends, since clocks differ. */
const MARGIN = 1e6;
const WATCH_MS = 250;
/** Attempts that end close together share a commit. */
const ENDING_SPACING_MS = 20;

export interface Lease {
  stored: StoredTask;
  /** Called if the task has been deleted or taken over, or may be at any moment. */
  onLost?: (reason: Error) => void;
  /** Set once the attempt is over. */
  ending?: { readonly next: Task | undefined; readonly done: () => void };
}

/** The leases that one dispatcher holds in one database. Their renewals and endings share commits. */
export class Leases {
  readonly #held = new Map<string, Lease>();
  readonly #loop: Loop;
  #watch: NodeJS.Timeout | undefined;
  /** When the commit that is in flight, or the series of those that failed, began. */
  #writingSince: number | undefined;

  /** @param note Takes each slot that this dispatcher will have to look at. */
  constructor(
    private readonly table: Table,
    private readonly setting: Setting,
    private readonly note: (slot: string) => void,
  ) {
    this.#loop = new Loop(() => this.#write(), setting);
  }

  /** Gives the leases that it got. */
  async claim(due: readonly StoredTask[]): Promise<Lease[]> {
    const now = this.setting.clock();
    // A lease of its own can look expired, after the process or the clock has jumped.
    const free = due.filter(({ task }) => !this.#held.has(idOf(task)));
    for (const { task, slot } of due) if (task.state !== "running" && this.#held.has(idOf(task))) this.note(slot);
    const results = await this.table
      .replace(free.map((stored) => [stored, begin(stored.task, now)]))
      .catch((error: unknown) => {
        // The commit may have been made all the same.
        for (const { task } of free) this.note(laneStartOf({ ...task, state: "running" }));
        throw error;
      });
    const leases = results.flatMap((stored) => (typeof stored === "object" ? [{ stored }] : []));
    for (const lease of leases) this.#held.set(idOf(lease.stored.task), lease);
    if (leases.length > 0 && !this.#watch) this.#startWatching();
    return leases;
  }

  /** Puts `next` in the task's place, unless the lease is lost. Resolves when that is done. */
  end(lease: Lease, next: Task | undefined): Promise<void> {
    if (this.#held.get(idOf(lease.stored.task)) !== lease) return Promise.resolve();
    this.#loop.wake(this.setting.manual ? 0 : ENDING_SPACING_MS);
    return new Promise((done) => (lease.ending = { next, done }));
  }

  /** Writes nothing more. The leases that are left run out. */
  async stop(): Promise<void> {
    await this.#loop.stop();
    for (const lease of this.#held.values()) this.#drop(lease, "The dispatcher has stopped.");
  }

  #startWatching(): void {
    this.#watch = setInterval(() => {
      const now = this.setting.clock();
      // A process that was only busy gets one try to renew, which shows whether the lease is still its own.
      const isStuck = performance.now() - (this.#writingSince ?? Infinity) > WATCH_MS;
      for (const lease of isStuck ? this.#held.values() : []) {
        if (lease.stored.task.due - MARGIN <= now) lease.onLost?.(new Error("The task's lease could not be renewed."));
      }
      this.#loop.wake();
    }, WATCH_MS).unref();
  }

  async #write(): Promise<number> {
    const now = this.setting.clock();
    const leases = [...this.#held.values()].filter(
      ({ ending, stored }) => ending || stored.task.due - LEASE + RENEWAL_INTERVAL <= now,
    );
    const endings = leases.map(({ ending }) => ending);
    const replacements = leases.map(({ stored, ending }): Replacement => [
      stored,
      ending ? ending.next : { ...stored.task, due: now + LEASE },
    ]);
    this.#writingSince ??= performance.now();
    const results = await this.table.replace(replacements).catch((error: unknown) => {
      // The commit may have been made all the same.
      for (const [, next] of replacements) if (next) this.note(laneStartOf(next));
      throw error;
    });
    this.#writingSince = undefined;
    leases.forEach((lease, i) => {
      const result = results[i];
      if (result === "changed") return this.#drop(lease, "The task was deleted, or taken over by another dispatcher.");
      if (!endings[i]) return void (lease.stored = result!);
      this.#drop(lease);
      if (result) this.note(result.slot);
    });
    return Infinity;
  }

  #drop(lease: Lease, cause?: string): void {
    this.#held.delete(idOf(lease.stored.task));
    if (cause) lease.onLost?.(new Error(cause));
    lease.ending?.done();
    if (this.#held.size > 0) return;
    clearInterval(this.#watch);
    this.#watch = undefined;
  }
}

function begin(task: Task, now: number): Task {
  const { state, eta, started = now } = task;
  const interrupted = { scheduled: eta, started, ended: now, error: INTERRUPTED };
  return {
    ...task,
    state: "running",
    due: now + LEASE,
    started: now,
    attempts: task.attempts + 1,
    firstAttempt: task.firstAttempt ?? { scheduled: eta, started: now },
    lastFailure: state === "running" ? interrupted : task.lastFailure,
  };
}
