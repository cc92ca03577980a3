import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Partition } from "../../src/data/partition.js";
import { entityTable, kindTables } from "../../src/index/tables.js";
import { mongo, rowsPerShard, SPLITS, startCluster, withClient } from "../stores/mongo.js";
import { killEachServer, survive } from "./trial.js";

let cluster;
beforeAll(async () => void (cluster = await startCluster(3)));
afterAll(() => cluster?.stop());

async function surviveOnBothShards(fault) {
  const url = await mongo.fresh(cluster.url);
  await survive(url, (trial) => fault(trial, url));
  expect(Object.values(await rowsPerShard(url)).map((rows) => rows > 40)).toEqual([true, true]);
}

test("Kindred servers are killed", () => surviveOnBothShards(killEachServer));

test("the primary of the shard that has the lanes is killed, and then its successor", () =>
  surviveOnBothShards(async ({ served }) => {
    for (let round = 0; round < 2; round++) {
      const primary = await cluster.shards[0].primary();
      await primary.kill();
      await served();
      await primary.start();
    }
  }));

test("the other shard is killed, and then each router", () =>
  surviveOnBothShards(async ({ served }) => {
    const [only] = cluster.shards[1].members;
    await only.kill();
    await only.start();
    for (const router of cluster.routers) {
      await served();
      await router.kill();
      await served();
      await router.start();
    }
  }));

test("the entities and their indexes change shards", () =>
  surviveOnBothShards(({ served }, url) =>
    withClient(url, async (client) => {
      const moveRange = `${client.db().databaseName}.kindred_rows`;
      const demo = new Partition("demo", "", "");
      for (const [table, toShard] of [
        [entityTable(demo), "a"],
        [kindTables(demo), "b"],
      ]) {
        const min = { _id: SPLITS.findLast((split) => split <= table) };
        // A move gives up if transactions keep it waiting.
        const move = () => client.db("admin").command({ moveRange, min, toShard, waitForDelete: true });
        await vi.waitFor(move, { timeout: 180_000, interval: 200 });
        await served();
      }
    }),
  ));
