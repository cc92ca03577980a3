// Not the global timers, which a user's test may have stopped.
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { messageOf } from "../../protocol/status.js";
import type { Setting } from "../setting.js";

/** Timers do not follow a clock that jumps, so a long wait looks at it this often. */
const MAX_SLEEP_MS = 1000;
const FIRST_ERROR_DELAY_MS = 100;
const MAX_ERROR_DELAY_MS = 5000;

/** Runs a step again and again, never twice at once, and keeps the process alive only when it has been woken. */
export class Loop {
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  /** These two are in the terms of `performance.now()`. */
  #lastStart = 0;
  #wanted = Infinity;
  #isStopped = false;
  #errorDelayMs = 0;

  /** @param step Gives the time at which it wants to run next. If it throws, it runs again after a growing delay. */
  constructor(
    private readonly step: () => Promise<number>,
    private readonly setting: Pick<Setting, "clock" | "log" | "background">,
  ) {}

  /** Has the step run soon, after the one in progress. With `spacingMs`, not until that long after the last one began. */
  wake(spacingMs = 0): void {
    const wanted = this.#lastStart + spacingMs;
    if (wanted >= this.#wanted) return;
    this.#wanted = wanted;
    if (!this.#running && !this.#isStopped && this.#errorDelayMs === 0) this.#startWhenWanted();
  }

  /** Resolves when the step in progress has ended. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #start(): void {
    clearTimeout(this.#timer);
    this.#running = this.setting.background.runInAsyncScope(() => this.#run());
  }

  async #run(): Promise<void> {
    // Wake-ups of one turn share a step, and other calls get their turn between steps.
    await new Promise(setImmediate);
    this.#lastStart = performance.now();
    this.#wanted = Infinity;
    let next = Infinity;
    try {
      if (!this.#isStopped) next = await this.step();
      this.#errorDelayMs = 0;
    } catch (error) {
      if (this.#errorDelayMs === 0 && !this.#isStopped) this.setting.log(`Tasks are held up: ${messageOf(error)}`);
      this.#errorDelayMs = Math.min(this.#errorDelayMs * 2 || FIRST_ERROR_DELAY_MS, MAX_ERROR_DELAY_MS);
    }
    this.#running = undefined;
    if (this.#isStopped) return;
    if (this.#errorDelayMs > 0) this.#timer = setTimeout(() => this.#start(), this.#errorDelayMs).unref();
    else if (this.#wanted < Infinity && next > this.setting.clock()) this.#startWhenWanted();
    else this.#sleepUntil(next);
  }

  #startWhenWanted(): void {
    const ms = this.#wanted - performance.now();
    clearTimeout(this.#timer);
    if (ms > 0) this.#timer = setTimeout(() => this.#start(), ms);
    else this.#start();
  }

  #sleepUntil(time: number): void {
    const ms = (time - this.setting.clock()) / 1000;
    if (ms <= 0) this.#start();
    else if (ms < Infinity) this.#timer = setTimeout(() => this.#sleepUntil(time), Math.min(ms, MAX_SLEEP_MS)).unref();
  }
}
