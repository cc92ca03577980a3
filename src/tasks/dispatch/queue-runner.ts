// Starts one queue's tasks as they fall due, within its limits.
import type { Directory } from "../directory.js";
import { isDispatching, type Queue } from "../queue.js";
import type { Setting } from "../setting.js";
import { laneOf, prefixOf } from "../slot.js";
import type { Table } from "../table.js";
import { isAppEngineStyle } from "../task.js";
import type { Attempts } from "./attempts.js";
import { LaneReader } from "./lane-reader.js";
import type { Lease, Leases } from "./leases.js";
import { Limits } from "./limits.js";
import { Loop } from "./loop.js";

/** Tasks claimed in one commit. More would hold up other calls, and gain little. */
const BATCH = 100;
/** While tasks arrive several at a time, those of this long share a claim. A lone one never waits. */
const BUSY_SPACING_MS = 5;
/** A task whose dispatcher died goes ahead of the backlog. */
const URGENCY = ["forced", "running", "pending"];
/** How often to look whether another process has resumed a queue. */
const PAUSED_INTERVAL = 1e6;

export interface DispatchParts {
  readonly table: Table;
  readonly directory: Directory;
  readonly leases: Leases;
  readonly attempts: Attempts;
  readonly setting: Setting;
}

export class QueueRunner {
  readonly #readers = new Map<string, LaneReader>();
  readonly #limits: Limits;
  readonly #loop: Loop;
  #running = 0;
  /** Whether a lane waits for an attempt to end. */
  #isFull = false;
  #spacingMs = 0;

  constructor(
    private readonly name: string,
    private readonly parts: DispatchParts,
  ) {
    this.#limits = new Limits(parts.table, parts.setting);
    this.#loop = new Loop(() => this.#step(), parts.setting);
  }

  note(slot: string, isHead?: boolean): void {
    const lane = laneOf(slot);
    const prefix = prefixOf(lane);
    if (!this.#readers.has(prefix))
      this.#readers.set(prefix, new LaneReader(lane, this.parts.table, this.parts.setting.log));
    this.#readers.get(prefix)!.note(slot, isHead);
    this.#loop.wake(this.#spacingMs);
  }

  wake(): void {
    this.#loop.wake();
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  async #step(): Promise<number> {
    const { directory, setting } = this.parts;
    const urgency = ({ lane }: LaneReader): number => URGENCY.indexOf(lane.state);
    const readers = [...this.#readers.values()]
      .filter(({ nextTime }) => nextTime < Infinity)
      .sort((a, b) => urgency(a) - urgency(b) || a.nextTime - b.nextTime);
    // A pause through one server holds at once for all. A client goes by its cache, since its queries may be billed.
    if (!setting.remote) directory.catchUp();
    let next = Infinity;
    this.#isFull = false;
    for (const reader of readers) {
      const isDue = reader.nextTime <= setting.clock();
      const queue = isDue ? await directory.get(this.name, reader.lane.handler) : undefined;
      next = Math.min(next, queue ? await this.#serve(reader, queue) : reader.nextTime);
    }
    // The next claim tells the other dispatchers as much.
    if (next <= setting.clock()) return next;
    const report = await this.#limits.report(this.#running);
    return Math.min(next, report);
  }

  /** Gives the time at which the lane is worth another look. */
  async #serve(reader: LaneReader, queue: Queue): Promise<number> {
    const { leases, setting } = this.parts;
    const isForced = reader.lane.state === "forced";
    if (!isForced && !isDispatching(queue)) return setting.shared ? setting.clock() + PAUSED_INTERVAL : Infinity;
    const room = Math.min(isForced ? Infinity : this.#limits.room(queue, this.#running), BATCH);
    const due = room > 0 ? await reader.take(setting.clock(), room) : [];
    if (due[0]) {
      this.#spacingMs = due.length > 1 ? BUSY_SPACING_MS : 0;
      try {
        const granted = isForced ? due.length : await this.#limits.take(queue, due.length, this.#running);
        if (due[granted]) reader.note(due[granted].slot);
        for (const lease of await leases.claim(due.slice(0, granted))) void this.#run(lease, queue);
      } catch (error) {
        reader.note(due[0].slot);
        throw error;
      }
    }
    const nextRoom = isForced ? 0 : this.#limits.nextRoom(queue, this.#running);
    this.#isFull ||= nextRoom === Infinity;
    return Math.max(reader.nextTime, nextRoom);
  }

  async #run(lease: Lease, queue: Queue): Promise<void> {
    const { attempts, setting } = this.parts;
    this.#running++;
    setting.counts.running++;
    const { task, outcome } = await attempts.run(lease, queue);
    this.#running--;
    setting.counts.running--;
    setting.counts[outcome.error === undefined ? "succeeded" : "failed"]++;
    if (outcome.retryAfterSeconds && !isAppEngineStyle(task)) {
      this.#limits.holdUntil(setting.clock() + outcome.retryAfterSeconds * 1e6);
    }
    if (this.#isFull || setting.shared) this.wake();
  }
}
