// MongoDB has no locks to ask for, but only one open transaction can have written a document. So a guard is a document
// that its holder writes, and that expires when nobody has for a while. A name has one for each lane: to share it is to
// write that of one's own lane, and to exclude it is to write all.
import { hash } from "node:crypto";
import type { Bytes } from "../../protocol/bytes.js";
import { LANES, type Claims } from "../shared/backend.js";

/** What every transaction shares, and one without claims excludes. Its documents are the lanes themselves. */
const EVERYTHING = "*";
const ALL_LANES = Array.from({ length: LANES }, (_, lane) => lane);

/** What a transaction needs, by the guards' ids. */
export interface Needs {
  readonly alone: readonly string[];
  readonly shared: readonly string[];
}

/** If two ids collide, one holder just waits. */
const idOf = (purpose: string, key: Bytes): string => hash("sha256", purpose + key, "base64").slice(0, 16);

export class Guards {
  readonly needs: Needs;
  readonly #rows: readonly string[];
  readonly #shares: readonly string[];
  readonly #excludes: readonly string[];

  constructor(private readonly claims: Claims | undefined) {
    this.#rows = claims?.rows.map((key) => idOf("row", key)) ?? [];
    this.#shares = claims?.shares.map((name) => idOf("name", name)) ?? [];
    this.#excludes = claims?.excludes.map((name) => idOf("name", name)) ?? [];
    this.needs = claims
      ? { alone: [...this.#rows, ...this.#excludes], shared: [EVERYTHING, ...this.#shares] }
      : { alone: [EVERYTHING], shared: [] };
  }

  /** Whether a read of the present may have to wait for it. */
  get concernsReaders(): boolean {
    return !this.claims || this.#shares.length + this.#excludes.length > 0;
  }

  /** The lanes to hold, for a transaction that commits in `lane`. */
  lanes(lane: number): readonly number[] {
    return this.claims ? [lane] : ALL_LANES;
  }

  /** The other documents that it has to write. */
  ids(lane: number): string[] {
    return [
      ...this.#rows,
      ...this.#shares.map((id) => id + lane),
      ...this.#excludes.flatMap((id) => ALL_LANES.map((each) => id + each)),
    ];
  }

  conflictWith(other: Needs): boolean {
    const alone = new Set(this.needs.alone);
    const all = new Set([...alone, ...this.needs.shared]);
    return other.alone.some((id) => all.has(id)) || other.shared.some((id) => alone.has(id));
  }
}
