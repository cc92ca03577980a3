import { setTimeout as sleep } from "node:timers/promises";
import type { IndexSummary } from "../../../server/admin/overview.js";
import { writeLines } from "../../output.js";
import type { Remote } from "../remote.js";
import { fetchIndexes, nameOf, stateOf } from "./overview.js";

const POLL_MS = 200;
/** How often progress is shown where it cannot be redrawn, as in a log. */
const LOG_INTERVAL_MS = 5000;

/**
 * Shows progress on stderr until each of the indexes is ready or gone. `onSettled` gets each as it was given, with
 * whether it is ready.
 */
export async function waitUntilSettled<Index extends { readonly id: string }>(
  remote: Remote,
  indexes: readonly Index[],
  onSettled: (index: Index, isReady: boolean) => void,
): Promise<void> {
  const { stderr } = process;
  const pending = new Set(indexes);
  let nextLog = performance.now() + POLL_MS;
  while (pending.size > 0) {
    const current = new Map((await fetchIndexes(remote).finally(clearLine)).indexes.map((index) => [index.id, index]));
    const busy: IndexSummary[] = [];
    for (const index of pending) {
      const summary = current.get(index.id);
      if (summary && summary.state !== "ready") busy.push(summary);
      else if (pending.delete(index)) onSettled(index, summary !== undefined);
    }
    const [first] = busy;
    if (!first) return;
    if (stderr.isTTY) {
      const line = `${stateOf(first)}: ${nameOf(first)}${busy.length > 1 ? `, and ${busy.length - 1} more` : ""}`;
      // With wrapping off, a long line stays the one line that is cleared.
      stderr.write(`\x1b[?7l${line}\x1b[?7h`);
    } else if (performance.now() >= nextLog) {
      writeLines(
        stderr,
        busy.map((index) => `${nameOf(index)}: ${stateOf(index)}`),
      );
      nextLog = performance.now() + LOG_INTERVAL_MS;
    }
    await sleep(POLL_MS);
  }
}

function clearLine(): void {
  if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
}
