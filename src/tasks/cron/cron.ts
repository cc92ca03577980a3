// Each run of a job is a task named after the job and its time. Every server adds it, and the name lets one succeed.
import { Loop } from "../dispatch/loop.js";
import { TaskError } from "../errors.js";
import { keepFile } from "../files/keep-file.js";
import { createTask } from "../new-task.js";
import { KINDS } from "../records.js";
import type { Setting } from "../setting.js";
import type { TaskQueues } from "../task-queues.js";
import type { NewTask } from "../task.js";
import { CRON_FORMAT, type Job, readJobs } from "./cron-file.js";

/** A run that fell in a restart is made up for, if it is no later than this. */
const CATCH_UP = 600e6;

export class Cron {
  readonly #loop: Loop;
  #jobs: readonly Job[] = [];
  /** The runs up to this time have been added. */
  #covered: number;
  #isResumed = false;
  #stopWatching: (() => void) | undefined;

  constructor(
    private readonly queues: () => TaskQueues,
    private readonly setting: Setting,
  ) {
    this.#loop = new Loop(() => this.addRuns(), setting);
    this.#covered = setting.clock();
  }

  /** Throws a SetupError. */
  async start(path: string): Promise<void> {
    const { clock, targets, manual, log } = this.setting;
    const check = (task: NewTask): void => {
      createTask(task, clock());
      if (!manual) targets.resolve(task.url!, task.service);
    };
    this.#stopWatching = await keepFile(path, CRON_FORMAT, log, (root) => {
      this.#jobs = readJobs(root, check);
      if (manual) return;
      // The loop may have slept for days, and a new job has no runs in that time.
      this.#covered = Math.max(this.#covered, clock() - 1e6);
      this.#loop.wake();
    });
  }

  /** Gives the time of the next run. Of runs that were missed only the last is added, unless a test moves the clock. */
  async addRuns(): Promise<number> {
    const { clock, manual, log } = this.setting;
    const now = clock();
    if (!manual && !this.#isResumed) await this.#resume(now);
    const runs: NewTask[] = [];
    let next = Infinity;
    for (const { id, schedule, task } of this.#jobs) {
      const times: number[] = [];
      let time = this.#covered;
      while ((time = schedule(Math.floor(time / 1000)) * 1000) <= now) times.push(time);
      next = Math.min(next, time);
      for (const eta of manual ? times : times.slice(-1)) runs.push({ ...task, name: `${id}-${eta / 1e6}`, eta });
    }
    for (const result of await this.queues().intake.add(runs.sort((a, b) => a.eta! - b.eta!))) {
      if (result instanceof TaskError && result.status !== "ALREADY_EXISTS")
        log(`A cron job has not run. ${result.message}`);
    }
    this.#covered = Math.max(this.#covered, now);
    return next;
  }

  close(): Promise<void> {
    this.#stopWatching?.();
    return this.#loop.stop();
  }

  /** Looks back, but not to before cron first ran in this database. */
  async #resume(now: number): Promise<void> {
    const { table } = this.queues();
    let since = now;
    await table.updateRecord<{ since: number }>(KINDS.usage, "*cron", (record) => {
      since = record?.since ?? now;
      return { since };
    });
    this.#covered = Math.min(this.#covered, Math.max(since, now - CATCH_UP));
    this.#isResumed = true;
  }
}
