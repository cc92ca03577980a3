import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { range, refused } from "../support/db.js";
import { patternsOf, serve } from "./support.js";

/** By pattern: the figures of the poor and the good example, and then the further ones in order. */
const FIGURES = [
  [{ Found: ["Ann", "Ann"], Reads: [2, 1] }, ["refused", "stored", "refused"]],
  [{ Writes: [12, 4] }, [2, 1, 4, 5, 6, 9]],
  [
    { Titles: [100, 100], Reads: [101, 1], "Small operations": [0, 100], "Dollars for a million": [70.7, 10.7] },
    ["drama, poetry, travel", 6, 7, "Odes"],
  ],
  [{ "Page 100": ["991 to 1000", "991 to 1000"], Reads: [1001, 11] }, [21, 11, 1, 10]],
  [
    { Reads: [3, 1], "Cache hits": [0, 2] },
    [
      "Datastore",
      "1 key from the request cache",
      "1 key from the shared cache",
      "Datastore",
      "1 key from the transaction cache",
    ],
  ],
  [{ Stored: [100, 100], Calls: [100, 1], Writes: [200, 200] }, []],
  [{ Pages: [6, 6], "Most fetches at once": [1, 6] }, []],
  [{ "Money in all, after a crash": [170, 200] }, ["none", "failed, failed, succeeded"]],
  [{ "State read after closing": ["open", "closed"] }, ["closed", "open"]],
  [{ Items: ["milk", "oat milk, bread"] }, ["oat milk", "bread"]],
];

const run = (api, number) => api.send("POST", `/kindred/patterns/${number}:run`);

test.each(range(10).map((n) => n + 1))(
  "pattern %i gives its figures, and only its poor example draws advice",
  async (number) => {
    const [figures, more] = FIGURES[number - 1];
    const api = await serve();
    const result = await run(api, number);
    expect(Object.fromEntries(result.figures.map(({ label, poor, good }) => [label, [poor, good]]))).toMatchObject(
      figures,
    );
    expect(result.more.map(({ value }) => value)).toEqual(more);
    expect(patternsOf(result.poor)).toEqual([number]);
    expect(result.good.advice).toEqual([]);
    expect((await api.overview()).totals.calls).toBe(0);
  },
);

test("the source that is shown is all of the file that runs, but for its imports", async () => {
  const { patterns } = await (await serve()).get("patterns");
  expect(patterns.map(({ number, source }) => [number, Object.keys(source).slice(0, 3)])).toEqual(
    range(10).map((n) => [n + 1, ["setup", "poor", "good"]]),
  );
  const lines = (text) => text.split("\n").filter((line) => line !== "" && !/^(import |\/\/ --- )/.test(line));
  const file = readFileSync("src/trace/patterns/04-cursor.ts", "utf8");
  expect(lines(Object.values(patterns[3].source).join("\n"))).toEqual(lines(file));
});

test("only the ten can be run, and only so many can wait", async () => {
  const api = await serve();
  for (const number of ["0", "11", "1e0", "length"]) await refused(run(api, number), "from 1 to 10", "NOT_FOUND");
  const outcomes = await Promise.allSettled(range(30).map(() => run(api, 9)));
  expect(outcomes.filter(({ reason }) => reason && reason.status !== "RESOURCE_EXHAUSTED")).toEqual([]);
  expect(outcomes.filter(({ value }) => value?.figures[0].good === "closed").length).toBeGreaterThanOrEqual(20);
});
