// Runs a query on the server, one batch at a time.
import { create, fromBinary, isMessage, toBinary } from "@bufbuild/protobuf";
import {
  RunAggregationQueryRequestSchema,
  RunAggregationQueryResponseSchema,
  RunQueryRequestSchema,
  RunQueryResponseSchema,
} from "../../protocol/generated/full/google/datastore/v1/datastore_pb.js";
import { EntitySchema, type Entity } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import {
  QueryResultBatch_MoreResultsType as MoreResults,
  QuerySchema,
} from "../../protocol/generated/full/google/datastore/v1/query_pb.js";
import type { ExplainMetrics } from "../../protocol/generated/full/google/datastore/v1/query_profile_pb.js";
import type { Partition } from "../../query/gql/gql.js";
import type { Remote } from "../remote/remote.js";
import type { Statement } from "./statements.js";

/** Room for entities that are nested as deep as Datastore allows. */
const DEEP = { recursionLimit: 200 };

export interface Batch {
  /** The result of an aggregation is one entity without a key. */
  readonly entities: readonly Entity[];
  readonly metrics: ExplainMetrics | undefined;
}

/** The next batch is asked for only when the last has been dealt with. */
export async function* batchesOf(
  remote: Remote,
  partitionId: Partition,
  statement: Statement,
  explain: boolean,
  signal?: AbortSignal,
): AsyncGenerator<Batch> {
  const common = {
    databaseId: partitionId.databaseId,
    partitionId,
    explainOptions: explain ? { analyze: true } : undefined,
  };
  if (!isMessage(statement, QuerySchema)) {
    const schema = RunAggregationQueryRequestSchema;
    const request = create(schema, { ...common, queryType: { case: "aggregationQuery", value: statement } });
    const reply = await remote.call("runAggregationQuery", toBinary(schema, request), signal);
    const { batch, explainMetrics } = fromBinary(RunAggregationQueryResponseSchema, reply);
    const results = batch?.aggregationResults ?? [];
    const entities = results.map(({ aggregateProperties }) =>
      create(EntitySchema, { properties: aggregateProperties }),
    );
    yield { entities, metrics: explainMetrics };
    return;
  }

  for (let query = statement; ;) {
    const request = create(RunQueryRequestSchema, { ...common, queryType: { case: "query", value: query } });
    const reply = await remote.call("runQuery", toBinary(RunQueryRequestSchema, request), signal);
    const { batch, explainMetrics } = fromBinary(RunQueryResponseSchema, reply, DEEP);
    const entities = batch?.entityResults.flatMap(({ entity }) => entity ?? []) ?? [];
    yield { entities, metrics: explainMetrics };
    if (batch?.moreResults !== MoreResults.NOT_FINISHED) return;
    query = {
      ...query,
      startCursor: batch.endCursor,
      offset: query.offset - batch.skippedResults,
      limit: query.limit === undefined ? undefined : query.limit - entities.length,
    };
  }
}
