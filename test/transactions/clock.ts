import { onTestFinished, vi } from "vitest";

/** Moves the wall clock of this process, and so of its servers, for the rest of the test. */
export function shiftWallClock(seconds) {
  shift(Date, seconds);
}

/** Makes it seem to this process that time has passed. Timers are not hurried. */
export function skipTime(seconds) {
  shift(Date, seconds);
  shift(performance, seconds);
}

function shift(clock, seconds) {
  const now = (vi.isMockFunction(clock.now) ? clock.now.getMockImplementation() : clock.now).bind(clock);
  const spy = vi.spyOn(clock, "now").mockImplementation(() => now() + seconds * 1000);
  onTestFinished(() => spy.mockRestore());
}
