// A server may cut an answer into batches. To keep decoding out of the timed window, a query is first followed to its
// end as a client would, and the operation then repeats the requests that this took.
import type { Entity } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { QueryResultBatch_MoreResultsType as MoreResults } from "../../src/protocol/generated/full/google/datastore/v1/query_pb.js";
import type { Client, Input, Output, Reply, Request } from "../client/client.js";
import { WrongAnswer } from "../failure.js";
import { sharing, type Operation } from "../load/workload.js";
import type { Dataset } from "../model/dataset.js";
import { entitiesIn } from "../model/expect.js";
import { PARTITION } from "../model/item.js";
import { queryOf, type Question } from "../model/query.js";
import { Random } from "../model/random.js";
import type { Row, Shape } from "./row.js";

export const PAGE = 20;
const MAX_BATCHES = 10_000;

interface Walk {
  readonly requests: Request<"runQuery">[];
  readonly entities: Entity[];
  readonly last: Output<"runQuery">;
}

interface WalkOptions {
  /** Stands for the question's offset. */
  readonly startCursor?: Uint8Array;
  readonly explainOptions?: Input<"runQuery">["explainOptions"];
}

/** Asks a question, and goes on for as long as the server says NOT_FINISHED. It checks no results. */
export async function walk(client: Client, question: Question, options: WalkOptions = {}): Promise<Walk> {
  const { startCursor, explainOptions } = options;
  let query = { ...queryOf(question), ...(startCursor && { startCursor, offset: 0 }) };
  const requests: Request<"runQuery">[] = [];
  const entities: Entity[] = [];
  while (requests.length < MAX_BATCHES) {
    const queryType: Input<"runQuery">["queryType"] =
      question.gql && requests.length === 0
        ? { case: "gqlQuery", value: { queryString: question.gql, allowLiterals: true } }
        : { case: "query", value: query };
    const request = client.encode("runQuery", { partitionId: PARTITION, queryType, explainOptions });
    requests.push(request);
    const last = (await client.send(request)).decode();
    const { batch } = last;
    if (!batch) throw new WrongAnswer("The reply has no batch.");
    entities.push(...entitiesIn(batch.entityResults));
    const limit = query.limit === undefined ? undefined : query.limit - batch.entityResults.length;
    if (batch.moreResults !== MoreResults.NOT_FINISHED || (limit ?? 1) <= 0) return { requests, entities, last };
    query = { ...query, startCursor: batch.endCursor, offset: query.offset - batch.skippedResults, limit };
  }
  throw new WrongAnswer(`The query is still not finished after ${MAX_BATCHES} batches.`);
}

export async function asking(
  client: Client,
  dataset: Dataset,
  question: Question,
  options?: WalkOptions,
): Promise<Operation> {
  const { requests } = await walk(client, question, options);
  return async () => {
    const replies: Reply<"runQuery">[] = [];
    for (const request of requests) replies.push(await client.send(request));
    return () => {
      const results = replies.flatMap((reply) => reply.decode().batch?.entityResults ?? []);
      dataset.check(question, entitiesIn(results));
    };
  };
}

/** Gives a shape the limit of one page, unless it has a limit. */
function paged(shape: Shape): Shape {
  return (random, dataset) => ({ limit: PAGE, ...shape(random, dataset) });
}

function rowOf(shape: Shape, variants: number, ask: typeof asking): Row {
  return {
    shape,
    async prepare({ client, dataset, concurrency }) {
      const operations: Operation[] = [];
      for (let i = 0; i < variants; i++) operations.push(await ask(client, dataset, shape(new Random(i), dataset)));
      return sharing(operations, concurrency);
    },
  };
}

export function query(shape: Shape, variants = 64): Row {
  return rowOf(paged(shape), variants, asking);
}

/** A query that one range of one index serves. */
export function rangeQuery(shape: Shape): Row {
  return { ...query(shape), oneRange: true };
}

/** The page of that number, or in a small dataset an earlier one, from the cursor that ends the page before it. */
export function pageByCursor(number: number, shape: Shape): Row {
  return rowOf(paged(shape), 8, async (client, dataset, question) => {
    const offset = Math.min((number - 1) * PAGE, Math.ceil(dataset.size / 4));
    const { last } = await walk(client, { ...question, limit: offset });
    return asking(client, dataset, { ...question, offset }, { startCursor: last.batch!.endCursor });
  });
}
