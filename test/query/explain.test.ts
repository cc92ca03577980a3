import { describe, expect, test } from "vitest";
import { and, from, key, openDb, range, STORES, under, upsert, where } from "../support/db.js";

const ROOT = key("List", 1);

async function openTasks(options = {}) {
  const db = await openDb(options);
  const task = (i) => ({
    rank: i,
    tenth: i % 10,
    half: i < 1000 ? "low" : "high",
    rare: i % 500 === 499,
    tags: [`a${i % 3}`, `b${i % 5}`],
  });
  await db.commit(range(2000).map((i) => upsert(key("List", 1, "Task", i + 1), task(i))));
  return db;
}

test("explain alone gives the plan and runs nothing; analyze adds results and costs", async () => {
  const db = await openTasks();
  const query = from("Task", { filter: under(ROOT), order: ["-rank"], limit: 8 });
  const indexesUsed = [{ query_scope: "Includes ancestors", properties: "(rank DESC, __name__ ASC)" }];
  expect(await db.call("runQuery", { query, explainOptions: {} })).toEqual({
    explainMetrics: { planSummary: { indexesUsed } },
  });

  const { batch, explainMetrics } = await db.call("runQuery", { query, explainOptions: { analyze: true } });
  expect(batch.entityResults).toHaveLength(8);
  expect(explainMetrics.executionStats).toEqual({
    resultsReturned: "8",
    readOperations: "8",
    executionDuration: expect.stringMatching(/^\d+\.\d+s$/),
    debugStats: {
      documents_scanned: "8",
      index_entries_scanned: "9",
      billing_details: { documents_billable: "8", index_entries_billable: "0", small_ops: "0", min_query_cost: "0" },
    },
  });

  const aggregationQuery = { nestedQuery: from("Task"), aggregations: [{ count: {} }] };
  const counted = await db.call("runAggregationQuery", { aggregationQuery, explainOptions: { analyze: true } });
  expect(counted.explainMetrics).toMatchObject({
    planSummary: { indexesUsed: [{ query_scope: "Collection group", properties: "(__name__ ASC)" }] },
    executionStats: {
      resultsReturned: "1",
      readOperations: "2",
      debugStats: { documents_scanned: "0", index_entries_scanned: "2000" },
    },
  });
});

describe.each(STORES)("on the %s store", (store) => {
  test("a query reads about as many index rows as it returns, and no entity that it does not return", async () => {
    const db = await openTasks({ store });
    // The query, and at most how many rows it may read for each that it returns or skips.
    const cases = [
      [{ filter: where("tenth", "=", 3) }, 1.1],
      [{ filter: where("tags", "=", "b2"), select: ["__key__"] }, 1.1],
      [{ filter: where("tags", "=", "b2"), order: ["-rank"], select: ["__key__"] }, 1.1],
      [{ filter: where("rank", ">", 900), offset: 700 }, 1.1],
      [{ order: ["-rank"] }, 1.1],
      [{ order: ["-half"] }, 2.2],
      [{ order: ["-__key__"] }, 1.1],
      [{ filter: and(under(ROOT), where("half", "=", "high")), order: ["tenth"], select: ["rank"] }, 1.1],
      [{ filter: where("tenth", "IN", [1, 2, 3, 4]) }, 2],
      [{ filter: where("half", "!=", "high") }, 1.1],
      [{ select: ["tenth"], distinct: ["tenth"] }, 2.2],
      [{ filter: and(where("rare", "=", true), where("half", "=", "high")) }, 30],
      [{ filter: and(where("tenth", ">=", 0), where("rank", ">", 1990)) }, 110],
    ];
    for (const [rest, factor] of cases) {
      const query = from("Task", { limit: 20, ...rest });
      const { batch, explainMetrics } = await db.call("runQuery", { query, explainOptions: { analyze: true } });
      const { index_entries_scanned, documents_scanned } = explainMetrics.executionStats.debugStats;
      const returned = batch.entityResults.length;
      expect(Number(index_entries_scanned), JSON.stringify(rest)).toBeLessThanOrEqual(
        factor * (returned + (rest.offset ?? 0)),
      );
      expect(Number(documents_scanned), JSON.stringify(rest)).toBe(rest.select ? 0 : returned);
    }
  });
});
