// Rows that write use the dataset's own kind, so that they keep up the same indexes as a real program would. They touch
// only ids beyond the dataset, and delete them afterwards. Each lane has its own ids, so none waits for another.
import { CommitRequest_Mode as Mode } from "../../src/protocol/generated/full/google/datastore/v1/datastore_pb.js";
import type { Client } from "../client/client.js";
import {
  committing,
  deleteItems,
  deletion,
  expectAbsent,
  expectStored,
  putItems,
  update,
  upsert,
} from "../load/data.js";
import type { Operation, Workload } from "../load/workload.js";
import { expectLookup, expectSame } from "../model/expect.js";
import { entityOf, itemOf, keyOf, type Item } from "../model/item.js";
import { times } from "../model/random.js";
import type { Row, Site } from "./row.js";

/** Makes the operation that turns some stored items into others with the same ids. */
type Rewrite = (client: Client, before: readonly Item[], after: readonly Item[]) => Operation;

const withNewValues = ({ id }: Item): Item => itemOf(id, 1);
const withNewStock = (item: Item): Item => ({ ...item, stock: itemOf(item.id, 1).stock });

/** For each lane, `count` groups of `size` items. */
function spareItems({ dataset, concurrency }: Site, count: number, size: number): Item[][][] {
  let id = dataset.size;
  return times(concurrency, () => times(count, () => times(size, () => itemOf(++id))));
}

/** Each lane changes its groups of items one by one, and then changes them back, so every write changes something. */
function rewriting(client: Client, groups: Item[][][], change: (item: Item) => Item, rewrite: Rewrite): Workload {
  const unaudited = new Map<readonly Item[], readonly Item[]>();
  const recorded = (group: Item[], before: Item[], after: Item[]): Operation => {
    const operation = rewrite(client, before, after);
    return () => {
      unaudited.set(group, after);
      return operation();
    };
  };
  return {
    lanes: groups.map((lane) => [
      ...lane.map((group) => recorded(group, group, group.map(change))),
      ...lane.map((group) => recorded(group, group.map(change), group)),
    ]),
    async audit() {
      await expectStored(client, [...unaudited.values()].flat());
      unaudited.clear();
    },
  };
}

function rewritingRow(size: number, change: (item: Item) => Item, rewrite: Rewrite): Row {
  return {
    async prepare(site) {
      const { client } = site;
      const groups = spareItems(site, Math.ceil(32 / size), size);
      await putItems(client, groups.flat(2));
      return { ...rewriting(client, groups, change, rewrite), cleanUp: () => deleteItems(client, groups.flat(2)) };
    },
  };
}

const upserting: Rewrite = (client, _, after) =>
  committing(
    client,
    after.map((item) => upsert(entityOf(item))),
  );

/** Overwrites `size` items at a time, with new values for all their properties. */
export function put(size: number): Row {
  return rewritingRow(size, withNewValues, upserting);
}

/** Overwrites the dataset itself, 100 items at a time. It is as it was after each whole pass through the lanes. */
export function overwritingDataset({ client, dataset, concurrency }: Site): Workload {
  const perLane = Math.ceil(dataset.size / concurrency / 100);
  const count = perLane * concurrency;
  const boundary = (i: number): number => Math.floor((i * dataset.size) / count);
  const group = (i: number): Item[] => dataset.items.slice(boundary(i), boundary(i + 1));
  const groups = times(concurrency, (lane) => times(perLane, (i) => group(lane * perLane + i)));
  return rewriting(client, groups, withNewValues, upserting);
}

/** Sends the whole entity, as client libraries do, with one property changed. */
export const updateOneProperty: Row = rewritingRow(1, withNewStock, (client, _, [after]) =>
  committing(client, [update(entityOf(after!))]),
);

/** Three calls: BeginTransaction, Lookup and Commit. */
export const readModifyWrite: Row = rewritingRow(1, withNewStock, (client, [before], [after]) => {
  const begin = client.encode("beginTransaction", {});
  const lookup = client.encode("lookup", { keys: [keyOf(before!.id)] });
  const commit = client.encode("commit", { mode: Mode.TRANSACTIONAL, mutations: [update(entityOf(after!))] });
  return async () => {
    const { transaction } = (await client.send(begin)).decode();
    const selector = { case: "transaction", value: transaction } as const;
    const read = await client.send(client.extend(lookup, { readOptions: { consistencyType: selector } }));
    const written = await client.send(client.extend(commit, { transactionSelector: selector }));
    return () => {
      expectLookup(read.decode(), [entityOf(before!)]);
      expectSame("The number of mutation results", written.decode().mutationResults.length, 1);
    };
  };
});

/** Every delete is of an entity that exists. The clock stops while they are put back. */
export const deleteOne: Row = {
  prepare(site) {
    const { client } = site;
    const lanes = spareItems(site, 128, 1).map((lane) => lane.flat());
    const unaudited: Item[] = [];
    const deleting = (item: Item): Operation => {
      const operation = committing(client, [deletion(keyOf(item.id))]);
      return () => {
        unaudited.push(item);
        return operation();
      };
    };
    return {
      lanes: lanes.map((lane) => lane.map(deleting)),
      restock: () => putItems(client, lanes.flat()),
      audit: () => expectAbsent(client, unaudited.splice(0)),
      cleanUp: () => deleteItems(client, lanes.flat()),
    };
  },
};
