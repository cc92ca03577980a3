import { statSync } from "node:fs";
import { clearInterval, setInterval } from "node:timers";
import { messageOf } from "../../protocol/status.js";
import { generatedPathOf } from "./paths.js";

const POLL_MS = 200;

/**
 * Calls `onChange` within half a second of any edit, creation or removal that follows this call, until the function
 * that it returns is called. It does not keep the process alive.
 *
 * It polls, since file events miss folders that do not exist yet and do not cross a container's bind mounts. A change
 * counts once two polls agree on it, so that a file is not read in the middle of being saved.
 */
export function watchFiles(paths: readonly string[], onChange: () => void): () => void {
  const poll = (): string => paths.map(versionOf).join();
  let reported = poll();
  let previous = reported;
  const timer = setInterval(() => {
    const current = poll();
    const settled = current === previous;
    previous = current;
    if (settled && current !== reported) {
      reported = current;
      onChange();
    }
  }, POLL_MS).unref();
  return () => clearInterval(timer);
}

/** As `watchFiles`, for an index file and the one that holds its generated entries. */
export function watchIndexFile(path: string, onChange: () => void): () => void {
  return watchFiles([...new Set([path, generatedPathOf(path)])], onChange);
}

function versionOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "missing";
  } catch (error) {
    return messageOf(error);
  }
}
