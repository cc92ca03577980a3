// Chooses, for each branch of a query's filter, the index ranges to merge.
import { KEY_PROPERTY } from "../data/names.js";
import { invert } from "../data/ordering.js";
import type { Rules } from "../data/rules.js";
import { isBinding, type KindIndexes, type StoredIndex } from "../index/catalogue.js";
import type { Column, IndexDefinition } from "../index/definition.js";
import { cover, prefixOf, type IndexNeed } from "../index/matching.js";
import { ancestorPrefix, listFlag } from "../index/rows.js";
import { compositeTable, entityTable, kindTable, propertyTable } from "../index/tables.js";
import type { Bytes } from "../protocol/bytes.js";
import { isBuiltIn, needOf } from "./needs.js";
import type { Query } from "./query.js";
import { shapeOf, type Branch, type Shape } from "./shape.js";

/** The rows of one table that begin with `prefix`. What follows it is a position, less the branch's constants. */
export interface IndexRange {
  readonly table: Bytes;
  readonly prefix: Bytes;
  /** Whether the table's one column ascends where the query's descends. */
  readonly backwards: boolean;
  /** The flags that say that a row's entity has other positions too. */
  readonly listFlags: number;
  /** For a built-in index, its property. For the index of a kind, or all entities, nothing. */
  readonly index: StoredIndex | Column | undefined;
}

export interface Plan {
  readonly shape: Shape;
  /** For each branch, the ranges whose common positions are its rows. */
  readonly ranges: readonly (readonly IndexRange[])[];
  /** The composite indexes that it reads, each with the number of its columns that give the order. */
  readonly composites: readonly (readonly [index: StoredIndex, suffixLength: number])[];
}

/** What has to happen before a query can run. */
export type Obstacle =
  | { readonly type: "building"; readonly index: StoredIndex }
  /** Kindred can build this by itself. */
  | { readonly type: "unbuilt"; readonly definition: IndexDefinition; readonly origin: "automatic" | "builtIn" };

/** Kindless queries need no index. */
export function planKindless(query: Query, rules: Rules): Plan {
  const shape = shapeOf(query, [], rules);
  const range = wholeTable(entityTable(query.partition));
  return { shape, ranges: shape.branches.map(() => [range]), composites: [] };
}

export function plan(query: Query, kind: string, shape: Shape, indexes: KindIndexes): Plan | Obstacle {
  const ranges: IndexRange[][] = [];
  const composites: [StoredIndex, number][] = [];
  const ready = indexes.composites.filter(({ state }) => state === "ready");
  // Asked-for indexes come first, so that they are the ones that count as used.
  const candidates = [...ready.filter(isBinding), ...ready.filter((index) => !isBinding(index))];

  for (const branch of shape.branches) {
    const need = needOf(query, kind, branch);
    // One range beats a merge, even where the built-in indexes would do.
    const wantsComposite = !isBuiltIn(need) || need.equalities.length > 1;
    const found = wantsComposite ? cover(need, candidates) : undefined;
    if (found && !found.missing) {
      ranges.push(found.used.flatMap((index) => compositeRanges(query, branch, need, index)));
      for (const index of found.used) {
        const isListed = composites.some(([other, length]) => other === index && length === need.suffix.length);
        if (!isListed) composites.push([index, need.suffix.length]);
      }
    } else if (isBuiltIn(need)) {
      const name = [...need.equalities, ...need.suffix.map(({ name }) => name)].find((x) => !indexes.hasBuiltIn(x));
      if (name !== undefined) return unbuiltBuiltIn(kind, indexes.hasManyBuiltIns ? undefined : name);
      ranges.push(builtInRanges(query, kind, branch, need));
    } else {
      const { used, missing } = cover(need, indexes.composites);
      if (missing) return { type: "unbuilt", definition: cover(need, []).missing!, origin: "automatic" };
      return { type: "building", index: used.find(({ state }) => state === "building")! };
    }
  }
  return { shape, ranges, composites };
}

/** Without a name, the built-in indexes of all properties. */
export function unbuiltBuiltIn(kind: string, name?: string): Obstacle {
  const columns = name === undefined ? [] : [{ name, descending: false }];
  return { type: "unbuilt", definition: { kind, ancestor: false, columns }, origin: "builtIn" };
}

function wholeTable(table: Bytes): IndexRange {
  return { table, prefix: "", backwards: false, listFlags: 0, index: undefined };
}

function listFlagsOf(columns: readonly Column[], branch: Branch): number {
  const isOrdered = (name: string): boolean => branch.columns.some((column) => column.name === name);
  return columns.reduce((flags, { name }, i) => (isOrdered(name) ? flags | listFlag(i) : flags), 0);
}

function builtInRanges({ partition }: Query, kind: string, branch: Branch, need: IndexNeed): IndexRange[] {
  const range = (index: Column, prefix: Bytes): IndexRange => ({
    table: propertyTable(partition, kind, index.name),
    prefix,
    backwards: index.descending,
    listFlags: listFlagsOf([index], branch),
    index,
  });
  if (need.suffix[0]) return [range(need.suffix[0], "")];
  const equalities = branch.equalities.filter(({ name }) => name !== KEY_PROPERTY);
  if (equalities.length === 0) return [wholeTable(kindTable(partition, kind))];
  return equalities.map(({ name, value }) => range({ name, descending: false }, value));
}

/** Several equalities on one list take a range each, or a column each where the index repeats the property. */
function compositeRanges(query: Query, branch: Branch, need: IndexNeed, index: StoredIndex): IndexRange[] {
  const table = compositeTable(query.partition, index.id);
  const listFlags = listFlagsOf(index.columns, branch);
  const columns = prefixOf(index, need);
  const unmet = new Set(branch.equalities.filter(({ name }) => columns.some((column) => column.name === name)));
  const ranges: IndexRange[] = [];
  do {
    let prefix = index.ancestor ? ancestorPrefix(query.ancestor!) : "";
    for (const { name, descending } of columns) {
      const condition = [...unmet, ...branch.equalities].find((equality) => equality.name === name)!;
      unmet.delete(condition);
      prefix += descending ? invert(condition.value) : condition.value;
    }
    ranges.push({ table, prefix, backwards: false, listFlags, index });
  } while (unmet.size > 0);
  return ranges;
}
