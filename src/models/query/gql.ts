// From GQL to a plan, so that its queries are checked, merged and paged as the builder's are. Loaded on first use.
import { create, fromBinary, isMessage, toBinary } from "@bufbuild/protobuf";
import { KEY_PROPERTY } from "../../data/names.js";
import type { Partition } from "../../data/partition.js";
import { joinValue, splitArray, splitValue, Type, type Value as StoredValue } from "../../data/value.js";
import { type Aggregation, HAS_ANCESTOR, type Operator, OPERATORS } from "../../messages/query.js";
import { toBuffer, toBytes } from "../../protocol/bytes.js";
import { ValueSchema } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import {
  type AggregationQuery,
  CompositeFilter_Operator as Junction,
  type Filter as FilterMessage,
  GqlQuerySchema,
  PropertyOrder_Direction as Direction,
  type PropertyReference,
  type Query,
  QuerySchema,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { parseGql } from "../../query/gql/gql.js";
import { decodeKey, type Key } from "../key.js";
import { ANY } from "../schema/any.js";
import type { Codec } from "../schema/codec.js";
import { conditionOn } from "./leaves.js";
import { type Condition, type Filter, type Leaf, type Plan, planFor } from "./plan.js";

export interface Statement {
  readonly plan: Plan;
  /** By alias, if it is an aggregation. */
  readonly aggregations?: ReadonlyMap<string, Aggregation>;
}

const OPERATOR_OF = new Map(Object.entries(OPERATORS).map(([name, code]) => [code as number, name as Operator]));

const AS_WRITTEN: Codec = { ...ANY, encode: (value) => value as StoredValue };

/** `findLeaf` is given each name as the text has it. */
export function readGql(
  text: string,
  values: readonly unknown[],
  partition: Partition,
  findLeaf: (name: string) => Leaf,
): Statement {
  const positionalBindings = values.map((value, i) => {
    const fault = ANY.fault(value, true);
    if (fault) throw invalidArgument(`Cannot bind value ${i + 1} of the GQL query: ${fault}.`);
    const message = fromBinary(ValueSchema, toBuffer(joinValue(ANY.encode(value as never, true))));
    return { parameterType: { case: "value" as const, value: message } };
  });
  const gql = create(GqlQuerySchema, { queryString: text, allowLiterals: true, positionalBindings });
  const statement = parseGql(gql, partition, { appEngineSpellings: true });
  const leafOf = (reference?: PropertyReference): Leaf => findLeaf(reference?.name ?? "");
  if (isMessage(statement, QuerySchema)) return { plan: planOf(statement, leafOf) };
  return { plan: planOf(statement.queryType.value!, leafOf), aggregations: aggregationsOf(statement, leafOf) };
}

type LeafOf = (reference?: PropertyReference) => Leaf;

function planOf(query: Query, leafOf: LeafOf): Plan {
  let ancestor: Key | undefined;
  const filtersOf = ({ filterType: filter }: FilterMessage, isAlternative: boolean): Filter[] => {
    if (filter.case === "compositeFilter") {
      const isOr = filter.value.op === Junction.OR;
      const parts = filter.value.filters.map((part) => filtersOf(part, isAlternative || isOr));
      return isOr ? [{ anyOf: parts }] : parts.flat();
    }
    const { property, op, value } = filter.value!;
    const operand = splitValue(toBytes(toBinary(ValueSchema, value!)));
    if ((op as number) !== HAS_ANCESTOR) return [conditionOf(leafOf(property), OPERATOR_OF.get(op)!, operand)];
    if (ancestor || isAlternative || operand.type !== Type.key) {
      throw invalidArgument("A query can have one ancestor, which is a key and stands outside any OR.");
    }
    ancestor = decodeKey(operand.content);
    return [];
  };
  const filters = query.filter ? filtersOf(query.filter, false) : [];
  const projected = query.projection.map(({ property }) => leafOf(property));
  return {
    ...planFor(query.kind[0]?.name),
    ancestor,
    filters,
    order: query.order.map(({ property, direction }) => {
      const leaf = leafOf(property);
      return { name: leaf.name, descending: direction === Direction.DESCENDING, leaf };
    }),
    projection: projected.length > 0 ? projected.filter(({ name }) => name !== KEY_PROPERTY) : undefined,
    distinctOn: query.distinctOn.map(leafOf),
    offset: query.offset,
    limit: query.limit ?? Infinity,
  };
}

/** A field decides how its values are stored, so `price > 4` works on floats. Without a type, 4 and 4.0 stay apart. */
function conditionOf(leaf: Leaf, operator: Operator, value: StoredValue): Condition {
  const condition = conditionOn(leaf, operator, ANY.decode(value));
  if (leaf.slot.codec !== ANY) return condition;
  const operands = value.type === Type.array ? splitArray(value.content).map(splitValue) : [value];
  return { operator, operands, leaf: { ...leaf, slot: { ...leaf.slot, codec: AS_WRITTEN } } };
}

function aggregationsOf({ aggregations }: AggregationQuery, leafOf: LeafOf): Map<string, Aggregation> {
  let unnamed = 0;
  return new Map(
    aggregations.map(({ alias, operator }): [string, Aggregation] => [
      alias || `property_${++unnamed}`,
      operator.case === "sum" || operator.case === "avg"
        ? { operator: operator.case, name: leafOf(operator.value.property).name }
        : { operator: "count", upTo: operator.value?.upTo === undefined ? undefined : Number(operator.value.upTo) },
    ]),
  );
}
