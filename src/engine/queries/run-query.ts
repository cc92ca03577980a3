import type { Mask } from "../../data/property-path.js";
import { writeTime } from "../../data/time.js";
import { detach, toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import { RunQueryRequestSchema } from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import {
  EntityResult_ResultType as ResultType,
  QueryResultBatch_MoreResultsType as MoreResults,
  QuerySchema,
  type Query as QueryMessage,
} from "../../protocol/generated/opaque/google/datastore/v1/query_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import { cursorAtBeginning } from "../../query/cursor.js";
import type { NearestSearch } from "../../query/nearest.js";
import { normalise } from "../../query/normalise.js";
import type { Query } from "../../query/query.js";
import { applyMask, resultsOf } from "../../query/results.js";
import { cursorPosition, readWindow, type Walk, type Window } from "../../query/window.js";
import { queryBill } from "../billing.js";
import type { Context } from "../context.js";
import { checkSupported, decode, maskOf, MAX_REPLY_BYTES } from "../request.js";
import { answer, readQuestion } from "./answer.js";
import type { QueryRun } from "./run.js";

const RESULT_TYPE = varintTag(1);
const ENTITY_RESULT = bytesTag(2);
const SKIPPED_CURSOR = bytesTag(3);
const END_CURSOR = bytesTag(4);
const MORE_RESULTS = varintTag(5);
const SKIPPED_RESULTS = varintTag(6);
const SNAPSHOT_VERSION = varintTag(7);
const READ_TIME = bytesTag(8);

const RESULT_CURSOR = bytesTag(3);

const RESULT_TYPES = { full: ResultType.FULL, keys: ResultType.KEY_ONLY, projection: ResultType.PROJECTION };

/** A batch's `entity_results`, encoded, with the walk that gave them. */
interface Results {
  readonly encoded: Bytes;
  readonly count: number;
  readonly walk: Walk;
}

export async function runQuery(context: Context, bytes: Uint8Array, call: Call): Promise<Bytes> {
  const { rules } = context;
  const request = decode(RunQueryRequestSchema, bytes);
  const question = await readQuestion(context, request, "query", call);
  const { translated } = question;
  const message = translated ? decode(QuerySchema, translated) : (request.queryType.value as QueryMessage);
  const query = normalise(message, question.scope);
  const window = readWindow(message, query);
  const mask = maskOf(request.propertyMask, rules);
  if (mask && query.resultType !== "full") throw invalidArgument("A property_mask cannot be used with a projection.");
  if (message.findNearest) checkSupported(rules.vectors, "find_nearest", rules);
  const search = message.findNearest && new (await import("../../query/nearest.js")).NearestSearch(message.findNearest);

  return answer(context, question, query, window, call, async (run, view) => {
    const room = MAX_REPLY_BYTES - (translated?.length ?? 0);
    const { encoded, count, walk } = await (search
      ? nearest(run, query, mask, search)
      : inOrder(run, query, mask, room));
    const isPageFull = !rules.looksPastLimit && walk.end === "rows" && walk.taken === window.limit;
    const told: Walk = isPageFull ? { ...walk, end: "limit" } : walk;
    let batch = encoded + describeBatch(run, query, window, told, toBytes(message.startCursor));
    if (!view.isStale) batch += varintField(SNAPSHOT_VERSION, view.time) + bytesField(READ_TIME, writeTime(view.time));
    const bill = queryBill(query, walk.skipped + count, run.indexRowsScanned, window.start?.continuing ?? false);
    return { batch, results: count, bill, walk };
  });
}

/** Takes rows for as long as their results fit in `room`, and at least one. */
async function inOrder(run: QueryRun, query: Query, mask: Mask | undefined, room: number): Promise<Results> {
  const { order } = run.plan.shape;
  const prefix = run.cursorPrefix();
  let [encoded, page] = ["", ""];
  const walk = await run.walk(query.resultType !== "projection", async (rows, reading) => {
    // Left as they are, a long reply's many small strings would all be copied at its end, in one long step.
    encoded += detach(page);
    page = "";
    let taken = 0;
    // A mask can leave room for more than the entities that were read to fill it.
    while (taken < rows.length) {
      const left = Math.max(room - encoded.length - page.length, 0);
      for (const result of await resultsOf(taken === 0 ? rows : rows.slice(taken), query, order, reading, left)) {
        const cursor = prefix + cursorPosition(rows[taken]!.position, order, query.distinctColumns);
        const field = bytesField(ENTITY_RESULT, applyMask(result, mask) + bytesField(RESULT_CURSOR, cursor));
        const used = encoded.length + page.length;
        if (used > 0 && used + field.length > room) return taken;
        page += field;
        taken++;
      }
    }
    return taken;
  });
  return { encoded: encoded + page, count: walk.taken, walk };
}

/** Its order is not an index's, so its results have no cursors and come in one batch. */
async function nearest(run: QueryRun, query: Query, mask: Mask | undefined, search: NearestSearch): Promise<Results> {
  const { order } = run.plan.shape;
  const walk = await run.walk(query.resultType !== "projection", async (rows, reading) => {
    await search.add(rows, query, order, reading);
    return rows.length;
  });
  const results = search.results(query, order, mask);
  return { encoded: results.map((result) => bytesField(ENTITY_RESULT, result)).join(""), count: results.length, walk };
}

/** The fields of a batch that say where it ended, and why. */
function describeBatch(run: QueryRun, query: Query, window: Window, walk: Walk, startCursor: Bytes): Bytes {
  const { order } = run.plan.shape;
  const { skipped, lastSkipped, last, end } = walk;
  const after = (position: Bytes, continuing = false): Bytes =>
    run.cursorPrefix(continuing) + cursorPosition(position, order, query.distinctColumns);

  let more = window.end ? MoreResults.MORE_RESULTS_AFTER_CURSOR : MoreResults.NO_MORE_RESULTS;
  if (end === "limit") more = MoreResults.MORE_RESULTS_AFTER_LIMIT;
  if (end === "full") more = MoreResults.NOT_FINISHED;
  return (
    varintField(RESULT_TYPE, RESULT_TYPES[query.resultType]) +
    bytesField(END_CURSOR, last === undefined ? startCursor || cursorAtBeginning(order) : after(last, end === "full")) +
    varintField(MORE_RESULTS, more) +
    (lastSkipped === undefined
      ? ""
      : varintField(SKIPPED_RESULTS, skipped) + bytesField(SKIPPED_CURSOR, after(lastSkipped)))
  );
}
