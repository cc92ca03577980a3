const BURST_SECONDS = 10;

/** A token bucket. */
export class Allowance {
  #left = Infinity;
  #countedAt = 0;

  constructor(private readonly perSecond: number) {}

  /** Takes all of them, or none. */
  take(count: number): boolean {
    const now = performance.now();
    const earned = ((now - this.#countedAt) / 1000) * this.perSecond;
    this.#left = Math.min(this.#left + earned, BURST_SECONDS * this.perSecond);
    this.#countedAt = now;
    if (this.#left < count) return false;
    this.#left -= count;
    return true;
  }
}
