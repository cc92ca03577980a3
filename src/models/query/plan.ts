// A query as plain data, in the terms of stored properties.
import { KEY_PROPERTY } from "../../data/names.js";
import type { Partition } from "../../data/partition.js";
import { joinArray, joinValue, NULL_VALUE, plainValue, Type, type Value } from "../../data/value.js";
import {
  ancestorFilter,
  compositeFilter,
  type Operator,
  propertyFilter,
  type QueryParts,
  type SortOrder,
} from "../../messages/query.js";
import type { Bytes } from "../../protocol/bytes.js";
import { encodeOwnKey } from "../addressing.js";
import { encodeKey, type Key, partitionOf } from "../key.js";
import type { ValueSlot } from "../schema/struct.js";

/** Something that a query can name. */
export interface Leaf {
  /** As the program writes it. */
  readonly path: string;
  /** As it is stored. */
  readonly name: string;
  readonly slot: ValueSlot;
  /** Whether one entity may have several values of it. */
  readonly isMultiple: boolean;
}

/** Its operands are encoded when the query runs, since a key may get its namespace only then. */
export interface Condition {
  readonly leaf: Leaf;
  readonly operator: Operator;
  readonly operands: readonly unknown[];
}

export type Filter = Condition | { readonly anyOf: readonly (readonly Filter[])[] };

export interface Plan {
  readonly kind: string | undefined;
  readonly ancestor?: Key;
  /** All have to hold. */
  readonly filters: readonly Filter[];
  readonly order: readonly (SortOrder & { readonly leaf: Leaf })[];
  /** Nothing for whole entities, and empty for keys. */
  readonly projection?: readonly Leaf[];
  readonly distinctOn: readonly Leaf[];
  readonly offset: number;
  readonly limit: number;
  /** Tests of an encoded Entity that no index can make. */
  readonly sieves: readonly ((entity: Bytes) => boolean)[];
}

export function planFor(kind: string | undefined): Plan {
  return { kind, filters: [], order: [], distinctOn: [], offset: 0, limit: Infinity, sieves: [] };
}

export const isEquality = ({ operator }: Condition): boolean => operator === "==" || operator === "in";

export function conditionsOf(filters: readonly Filter[]): Condition[] {
  return filters.flatMap((filter) => ("anyOf" in filter ? filter.anyOf.flatMap(conditionsOf) : filter));
}

/** Whether a classic server would refuse the filters. */
export function needsDisjunctions(filters: readonly Filter[]): boolean {
  return filters.some((filter) => "anyOf" in filter || ["in", "not-in", "!="].includes(filter.operator));
}

/** Takes out the empty lists, which servers refuse. Nothing if the filters can match no entity. */
export function simplify(filters: readonly Filter[]): Filter[] | undefined {
  const kept: Filter[] = [];
  for (const filter of filters) {
    if ("anyOf" in filter) {
      const anyOf = filter.anyOf.map(simplify).filter((branch) => branch !== undefined);
      if (anyOf.length === 0) return undefined;
      if (anyOf.length === 1) kept.push(...anyOf[0]!);
      else if (anyOf.every((branch) => branch.length > 0)) kept.push({ anyOf });
    } else if (filter.operands.length > 0) kept.push(filter);
    else if (filter.operator === "in") return undefined;
  }
  return kept;
}

export function encodeOperand({ slot }: Leaf, operand: unknown): Value {
  return operand === null ? NULL_VALUE : slot.codec.encode(operand, true);
}

function encodeFilter(filter: Filter): Bytes {
  if ("anyOf" in filter) {
    return compositeFilter(
      "or",
      filter.anyOf.map((branch) => compositeFilter("and", branch.map(encodeFilter))),
    );
  }
  const { leaf, operator, operands } = filter;
  const values = operands.map((operand) => joinValue(encodeOperand(leaf, operand)));
  const isList = operator === "in" || operator === "not-in";
  return propertyFilter(
    leaf.name,
    operator,
    isList ? joinValue(plainValue(Type.array, joinArray(values))) : values[0]!,
  );
}

/** All of a query but its window. */
export function partsOf({ kind, ancestor, filters, order, projection, distinctOn }: Plan): QueryParts {
  const all = filters.map(encodeFilter);
  if (ancestor) all.push(ancestorFilter(encodeKey(ancestor)));
  return {
    kind,
    filter: compositeFilter("and", all),
    order,
    projection: projection && (projection.length === 0 ? [KEY_PROPERTY] : projection.map(({ name }) => name)),
    distinctOn: distinctOn.map(({ name }) => name),
  };
}

/** A query runs where its ancestor lies. */
export function partitionFor({ ancestor }: Plan, here: Partition): Partition {
  if (!ancestor) return here;
  encodeOwnKey(ancestor, here);
  return partitionOf(ancestor);
}
