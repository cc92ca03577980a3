import { StatusError } from "../../protocol/status.js";
import type { Snapshot } from "../store.js";

/** A snapshot that outlives calls, and so may be ended under its reader: by a close, or by recovery from a disk failure. */
export function pinned(snapshot: Snapshot, close: () => void): Snapshot {
  async function read<T>(reading: () => Promise<T>): Promise<T> {
    try {
      return await reading();
    } catch (error) {
      if (!(error as NodeJS.ErrnoException).code?.endsWith("_NOT_OPEN")) throw error;
      throw new StatusError("UNAVAILABLE", "The store was closed or reopened, which ended the snapshot.", {
        cause: error,
      });
    }
  }
  return {
    time: snapshot.time,
    seekCost: snapshot.seekCost,
    get: (...args) => read(() => snapshot.get(...args)),
    scan: (...args) => read(() => snapshot.scan(...args)),
    nextTable: (from) => read(() => snapshot.nextTable(from)),
    close,
  };
}
