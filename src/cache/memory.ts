import { LRUCache } from "lru-cache";
import { type Bytes, detach } from "../protocol/bytes.js";
import { type Clock, wallMicros } from "../protocol/clock.js";
import type { Area, Cache, Outcome, Write } from "./cache.js";
import { areaPrefix, prefixed } from "./keys.js";

const DEFAULT_MAX_BYTES = 64 * 1024 * 1024;
/** About what V8 and the LRU list need for an entry, besides its bytes. */
const ENTRY_BYTES = 160;

interface Entry {
  readonly value: Bytes;
  /** In the clock's terms. */
  readonly expiry: number;
}

/** A cache in this process, which drops what was used longest ago. */
export class MemoryCache implements Cache {
  readonly #entries: LRUCache<Bytes, Entry>;

  constructor(
    private readonly maxBytes = DEFAULT_MAX_BYTES,
    private readonly clock: Clock = wallMicros,
  ) {
    this.#entries = new LRUCache({ maxSize: maxBytes });
  }

  get(keys: readonly Bytes[]): Promise<(Bytes | null)[]> {
    const now = this.clock();
    return Promise.resolve(keys.map((key) => this.#get(key, now)));
  }

  write(writes: readonly Write[]): Promise<Outcome[]> {
    const now = this.clock();
    return Promise.resolve(writes.map((write) => this.#write(write, now)));
  }

  area(name: string): Area {
    const prefix = areaPrefix(name);
    const entries = (): [Bytes, Entry][] => [...this.#entries].filter(([key]) => key.startsWith(prefix));
    return {
      ...prefixed(this, prefix),
      flush: () => {
        for (const [key] of entries()) this.#entries.delete(key);
        return Promise.resolve();
      },
      usage: () => {
        const now = this.clock();
        const live = entries().filter(([, { expiry }]) => now < expiry);
        const bytes = live.reduce((sum, [, { value }]) => sum + value.length, 0);
        return Promise.resolve({ items: live.length, bytes });
      },
    };
  }

  clear(): void {
    if (this.#entries.size > 0) this.#entries.clear();
  }

  close(): Promise<void> {
    this.clear();
    return Promise.resolve();
  }

  #get(key: Bytes, now: number): Bytes | null {
    const entry = this.#entries.get(key);
    if (entry && now < entry.expiry) return entry.value;
    if (entry) this.#entries.delete(key);
    return null;
  }

  #write({ key, value, ttlSeconds = Infinity, expected }: Write, now: number): Outcome {
    if (expected !== undefined && this.#get(key, now) !== expected) return "differs";
    if (value === null) this.#entries.delete(key);
    else {
      const size = ENTRY_BYTES + key.length + value.length;
      if (size > this.maxBytes) return "too large";
      this.#entries.set(detach(key), { value: detach(value), expiry: now + ttlSeconds * 1e6 }, { size });
    }
    return "done";
  }
}
