import type { Bytes } from "../../protocol/bytes.js";
import type { Group } from "./group.js";
import { levelKey, type Level } from "./level-reader.js";

const MIN_DELETED_ROWS = 5000;
const QUIET_MS = 500;
/** A range that is larger than this for each row deleted from it is mostly alive, and not worth rewriting. */
const MAX_BYTES_PER_DELETED_ROW = 4096;

interface Deletions {
  /** Rows deleted less rows written. */
  count: number;
  first: Bytes;
  last: Bytes;
}

/**
 * Deleted rows linger in LevelDB, and slow down each scan that starts on them. This notices bulk deletions, and has
 * their range rewritten once they stop.
 */
export class Compactor {
  readonly #byTable = new Map<Bytes, Deletions>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly level: Level) {}

  observe(group: Group): void {
    for (const [table, rows] of group.tables) {
      let deletions = this.#byTable.get(table);
      for (const [key, value] of rows) {
        if (value === undefined) {
          deletions ??= { count: 0, first: key, last: key };
          deletions.count++;
          if (key < deletions.first) deletions.first = key;
          if (key > deletions.last) deletions.last = key;
        } else if (deletions) deletions.count--;
      }
      if (!deletions) continue;
      if (deletions.count > 0) this.#byTable.set(table, deletions);
      else this.#byTable.delete(table);
      if (deletions.count < MIN_DELETED_ROWS) continue;
      clearTimeout(this.#timer);
      // Compaction only speeds things up. If the disk is at fault, the next write reports it.
      this.#timer = setTimeout(() => void this.#compact().catch(() => {}), QUIET_MS).unref();
    }
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#byTable.clear();
  }

  async #compact(): Promise<void> {
    for (const [table, { count, first, last }] of this.#byTable) {
      if (count < MIN_DELETED_ROWS) continue;
      this.#byTable.delete(table);
      const range = [levelKey(table, first), levelKey(table, last)] as const;
      const size = await this.level.approximateSize(...range);
      if (size <= count * MAX_BYTES_PER_DELETED_ROW) await this.level.compactRange(...range);
    }
  }
}
