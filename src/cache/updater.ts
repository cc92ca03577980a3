import type { Bytes } from "../protocol/bytes.js";
import { StatusError } from "../protocol/status.js";
import type { Slots, Write } from "./cache.js";

/** Each lost round is another process's gain, so this many mean that the cache is not working as one. */
const MAX_ROUNDS = 100;

/** What a slot should hold, given what it holds; undefined leaves it alone. It runs again after a lost race. */
export type Change = (value: Bytes | null, key: Bytes) => Pick<Write, "value" | "ttlSeconds"> | undefined;

interface Batch {
  readonly changes: Map<Bytes, Change[]>;
  /** What some of the slots probably hold. */
  readonly guesses: Map<Bytes, Bytes>;
  readonly done: Promise<void>;
}

/**
 * Changes slots atomically, by get and compare-and-swap. Updates that come while others are under way go together in
 * the next batch, where those of one slot become one swap. So a process never races with itself, however hot the key.
 */
export class Updater {
  #running: Promise<void> | undefined;
  #next: Batch | undefined;

  constructor(private readonly slots: Slots) {}

  /**
   * Rejects with UNAVAILABLE if any slot of the batch could not be changed. Some may have been.
   * @param guess What the slots probably hold, which saves the get if it is right. `change` must change that value.
   */
  update(keys: readonly Bytes[], change: Change, guess?: Bytes): Promise<void> {
    const { changes, guesses, done } = (this.#next ??= this.#newBatch());
    for (const key of keys) {
      const earlier = changes.get(key);
      if (earlier) earlier.push(change);
      else changes.set(key, [change]);
      if (guess !== undefined && !earlier) guesses.set(key, guess);
      else guesses.delete(key);
    }
    return done;
  }

  #newBatch(): Batch {
    const changes = new Map<Bytes, Change[]>();
    const guesses = new Map<Bytes, Bytes>();
    // A failure passes on to the batch that waits, so that no caller sits through two timeouts.
    const done: Promise<void> = Promise.resolve(this.#running)
      .finally(() => {
        this.#next = undefined;
        this.#running = done;
      })
      .then(() => this.#apply(changes, guesses))
      .finally(() => (this.#running = undefined));
    return { changes, guesses, done };
  }

  async #apply(changes: Batch["changes"], guesses: Batch["guesses"]): Promise<void> {
    let keys = [...changes.keys()];
    for (let round = 0; keys.length > 0; round++) {
      if (round === MAX_ROUNDS) throw new StatusError("UNAVAILABLE", "A slot of the cache keeps changing.");
      const unknown = keys.filter((key) => !guesses.has(key));
      const values = unknown.length > 0 ? await this.slots.get(unknown) : [];
      let next = 0;
      const writes = keys
        .map((key) => combine(key, guesses.get(key) ?? (values[next++] as Bytes | null), changes.get(key)!))
        .filter((write) => write !== undefined);
      guesses.clear();
      const outcomes = await this.slots.write(writes);
      if (outcomes.includes("too large")) throw new StatusError("UNAVAILABLE", "The cache has no room for a value.");
      keys = writes.filter((_, i) => outcomes[i] === "differs").map(({ key }) => key);
    }
  }
}

function combine(key: Bytes, expected: Bytes | null, changes: readonly Change[]): Write | undefined {
  let last: ReturnType<Change>;
  for (const change of changes) last = change(last ? last.value : expected, key) ?? last;
  return last && { key, value: last.value, ttlSeconds: last.ttlSeconds, expected };
}
