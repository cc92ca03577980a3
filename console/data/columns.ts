// Datastore has no schema, so the columns are what the rows on show have.
import type { Row, Value } from "../../src/server/console/api.js";
import { isScalar, isUnindexed, typeOf, type ScalarType, type ValueType } from "../values/scalars.js";

export interface Column {
  readonly name: string;
  /** Those of its values. Null counts only if there is no other. */
  readonly types: readonly ValueType[];
  /** What a filter on it most likely compares with. */
  readonly operandType: ScalarType;
  readonly isUnindexed: boolean;
}

/** A name such as `constructor` must not find what every object inherits. */
export const cellOf = ({ properties = {} }: Row, name: string): Value | undefined =>
  Object.hasOwn(properties, name) ? properties[name] : undefined;

export function columnsOf(rows: readonly Row[]): Column[] {
  const byName = new Map<string, Value[]>();
  for (const { properties = {} } of rows) {
    for (const [name, value] of Object.entries(properties)) {
      if (!byName.get(name)?.push(value)) byName.set(name, [value]);
    }
  }
  return [...byName.keys()].sort().map((name) => {
    const values = byName.get(name)!;
    const types = [...new Set(values.map(typeOf))].filter((type, _, all) => type !== "null" || all.length === 1);
    const leaves = values.flatMap((value) => value.arrayValue?.values ?? value).map(typeOf);
    const operandType = leaves.filter(isScalar).find((type) => type !== "null") ?? "string";
    return { name, types, operandType, isUnindexed: values.every(isUnindexed) };
  });
}
