// Encodes Query and AggregationQuery messages.
import { KEY_PROPERTY } from "../data/names.js";
import { joinValue, plainValue, Type } from "../data/value.js";
import { type Bytes, encodeUtf8 } from "../protocol/bytes.js";
import { bytesField, bytesTag, varintField, varintTag } from "../protocol/wire.js";
import { repeatedField } from "./requests.js";

/** The numbers of PropertyFilter.Operator. */
export const OPERATORS = { "<": 1, "<=": 2, ">": 3, ">=": 4, "==": 5, in: 6, "!=": 9, "not-in": 13 } as const;
export const HAS_ANCESTOR = 11;

export type Operator = keyof typeof OPERATORS;

export interface SortOrder {
  readonly name: string;
  readonly descending: boolean;
}

export interface QueryParts {
  /** Nothing for a kindless query. */
  readonly kind?: string;
  /** An encoded Filter, or empty. */
  readonly filter?: Bytes;
  readonly order?: readonly SortOrder[];
  /** `[KEY_PROPERTY]` for keys only. */
  readonly projection?: readonly string[];
  readonly distinctOn?: readonly string[];
  readonly start?: Bytes;
  readonly end?: Bytes;
  readonly offset?: number;
  readonly limit?: number;
}

export type Aggregation =
  { readonly operator: "count"; readonly upTo?: number } | { readonly operator: "sum" | "avg"; readonly name: string };

const reference = (name: string): Bytes => bytesField(bytesTag(2), encodeUtf8(name));
const propertyField = (name: string): Bytes => bytesField(bytesTag(1), reference(name));
const wrapped = (tag: number, n: number): Bytes => bytesField(tag, varintField(varintTag(1), n));

function filterOn(name: string, operator: number, value: Bytes): Bytes {
  const fields = propertyField(name) + varintField(varintTag(2), operator) + bytesField(bytesTag(3), value);
  return bytesField(bytesTag(2), fields);
}

/** An encoded Filter. `value` is an encoded Value. */
export function propertyFilter(name: string, operator: Operator, value: Bytes): Bytes {
  return filterOn(name, OPERATORS[operator], value);
}

export function ancestorFilter(key: Bytes): Bytes {
  return filterOn(KEY_PROPERTY, HAS_ANCESTOR, joinValue(plainValue(Type.key, key)));
}

/** One filter stands for itself, and none give an empty one. */
export function compositeFilter(junction: "and" | "or", filters: readonly Bytes[]): Bytes {
  if (filters.length < 2) return filters[0] ?? "";
  return bytesField(
    bytesTag(1),
    varintField(varintTag(1), junction === "and" ? 1 : 2) + repeatedField(bytesTag(2), filters),
  );
}

export function encodeQuery(parts: QueryParts): Bytes {
  const { kind, filter, order = [], projection = [], distinctOn = [], start, end, offset, limit = Infinity } = parts;
  let query = repeatedField(bytesTag(2), projection.map(propertyField));
  if (kind !== undefined) query += bytesField(bytesTag(3), bytesField(bytesTag(1), encodeUtf8(kind)));
  if (filter) query += bytesField(bytesTag(4), filter);
  for (const { name, descending } of order) {
    query += bytesField(bytesTag(5), propertyField(name) + varintField(varintTag(2), descending ? 2 : 1));
  }
  query += repeatedField(bytesTag(6), distinctOn.map(reference));
  if (start) query += bytesField(bytesTag(7), start);
  if (end) query += bytesField(bytesTag(8), end);
  if (offset) query += varintField(varintTag(10), offset);
  return limit === Infinity ? query : query + wrapped(bytesTag(12), limit);
}

/** The alias of the aggregation at a position. */
export const aliasOf = (position: number): string => `a${position}`;

export function encodeAggregationQuery(query: Bytes, aggregations: readonly Aggregation[]): Bytes {
  const encoded = aggregations.map((aggregation, i) => {
    const operator =
      aggregation.operator === "count"
        ? bytesField(bytesTag(1), aggregation.upTo === undefined ? "" : wrapped(bytesTag(1), aggregation.upTo))
        : bytesField(bytesTag(aggregation.operator === "sum" ? 2 : 3), propertyField(aggregation.name));
    return operator + bytesField(bytesTag(7), aliasOf(i));
  });
  return bytesField(bytesTag(1), query) + repeatedField(bytesTag(3), encoded);
}
