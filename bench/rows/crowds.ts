// Ordinary calls in awkward company: lopsided indexes, a kind that has been emptied, many namespaces, many transactions.
import { create } from "@bufbuild/protobuf";
import { KeySchema, type Entity } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Client } from "../client/client.js";
import { commitAll, deletion, upsert } from "../load/data.js";
import { sharing, type Operation, type Workload } from "../load/workload.js";
import { entityWith, integerValue, keyOf, PARTITION, rootKey } from "../model/item.js";
import { times } from "../model/random.js";
import { finding, findRequest } from "./finding.js";
import { PAGE } from "./queries.js";
import type { Row, Site } from "./row.js";

const [ZERO, ONE] = [integerValue(0), integerValue(1)];

const deleteAll = (client: Client, entities: readonly Entity[]): Promise<void> =>
  commitAll(client, entities, ({ key }) => deletion(key!));

async function reading({ client, concurrency }: Site, entities: Entity[], operations: Operation[]): Promise<Workload> {
  await commitAll(client, entities, upsert);
  return { ...sharing(operations, concurrency), cleanUp: () => deleteAll(client, entities) };
}

/** Asks for `a = 1 AND b = 1` in a kind as large as the dataset. */
function merging(flags: (i: number, size: number) => [a: boolean, b: boolean]): Row {
  return {
    prepare(site) {
      const { size } = site.dataset;
      const entities = times(size, (i) => {
        const [a, b] = flags(i, size).map((flag) => (flag ? ONE : ZERO));
        return entityWith(rootKey("Merged", i + 1), { a: a!, b: b! });
      });
      const expected = entities.filter((_, i) => flags(i, size).every(Boolean));
      return reading(site, entities, [finding(site.client, "Merged", { a: ONE, b: ONE }, expected)]);
    },
  };
}

export const MERGES = {
  /** One filter holds for all, and the other for twenty. */
  skewed: merging((i, size) => [true, i % Math.ceil(size / PAGE) === 0]),
  /** Each holds for its own half. */
  apart: merging((i, size) => [i < size / 2, i >= size / 2]),
  /** They hold in turn and never together, so nothing can be skipped. */
  alternating: merging((i) => [i % 2 === 0, i % 2 === 1]),
};

/** The last page of a kind as large as the dataset, of which all else has just been deleted. */
export const afterDeletion: Row = {
  async prepare({ client, dataset, concurrency }) {
    const entities = times(dataset.size, (i) => entityWith(rootKey("Emptied", i + 1), { a: ONE }));
    await commitAll(client, entities, upsert);
    await client.send(findRequest(client, "Emptied", { a: ONE }));
    const left = entities.splice(-PAGE);
    await deleteAll(client, entities);
    const operations = [finding(client, "Emptied", { a: ONE }, left)];
    return { ...sharing(operations, concurrency), cleanUp: () => deleteAll(client, left) };
  },
};

/** A query in each of a third as many namespaces as the dataset has items. */
export const acrossNamespaces: Row = {
  prepare(site) {
    const entities = times(Math.ceil(site.dataset.size / 3), (i) => {
      const partitionId = { ...PARTITION, namespaceId: `${PARTITION.namespaceId}-${i}` };
      return entityWith(create(KeySchema, { ...rootKey("Tenant", 1), partitionId }), { a: integerValue(i) });
    });
    const operations = entities.map((entity) => finding(site.client, "Tenant", entity.properties, [entity]));
    return reading(site, entities, operations);
  },
};

/** Runs a row while a transaction is open for every tenth item. Each has read one, and asked for a stock that none has. */
export function amidTransactions(row: Row): Row {
  return {
    async prepare(site) {
      const { client, dataset } = site;
      const workload = await row.prepare(site);
      const transactions: Uint8Array[] = [];
      for (let i = 0; i < dataset.size / 10; i++) {
        const { transaction } = await client.call("beginTransaction", {});
        const readOptions = { consistencyType: { case: "transaction", value: transaction } } as const;
        await client.call("lookup", { keys: [keyOf(i + 1)], readOptions });
        const query = findRequest(client, "Item", { stock: integerValue(-1 - i) });
        await client.send(client.extend(query, { readOptions }));
        transactions.push(transaction);
      }
      return {
        ...workload,
        async cleanUp() {
          for (const transaction of transactions) await client.call("rollback", { transaction });
          await workload.cleanUp?.();
        },
      };
    },
  };
}
