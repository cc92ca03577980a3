// Putting items on a server, reading them back and taking them off again.
import type { Entity, Key } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import { CommitRequest_Mode as Mode } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import type { Client, Input, Request } from "../client/client.js";
import { expectLookup, expectSame } from "../model/expect.js";
import { entityOf, keyOf, type Item } from "../model/item.js";
import { times } from "../model/random.js";
import { together, type Operation } from "./workload.js";

/** The most that one commit may write. */
const BATCH = 500;
/** Enough that the server need not wait while the next batch is encoded. */
const BATCHES_IN_FLIGHT = 3;

export type Mutation = NonNullable<Input<"commit">["mutations"]>[number];

export const upsert = (value: Entity): Mutation => ({ operation: { case: "upsert", value } });
export const update = (value: Entity): Mutation => ({ operation: { case: "update", value } });
export const deletion = (value: Key): Mutation => ({ operation: { case: "delete", value } });

/** A commit outside any transaction. */
export function committing(client: Client, mutations: Mutation[]): Operation {
  const request: Request<"commit"> = client.encode("commit", { mode: Mode.NON_TRANSACTIONAL, mutations });
  const { length } = mutations;
  return async () => {
    const reply = await client.send(request);
    return () => expectSame("The number of mutation results", reply.decode().mutationResults.length, length);
  };
}

async function inBatches<T>(things: readonly T[], work: (batch: T[]) => Promise<void>): Promise<void> {
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < things.length) await work(things.slice(next, (next += BATCH)));
  };
  await together(times(BATCHES_IN_FLIGHT, lane));
}

export function commitAll<T>(client: Client, things: readonly T[], mutationOf: (thing: T) => Mutation): Promise<void> {
  return inBatches(things, async (batch) => (await committing(client, batch.map(mutationOf))())());
}

export function putItems(client: Client, items: readonly Item[]): Promise<void> {
  return commitAll(client, items, (item) => upsert(entityOf(item)));
}

export function deleteItems(client: Client, items: readonly Item[]): Promise<void> {
  return commitAll(client, items, ({ id }) => deletion(keyOf(id)));
}

export function expectStored(client: Client, items: readonly Item[]): Promise<void> {
  return inBatches(items, async (batch) => {
    const entities = batch.map((item) => entityOf(item));
    expectLookup(await client.call("lookup", { keys: batch.map(({ id }) => keyOf(id)) }), entities);
  });
}

export function expectAbsent(client: Client, items: readonly Item[]): Promise<void> {
  return inBatches(items, async (batch) => {
    const keys = batch.map(({ id }) => keyOf(id));
    expectLookup(await client.call("lookup", { keys }), [], keys);
  });
}
