// One page of a query's results, and how many there are in all.
import { isMessage } from "@bufbuild/protobuf";
import { encodeUtf8, toBytes } from "../../protocol/bytes.js";
import {
  QueryResultBatch_MoreResultsType as MoreResults,
  QuerySchema,
  type AggregationQuery,
  type Query,
} from "../../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { StatusError } from "../../protocol/status.js";
import type { Page, Row } from "./api.js";
import { Explainer } from "./explainer.js";
import { MAX_INT32, MAX_PAGE_SIZE, readCount, readCursor, writeCursor } from "./input.js";
import { entityQueryOf, readQuestion, runAggregation, runBatch, type Question } from "./query.js";
import { cellsOf, rowOf } from "./row.js";
import type { Scope } from "./scope.js";

const RECOMMENDATION = /^no matching index found\. recommended index is:\n(.*)$/s;

export async function readPage(scope: Scope, body: Record<string, unknown>): Promise<Page> {
  const question = readQuestion(body.request);
  const { statement } = question;
  try {
    if (!isMessage(statement, QuerySchema)) return await aggregate(scope, question, statement);
    const size = readCount("size", body.size, 1, MAX_PAGE_SIZE);
    const position = readCount("position", body.position ?? 0, 0, MAX_INT32);
    return await entities(scope, question, from(statement, position, readCursor(body.cursor)), size);
  } catch (error) {
    const yaml = error instanceof StatusError ? RECOMMENDATION.exec(error.message)?.[1] : undefined;
    if (yaml === undefined) throw error;
    const { entries } = (await import("../../index/file/yaml.js")).parseYaml(`indexes:\n${yaml}`);
    return { rows: [], missingIndex: { definition: entries[0]!.definition, yaml } };
  }
}

/** What is left of the query after `position` results, which a cursor passes for nothing and an offset does not. */
function from(query: Query, position: number, cursor: Uint8Array | undefined): Query {
  const limit = query.limit === undefined ? undefined : Math.max(query.limit - position, 0);
  if (cursor) return { ...query, limit, startCursor: cursor, offset: 0 };
  return { ...query, limit, offset: Math.min(query.offset + position, MAX_INT32) };
}

async function entities(scope: Scope, question: Question, whole: Query, size: number): Promise<Page> {
  const wanted = Math.min(size, whole.limit ?? size);
  const explainer = new Explainer();
  const rows: Row[] = [];
  // Large entities take several batches.
  for (let query = { ...whole, limit: wanted }; ;) {
    const { batch, explainMetrics } = await explainer.watch(scope.call, () => runBatch(scope, question, query));
    for (const result of batch?.entityResults ?? []) {
      if (scope.call.isPauseDue()) await scope.call.pause();
      rows.push(await rowOf(scope, result));
    }
    if (batch?.moreResults !== MoreResults.NOT_FINISHED) {
      const hasMore = batch?.moreResults === MoreResults.MORE_RESULTS_AFTER_LIMIT && wanted !== whole.limit;
      const cursor = hasMore ? writeCursor(batch.endCursor) : undefined;
      return { rows, cursor, explanation: explainer.explain(explainMetrics) };
    }
    const offset = query.offset - batch.skippedResults;
    query = { ...query, startCursor: batch.endCursor, offset, limit: wanted - rows.length };
  }
}

async function aggregate(scope: Scope, question: Question, aggregation: AggregationQuery): Promise<Page> {
  const explainer = new Explainer();
  const reply = await explainer.watch(scope.call, () => runAggregation(scope, question, aggregation));
  const rows = (reply.batch?.aggregationResults ?? []).map(({ aggregateProperties }) =>
    cellsOf(
      Object.entries(aggregateProperties).map(([name, value]) => ({ name: encodeUtf8(name), value: toBytes(value) })),
    ),
  );
  return { rows, explanation: explainer.explain(reply.explainMetrics) };
}

/** Skips every result, which reads index rows alone, and unlike an aggregation works in both modes. */
export async function countResults(scope: Scope, body: Record<string, unknown>): Promise<{ count: number }> {
  const question = readQuestion(body.request);
  const query = entityQueryOf(question);
  const offset = Math.min(query.offset + (query.limit ?? MAX_INT32), MAX_INT32);
  const { batch } = await runBatch(scope, question, { ...query, offset, limit: 0 });
  return { count: Math.max((batch?.skippedResults ?? 0) - query.offset, 0) };
}
