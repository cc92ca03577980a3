// Runs one database's tasks. It is told the slot of each task that this process writes or sees committed, so when no
// other process writes, it reads the database once and then sleeps until something is due.
import type { Directory } from "../directory.js";
import { isDispatching } from "../queue.js";
import type { Setting } from "../setting.js";
import { END, type Lane, laneOf, positionAt, prefixOf, TOMBSTONES } from "../slot.js";
import { readTask, type StoredTask, type Table } from "../table.js";
import { idOf } from "../task.js";
import { Attempts, type Report } from "./attempts.js";
import { LaneReader } from "./lane-reader.js";
import { Leases } from "./leases.js";
import { Loop } from "./loop.js";
import { FIRST_LIVE_SLOT, Poller } from "./poller.js";
import { type DispatchParts, QueueRunner } from "./queue-runner.js";

const POLL_INTERVAL = 1e6;
const BATCH = 100;
/** Tasks that keep adding tasks would never let `runDue` end. */
const MAX_MANUAL_RUNS = 10_000;

export class Dispatcher {
  readonly #parts: DispatchParts;
  readonly #runners = new Map<string, QueueRunner>();
  readonly #tombstones: LaneReader;
  readonly #poller: Poller;
  readonly #loop: Loop;
  #nextPoll = 0;
  #mustRepublish = false;
  #isClosed = false;
  #hasWarned = false;

  /** @param beforePoll Turns into tasks what was written with no Kindred server to do so. */
  constructor(
    table: Table,
    directory: Directory,
    private readonly setting: Setting,
    private readonly beforePoll: () => Promise<void>,
  ) {
    const leases = new Leases(table, setting, (slot) => this.note(slot));
    this.#parts = { table, directory, setting, leases, attempts: new Attempts(leases, setting) };
    this.#tombstones = new LaneReader(TOMBSTONES, table, setting.log);
    this.#poller = new Poller(table);
    this.#loop = new Loop(() => this.#step(), setting);
  }

  /** Looks at all tasks afresh: at the start, and when the queues or the handlers have changed. */
  refresh(): void {
    this.#mustRepublish = true;
    this.#poller.restart();
    this.poll();
    for (const runner of this.#runners.values()) runner.wake();
  }

  /** Looks for what other processes have added or left behind. */
  poll(): void {
    if (this.setting.manual) return;
    this.#nextPoll = 0;
    this.#loop.wake();
  }

  /** A task has been committed at this slot. */
  note(slot: string): void {
    if (this.setting.shared && slot >= FIRST_LIVE_SLOT) this.#poller.noteUse(slot, this.setting.clock());
    this.#route(slot);
  }

  /** Runs what is due, and what that adds, one task at a time and each at most once. Only a pause holds a task back. */
  async runDue(): Promise<Report[]> {
    const { directory, leases, attempts } = this.#parts;
    const reports = new Map<string, Report>();
    await this.beforePoll();
    for (let due; (due = (await this.#allDue()).filter(({ task }) => !reports.has(idOf(task)))).length > 0;) {
      for (const stored of due) {
        if (reports.size === MAX_MANUAL_RUNS) {
          throw new Error(`${MAX_MANUAL_RUNS} tasks have run and more are due. Does ${stored.task.queue} feed itself?`);
        }
        const [lease] = await leases.claim([stored]);
        if (!lease) continue;
        const report = await attempts.run(lease, await directory.get(stored.task.queue, stored.task.handler));
        await report.stored;
        reports.set(idOf(stored.task), report);
      }
    }
    return [...reports.values()];
  }

  /** @param isErased Whether the tasks are gone, so that there is nothing to wait for or to give back. */
  async close(isErased: boolean): Promise<void> {
    this.#isClosed = true;
    await Promise.all([this.#loop, ...this.#runners.values()].map((loop) => loop.stop()));
    if (!isErased) await this.#parts.attempts.close();
    await this.#parts.leases.stop();
  }

  #route(slot: string, isHead?: boolean): void {
    if (this.setting.manual || this.#isClosed) return;
    const lane = laneOf(slot);
    if (lane.state === "tombstone") {
      const before = this.#tombstones.nextTime;
      this.#tombstones.note(slot, isHead);
      if (this.#tombstones.nextTime < before) this.#loop.wake();
    } else if (this.#runs(lane)) {
      if (!this.#runners.has(lane.queue)) {
        // A server leaves its queue file in the database only with the first task, so an earlier look has missed it.
        this.#parts.directory.catchUp();
        this.#runners.set(lane.queue, new QueueRunner(lane.queue, this.#parts));
      }
      this.#runners.get(lane.queue)!.note(slot, isHead);
    }
  }

  #runs({ state, handler, isPath }: Lane): boolean {
    const { handlers, send, targets, log } = this.setting;
    if (state !== "pending" && state !== "running" && state !== "forced") return false;
    if (handler !== "") return handlers?.has(handler, this.#parts.table.partition) ?? false;
    if (!send || !isPath || targets.hasServices) return send !== undefined;
    if (!this.#hasWarned) log("Tasks are waiting for a place to go. Start with --task-target URL to have them sent.");
    this.#hasWarned = true;
    return false;
  }

  async #step(): Promise<number> {
    const { table, directory } = this.#parts;
    const now = this.setting.clock();
    if (now >= this.#nextPoll) {
      // A server sends what is added through it, so it polls only to take over, and is told when (see discovery.ts).
      const { shared, remote, handlers } = this.setting;
      this.#nextPoll = remote || (shared && handlers) ? now + POLL_INTERVAL : Infinity;
      const mustRepublish = this.#mustRepublish;
      this.#mustRepublish = false;
      try {
        if (mustRepublish) await directory.republish();
        await this.beforePoll();
        for (const head of await this.#poller.poll(now)) this.#route(head, true);
      } catch (error) {
        this.#nextPoll = 0;
        this.#mustRepublish ||= mustRepublish;
        throw error;
      }
    }
    const expired = await this.#tombstones.take(now, BATCH);
    await table.replace(expired.map((stored) => [stored, undefined])).catch((error: unknown) => {
      this.#tombstones.note(expired[0]!.slot);
      throw error;
    });
    return Math.min(this.#nextPoll, this.#tombstones.nextTime);
  }

  /** In the order of their times. */
  async #allDue(): Promise<StoredTask[]> {
    const { table, directory } = this.#parts;
    const now = this.setting.clock();
    const due: StoredTask[] = [];
    for (const lane of (await table.heads(FIRST_LIVE_SLOT, END)).map(laneOf)) {
      if (!this.#runs(lane)) continue;
      if (lane.state !== "forced" && !isDispatching(await directory.get(lane.queue, lane.handler))) continue;
      const prefix = prefixOf(lane);
      const { results } = await table.scan(prefix, positionAt(prefix, now + 1), MAX_MANUAL_RUNS + 1);
      due.push(...results.map(readTask));
    }
    const order = ({ slot }: StoredTask): string => slot.slice(slot.lastIndexOf("/"));
    return due.sort((a, b) => (order(a) < order(b) ? -1 : 1));
  }
}
