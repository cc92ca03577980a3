// Gets requests' reports to Kindred after the responses have gone. A report that cannot be delivered is dropped.
import { detached } from "../../models/scope.js";
import { MAX_REPORTS } from "../limits.js";
import type { AppReport } from "../record.js";

/** Under load, reports travel together at this interval. */
const INTERVAL_MS = 25;
/** How long to leave alone a server that turns reports down, such as another emulator. */
const PAUSE_MS = 60_000;
/** How long closing waits for the last reports. */
const PATIENCE_MS = 1000;

/** Gives false if reports are unwelcome. */
export type Deliver = (reports: AppReport[]) => Promise<boolean>;

export class Reporter {
  #waiting: (() => AppReport)[] = [];
  #timer: NodeJS.Timeout | undefined;
  #sending: Promise<void> | undefined;
  #notBefore = 0;
  #pausedUntil = 0;

  constructor(private readonly deliver: Deliver) {}

  /** Whether there is any point in collecting a report. */
  get isListening(): boolean {
    return performance.now() >= this.#pausedUntil;
  }

  add(report: () => AppReport): void {
    if (!this.isListening || this.#waiting.length >= MAX_REPORTS) return;
    this.#waiting.push(report);
    this.#schedule();
  }

  /** Sends what is waiting, and takes no more. */
  async close(): Promise<void> {
    this.#pausedUntil = Infinity;
    clearTimeout(this.#timer);
    if (!this.#sending && this.#waiting.length === 0) return;
    let timer: NodeJS.Timeout | undefined;
    const patience = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
    await Promise.race([Promise.all([this.#sending, this.#send()]), patience]);
    clearTimeout(timer);
  }

  #schedule(): void {
    if (this.#timer || this.#sending || this.#waiting.length === 0) return;
    const start = (): void => {
      this.#timer = undefined;
      this.#notBefore = performance.now() + INTERVAL_MS;
      this.#sending = this.#send().then(() => {
        this.#sending = undefined;
        this.#schedule();
      });
    };
    this.#timer = detached(() => setTimeout(start, Math.max(this.#notBefore - performance.now(), 0)).unref());
  }

  async #send(): Promise<void> {
    const waiting = this.#waiting;
    this.#waiting = [];
    try {
      if (waiting.length === 0 || (await this.deliver(waiting.map((report) => report())))) return;
      this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + PAUSE_MS);
      this.#waiting = [];
    } catch {
      // The application hears of a server that is away from its own calls.
    }
  }
}
