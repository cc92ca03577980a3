import type { Bytes } from "../../protocol/bytes.js";
import type { Claims } from "./backend.js";

export interface Entry<T> {
  readonly item: T;
  /** Earlier entries that it conflicts with, and that have not left. It follows all others such by way of these. */
  readonly blockers: Set<Entry<T>>;
  readonly followers: Set<Entry<T>>;
  readonly keys: readonly Bytes[];
  /** When it came, or when its queue last moved, by `performance.now()`. */
  since: number;
  hasStarted: boolean;
}

/** The last to ask for something alone, and those who have asked to share it since. */
interface Line<T> {
  owner: Entry<T> | undefined;
  sharers: Set<Entry<T>> | undefined;
}

// No row's key begins with 0x00.
const EVERYTHING = "\0";
const nameKey = (name: Bytes): Bytes => `\0:${name}`;

/** Keeps one server's updates that conflict in the order of their calls, so that they wait here and not in the database. */
export class ClaimQueue<T> {
  readonly #lines = new Map<Bytes, Line<T>>();

  /** `start` is given each entry once it has no blockers, unless it has been recruited. */
  constructor(private readonly start: (entry: Entry<T>) => void) {}

  /** No claims conflict with all. */
  join(claims: Claims | undefined, item: T): Entry<T> {
    const owned = claims ? [...claims.rows, ...claims.excludes.map(nameKey)] : [EVERYTHING];
    const shared = claims ? [EVERYTHING, ...claims.shares.map(nameKey)] : [];
    const entry: Entry<T> = {
      item,
      blockers: new Set(),
      followers: new Set(),
      keys: [...owned, ...shared],
      since: performance.now(),
      hasStarted: false,
    };
    for (const key of owned) {
      const line = this.#lines.get(key);
      follow(entry, line?.owner);
      for (const sharer of line?.sharers ?? []) follow(entry, sharer);
      this.#lines.set(key, { owner: entry, sharers: undefined });
    }
    for (const key of shared) {
      let line = this.#lines.get(key);
      if (!line) this.#lines.set(key, (line = { owner: undefined, sharers: undefined }));
      follow(entry, line.owner);
      (line.sharers ??= new Set()).add(entry);
    }
    this.#startIfFree(entry);
    return entry;
  }

  /** Gives the entries, and after them those that wait only for entries before them and that `admit` takes. */
  recruit(entries: readonly Entry<T>[], admit: (item: T) => boolean): Entry<T>[] {
    const group = new Set(entries);
    for (const { followers } of group) {
      for (const follower of followers) {
        if (follower.hasStarted || !isSubset(follower.blockers, group) || !admit(follower.item)) continue;
        follower.hasStarted = true;
        group.add(follower);
      }
    }
    return [...group];
  }

  /** `hasMoved` is false if the database did not get to it, so that its followers have waited in vain as well. */
  leave(entry: Entry<T>, hasMoved: boolean): void {
    for (const key of entry.keys) {
      const line = this.#lines.get(key);
      if (line?.owner === entry) line.owner = undefined;
      line?.sharers?.delete(entry);
      if (!line?.owner && !line?.sharers?.size) this.#lines.delete(key);
    }
    for (const follower of entry.followers) {
      follower.since = Math.max(follower.since, hasMoved ? performance.now() : entry.since);
      follower.blockers.delete(entry);
      this.#startIfFree(follower);
    }
  }

  #startIfFree(entry: Entry<T>): void {
    if (entry.hasStarted || entry.blockers.size > 0) return;
    entry.hasStarted = true;
    this.start(entry);
  }
}

function follow<T>(entry: Entry<T>, earlier: Entry<T> | undefined): void {
  earlier?.followers.add(entry);
  if (earlier) entry.blockers.add(earlier);
}

function isSubset<T>(some: ReadonlySet<T>, all: ReadonlySet<T>): boolean {
  if (some.size > all.size) return false;
  for (const item of some) if (!all.has(item)) return false;
  return true;
}
