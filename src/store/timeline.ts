import type { Clock } from "../protocol/clock.js";

/** The times that a store gives out. It follows the clock, but never goes back. */
export class Timeline {
  #latest = 0;

  constructor(private readonly clock: Clock) {}

  /** No later `next()` gives this time or an earlier one. */
  now(): number {
    return this.advanceTo(this.clock());
  }

  next(): number {
    return this.advanceTo(Math.max(this.clock(), this.#latest + 1));
  }

  advanceTo(time: number): number {
    return (this.#latest = Math.max(this.#latest, time));
  }
}
