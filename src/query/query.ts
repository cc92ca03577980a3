import type { Partition } from "../data/partition.js";
import type { Column } from "../index/definition.js";
import type { Bytes } from "../protocol/bytes.js";

export type Comparison = "<" | "<=" | ">" | ">=" | "!=";

/** A filter on one property. The value is in the ordered encoding; for `__key__` it is the path alone. */
export interface Condition {
  readonly name: string;
  readonly operator: Comparison | "=";
  readonly value: Bytes;
}

/** A query that has been validated and put in normal form. */
export interface Query {
  readonly partition: Partition;
  /** Nothing for a kindless query. */
  readonly kind: string | undefined;
  readonly ancestor: Bytes | undefined;
  /** The filter as an OR of ANDs. There is at least one branch. */
  readonly branches: readonly (readonly Condition[])[];
  /** The sort orders that were asked for and that matter. */
  readonly explicitOrder: readonly Column[];
  /** The columns that follow those. An index may rearrange the columns within each group, and turn them around. */
  readonly impliedOrder: readonly (readonly Column[])[];
  /** Without `__key__`. */
  readonly projection: readonly string[];
  readonly resultType: "full" | "keys" | "projection";
  /** How many leading columns of the order make a result distinct. Nothing if the query has no `distinct_on`. */
  readonly distinctColumns: number | undefined;
}
