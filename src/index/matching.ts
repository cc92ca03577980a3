// Which composite indexes serve a query. Indexes that end in the same columns can be merged, so several small ones may
// stand in for one large one.
import { sameColumns, withoutFinalKey, type Column, type IndexDefinition } from "./definition.js";

/** What one conjunction of filters, read in one order, asks of the indexes. */
export interface IndexNeed {
  readonly kind: string;
  readonly ancestor: boolean;
  /** The properties that have equality filters, once each and sorted. */
  readonly equalities: readonly string[];
  /** The columns that give the order. */
  readonly suffix: readonly Column[];
}

/**
 * The last `length` columns of an index that is of use to the need whatever the order: one that has the kind, and
 * before those columns only properties with equality filters.
 */
export function suffixOf(index: IndexDefinition, need: IndexNeed, length: number): readonly Column[] | undefined {
  const columns = withoutFinalKey(index.columns);
  const split = columns.length - length;
  if (index.kind !== need.kind || (index.ancestor && !need.ancestor) || split < 0) return undefined;
  return columns.slice(0, split).every(({ name }) => need.equalities.includes(name)) ? columns.slice(split) : undefined;
}

/** The columns of a fitting index that equality filters fix. */
export function prefixOf(index: IndexDefinition, need: IndexNeed): readonly Column[] {
  const columns = withoutFinalKey(index.columns);
  return columns.slice(0, columns.length - need.suffix.length);
}

export interface Cover<Index> {
  readonly used: readonly Index[];
  /** The smallest index that would complete the cover, if `used` is not enough. */
  readonly missing: IndexDefinition | undefined;
}

/** Picks few indexes that together serve the need. Of two that serve equally, it picks the earlier. */
export function cover<Index extends IndexDefinition>(need: IndexNeed, indexes: readonly Index[]): Cover<Index> {
  const fitting = indexes.filter((index) => {
    const suffix = suffixOf(index, need, need.suffix.length);
    return suffix && sameColumns(suffix, need.suffix);
  });
  const used: Index[] = [];
  let { ancestor, equalities } = need;
  const remainingAfter = (index: Index): string[] =>
    equalities.filter((name) => !prefixOf(index, need).some((column) => column.name === name));
  const gain = (index: Index): number =>
    equalities.length - remainingAfter(index).length + Number(ancestor && index.ancestor);

  while (used.length === 0 || ancestor || equalities.length > 0) {
    const best = fitting.reduce<Index | undefined>((a, b) => (a && gain(a) >= gain(b) ? a : b), undefined);
    if (!best || (gain(best) === 0 && (ancestor || equalities.length > 0))) {
      const columns = [...equalities.map((name) => ({ name, descending: false })), ...need.suffix];
      return { used, missing: { kind: need.kind, ancestor, columns } };
    }
    used.push(best);
    equalities = remainingAfter(best);
    ancestor &&= !best.ancestor;
  }
  return { used, missing: undefined };
}
