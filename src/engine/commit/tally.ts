import type { IndexedValues } from "../../data/indexed-values.js";
import type { Rules } from "../../data/rules.js";
import { isVisible, type KindIndexes, type StoredIndex } from "../../index/catalogue.js";
import { countRows } from "../../index/entries.js";
import type { KindActivity } from "../../protocol/activity.js";
import type { Bytes } from "../../protocol/bytes.js";

type State = IndexedValues | undefined;

const NONE: readonly Bytes[] = [];

/** Counts the index entries that a commit adds or removes in one kind, as Datastore bills them. */
export class Tally implements KindActivity {
  whole = 0;
  updated = 0;
  width = 0;
  readonly byProperty = new Map<string, number>();
  readonly byComposite = new Map<StoredIndex, number>();
  dropped: Set<string> | undefined = undefined;

  constructor(
    readonly namespace: string,
    readonly kind: string,
    private readonly indexes: KindIndexes,
    private readonly rules: Rules,
  ) {}

  /** The kind's entry of each entity that came or went, and those of the properties and the composite indexes. */
  get indexUpdates(): number {
    let sum = this.whole;
    for (const entries of this.byProperty.values()) sum += entries;
    for (const entries of this.byComposite.values()) sum += entries;
    return sum;
  }

  /** Requires at least one of the two states. */
  add(before: State, after: State, width: number): void {
    const { byProperty, byComposite } = this;
    if (before && after) this.updated++;
    else this.whole++;
    this.width = Math.max(this.width, width);

    const found = (entity: State, name: string): readonly Bytes[] =>
      entity?.found(name, this.rules.emptyListIsNull) ?? NONE;
    const addProperty = (name: string): void => {
      const old = found(before, name);
      const now = found(after, name);
      // Each value has an ascending entry and a descending one.
      const entries = 2 * (old.length + now.length - 2 * countShared(old, now));
      if (entries > 0) byProperty.set(name, (byProperty.get(name) ?? 0) + entries);
    };
    if (after) for (const name of after.byName.keys()) addProperty(name);
    for (const name of before?.byName.keys() ?? NONE) {
      if (after?.byName.has(name)) continue;
      addProperty(name);
      if (after) (this.dropped ??= new Set()).add(name);
    }

    const { path } = (before ?? after)!;
    for (const index of this.indexes.composites) {
      if (!isVisible(index)) continue;
      const rows = (entity: State): number =>
        entity ? countRows(index, path, (name) => found(entity, name).length) : 0;
      const kept = before && after ? countRows(index, path, (x) => countShared(found(before, x), found(after, x))) : 0;
      byComposite.set(index, (byComposite.get(index) ?? 0) + rows(before) + rows(after) - 2 * kept);
    }
  }
}

/** How many values two sorted lists share. */
function countShared(a: readonly Bytes[], b: readonly Bytes[]): number {
  let shared = 0;
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) [shared, i, j] = [shared + 1, i + 1, j + 1];
    else if (a[i]! < b[j]!) i++;
    else j++;
  }
  return shared;
}
