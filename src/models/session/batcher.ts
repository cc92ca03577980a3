// Turns operations that are started together into one call.
//
// A batch goes out once the microtasks that were pending at its first operation have drained. So it takes in whatever
// the program can start without waiting for I/O, and never waits for a timer.
import { MAX_REQUEST_BYTES } from "../../protocol/datastore.js";
import { StatusError } from "../../protocol/status.js";

/** Taken now, since a test's fake timers may replace it later. */
const nextTick = process.nextTick.bind(process);

/** Leaves room for what surrounds the items. */
const MAX_BATCH_BYTES = MAX_REQUEST_BYTES - 64 * 1024;
/** More would only hold more requests in memory at once. */
const MAX_BATCHES_IN_FLIGHT = 8;

export interface Job<Item, Result> {
  readonly item: Item;
  readonly bytes: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Each job gets a refusal of its own, since its caller's frames will be added to it. */
export function rejectAll(jobs: readonly Job<unknown, never>[], error: unknown): void {
  jobs.forEach((job, i) => job.reject(i > 0 && error instanceof StatusError ? copyOf(error) : error));
}

function copyOf(error: StatusError): StatusError {
  const copy = new StatusError(error.status, error.message, "cause" in error ? { cause: error.cause } : undefined);
  return Object.assign(Object.setPrototypeOf(copy, Object.getPrototypeOf(error) as object) as StatusError, error, {
    stack: error.stack,
  });
}

export class Batcher<Item, Result> {
  #waiting: Job<Item, Result>[] = [];
  #isScheduled = false;
  #inFlight = 0;

  /** `send` settles every job. If it throws, so do the jobs that it has not settled. */
  constructor(
    private readonly maxItems: number,
    private readonly send: (jobs: readonly Job<Item, Result>[]) => Promise<void>,
  ) {}

  add(item: Item, bytes: number): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, bytes, resolve, reject });
      if (this.#isScheduled) return;
      this.#isScheduled = true;
      void Promise.resolve().then(() =>
        nextTick(() => {
          this.#isScheduled = false;
          this.#flush();
        }),
      );
    });
  }

  #flush(): void {
    while (this.#waiting.length > 0 && this.#inFlight < MAX_BATCHES_IN_FLIGHT) void this.#run(this.#take());
  }

  #take(): Job<Item, Result>[] {
    const waiting = this.#waiting;
    const most = Math.min(waiting.length, this.maxItems);
    let count = 1;
    for (let bytes = waiting[0]!.bytes; count < most && (bytes += waiting[count]!.bytes) <= MAX_BATCH_BYTES;) count++;
    return waiting.splice(0, count);
  }

  async #run(jobs: readonly Job<Item, Result>[]): Promise<void> {
    this.#inFlight++;
    try {
      await this.send(jobs);
    } catch (error) {
      rejectAll(jobs, error);
    }
    this.#inFlight--;
    if (!this.#isScheduled) this.#flush();
  }
}
