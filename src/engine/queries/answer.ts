// What the requests and replies of RunQuery and RunAggregationQuery have in common.
import type { QueryActivity } from "../../protocol/activity.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type {
  RunAggregationQueryRequest,
  RunQueryRequest,
} from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { lazy } from "../../protocol/lazy.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag } from "../../protocol/wire.js";
import type { QueryScope } from "../../query/filter.js";
import type { Query } from "../../query/query.js";
import type { Walk, Window } from "../../query/window.js";
import { beginRead, noteView } from "../activity.js";
import { charge, type QueryBill } from "../billing.js";
import type { Context } from "../context.js";
import { withView, type Target } from "../open-view.js";
import { checkSupported, databaseOf } from "../request.js";
import type { View } from "../view.js";
import { isVirtual, QueryRun } from "./run.js";

const BATCH = bytesTag(1);
const QUERY = bytesTag(2);
const TRANSACTION = bytesTag(5);
const EXPLAIN_METRICS = bytesTag(9);

const loadGql = lazy(() => import("../../query/gql/gql.js"));

export interface Question {
  readonly request: RunQueryRequest | RunAggregationQueryRequest;
  readonly scope: QueryScope;
  /** If the request is in GQL, the encoded query that it stands for. */
  readonly translated: Uint8Array | undefined;
}

export interface Outcome {
  /** The encoded batch. */
  readonly batch: Bytes;
  readonly results: number;
  readonly bill: QueryBill;
  readonly walk: Walk;
}

export async function readQuestion(
  { rules }: Context,
  request: Question["request"],
  expected: "query" | "aggregation",
  call: Call,
): Promise<Question> {
  const { partitionId: id, queryType, explainOptions } = request;
  const database = databaseOf(request, call);
  const partition = database.partition(id?.projectId ?? "", id?.databaseId ?? "", id?.namespaceId ?? "");
  database.checkHolds(partition);
  if (!queryType.case) throw invalidArgument(`The request has neither a structured ${expected} nor a gql_query.`);
  if (explainOptions && !call.isBrowsing) checkSupported(rules.explain, "explain_options", rules);
  const gql = queryType.case === "gqlQuery" ? queryType.value : undefined;
  const translated = gql && (await loadGql()).translateGql(gql, partition, expected);
  return { request, scope: { database, partition, rules }, translated };
}

/** Plans the query in the view that the request asks for, has it executed unless only the plan is wanted, and replies. */
export function answer(
  context: Context,
  { request, scope, translated }: Question,
  query: Query,
  window: Window,
  call: Call,
  execute: (run: QueryRun, view: View) => Promise<Outcome>,
): Promise<Bytes> {
  const { readOptions, explainOptions } = request;
  const activity = beginRead(call, scope.partition, readOptions);
  const progress: QueryActivity = (activity.query = { asked: query, window, ranges: undefined, rows: undefined });
  return withView(context, scope.database, readOptions, targetOf(query), call, async (view) => {
    noteView(activity, view);
    const run = await QueryRun.plan(context, view, query, window, call);
    progress.ranges = run.plan.ranges;
    let reply = translated ? bytesField(QUERY, toBytes(translated)) : "";
    if (view.begun) reply += bytesField(TRANSACTION, view.begun);
    if (explainOptions && !explainOptions.analyze) return reply + bytesField(EXPLAIN_METRICS, await run.explain());

    const outcome = await execute(run, view);
    const { skipped, end } = outcome.walk;
    progress.rows = { scanned: run.indexRowsScanned, skipped, returned: outcome.results, more: end !== "rows" };
    charge(call, outcome.bill.total);
    // After a full batch the client asks for another, and the metrics come with the last.
    if (explainOptions && end !== "full") reply += bytesField(EXPLAIN_METRICS, await run.explain(outcome));
    return bytesField(BATCH, outcome.batch) + reply;
  });
}

function targetOf(query: Query): Target {
  const { partition, ancestor } = query;
  if (isVirtual(query)) return { type: "metadata", addresses: [], query };
  if (ancestor === undefined) return { type: "global", addresses: [], query };
  return { type: "ancestor", addresses: [{ partition, path: ancestor }], query };
}
