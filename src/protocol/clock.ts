/** Tells the time of day, in whole microseconds since 1970. Tests pass one that they can move. */
export type Clock = () => number;

let offsetMs = performance.timeOrigin;

/** The real time. `Date.now()` is too coarse, and `performance.now()` alone drifts away from it. */
export function wallMicros(): number {
  const elapsed = performance.now();
  const wall = Date.now();
  if (Math.abs(offsetMs + elapsed - (wall + 0.5)) > 1) offsetMs = wall - elapsed;
  return Math.floor((offsetMs + elapsed) * 1000);
}
