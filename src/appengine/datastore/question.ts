// Translates what a Query asks for. Which of its results are wanted is for `queries.ts`.
import { KEY_PROPERTY } from "../../data/names.js";
import { joinArray, joinValue, plainValue, Type } from "../../data/value.js";
import { fromLegacyProperty } from "../../legacy/entity.js";
import { fromReference } from "../../legacy/key.js";
import {
  ancestorFilter,
  compositeFilter,
  propertyFilter,
  type Operator,
  type QueryParts,
} from "../../messages/query.js";
import { decodeUtf8, toBytes, type Bytes } from "../../protocol/bytes.js";
import {
  Query_Direction as Direction,
  Query_Operator as Op,
  type Query,
  type Query_Filter as Filter,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { given } from "../method.js";

const OPERATORS: Partial<Record<Op, Operator>> = {
  [Op.LESS_THAN]: "<",
  [Op.LESS_THAN_OR_EQUAL]: "<=",
  [Op.GREATER_THAN]: ">",
  [Op.GREATER_THAN_OR_EQUAL]: ">=",
  [Op.EQUAL]: "==",
  [Op.NOT_EQUAL]: "!=",
  [Op.IN]: "in",
  [Op.NOT_IN]: "not-in",
};

/** The encoded Key of its ancestor. */
export function ancestorOf(query: Query): Bytes | undefined {
  const reference = given(query, "ancestor");
  return reference && fromReference(toBytes(reference));
}

export function questionOf(query: Query): QueryParts {
  const { keysOnly, projection, groupBy } = query;
  if (query.shallow) throw invalidArgument("Shallow queries are not supported.");
  if (keysOnly && projection.length > 0) throw invalidArgument("projection and keys_only cannot both be set");
  const filters = query.filter.map(filterOf);
  const ancestor = ancestorOf(query);
  if (ancestor !== undefined) filters.push(ancestorFilter(ancestor));
  // A query for no results is a count, which reads no entities and is billed so.
  const isCount = given(query, "limit") === 0 && projection.length === 0;
  return {
    kind: query.kind || undefined,
    filter: compositeFilter("and", filters),
    order: query.order.map(({ property, direction }) => ({
      name: property,
      descending: direction === Direction.DESCENDING,
    })),
    projection: keysOnly || isCount ? [KEY_PROPERTY] : projection,
    distinctOn: query.distinct && groupBy.length === 0 ? projection : groupBy,
  };
}

function filterOf({ op, property }: Filter): Bytes {
  const operator = OPERATORS[op];
  if (!operator) throw invalidArgument("A filter has an operator that is not supported.");
  const operands = property.map((operand) => fromLegacyProperty(toBytes(operand)));
  const takesList = op === Op.IN || op === Op.NOT_IN;
  const [first] = operands;
  if (!first || (operands.length > 1 && !takesList)) {
    throw invalidArgument(`Filter has ${operands.length} properties, expected 1`);
  }
  if (operands.some(({ name }) => name !== first.name)) throw invalidArgument("A filter names several properties.");
  const value = takesList
    ? joinValue(plainValue(Type.array, joinArray(operands.map(({ value }) => value))))
    : first.value;
  return propertyFilter(decodeUtf8(first.name), operator, value);
}
