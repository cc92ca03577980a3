// A query runs as a tree of sources. Each hands up pages of rows in order of position, one `await` to a page.
import type { EntityRecord } from "../../data/record.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { Reader } from "../../store/store.js";

export const MAX_PAGE_ROWS = 512;

export interface Row {
  readonly position: Bytes;
  /** Whether the row's entity may have other positions as well. */
  readonly repeats: boolean;
}

export interface Page {
  /** Every row from where the read began up to `next`. There may be none. */
  readonly rows: readonly Row[];
  /** Where to read on, or nothing at the end. */
  readonly next: Bytes | undefined;
}

export interface Source {
  /** Reads about `wanted` rows whose positions are not less than `from`. `from` never goes back between reads. */
  read(from: Bytes, wanted: number): Promise<Page>;
}

/** Entities by path, in a state that the store does not show. One that did not exist has no record. */
export type Overlay = ReadonlyMap<Bytes, EntityRecord | undefined>;

/** What one run of a query reads from, and how much it has read. */
export class Reading {
  indexRows = 0;
  entities = 0;

  constructor(
    readonly reader: Reader,
    readonly overlay: Overlay,
    readonly call: Call,
  ) {}

  /** As `Reader.get` on an entity table, through the overlay. */
  async records(table: Bytes, paths: readonly Bytes[], maxBytes: number): Promise<(EntityRecord | undefined)[]> {
    const stored = await this.reader.get(table, paths, maxBytes);
    this.entities += stored.length;
    const { overlay } = this;
    return overlay.size === 0
      ? stored
      : stored.map((now, i) => (overlay.has(paths[i]!) ? overlay.get(paths[i]!) : now));
  }

  /** Visits the records of entities that exist, holding few at a time. */
  async visit(
    table: Bytes,
    paths: readonly Bytes[],
    visitor: (path: Bytes, record: EntityRecord) => void,
  ): Promise<void> {
    for (let done = 0; done < paths.length;) {
      if (this.call.isPauseDue()) await this.call.pause();
      for (const record of await this.records(table, paths.slice(done, done + 128), 1 << 20)) {
        const path = paths[done++]!;
        if (record !== undefined) visitor(path, record);
      }
    }
  }
}
