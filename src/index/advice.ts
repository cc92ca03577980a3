// Which declared indexes can go.
//
// A query that used an index with its last n columns as the order asked this much of it: equality on the columns before
// those. Indexes that cover that need fit every such query too, alone or in a merge, so they can take its place.
import { KEY_PROPERTY } from "../data/names.js";
import { isBinding, isInFile, type StoredIndex } from "./catalogue.js";
import { withoutFinalKey, type IndexDefinition } from "./definition.js";
import { cover, type IndexNeed } from "./matching.js";

/** An index of the file, which holds for every project, or one that the admin API made for a single project. */
export interface Declared extends IndexDefinition {
  readonly isInFile: boolean;
  readonly usedSuffixLengths: readonly number[];
}

export interface Verdict<Index> {
  readonly index: Index;
  readonly drop: boolean;
  /** Whether the built-in indexes serve the queries that used it, or all that could. */
  readonly builtInsServe: boolean;
  /** If it is dropped, the queries that kept indexes take over: those that were made, or else some that could be. */
  readonly merges: readonly { readonly need: IndexNeed; readonly indexes: readonly Index[] }[];
}

/** Whether every property has this index anyway. */
export function isBuiltInIndex({ ancestor, columns }: IndexDefinition): boolean {
  const [first, second] = withoutFinalKey(columns);
  return !first || (!second && !ancestor && first.name !== KEY_PROPERTY);
}

/** A verdict for each index, in order. With all the dropped ones gone at once, the queries made so far are still served. */
export function advise<Index extends Declared>(indexes: readonly Index[]): Verdict<Index>[] {
  const dropped = new Map<Index, IndexNeed[]>();
  const standIns = (index: Index, need: IndexNeed, without = index): readonly Index[] | undefined => {
    const kept = indexes.filter((other) => other !== without && !dropped.has(other));
    const { used, missing } = cover(need, index.isInFile ? kept.filter((other) => other.isInFile) : kept);
    return missing ? undefined : used;
  };

  for (const index of indexes.toSorted(byExpendability)) {
    const needs = isBuiltInIndex(index) ? [] : needsOf(index, (need) => standIns(index, need) !== undefined);
    const canGo = [...dropped, [index, needs] as const].every(
      ([gone, goneNeeds]) => gone.kind !== index.kind || goneNeeds.every((need) => standIns(gone, need, index)),
    );
    if (canGo) dropped.set(index, needs);
  }

  return indexes.map((index) => {
    const needs = dropped.get(index);
    return {
      index,
      drop: needs !== undefined,
      builtInsServe: needs?.length === 0 && (isBuiltInIndex(index) || index.usedSuffixLengths.length > 0),
      merges: (needs ?? []).map((need) => ({ need, indexes: standIns(index, need)! })),
    };
  });
}

/** The declared indexes among `all` that have to answer, once `index` is gone, the queries that used it in this way. */
export function heirsOf(index: StoredIndex, suffixLength: number, all: readonly StoredIndex[]): readonly StoredIndex[] {
  if (suffixLength === 0) return [];
  const need = needOf(index, suffixLength);
  const candidates = all.filter(
    (other) =>
      other.kind === index.kind &&
      other.id !== index.id &&
      other.state !== "deleting" &&
      (isInFile(other) || isBinding(other)),
  );
  const { used, missing } = cover(
    need,
    candidates.filter(({ scope }) => index.scope.startsWith(scope)),
  );
  if (!missing) return used;

  // The queries may be served all the same, by a merge that splits their filters in another way or by an order that
  // they left open. Too many heirs only make the advice cautious.
  const isUnfiltered = ({ ancestor, equalities }: IndexNeed): boolean => !ancestor && equalities.length === 0;
  return candidates.filter((other) => {
    const sharesScope = other.scope.startsWith(index.scope) || index.scope.startsWith(other.scope);
    if (!sharesScope || suffixLength > withoutFinalKey(other.columns).length) return false;
    const offer = needOf(other, suffixLength);
    const overlaps =
      (offer.ancestor && need.ancestor) ||
      offer.equalities.some((name) => need.equalities.includes(name)) ||
      (isUnfiltered(offer) && isUnfiltered(need));
    return overlaps && need.suffix.every(({ name }) => offer.suffix.some((column) => column.name === name));
  });
}

/**
 * What other composite indexes have to serve in its place; the built-in ones merge for a need without an order. For an
 * unused index, the first of its possible needs that is served already, if any.
 */
function needsOf(index: Declared, isServed: (need: IndexNeed) => boolean): IndexNeed[] {
  const { usedSuffixLengths: used, columns } = index;
  if (used.length > 0) return used.filter((length) => length > 0).map((length) => needOf(index, length));
  const possible = withoutFinalKey(columns).map((_, i) => needOf(index, i + 1));
  return possible.filter(isServed).slice(0, 1);
}

function needOf({ kind, ancestor, columns }: IndexDefinition, suffixLength: number): IndexNeed {
  const all = withoutFinalKey(columns);
  const split = all.length - suffixLength;
  const equalities = [...new Set(all.slice(0, split).map(({ name }) => name))].sort();
  return { kind, ancestor, equalities, suffix: all.slice(split) };
}

/** The large go before the small, which serve more queries. Of equals, one project's and the unused go first. */
function byExpendability(a: Declared, b: Declared): number {
  const size = ({ ancestor, columns }: Declared): number => withoutFinalKey(columns).length + Number(ancestor);
  return (
    size(b) - size(a) ||
    Number(a.isInFile) - Number(b.isInFile) ||
    a.usedSuffixLengths.length - b.usedSuffixLengths.length
  );
}
