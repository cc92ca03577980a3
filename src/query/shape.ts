// A query laid out in one order. A shape is plain data, and says which positions any entity has in the results. Index
// scans give the same positions faster; the shape speaks for entities that the indexes cannot, such as earlier states.
import { keyColumnValue, type IndexedValues } from "../data/indexed-values.js";
import { KEY_PROPERTY } from "../data/names.js";
import { invert, LAST } from "../data/ordering.js";
import type { Partition } from "../data/partition.js";
import { indexedValuesOf, type EntityRecord } from "../data/record.js";
import type { Rules } from "../data/rules.js";
import type { Column } from "../index/definition.js";
import { compareBytes, encodeUtf8, type Bytes } from "../protocol/bytes.js";
import { ANYTHING, holds, narrowColumn, narrowPath, subtree, type Intervals } from "./intervals.js";
import type { Order } from "./order.js";
import type { Condition, Query } from "./query.js";

export interface ShapeColumn extends Column {
  /** The column's value throughout the branch, if equality filters fix it. The index then has no such column. */
  readonly constant: Bytes | undefined;
  readonly intervals: Intervals;
}

export interface Branch {
  /** Their values are index values, for `__key__` too. */
  readonly equalities: readonly Condition[];
  readonly columns: readonly ShapeColumn[];
  readonly paths: Intervals;
}

export interface Shape {
  readonly partition: Partition;
  readonly kind: string | undefined;
  readonly order: Order;
  readonly branches: readonly Branch[];
  readonly emptyListIsNull: boolean;
}

export function shapeOf(query: Query, order: Order, { emptyListIsNull }: Rules): Shape {
  const branches = query.branches.map((conditions): Branch => {
    let paths = query.ancestor === undefined ? ANYTHING : subtree(query.ancestor);
    const indexed = conditions.map((condition) => {
      if (condition.name !== KEY_PROPERTY) return condition;
      paths = narrowPath(paths, condition.operator, condition.value);
      return { ...condition, value: keyColumnValue(condition.value) };
    });
    const equalities = indexed.filter(({ operator }) => operator === "=");
    return { equalities, columns: keepKeyInside(order.map((column) => layOut(column, indexed))), paths };
  });
  return { partition: query.partition, kind: query.kind, order, branches, emptyListIsNull };
}

/** On a list, an equality and an inequality may be met by different elements. The inequality's gives the order. */
function layOut({ name, descending }: Column, conditions: readonly Condition[]): ShapeColumn {
  let constant: Bytes | undefined;
  let intervals = ANYTHING;
  for (const condition of conditions) {
    if (condition.name !== name) continue;
    const value = descending ? invert(condition.value) : condition.value;
    if (condition.operator !== "=") intervals = narrowColumn(intervals, condition.operator, value, descending);
    else if (constant === undefined || value < constant) constant = value;
  }
  return { name, descending, constant: intervals === ANYTHING ? constant : undefined, intervals };
}

/** No index ends in a column of ascending keys. Where the scanned columns would, the next one is scanned too. */
function keepKeyInside(columns: ShapeColumn[]): ShapeColumn[] {
  const last = columns.findLastIndex(({ constant }) => constant === undefined);
  const next = columns[last + 1];
  if (columns[last]?.name !== KEY_PROPERTY || columns[last].descending || !next?.constant) return columns;
  const intervals = narrowColumn(ANYTHING, "=", next.constant, next.descending);
  return columns.with(last + 1, { ...next, constant: undefined, intervals });
}

/** The positions of one entity in a shape: for each branch that it matches, every combination of its values. */
export class Positions {
  readonly #path: Bytes;
  /** By branch and column, sorted. */
  readonly #values: (readonly Bytes[])[][] = [];

  constructor({ branches, emptyListIsNull }: Shape, entity: IndexedValues) {
    this.#path = entity.path;
    const found = (name: string): readonly Bytes[] => entity.found(name, emptyListIsNull);
    for (const { equalities, columns, paths } of branches) {
      if (!holds(paths, entity.path) || !equalities.every(({ name, value }) => found(name).includes(value))) continue;
      const values = columns.map(({ name, descending, constant, intervals }) => {
        if (constant !== undefined) return [constant];
        return (descending ? found(name).map(invert).reverse() : found(name)).filter((value) =>
          holds(intervals, value),
        );
      });
      if (values.every((column) => column.length > 0)) this.#values.push(values);
    }
  }

  /** Reads from a stored entity just the properties that the shape looks at. */
  static ofRecord(shape: Shape, path: Bytes, record: EntityRecord): Positions {
    const named = [...shape.order, ...shape.branches.flatMap(({ equalities }) => equalities)];
    return new Positions(
      shape,
      indexedValuesOf(
        path,
        record,
        named.map(({ name }) => encodeUtf8(name)),
      ),
    );
  }

  get isEmpty(): boolean {
    return this.#values.length === 0;
  }

  /** The first `limit` positions that are not less than `from`, in order. */
  list(from: Bytes, limit: number): Bytes[] {
    const lists = this.#values.map((columns) => {
      const positions: Bytes[] = [];
      const extend = (prefix: Bytes, i: number): void => {
        if (i === columns.length) {
          if (prefix + this.#path >= from) positions.push(prefix + this.#path);
          return;
        }
        for (const value of columns[i]!) {
          if (prefix + value + LAST > from) extend(prefix + value, i + 1);
          if (positions.length === limit) return;
        }
      };
      extend("", 0);
      return positions;
    });
    return lists.length === 1 ? lists[0]! : [...new Set(lists.flat())].sort(compareBytes).slice(0, limit);
  }

  first(from: Bytes = ""): Bytes | undefined {
    return this.list(from, 1)[0];
  }
}
