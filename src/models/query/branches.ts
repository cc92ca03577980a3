// A filter as alternatives that each use only `==` and ranges, and how an entity fares in one of them.
import { readCanonicalKey, toIndexValue } from "../../data/index-value.js";
import { IndexedValues, keyColumnValue } from "../../data/indexed-values.js";
import { KEY_PROPERTY } from "../../data/names.js";
import { invert } from "../../data/ordering.js";
import { splitEntity } from "../../data/value.js";
import type { Operator } from "../../messages/query.js";
import { type Bytes, compareBytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { type Condition, encodeOperand, type Filter, type Leaf, type Plan } from "./plan.js";

/** As many as a current server takes. */
const MAX_BRANCHES = 30;

const RANGES: Partial<Record<Operator, (order: number) => boolean>> = {
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
  "!=": (order) => order !== 0,
  "not-in": (order) => order !== 0,
};

function indexValueOf(leaf: Leaf, operand: unknown): Bytes {
  const value = encodeOperand(leaf, operand);
  return leaf.name === KEY_PROPERTY ? keyColumnValue(readCanonicalKey(value.content).path) : toIndexValue(value)!;
}

/** With `splitsNegations`, `!=` and `not-in` become the ranges between their values. */
export function branchesOf(filters: readonly Filter[], splitsNegations: boolean): Condition[][] {
  let branches: Condition[][] = [[]];
  for (const filter of filters) {
    const choices =
      "anyOf" in filter
        ? filter.anyOf.flatMap((branch) => branchesOf(branch, splitsNegations))
        : choicesOf(filter, splitsNegations);
    if (branches.length * choices.length > MAX_BRANCHES) {
      throw invalidArgument(`The filters multiply out to more than ${MAX_BRANCHES} alternatives.`);
    }
    branches = branches.flatMap((branch) => choices.map((choice) => [...branch, ...choice]));
  }
  return branches;
}

function choicesOf(condition: Condition, splitsNegations: boolean): Condition[][] {
  const { leaf, operator, operands } = condition;
  const isNegation = operator === "!=" || operator === "not-in";
  if (operator !== "in" && !(isNegation && splitsNegations)) return [[condition]];
  const sorted = [...new Map(operands.map((operand) => [indexValueOf(leaf, operand), operand]))]
    .sort(([a], [b]) => compareBytes(a, b))
    .map(([, operand]) => operand);
  const on = (operator: Operator, at: number): Condition[] =>
    at in sorted ? [{ leaf, operator, operands: [sorted[at]] }] : [];
  if (operator === "in") return sorted.map((_, i) => on("==", i));
  return [...sorted.keys(), sorted.length].map((i) => [...on(">", i - 1), ...on("<", i)]);
}

export function indexedValuesIn(entity: Bytes): IndexedValues {
  const { key = "", properties } = splitEntity(entity);
  return new IndexedValues(readCanonicalKey(key).path, properties);
}

/** Judges entities as an index would for one alternative. */
export class Branch {
  readonly #equal = new Map<string, Bytes[]>();
  readonly #ranges = new Map<string, ((value: Bytes) => boolean)[]>();

  constructor(readonly conditions: readonly Condition[]) {
    for (const { leaf, operator, operands } of conditions) {
      const holds = RANGES[operator];
      for (const bound of operands.map((operand) => indexValueOf(leaf, operand))) {
        const test = (value: Bytes): boolean => holds!(compareBytes(value, bound));
        if (holds) this.#ranges.set(leaf.name, [...(this.#ranges.get(leaf.name) ?? []), test]);
        else this.#equal.set(leaf.name, [...(this.#equal.get(leaf.name) ?? []), bound]);
      }
    }
  }

  /** Whether all its results have the same value of a property. */
  fixes({ name, isMultiple }: Leaf): boolean {
    return this.#equal.has(name) && !(isMultiple && this.#ranges.has(name));
  }

  /** Requires a whole entity. */
  matches(entity: IndexedValues): boolean {
    for (const [name, values] of this.#equal)
      if (!values.every((value) => entity.of(name).includes(value))) return false;
    return [...this.#ranges.keys()].every((name) => this.#inRange(entity, name).length > 0);
  }

  /** The values by which a result of this alternative is sorted, each as bytes that ascend. */
  sortValues(entity: IndexedValues, order: Plan["order"]): Bytes[] {
    return order.map(({ name, descending, leaf }) => {
      const values = this.fixes(leaf) ? this.#equal.get(name)!.toSorted(compareBytes) : this.#inRange(entity, name);
      return descending ? invert(values.at(-1) ?? "") : (values[0] ?? "");
    });
  }

  #inRange(entity: IndexedValues, name: string): readonly Bytes[] {
    const tests = this.#ranges.get(name) ?? [];
    return entity.of(name).filter((value) => tests.every((test) => test(value)));
  }
}
