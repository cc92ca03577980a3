import { performance } from "node:perf_hooks";
import { wallMicros } from "../protocol/clock.js";

/** Smaller differences are the clocks' coarseness, and following them would reorder calls. */
const MAX_DRIFT_MS = 50;

let offset = performance.timeOrigin;
let nextCheck = 0;

/** Milliseconds since 1970, for the price of one clock. It catches up with a sleep or a reset within a second. */
export function now(): number {
  const elapsed = performance.now();
  if (elapsed > nextCheck) {
    nextCheck = elapsed + 1000;
    const actual = wallMicros() / 1000 - performance.now();
    if (Math.abs(actual - offset) > MAX_DRIFT_MS) offset = actual;
  }
  return offset + elapsed;
}
