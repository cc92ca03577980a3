// What a cache back end offers. Any value may vanish at any time.
import type { Bytes } from "../protocol/bytes.js";

/** One change to one slot. With `expected` it is add-if-absent, compare-and-swap or compare-and-delete. */
export interface Write {
  readonly key: Bytes;
  /** Null empties the slot. */
  readonly value: Bytes | null;
  /** Above 0. Without it the value stays until it is evicted. memcached may keep it two seconds longer. */
  readonly ttlSeconds?: number;
  /** Write only if the slot holds exactly this, or for null nothing. The value is its own compare-and-swap token. */
  readonly expected?: Bytes | null;
}

/** `differs`: the slot did not hold what was expected. `too large`: the back end has no room for a value of that size. */
export type Outcome = "done" | "differs" | "too large";

/**
 * Keys and values are any bytes, the empty string included. A call that fails rejects with UNAVAILABLE, soon, and is not
 * sent again; its writes may or may not have been made.
 */
export interface Slots {
  /** Gives null for an empty slot. */
  get(keys: readonly Bytes[]): Promise<(Bytes | null)[]>;
  /** Each write is atomic, but the batch is not. Requires distinct keys. */
  write(writes: readonly Write[]): Promise<Outcome[]>;
}

export interface Usage {
  readonly items: number;
  /** The lengths of the values, added up. */
  readonly bytes: number;
}

/** Slots of their own, which can be emptied together. */
export interface Area extends Slots {
  flush(): Promise<void>;
  /** Walks the cache. memcached cannot, and gives the figures of the whole server. */
  usage(): Promise<Usage>;
}

export interface Cache extends Slots {
  /** The same name gives the same slots in every process. Costs next to nothing. */
  area(name: string): Area;
  /** Empties all slots at once. A cache on a server has no such call, as other programs may use it too. */
  clear?(): void;
  close(): Promise<void>;
}
