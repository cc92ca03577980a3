// RunQuery and Next. Each batch is one v1 query. Nothing is kept between them: the handle that the library passes to Next
// holds the query, and what is left of it.
import { writeTime } from "../../data/time.js";
import { decode } from "../../engine/request.js";
import { encodeQuery } from "../../messages/query.js";
import { fieldOf, readQueryReply, type QueryBatch } from "../../messages/replies.js";
import { queryRequest, repeatedField } from "../../messages/requests.js";
import { toBuffer, toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  CompiledCursor_PositionSchema,
  CompiledCursorSchema,
  CursorSchema,
  QueryResultSchema,
  QuerySchema,
  type CompiledCursor,
  type NextRequest,
  type Query,
} from "../../protocol/generated/own/appengine/datastore_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag } from "../../protocol/wire.js";
import { asContinuing } from "../../query/cursor.js";
import { encode, given } from "../method.js";
import { App } from "./app.js";
import type { Backend } from "./backend.js";
import { consistencyOf, readingAt } from "./consistency.js";
import { indexesUsed } from "./indexes.js";
import { ancestorOf, questionOf } from "./question.js";
import type { Transactions } from "./transactions.js";
import { protoOf } from "../../legacy/transcoder.js";

const USUAL_BATCH = 20;
const MAX_BATCH = 300;

const { field } = QueryResultSchema;
const HANDLE = bytesTag(field.cursor.number);
const RESULT = bytesTag(field.result.number);
const MORE_RESULTS = varintTag(field.moreResults.number);
const KEYS_ONLY = varintTag(field.keysOnly.number);
const SKIPPED_RESULTS = varintTag(field.skippedResults.number);
const INDEX = bytesTag(field.index.number);
const END_CURSOR = bytesTag(field.end.number);
const RESULT_CURSOR = bytesTag(field.resultCursor.number);
const SKIPPED_CURSOR = bytesTag(field.skippedCursor.number);
const POSITION = bytesTag(CompiledCursorSchema.field.absolute.number);
const POSITION_KEY = bytesTag(CompiledCursor_PositionSchema.field.key.number);

const V1_BATCH = bytesTag(1);
const V1_SKIPPED_CURSOR = bytesTag(3);
const V1_READ_TIME = bytesTag(8);

/** One batch of what is left of a query. */
interface Step {
  readonly query: Query;
  readonly start: Bytes;
  readonly offset: number;
  readonly limit: number | undefined;
  readonly count: number;
  readonly withCursors: boolean;
}

export function firstStep(query: Query): Step {
  const { offset, compile } = query;
  const limit = given(query, "limit");
  const count = given(query, "count") ?? limit ?? USUAL_BATCH;
  return { query, start: positionOf(query.start), offset, limit, count, withCursors: compile };
}

export function nextStep(request: NextRequest): Step {
  const { cursor, compile } = request;
  if (!cursor || cursor.query.length === 0) throw invalidArgument("Cursor not found. Pass it back as it was given.");
  const query = decode(QuerySchema, cursor.query);
  return {
    query,
    start: toBytes(cursor.start),
    offset: given(request, "offset") ?? cursor.offset,
    limit: given(cursor, "limit"),
    count: given(request, "count") ?? (firstStep(query).count || USUAL_BATCH),
    withCursors: compile,
  };
}

export async function runStep(
  { datastore }: Backend,
  transactions: Transactions,
  step: Step,
  call: Call,
): Promise<Bytes> {
  const { query, start, limit = Infinity } = step;
  if (step.count < 0) throw invalidArgument("Count must be non-negative.");
  const app = App.of(query.app, query.database, query.namespace);
  const end = positionOf(query.end);
  // An empty cursor lies before all results.
  const isEmpty = query.end !== undefined && end === "";
  const { kind, filter, order, projection, distinctOn } = questionOf(query);
  const [offset, wanted] = isEmpty ? [0, 0] : [step.offset, Math.min(step.count, limit, MAX_BATCH)];
  const encoded = encodeQuery({ kind, filter, order, projection, distinctOn, start, end, offset, limit: wanted });

  const run = (options: Bytes): Promise<Bytes> =>
    datastore.runQuery(queryRequest(app.partition, encoded, options), call);
  let reply: Bytes;
  if (query.transaction) {
    const ancestor = ancestorOf(query);
    const keys = ancestor ? [ancestor] : [];
    reply = await transactions.read(query.transaction, {
      keys,
      run,
      timeOf: (reply) => batchField(reply, V1_READ_TIME),
    });
  } else {
    const time = given(query, "readTimeUs");
    reply = await run(time === undefined ? consistencyOf(query) : readingAt(writeTime(Number(time))));
  }

  const batch = readQueryReply(reply);
  const { results, skipped, more } = batch;
  const hasMore = !isEmpty && (more === "unfinished" || (more === "afterLimit" && results.length < limit));
  const options = { appOf: app.appOf, projected: query.projection.length > 0 };
  let response = varintField(MORE_RESULTS, Number(hasMore)) + varintField(KEYS_ONLY, Number(query.keysOnly));
  for (const { entity, cursor } of results) {
    response += bytesField(RESULT, protoOf(entity, options));
    if (step.withCursors) response += cursorField(RESULT_CURSOR, cursor);
  }
  response += repeatedField(INDEX, indexesUsed(app.id, call));
  if (skipped > 0) response += varintField(SKIPPED_RESULTS, skipped);
  if (step.withCursors) {
    response += cursorField(END_CURSOR, results.at(-1)?.cursor ?? batch.end);
    if (skipped > 0) response += cursorField(SKIPPED_CURSOR, batchField(reply, V1_SKIPPED_CURSOR));
  }
  return hasMore ? response + bytesField(HANDLE, handleAfter(step, batch)) : response;
}

function handleAfter({ query, offset, limit }: Step, { end, skipped, results }: QueryBatch): Bytes {
  return encode(CursorSchema, {
    handle: 0n,
    app: query.app,
    query: toBuffer(encode(QuerySchema, query)),
    start: toBuffer(asContinuing(end)),
    offset: offset - skipped,
    limit: limit === undefined ? undefined : limit - results.length,
  });
}

/** The v1 cursor that a compiled one holds, or no bytes. */
function positionOf(cursor: CompiledCursor | undefined): Bytes {
  if (cursor && (cursor.older ?? given(cursor, "postfix"))) {
    throw invalidArgument("Invalid query cursor. It was not made by this server.");
  }
  return cursor?.absolute ? toBytes(cursor.absolute.key) : "";
}

const cursorField = (tag: number, cursor: Bytes): Bytes =>
  bytesField(tag, bytesField(POSITION, bytesField(POSITION_KEY, cursor)));

const batchField = (reply: Bytes, tag: number): Bytes => fieldOf(fieldOf(reply, V1_BATCH), tag);
