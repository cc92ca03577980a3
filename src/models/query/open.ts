// Decides who does a query's work: the server, or this library.
import { KEY_PROPERTY } from "../../data/names.js";
import { joinValue } from "../../data/value.js";
import { encodeQuery, propertyFilter } from "../../messages/query.js";
import { queryRequest, ReadOptions } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import { hasStatus } from "../errors.js";
import { Key, moveKey } from "../key.js";
import { KEY } from "../schema/scalars.js";
import type { Actor } from "../scope.js";
import type { Connection } from "../session/connection.js";
import { TransactionSession } from "../session/transaction-session.js";
import { MergedSource } from "./merge.js";
import { needsDisjunctions, partitionFor, partsOf, type Plan, simplify } from "./plan.js";
import { type Chunk, NOTHING, ServerSource, type Source } from "./source.js";

/** Whether the server has what classic ones lack. If that is not known, one query for no results finds out. */
export function isCurrent(connection: Connection): Promise<boolean> {
  if (connection.isCurrent) return connection.isCurrent;
  const { partition } = connection.options;
  const key = joinValue(KEY.encode(moveKey(Key.of("Kindred", 1), partition), true));
  const query = encodeQuery({ filter: propertyFilter(KEY_PROPERTY, "!=", key), projection: [KEY_PROPERTY], limit: 0 });
  return (connection.isCurrent = connection
    .call("runQuery", queryRequest(partition, query, ReadOptions.usual), [])
    .then(
      () => true,
      (error: unknown) => {
        if (hasStatus(error, "INVALID_ARGUMENT")) return false;
        connection.isCurrent = undefined;
        throw error;
      },
    ));
}

/** The actor and the plan as a server is to see them. Nothing if no entity can match. */
export function prepare(actor: Actor, plan: Plan): [Actor, Plan] | undefined {
  const { session, caller } = actor;
  if (session instanceof TransactionSession && plan.kind !== undefined) session.noteRead(plan.kind, caller);
  const filters = simplify(plan.filters);
  return (
    filters && [
      { ...actor, partition: partitionFor(plan, actor.partition) },
      { ...plan, filters },
    ]
  );
}

/** The plan's offset and limit are left to the caller. */
export async function openSource(from: Actor, whole: Plan, start: Bytes = ""): Promise<Source> {
  const [actor, plan] = prepare(from, whole) ?? [];
  if (!actor || !plan) return NOTHING;
  const isClassic = needsDisjunctions(plan.filters) && !(await isCurrent(actor.session.connection));
  if (isClassic || plan.sieves.length > 0) return new MergedSource(actor, plan, isClassic, start);
  return new ServerSource(actor, partsOf(plan), start);
}

const FIRST_CHUNK = 100;
const MAX_CHUNK = 1000;

/** All results of a source within a plan's window. The chunks start small, since a loop may end early. */
export async function* chunksOf(source: Source, { offset, limit: left }: Plan): AsyncGenerator<Chunk> {
  for (let size = FIRST_CHUNK; left > 0; size = Math.min(size * 3, MAX_CHUNK), offset = 0) {
    const chunk = await source.next(Math.min(size, left), offset);
    yield chunk;
    left = chunk.hasMore ? left - chunk.results.length : 0;
  }
}
