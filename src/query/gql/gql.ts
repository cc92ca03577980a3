// GQL, translated into structured queries. Whether the result is a query that Datastore runs is for the engine to say.
import { fromBinary, isMessage, toBinary } from "@bufbuild/protobuf";
import {
  AggregationQuerySchema,
  GqlQuerySchema,
  QuerySchema,
  type AggregationQuery,
  type GqlQuery,
  type Query,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import { invalidArgument, messageOf } from "../../protocol/status.js";
import { StatementParser } from "./statement.js";
import type { Partition } from "./values.js";

export type { Partition };

export interface GqlOptions {
  /** Also take the spellings of App Engine's GQL, where they do not clash with Cloud GQL. */
  readonly appEngineSpellings?: boolean;
}

/**
 * The query that `gql` stands for, with its bindings filled in; bound values are shared with `gql`, not copied. Any
 * other text throws INVALID_ARGUMENT, in linear time. Validate `partition` first, since every `KEY(...)` repeats it.
 */
export function parseGql(gql: GqlQuery, partition: Partition, options: GqlOptions = {}): Query | AggregationQuery {
  return new StatementParser(gql, partition, options.appEngineSpellings ?? false).parse();
}

/** From an encoded GqlQuery to the encoded Query or AggregationQuery, whichever the calling method expects. */
export function translateGql(
  encodedGqlQuery: Uint8Array,
  partition: Partition,
  expected: "query" | "aggregation",
): Uint8Array {
  const statement = parseGql(decode(encodedGqlQuery), partition);
  if (isMessage(statement, QuerySchema)) {
    if (expected === "query") return toBinary(QuerySchema, statement);
    throw invalidArgument("Expecting AGGREGATION_QUERY, but got ENTITY_QUERY. Send this query to RunQuery.");
  }
  if (expected === "aggregation") return toBinary(AggregationQuerySchema, statement);
  throw invalidArgument("Expecting ENTITY_QUERY, but got AGGREGATION_QUERY. Send this query to RunAggregationQuery.");
}

function decode(encoded: Uint8Array): GqlQuery {
  try {
    return fromBinary(GqlQuerySchema, encoded, { readUnknownFields: false });
  } catch (error) {
    throw invalidArgument(`Malformed protobuf in the GQL query: ${messageOf(error)}.`);
  }
}
