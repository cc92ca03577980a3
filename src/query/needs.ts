// What a query asks of the composite indexes, and in which order the declared ones would have it answered.
import { SCATTER_PROPERTY } from "../data/indexed-values.js";
import { KEY_PROPERTY } from "../data/names.js";
import type { Rules } from "../data/rules.js";
import { isBinding, isInFile, type KindIndexes, type StoredIndex } from "../index/catalogue.js";
import type { IndexDefinition } from "../index/definition.js";
import { cover, suffixOf, type IndexNeed } from "../index/matching.js";
import { sortedNames } from "./normalise.js";
import { allows, defaultOrder, type Order } from "./order.js";
import type { Query } from "./query.js";
import { shapeOf, type Branch, type Shape } from "./shape.js";

/** The shape in the order of a cursor, else in that of hand-written indexes that serve the query, else in its own. */
export function chooseShape(
  query: Query,
  kind: string,
  indexes: KindIndexes,
  rules: Rules,
  cursorOrder?: Order,
): Shape {
  const preferred = shapeOf(query, cursorOrder ?? defaultOrder(query), rules);
  if (cursorOrder || query.impliedOrder.length === 0) return preferred;
  return servedShape(query, kind, preferred, indexes.composites.filter(isBinding), rules) ?? preferred;
}

/** An index that the query lacks among those declared, in any order that it allows; the smallest that would do. */
export function undeclaredIndex(
  query: Query,
  kind: string,
  shape: Shape,
  indexes: KindIndexes,
  rules: Rules,
): IndexDefinition | undefined {
  const declared = indexes.composites.filter((index) => isBinding(index) || isInFile(index));
  const missing = missingIndex(query, kind, shape, declared);
  return missing && !servedShape(query, kind, shape, declared, rules) ? missing : undefined;
}

/** The first index that production would ask for, beyond `indexes`, to answer in this shape. */
function missingIndex(
  query: Query,
  kind: string,
  shape: Shape,
  indexes: readonly IndexDefinition[],
): IndexDefinition | undefined {
  for (const branch of shape.branches) {
    const need = needOf(query, kind, branch);
    const missing = isBuiltIn(need) || isScatter(need) ? undefined : cover(need, indexes).missing;
    if (missing) return missing;
  }
  return undefined;
}

function servedShape(
  query: Query,
  kind: string,
  preferred: Shape,
  indexes: readonly StoredIndex[],
  rules: Rules,
): Shape | undefined {
  if (!missingIndex(query, kind, preferred, indexes)) return preferred;
  for (const branch of preferred.branches) {
    const need = needOf(query, kind, branch);
    for (const index of indexes) {
      const offered = suffixOf(index, need, need.suffix.length)?.values();
      if (!offered) continue;
      const order = branch.columns.map((column) => (column.constant ? column : (offered.next().value ?? column)));
      if (order.at(-1)?.name === KEY_PROPERTY && !order.at(-1)?.descending) continue;
      const shape = allows(query, order) ? shapeOf(query, order, rules) : undefined;
      if (shape && !missingIndex(query, kind, shape, indexes)) return shape;
    }
  }
  return undefined;
}

export function needOf(query: Query, kind: string, { equalities, columns }: Branch): IndexNeed {
  const suffix = columns.filter(({ constant }) => constant === undefined);
  // Rows in key order need no column for a filter on the key.
  const names = equalities.map(({ name }) => name).filter((name) => name !== KEY_PROPERTY || suffix.length > 0);
  return { kind, ancestor: query.ancestor !== undefined, equalities: sortedNames(names), suffix };
}

export function isBuiltIn(need: IndexNeed): boolean {
  const { ancestor, equalities, suffix } = need;
  if (isScatter(need)) return false;
  if (suffix.length === 0) return true;
  return suffix.length === 1 && suffix[0]!.name !== KEY_PROPERTY && !ancestor && equalities.length === 0;
}

/** Production keeps an index of `__scatter__`. Kindred builds one when asked, and nobody has to declare it. */
function isScatter({ equalities, suffix }: IndexNeed): boolean {
  return equalities.includes(SCATTER_PROPERTY) || suffix.some(({ name }) => name === SCATTER_PROPERTY);
}
