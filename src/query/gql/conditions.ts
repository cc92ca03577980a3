// The WHERE clause.
import { create } from "@bufbuild/protobuf";
import { KEY_PROPERTY } from "../../data/names.js";
import type { Value } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import {
  CompositeFilter_Operator as Junction,
  FilterSchema,
  PropertyFilter_Operator as Operator,
  type Filter,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { parseProperty, referenceTo, type PropertyPath } from "./property.js";
import type { Tokens } from "./tokens.js";
import type { ValueParser } from "./values.js";

/** Each level is two messages, and protobuf readers, the client's among them, stop at a depth of 100. */
const MAX_FILTER_DEPTH = 40;

/** Each symbol, what it means with the property on its left, and with the property on its right. */
const COMPARISONS = [
  ["=", Operator.EQUAL, Operator.EQUAL],
  ["!=", Operator.NOT_EQUAL, Operator.NOT_EQUAL],
  ["<", Operator.LESS_THAN, Operator.GREATER_THAN],
  ["<=", Operator.LESS_THAN_OR_EQUAL, Operator.GREATER_THAN_OR_EQUAL],
  [">", Operator.GREATER_THAN, Operator.LESS_THAN],
  [">=", Operator.GREATER_THAN_OR_EQUAL, Operator.LESS_THAN_OR_EQUAL],
] as const;

export class ConditionParser {
  readonly #tokens: Tokens;
  readonly #values: ValueParser;
  readonly #kind: string | undefined;

  constructor(tokens: Tokens, values: ValueParser, kind: string | undefined) {
    this.#tokens = tokens;
    this.#values = values;
    this.#kind = kind;
  }

  filter(): Filter {
    const first = this.#tokens.current;
    const filter = this.#disjunction();
    if (depthOf(filter) <= MAX_FILTER_DEPTH) return filter;
    throw this.#tokens.error(first, `AND and OR nest more than ${MAX_FILTER_DEPTH} deep.`);
  }

  #disjunction(): Filter {
    return this.#junction("OR", () => this.#junction("AND", () => this.#term()));
  }

  #junction(keyword: "AND" | "OR", operand: () => Filter): Filter {
    const filters = this.#tokens.list(operand, keyword);
    if (filters.length === 1) return filters[0]!;
    return create(FilterSchema, { filterType: { case: "compositeFilter", value: { op: Junction[keyword], filters } } });
  }

  #term(): Filter {
    const tokens = this.#tokens;
    if (tokens.sees("(")) return tokens.parenthesized(() => this.#disjunction());
    if (tokens.at("ANCESTOR") && tokens.before("IS")) {
      tokens.requireAppEngine("a property", "__key__ HAS ANCESTOR KEY(Task, 1)");
      tokens.expect("ANCESTOR");
      tokens.expect("IS");
      return this.#condition([KEY_PROPERTY], Operator.HAS_ANCESTOR, this.#values.value());
    }
    const value = this.#values.acceptValue();
    return value ? this.#afterValue(value) : this.#afterProperty(parseProperty(tokens));
  }

  #afterProperty(path: PropertyPath): Filter {
    const tokens = this.#tokens;
    const values = this.#values;
    const comparison = this.#acceptComparison();
    if (comparison) return this.#condition(path, comparison[1], values.value());
    if (tokens.accept("IN")) return this.#membership(path, values.listOrValue());
    if (tokens.accept("NOT")) {
      tokens.expect("IN");
      return this.#condition(path, Operator.NOT_IN, values.listOrValue());
    }
    if (tokens.accept("CONTAINS")) return this.#membership(path, values.value());
    if (tokens.accept("IS")) {
      if (!tokens.sees("NULL")) tokens.fail(tokens.at("NOT") ? "Cloud GQL writes != NULL." : "");
      return this.#condition(path, Operator.EQUAL, values.value());
    }
    if (!tokens.accept("HAS")) this.#failForOperator();
    tokens.expect("ANCESTOR");
    return this.#condition(path, Operator.HAS_ANCESTOR, values.value());
  }

  #afterValue(value: Value): Filter {
    const tokens = this.#tokens;
    const comparison = this.#acceptComparison();
    if (comparison) return this.#condition(parseProperty(tokens), comparison[2], value);
    if (tokens.accept("IN")) return this.#membership(parseProperty(tokens), value);
    if (!tokens.accept("HAS")) this.#failForOperator();
    tokens.expect("DESCENDANT");
    return this.#condition(parseProperty(tokens), Operator.HAS_ANCESTOR, value);
  }

  #acceptComparison(): (typeof COMPARISONS)[number] | undefined {
    const tokens = this.#tokens;
    if (!tokens.at("==")) return COMPARISONS.find(([symbol]) => tokens.accept(symbol));
    tokens.requireAppEngine("an operator", "a single =");
    tokens.advance();
    return COMPARISONS[0];
  }

  #failForOperator(): never {
    this.#tokens.fail(this.#tokens.at("<>") ? "Cloud GQL writes != for that." : "");
  }

  /** `IN` and `CONTAINS` are other names for `=`, unless the value is an array. */
  #membership(path: PropertyPath, value: Value): Filter {
    return this.#condition(path, value.valueType.case === "arrayValue" ? Operator.IN : Operator.EQUAL, value);
  }

  #condition(path: PropertyPath, op: Operator, value: Value): Filter {
    const property = referenceTo(path, this.#kind);
    return create(FilterSchema, { filterType: { case: "propertyFilter", value: { property, op, value } } });
  }
}

function depthOf({ filterType }: Filter): number {
  if (filterType.case !== "compositeFilter") return 0;
  return 1 + filterType.value.filters.reduce((deepest, filter) => Math.max(deepest, depthOf(filter)), 0);
}
