import { isReserved } from "../../data/names.js";
import { writeTime } from "../../data/time.js";
import { mapEntry } from "../../data/value.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { RunAggregationQueryRequestSchema } from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import {
  AggregationQuerySchema,
  QueryResultBatch_MoreResultsType as MoreResults,
  type AggregationQuery,
} from "../../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import { aggregatedProperties, Aggregator, readAggregations, rowsNeeded } from "../../query/aggregate.js";
import { normalise } from "../../query/normalise.js";
import { readWindow } from "../../query/window.js";
import { aggregationBill } from "../billing.js";
import type { Context } from "../context.js";
import { checkSupported, decode } from "../request.js";
import { answer, readQuestion } from "./answer.js";

const MAX_DURATION_MS = 60_000;

const AGGREGATION_RESULT = bytesTag(1);
const MORE_RESULTS = varintTag(2);
const READ_TIME = bytesTag(3);

const AGGREGATE_PROPERTY = bytesTag(2);

export async function runAggregationQuery(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const { rules } = context;
  checkSupported(rules.aggregations, "RunAggregationQuery", rules);
  call.deadline = Math.min(call.deadline, performance.now() + MAX_DURATION_MS);
  const request = decode(RunAggregationQueryRequestSchema, bytes);
  const question = await readQuestion(context, request, "aggregation", call);
  const { translated } = question;
  const message = translated
    ? decode(AggregationQuerySchema, translated)
    : (request.queryType.value as AggregationQuery);

  const nested = message.queryType.value;
  if (!nested) throw invalidArgument("An aggregation query must have a nested_query.");
  if (nested.findNearest) throw invalidArgument("An aggregation query cannot use find_nearest.");
  const aggregations = readAggregations(message.aggregations);
  const query = normalise(nested, question.scope, aggregatedProperties(aggregations));
  if (isReserved(query.kind ?? "")) throw invalidArgument("Aggregation queries on reserved kinds are not supported.");
  const asked = readWindow(nested, query);
  const window = { ...asked, limit: Math.min(asked.limit, rowsNeeded(aggregations)) };

  return answer(context, question, query, window, call, async (run, view) => {
    const aggregator = new Aggregator(aggregations, run.plan.shape.order);
    const walk = await run.walk(false, (rows) => (aggregator.add(rows), rows.length));
    const properties = aggregator.results().map((property) => mapEntry(AGGREGATE_PROPERTY, property));
    const batch =
      bytesField(AGGREGATION_RESULT, properties.join("")) +
      varintField(MORE_RESULTS, MoreResults.NO_MORE_RESULTS) +
      bytesField(READ_TIME, writeTime(view.time));
    return { batch, results: 1, bill: aggregationBill(walk.skipped + walk.taken), walk };
  });
}
