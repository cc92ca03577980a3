// A query as plain data, and the message that asks it of a server. `Dataset` answers the same data by itself.
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import {
  CompositeFilter_Operator as Junction,
  PropertyFilter_Operator as Operator,
  PropertyOrder_Direction as Direction,
  QuerySchema,
  type FilterSchema,
  type Query,
} from "../../src/protocol/generated/full/google/datastore/v1/query_pb.js";
import { KIND, rootKey, valueOf, type Property, type Scalar, type Value } from "./item.js";

const OPERATORS = {
  "=": Operator.EQUAL,
  "!=": Operator.NOT_EQUAL,
  "<": Operator.LESS_THAN,
  ">=": Operator.GREATER_THAN_OR_EQUAL,
  in: Operator.IN,
  "not in": Operator.NOT_IN,
};

export type Condition = readonly [Property, keyof typeof OPERATORS, Scalar | readonly Scalar[]];
export type Sortable = Exclude<Property, "tags">;

export interface Question {
  /** Conditions that must all hold. */
  readonly where?: readonly Condition[];
  /** Conditions of which one must hold. */
  readonly anyOf?: readonly Condition[];
  /** The id of the ancestor. */
  readonly shop?: number;
  readonly kindless?: boolean;
  readonly order?: Sortable;
  readonly descending?: boolean;
  /** Only the first item for each value of `order`. */
  readonly distinct?: boolean;
  /** A projection. An empty one asks for keys only. */
  readonly select?: readonly Property[];
  readonly offset?: number;
  readonly limit?: number;
  /** The same question in GQL, to be sent in its place. */
  readonly gql?: string;
}

type Filter = MessageInitShape<typeof FilterSchema>;

function propertyFilter(name: string, op: Operator, value: Value): Filter {
  return { filterType: { case: "propertyFilter", value: { property: { name }, op, value } } };
}

function filterOf([property, operator, operand]: Condition): Filter {
  return propertyFilter(property, OPERATORS[operator], valueOf(property, operand));
}

function join(op: Junction, filters: Filter[]): Filter | undefined {
  return filters.length < 2 ? filters[0] : { filterType: { case: "compositeFilter", value: { op, filters } } };
}

export function allEqual(values: Readonly<Record<string, Value>>): Filter | undefined {
  const filters = Object.entries(values).map(([name, value]) => propertyFilter(name, Operator.EQUAL, value));
  return join(Junction.AND, filters);
}

export function queryOf(question: Question): Query {
  const { where = [], anyOf = [], shop, order, select } = question;
  const filters = [...where.map(filterOf), join(Junction.OR, anyOf.map(filterOf))].filter((filter) => !!filter);
  if (shop !== undefined) {
    const ancestor: Value = { valueType: { case: "keyValue", value: rootKey("Shop", shop) } };
    filters.push(propertyFilter("__key__", Operator.HAS_ANCESTOR, ancestor));
  }
  const direction = question.descending ? Direction.DESCENDING : Direction.ASCENDING;
  return create(QuerySchema, {
    kind: question.kindless ? [] : [{ name: KIND }],
    filter: join(Junction.AND, filters),
    order: order ? [{ property: { name: order }, direction }] : [],
    distinctOn: question.distinct ? [{ name: order }] : [],
    projection: (select?.length === 0 ? ["__key__"] : select)?.map((name) => ({ property: { name } })),
    offset: question.offset,
    limit: question.limit,
  });
}
