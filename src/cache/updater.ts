import type { Bytes } from "../protocol/bytes.js";
import { StatusError } from "../protocol/status.js";
import type { Slots, Write } from "./cache.js";

/** Each lost round is another process's gain, so this many mean that the cache is not working as one. */
const MAX_ROUNDS = 100;

/** What a slot should hold, given what it holds; undefined leaves it alone. It runs again after a lost race. */
export type Change = (value: Bytes | null, key: Bytes) => Pick<Write, "value" | "ttlSeconds"> | undefined;

interface Batch {
  readonly changes: Map<Bytes, Change[]>;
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

  /** Rejects with UNAVAILABLE if any slot of the batch could not be changed. Some may have been. */
  update(keys: readonly Bytes[], change: Change): Promise<void> {
    const { changes, done } = (this.#next ??= this.#newBatch());
    for (const key of keys) {
      const earlier = changes.get(key);
      if (earlier) earlier.push(change);
      else changes.set(key, [change]);
    }
    return done;
  }

  #newBatch(): Batch {
    const changes = new Map<Bytes, Change[]>();
    // A failure passes on to the batch that waits, so that no caller sits through two timeouts.
    const done: Promise<void> = Promise.resolve(this.#running)
      .finally(() => {
        this.#next = undefined;
        this.#running = done;
      })
      .then(() => this.#apply(changes))
      .finally(() => (this.#running = undefined));
    return { changes, done };
  }

  async #apply(changes: Map<Bytes, Change[]>): Promise<void> {
    let keys = [...changes.keys()];
    for (let round = 0; keys.length > 0; round++) {
      if (round === MAX_ROUNDS) throw new StatusError("UNAVAILABLE", "A slot of the cache keeps changing.");
      const values = await this.slots.get(keys);
      const writes = keys.flatMap((key, i) => combine(key, values[i] as Bytes | null, changes.get(key)!) ?? []);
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
