import { resolve, sep } from "node:path";
import { invalidArgument, type StatusError } from "../../protocol/status.js";

/** An export is written inside a folder of this name, and moves out of it when it is whole. */
export const UNFINISHED = "UNFINISHED-EXPORT";

export function unfinished(folder: string): StatusError {
  return invalidArgument(`${folder} holds an export that is still being written, or was never finished.`);
}

/** Refuses a path that leads into such a folder. */
export function checkFinished(path: string): void {
  const [folder, ...inside] = `${resolve(path)}${sep}`.split(`${sep}${UNFINISHED}${sep}`);
  if (inside.length > 0) throw unfinished(folder!);
}
