// Runs the console's queries through the engine, with their entities left encoded.
import { clone, create, fromBinary, isMessage, toBinary } from "@bufbuild/protobuf";
import { Database } from "../../data/partition.js";
import { decode } from "../../engine/request.js";
import { toBuffer } from "../../protocol/bytes.js";
import * as full from "../../protocol/generated/full/google/datastore/v1/datastore_pb.js";
import {
  AggregationQuerySchema as FullAggregationSchema,
  GqlQuerySchema,
  QuerySchema as FullQuerySchema,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import {
  RunAggregationQueryRequestSchema,
  RunAggregationQueryResponseSchema,
  RunQueryRequestSchema,
  RunQueryResponseSchema,
  type RunAggregationQueryResponse,
  type RunQueryRequest,
  type RunQueryResponse,
} from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import {
  AggregationQuerySchema,
  QuerySchema,
  type AggregationQuery,
  type Query,
} from "../../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { parseGql } from "../../query/gql/gql.js";
import { readMessage } from "./input.js";
import type { Scope } from "./scope.js";

export interface Question {
  /** Says where to look, and whether to explain. Its own query is not used. */
  readonly request: RunQueryRequest;
  readonly statement: Query | AggregationQuery;
}

/** From the JSON of a RunQueryRequest. Its GQL may be an aggregation, and may use App Engine's spellings. */
export function readQuestion(json: unknown): Question {
  const request = decode(RunQueryRequestSchema, readMessage(full.RunQueryRequestSchema, json));
  const { queryType, projectId, databaseId, partitionId } = request;
  if (queryType.case === undefined) throw invalidArgument('"request" needs a query or a gqlQuery.');
  if (queryType.case === "query") return { request, statement: queryType.value };

  const partition = Database.of(projectId, databaseId).partition("", "", partitionId?.namespaceId ?? "");
  const parsed = parseGql(decode(GqlQuerySchema, queryType.value), partition, { appEngineSpellings: true });
  const statement = isMessage(parsed, FullQuerySchema)
    ? decode(QuerySchema, toBinary(FullQuerySchema, parsed))
    : decode(AggregationQuerySchema, toBinary(FullAggregationSchema, parsed));
  return { request, statement };
}

export function entityQueryOf({ statement }: Question): Query {
  if (isMessage(statement, QuerySchema)) return statement;
  throw invalidArgument("This needs a query for entities, not an aggregation.");
}

export async function runBatch(
  { engine, call }: Scope,
  { request }: Question,
  query: Query,
): Promise<RunQueryResponse> {
  const message = clone(RunQueryRequestSchema, request);
  message.queryType = { case: "query", value: query };
  const reply = await engine.runQuery(toBinary(RunQueryRequestSchema, message), call);
  return fromBinary(RunQueryResponseSchema, toBuffer(reply));
}

export async function runAggregation(
  { engine, call }: Scope,
  { request: { projectId, databaseId, partitionId, explainOptions } }: Question,
  aggregation: AggregationQuery,
): Promise<RunAggregationQueryResponse> {
  const queryType = { case: "aggregationQuery", value: aggregation } as const;
  const fields = { projectId, databaseId, partitionId, explainOptions, queryType };
  const request = toBinary(RunAggregationQueryRequestSchema, create(RunAggregationQueryRequestSchema, fields));
  return fromBinary(RunAggregationQueryResponseSchema, toBuffer(await engine.runAggregationQuery(request, call)));
}
