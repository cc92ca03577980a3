/** Items do not wait behind loads that have all been under way for this long. */
const SLOW_MS = 50;

export interface ConvoyLimits<T> {
  /** How many loads may be under way at once. */
  readonly width: number;
  /** How many, if all the others are slow. */
  readonly maxWidth?: number;
  /** What part of a load an item takes, from 0 to 1. */
  readonly share?: (item: T) => number;
}

export interface Ticket<T, R> {
  readonly item: T;
  resolve(result: R): void;
  reject(error: unknown): void;
}

/**
 * Sends items off in loads: at once while there is room, and otherwise together with all that have come meanwhile. So a
 * lone caller never waits, and many callers share round trips. A load always leaves after its items were added.
 */
export class Convoy<T, R> {
  readonly #waiting: Ticket<T, R>[] = [];
  /** When each load that is under way left, in order. */
  readonly #departures: number[] = [];
  #isDue = false;
  #timer: NodeJS.Timeout | undefined;

  /** `carry` settles the tickets that anyone waits for. If it throws, that rejects those which it has not settled. */
  constructor(
    private readonly carry: (load: readonly Ticket<T, R>[]) => Promise<void>,
    private readonly limits: ConvoyLimits<T>,
  ) {}

  add(item: T): Promise<R> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, resolve, reject });
      this.#dispatchSoon();
    });
  }

  /** Lets the promises that are ready run first, since they may add more. */
  #dispatchSoon(): void {
    if (this.#isDue || this.#waiting.length === 0) return;
    this.#isDue = true;
    process.nextTick(() => {
      this.#isDue = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    const { width, maxWidth = width } = this.limits;
    clearTimeout(this.#timer);
    while (this.#waiting.length > 0 && this.#departures.length < maxWidth) {
      const wait = this.#departures.length < width ? 0 : this.#departures.at(-1)! + SLOW_MS - performance.now();
      if (wait > 0) return void (this.#timer = setTimeout(() => this.#dispatch(), wait));
      void this.#send(this.#nextLoad());
    }
  }

  #nextLoad(): Ticket<T, R>[] {
    const { share } = this.limits;
    let taken = 0;
    const end = share ? this.#waiting.findIndex(({ item }, i) => (taken += share(item)) > 1 && i > 0) : -1;
    return this.#waiting.splice(0, end < 0 ? Infinity : end);
  }

  async #send(load: readonly Ticket<T, R>[]): Promise<void> {
    const departure = performance.now();
    this.#departures.push(departure);
    try {
      await this.carry(load);
    } catch (error) {
      for (const ticket of load) ticket.reject(error);
    }
    this.#departures.splice(this.#departures.indexOf(departure), 1);
    this.#dispatchSoon();
  }
}
