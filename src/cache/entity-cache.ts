// Entities in a cache that many processes share, kept right by Cloud NDB's locks (slot.ts).
//
// A reader locks a free slot, then reads the datastore, then swaps its own lock for the entity. A writer puts its lock
// over whatever is there, then commits, then frees the slot. So a write that overlaps a read spoils that reader's swap,
// and no reader can lock while a write is under way. Writers never store entities.
//
// A cache can lose a writer's lock. Then the writer clears the slot when it is done, and keeps trying if it cannot. Until
// it has, its own process does not read that slot.
import type { Bytes } from "../protocol/bytes.js";
import { type Clock, wallMicros } from "../protocol/clock.js";
import { messageOf, SetupError, UnsentError } from "../protocol/status.js";
import type { Outcome, Slots, Write } from "./cache.js";
import { ENTITY_PREFIX, prefixed, WRITE_LOCKED } from "./keys.js";
import { isLock, LOCK_SECONDS, newReadLock, newWriterToken, withoutWriter, withWriter } from "./slot.js";
import { type Change, Updater } from "./updater.js";

const DEFAULT_TTL_SECONDS = 600;
/** Half a lock's life. The other half is for a commit that the server finishes after its deadline. */
const COMMIT_MS = (LOCK_SECONDS * 1000) / 2;
const RETRY_MS = 1000;

export interface EntityCacheOptions {
  /** How long an entity stays, and so how long a write that takes no lock can go unseen. Default 600. */
  readonly ttlSeconds?: number;
  readonly clock?: Clock;
  /** Told when the cache stops working, and when it works again. */
  readonly log?: (line: string) => void;
}

export interface WriteLocks {
  /** The latest deadline that the commit may have, in the terms of `performance.now()`. */
  readonly deadline: number;
  /** Call it once the commit's outcome is known, and not otherwise: the locks then end by themselves. Never rejects. */
  release(): Promise<void>;
}

/** Reads strongly the keys at these positions. */
export type Load = (positions: readonly number[]) => Promise<readonly (Bytes | undefined)[]>;

/** Keys are encoded v1 Keys, in the canonical form that Python gives them, and entities are encoded v1 Entities. */
export class EntityCache {
  readonly #slots: Slots;
  readonly #updater: Updater;
  readonly #ttlSeconds: number;
  readonly #clock: Clock;
  readonly #log: ((line: string) => void) | undefined;
  /** How many writers of this process have yet to clear each slot. */
  readonly #writing = new Map<Bytes, number>();
  #failing = false;
  #probing = false;

  constructor(cache: Slots, { ttlSeconds = DEFAULT_TTL_SECONDS, clock = wallMicros, log }: EntityCacheOptions = {}) {
    if (typeof ttlSeconds !== "number" || !(ttlSeconds > 0)) {
      throw new SetupError(`The cache's ttlSeconds must be a number above 0, not ${ttlSeconds}.`);
    }
    this.#slots = prefixed(cache, ENTITY_PREFIX);
    this.#updater = new Updater(this.#slots);
    this.#ttlSeconds = ttlSeconds;
    this.#clock = clock;
    this.#log = log;
  }

  /** Calls `load` at most once, for what the cache cannot answer. Never fails because of the cache. */
  async read(keys: readonly Bytes[], load: Load): Promise<(Bytes | undefined)[]> {
    // Taken first: a slot that is cleared while the get is under way may have been read before that.
    const bypassed = keys.map((key) => this.#writing.has(key));
    const values = await this.#getUnlessFailing(keys);
    const entities = new Array<Bytes | undefined>(keys.length).fill(undefined);
    const missed: number[] = [];
    const free = new Map<Bytes, number>();
    for (const [i, key] of keys.entries()) {
      const value = bypassed[i] ? undefined : values?.[i];
      if (value && !isLock(value)) entities[i] = value;
      else missed.push(i);
      if (value === null || value === "") free.set(key, i);
    }
    if (missed.length === 0) return entities;

    const lock = newReadLock();
    const wanted = [...free];
    const outcomes = await this.#tryWrite(
      wanted.map(([key, i]) => ({ key, value: lock, ttlSeconds: LOCK_SECONDS, expected: values![i] })),
    );
    const loaded = await load(missed);
    missed.forEach((position, i) => (entities[position] = loaded[i]));

    // Where there is no entity, or it is too large, the lock stays. That spares the next readers the attempt.
    await this.#tryWrite(
      wanted
        .filter(([, position], i) => outcomes?.[i] === "done" && entities[position] !== undefined)
        .map(([key, i]) => ({ key, value: entities[i]!, ttlSeconds: this.#ttlSeconds, expected: lock })),
    );
    return entities;
  }

  /** Locks the keys for one commit. Rejects with UNAVAILABLE if it cannot, and then nothing may be written. */
  async lock(keys: readonly Bytes[]): Promise<WriteLocks> {
    const deadline = performance.now() + COMMIT_MS;
    const distinct = [...new Set(keys)];
    const nowMs = this.#clock() / 1000;
    const token = newWriterToken(nowMs);
    let mayBeLocked = false;
    const addToken: Change = (value) => {
      mayBeLocked = true;
      return { value: withWriter(value, token, nowMs), ttlSeconds: LOCK_SECONDS };
    };
    try {
      await this.#watch(this.#updater.update(distinct, addToken));
    } catch (error) {
      if (mayBeLocked) void this.#unlock(distinct, token, performance.now() + LOCK_SECONDS * 1000);
      const message = `Nothing was written, because the cache could not be locked. ${messageOf(error)}`;
      throw new UnsentError("UNAVAILABLE", message, { cause: error });
    }

    this.#countWriters(distinct, 1);
    let released: Promise<void> | undefined;
    const release = (): Promise<void> => {
      clearTimeout(expiry);
      // By then any stale entity has expired.
      const until = performance.now() + this.#ttlSeconds * 1000;
      return (released ??= this.#unlock(distinct, token, until, () => this.#countWriters(distinct, -1)));
    };
    const expiry = setTimeout(() => void release(), LOCK_SECONDS * 1000).unref();
    return { deadline, release };
  }

  /** Resolves after one attempt. Others follow, up to the time `until`, and `done` is called after the last. */
  async #unlock(keys: readonly Bytes[], token: Bytes, until: number, done?: () => void): Promise<void> {
    const removeToken: Change = (value) => {
      const rest = value && withoutWriter(value, token);
      return rest === value ? undefined : { value: rest, ttlSeconds: LOCK_SECONDS };
    };
    try {
      await this.#watch(this.#updater.update(keys, removeToken, WRITE_LOCKED + token));
    } catch {
      if (performance.now() < until) {
        setTimeout(() => void this.#unlock(keys, token, until, done), RETRY_MS).unref();
        return;
      }
    }
    done?.();
  }

  #countWriters(keys: readonly Bytes[], change: number): void {
    for (const key of keys) {
      const count = (this.#writing.get(key) ?? 0) + change;
      if (count === 0) this.#writing.delete(key);
      else this.#writing.set(key, count);
    }
  }

  /** Reads do not wait for a cache that is failing. One at a time goes on asking it, to learn when it is back. */
  async #getUnlessFailing(keys: readonly Bytes[]): Promise<(Bytes | null)[] | undefined> {
    if (!this.#failing) return this.#watch(this.#slots.get(keys)).catch(ignore);
    if (this.#probing || keys.length === 0) return undefined;
    this.#probing = true;
    void this.#watch(this.#slots.get(keys.slice(0, 1)))
      .catch(ignore)
      .then(() => (this.#probing = false));
    return undefined;
  }

  async #tryWrite(writes: readonly Write[]): Promise<Outcome[] | undefined> {
    return writes.length === 0 || this.#failing ? undefined : this.#watch(this.#slots.write(writes)).catch(ignore);
  }

  async #watch<T>(operation: Promise<T>): Promise<T> {
    try {
      const result = await operation;
      if (this.#failing) this.#log?.("The cache works again.");
      this.#failing = false;
      return result;
    } catch (error) {
      if (!this.#failing)
        this.#log?.(`${messageOf(error)} Reads go to the datastore, and cached kinds cannot be written.`);
      this.#failing = true;
      throw error;
    }
  }
}

function ignore(): undefined {}
