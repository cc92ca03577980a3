let offsetMs = performance.timeOrigin;

/** The wall clock in microseconds. `Date.now()` is too coarse, and `performance.now()` alone drifts away from it. */
export function wallMicros(): number {
  const elapsed = performance.now();
  const wall = Date.now();
  if (Math.abs(offsetMs + elapsed - (wall + 0.5)) > 1) offsetMs = wall - elapsed;
  return Math.floor((offsetMs + elapsed) * 1000);
}

/** Follows the wall clock, but never goes back. */
export class Clock {
  #latest = 0;

  /** No later `next()` gives this time or an earlier one. */
  now(): number {
    return this.advanceTo(wallMicros());
  }

  next(): number {
    return this.advanceTo(Math.max(wallMicros(), this.#latest + 1));
  }

  advanceTo(time: number): number {
    return (this.#latest = Math.max(this.#latest, time));
  }
}
