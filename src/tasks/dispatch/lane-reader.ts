import { messageOf } from "../../protocol/status.js";
import { slotIn, valuesOf } from "../records.js";
import { END, type Lane, positionAt, prefixOf, timeOf } from "../slot.js";
import { readTask, type StoredTask, type Table } from "../table.js";

/**
 * Reads one lane in order. It remembers a position before which there is no task, so that neither the rows of
 * finished tasks, which linger in LevelDB, nor those of later ones are ever scanned.
 */
export class LaneReader {
  readonly prefix: string;
  #from = END;
  /** No task lies after `#greatest` and before `#later`, which spares a busy lane a query in each round. */
  #later = "";
  #greatest = "";

  constructor(
    readonly lane: Lane,
    private readonly table: Table,
    private readonly log: (message: string) => void,
  ) {
    this.prefix = prefixOf(lane);
  }

  /** No task is due before this time. */
  get nextTime(): number {
    return this.#from === END ? Infinity : timeOf(this.#from);
  }

  /**
   * There may be a task at this slot. It also gives back a task that was taken, and those after it.
   * @param isHead Whether tasks that it has not been told of may follow.
   */
  note(slot: string, isHead = slot === this.prefix): void {
    if (slot < this.#from) this.#from = slot;
    if (slot > this.#greatest) this.#greatest = slot;
    if (isHead) this.#greatest = END;
  }

  /** Moves past the first tasks that are due. The caller must change them, or give them back. */
  async take(now: number, limit: number): Promise<StoredTask[]> {
    const from = this.#from;
    const to = positionAt(this.prefix, now + 1);
    if (from >= to) return [];
    this.#from = END;
    try {
      const { results, more } = await this.table.scan(from, to, limit);
      const last = results.at(-1);
      const mayBeMore = last && (results.length === limit || more === "unfinished");
      // The last slot is scanned again in case another process has chosen it too, unless that would never end.
      const next = mayBeMore ? slotIn(valuesOf(last.entity)) : await this.#firstFrom(to);
      const tasks = results.flatMap((result) => this.#read(result));
      if (next < this.#from) this.#from = mayBeMore && tasks.length === 0 ? `${next} ` : next;
      return tasks;
    } catch (error) {
      this.note(from);
      throw error;
    }
  }

  async #firstFrom(position: string): Promise<string> {
    if (this.#later >= position && this.#greatest <= position) return this.#later;
    [this.#later, this.#greatest] = ["", position];
    return (this.#later = (await this.table.firstSlot(position, this.prefix + END)) ?? END);
  }

  /** A task in a later format is left for a dispatcher that knows it. */
  #read(...args: Parameters<typeof readTask>): StoredTask[] {
    try {
      return [readTask(...args)];
    } catch (error) {
      this.log(`A task is passed over. ${messageOf(error)}`);
      return [];
    }
  }
}
