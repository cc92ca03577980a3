import type { Bytes } from "../../protocol/bytes.js";
import { StatusError } from "../../protocol/status.js";
import type { Guards } from "../store.js";
import type { Claims } from "./backend.js";
import { flatKey } from "./table-reader.js";

/** The most that a group holds. An update that needs more runs apart from all others, which needs none. */
export const MAX_CLAIMS = 2000;

export const sizeOf = ({ rows, shares, excludes }: Claims): number => rows.length + shares.length + excludes.length;

export function claimsOf({ rows, shares = [], excludes = [] }: Guards): Claims {
  const excluded = new Set(excludes);
  return {
    rows: [...new Set(rows.map(flatKey))],
    shares: [...new Set(shares)].filter((name) => !excluded.has(name)),
    excludes: [...excluded],
  };
}

/** Requires claims that do not conflict. */
export function mergeClaims(all: readonly Claims[]): Claims {
  if (all.length === 1) return all[0]!;
  return {
    rows: all.flatMap(({ rows }) => rows),
    shares: [...new Set(all.flatMap(({ shares }) => shares))],
    excludes: all.flatMap(({ excludes }) => excludes),
  };
}

interface Holder {
  /** How many earlier holders it waits for. */
  blockers: number;
  /** When it came, or when its queue last moved. */
  since: number;
  readonly followers: Set<Holder>;
  start?: () => void;
}

/** The last to ask for something alone, and those who have asked to share it since. */
interface Line {
  owner: Holder | undefined;
  sharers: Set<Holder> | undefined;
}

// No row's key begins with 0x00.
const EVERYTHING = "\0";
const nameKey = (name: Bytes): Bytes => `\0:${name}`;

/** Keeps one server's updates that conflict in the order of their calls, so that they wait here and not in the database. */
export class ClaimQueue {
  readonly #lines = new Map<Bytes, Line>();

  /**
   * Runs `task` once the earlier tasks whose claims conflict have ended. No claims conflict with all. It is told since when
   * it has waited in vain: a task before it that ends, other than as UNAVAILABLE, starts that time anew.
   */
  async hold<T>(claims: Claims | undefined, task: (since: number) => Promise<T>): Promise<T> {
    const owned = claims ? [...claims.rows, ...claims.excludes.map(nameKey)] : [EVERYTHING];
    const shared = claims ? [EVERYTHING, ...claims.shares.map(nameKey)] : [];
    const holder: Holder = { blockers: 0, since: performance.now(), followers: new Set() };
    for (const key of owned) {
      const line = this.#lines.get(key);
      follow(holder, line?.owner);
      for (const sharer of line?.sharers ?? []) follow(holder, sharer);
      this.#lines.set(key, { owner: holder, sharers: undefined });
    }
    for (const key of shared) {
      let line = this.#lines.get(key);
      if (!line) this.#lines.set(key, (line = { owner: undefined, sharers: undefined }));
      follow(holder, line.owner);
      (line.sharers ??= new Set()).add(holder);
    }
    let hasMoved = true;
    try {
      if (holder.blockers > 0) await new Promise<void>((resolve) => (holder.start = resolve));
      return await task(holder.since);
    } catch (error) {
      hasMoved = !(error instanceof StatusError && error.status === "UNAVAILABLE");
      throw error;
    } finally {
      for (const key of [...owned, ...shared]) this.#leave(key, holder);
      for (const follower of holder.followers) {
        follower.since = Math.max(follower.since, hasMoved ? performance.now() : holder.since);
        if (--follower.blockers === 0) follower.start!();
      }
    }
  }

  #leave(key: Bytes, holder: Holder): void {
    const line = this.#lines.get(key)!;
    if (line.owner === holder) line.owner = undefined;
    line.sharers?.delete(holder);
    if (!line.owner && !line.sharers?.size) this.#lines.delete(key);
  }
}

function follow(holder: Holder, earlier: Holder | undefined): void {
  if (!earlier || earlier.followers.has(holder)) return;
  earlier.followers.add(holder);
  holder.blockers++;
}
