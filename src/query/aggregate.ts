// count, sum and avg, from index rows alone.
import { checkName, KEY_PROPERTY } from "../data/names.js";
import { decodeDouble, decodeInt64, invert, Rank } from "../data/ordering.js";
import { doubleValue, integerValue, joinValue, NULL_VALUE, type Property, type Value } from "../data/value.js";
import { encodeUtf8, type Bytes } from "../protocol/bytes.js";
import type { AggregationQuery_Aggregation as AggregationMessage } from "../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../protocol/status.js";
import { readPropertyName } from "./filter.js";
import { endOfColumns, type Order } from "./order.js";
import type { Row } from "./scan/source.js";

const MAX_AGGREGATIONS = 5;

export type Aggregation = { readonly alias: string } & (
  { readonly type: "count"; readonly upTo: number } | { readonly type: "sum" | "avg"; readonly property: string }
);

export function readAggregations(messages: readonly AggregationMessage[]): Aggregation[] {
  if (messages.length === 0) throw invalidArgument("Aggregations can not be empty.");
  if (messages.length > MAX_AGGREGATIONS) {
    throw invalidArgument(
      `The maximum number of aggregations allowed in an aggregation query is ${MAX_AGGREGATIONS}. Received: ${messages.length}`,
    );
  }
  const aliases = new Set<string>();
  let unnamed = 0;
  return messages.map(({ alias, operator }) => {
    alias ||= `property_${++unnamed}`;
    checkName(encodeUtf8(alias), "aggregation alias", false);
    if (aliases.has(alias)) throw invalidArgument(`Aggregation aliases contain duplicate alias: ${alias}.`);
    aliases.add(alias);
    if (operator.case === undefined) throw invalidArgument(`The aggregation ${alias} has no operator.`);
    if (operator.case === "count") {
      const upTo = Number(operator.value.upTo ?? Infinity);
      if (upTo < 0) throw invalidArgument("The up_to of a count must be non-negative.");
      return { alias, type: "count", upTo };
    }
    const property = readPropertyName(operator.value.property, "An aggregation");
    if (property === KEY_PROPERTY)
      throw invalidArgument(`Aggregations are not supported for the property: ${property}`);
    return { alias, type: operator.case, property };
  });
}

export function aggregatedProperties(aggregations: readonly Aggregation[]): string[] {
  return aggregations.flatMap((aggregation) => (aggregation.type === "count" ? [] : aggregation.property));
}

/** How many rows decide all the results. */
export function rowsNeeded(aggregations: readonly Aggregation[]): number {
  return Math.max(...aggregations.map((aggregation) => (aggregation.type === "count" ? aggregation.upTo : Infinity)));
}

/** The sum of one column. Integers are added exactly. */
class Total {
  numbers = 0;
  #integers = 0n;
  #doubles: number | undefined;

  constructor(
    private readonly order: Order,
    private readonly column: number,
  ) {}

  /** Takes one page, whose halves of integers add up without loss. */
  add(rows: readonly Row[]): void {
    const { descending } = this.order[this.column]!;
    let [highs, lows] = [0, 0];
    for (const { position } of rows) {
      const start = endOfColumns(position, this.order, this.column);
      const cell: Bytes = position.slice(start, start + 9);
      const value = descending ? invert(cell) : cell;
      if (value[0] === Rank.integer) {
        const [high, low] = decodeInt64(value, 1);
        highs += high;
        lows += low;
      } else if (value[0] === Rank.double) this.#doubles = (this.#doubles ?? 0) + decodeDouble(value, 1);
      else continue;
      this.numbers++;
    }
    this.#integers += (BigInt(highs) << 32n) + BigInt(lows);
  }

  get asDouble(): number {
    return Number(this.#integers) + (this.#doubles ?? 0);
  }

  get sum(): Value {
    const isInteger = this.#doubles === undefined && BigInt.asIntN(64, this.#integers) === this.#integers;
    return isInteger ? integerValue(this.#integers) : doubleValue(this.asDouble);
  }
}

export class Aggregator {
  #count = 0;
  readonly #totals = new Map<string, Total>();

  /** Requires an order that has every aggregated property. */
  constructor(
    private readonly aggregations: readonly Aggregation[],
    order: Order,
  ) {
    for (const property of aggregatedProperties(aggregations)) {
      const column = order.findIndex(({ name }) => name === property);
      this.#totals.set(property, new Total(order, column));
    }
  }

  add(rows: readonly Row[]): void {
    this.#count += rows.length;
    for (const total of this.#totals.values()) total.add(rows);
  }

  results(): Property[] {
    return this.aggregations.map((x) => ({ name: encodeUtf8(x.alias), value: joinValue(this.#result(x)) }));
  }

  #result(aggregation: Aggregation): Value {
    if (aggregation.type === "count") return integerValue(Math.min(this.#count, aggregation.upTo));
    const total = this.#totals.get(aggregation.property)!;
    if (aggregation.type === "sum") return total.sum;
    return total.numbers === 0 ? NULL_VALUE : doubleValue(total.asDouble / total.numbers);
  }
}
