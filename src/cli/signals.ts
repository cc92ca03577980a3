import { constants } from "node:os";

/** The exit status that shells report for a process that a signal ended. */
export function statusAfter(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}
