import { AggregateField, and, Datastore, or, PropertyFilter } from "@google-cloud/datastore";
import { describe, expect, test } from "vitest";
import { range, STORES } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { dataOf, keyOf, namesOf, start } from "./client.js";

const is = (name, op, value) => new PropertyFilter(name, op, value);

describe.each(STORES)("on %s", (kind) => {
  const open = async (options = {}) =>
    (await start({ store: kind === "disk" ? tempDir() : kind, ...options })).datastore;

  /** Tasks t0 to t5. The first three are in a list. */
  async function withTasks() {
    const datastore = await open();
    const task = (n) => ({
      key: datastore.key([...(n < 3 ? ["List", "l"] : []), "Task", `t${n}`]),
      data: { n, odd: n % 2 === 1, tags: ["all", `third${n % 3}`], due: new Date(1000 * n), owner: { age: 30 + n } },
    });
    await datastore.save(range(6).map(task));
    return datastore;
  }

  test("filters, orders, limits and offsets", async () => {
    const datastore = await withTasks();
    for (const [refine, expected] of [
      [(q) => q, "012345"],
      [(q) => q.filter(is("tags", "=", "third1")).filter(is("odd", "=", false)), "4"],
      [(q) => q.filter(is("due", ">", new Date(3000))).order("due", { descending: true }), "54"],
      [(q) => q.filter(is("owner.age", "<=", 31)), "01"],
      [(q) => q.filter(is("n", "!=", 2)), "01345"],
      [(q) => q.filter(is("n", "IN", [4, 1, 9])).order("n"), "14"],
      [(q) => q.filter(is("n", "NOT_IN", [4, 1])), "0235"],
      [(q) => q.filter(or([is("n", "=", 0), and([is("odd", "=", true), is("tags", "=", "third2")])])), "05"],
      [(q) => q.hasAncestor(datastore.key(["List", "l"])).order("n", { descending: true }), "210"],
      [(q) => q.filter(is("__key__", ">", datastore.key(["Task", "t3"]))), "45"],
      [(q) => q.order("odd").order("n", { descending: true }).offset(1).limit(3), "205"],
    ]) {
      const [tasks] = await refine(datastore.createQuery("Task")).run();
      expect(tasks.map(({ n }) => n).join(""), String(refine)).toBe(expected);
    }
  });

  test("keys only, projections, groups and aggregations", async () => {
    const datastore = await withTasks();
    const tasks = () => datastore.createQuery("Task");
    const [keys] = await tasks().select("__key__").limit(2).run();
    expect([namesOf(keys), keys.map(dataOf)]).toEqual([
      ["t0", "t1"],
      [{}, {}],
    ]);
    expect((await tasks().select(["n", "odd"]).limit(1).run())[0].map(dataOf)).toEqual([{ n: 0, odd: false }]);
    expect((await tasks().select("odd").groupBy("odd").run())[0].map(dataOf)).toEqual([{ odd: false }, { odd: true }]);

    const fields = [
      AggregateField.count().alias("count"),
      AggregateField.sum("n").alias("sum"),
      AggregateField.average("n").alias("mean"),
    ];
    const [results] = await datastore.runAggregationQuery(
      datastore.createAggregationQuery(tasks()).addAggregations(fields),
    );
    expect(results).toEqual([{ count: 6, sum: 15, mean: 2.5 }]);
  });

  test("cursors page through a query, and bound one", async () => {
    const datastore = await withTasks();
    const tasks = () => datastore.createQuery("Task").order("n");
    const [first, { endCursor, moreResults }] = await tasks().limit(4).run();
    expect([namesOf(first), moreResults]).toEqual([["t0", "t1", "t2", "t3"], Datastore.MORE_RESULTS_AFTER_LIMIT]);

    // A cursor is a position, which outlasts the entity before it.
    await datastore.delete(keyOf(first[3]));
    const [rest, info] = await tasks().start(endCursor).limit(4).run();
    expect([namesOf(rest), info.moreResults]).toEqual([["t4", "t5"], Datastore.NO_MORE_RESULTS]);
    expect(namesOf((await tasks().end(endCursor).run())[0])).toEqual(["t0", "t1", "t2"]);
  });

  test("a stream goes on through several batches, with its offset and limit", async () => {
    const datastore = await open();
    const blob = Buffer.alloc(900_000);
    await datastore.save(
      range(11).map((n) => ({ key: datastore.key(["Task", n + 1]), data: { n, blob }, excludeFromIndexes: ["blob"] })),
    );
    const streamed = [];
    for await (const { n } of datastore.createQuery("Task").order("n").offset(1).limit(9).runStream()) streamed.push(n);
    expect(streamed).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });

  test.each(["current", "classic"])("an equality, a range and two orders in %s mode", async (mode) => {
    const datastore = await open({ mode });
    const samples = "9,0,26 8,1,4 13,0,10 12,0,6 26,1,29 23,0,10 13,1,13 18,1,25 23,0,10 10,1,27 27,0,29 22,1,6";
    for (const sample of samples.split(" ")) {
      const [aaa, bbb, ccc] = sample.split(",").map(Number);
      await datastore.save({ key: datastore.key("Sample"), data: { aaa, bbb, ccc } });
    }
    for (const [bbb, expected] of ["12,0,6 13,0,10", "10,1,27 13,1,13 18,1,25"].entries()) {
      const filter = and([is("aaa", ">=", 10), is("aaa", "<", 20), is("bbb", "=", bbb)]);
      const [found] = await datastore.createQuery("Sample").filter(filter).order("aaa").order("ccc").run();
      expect(found.map(({ aaa, bbb, ccc }) => [aaa, bbb, ccc]).join(" ")).toBe(expected);
    }
  });
});
