// Random queries on random data, against the naive model. KINDRED_SEED and KINDRED_ROUNDS make longer runs by hand.
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { embedded, IS_SHARED, key, openDb, STORES } from "../support/db.js";
import { tempDir } from "../support/files.js";
import { entities, keys, queries } from "./arbitraries.js";
import { rowsOf, show, totalsOf } from "./model.js";

const SEED = Number(process.env.KINDRED_SEED ?? 1);
const ROUNDS = Number(process.env.KINDRED_ROUNDS ?? 3);
/** Each query may build an index, and makes dozens of round trips. On a MongoDB cluster those cost the most. */
const queriesPerRound = (store) => (store === "mongo" ? 20 : 60);

const idOf = (key) => show({ keyValue: key });
const projectedNames = (query) =>
  query.projection.map(({ property }) => property.name).filter((name) => name !== "__key__");
const line = (key, query, values) => [idOf(key), ...projectedNames(query).map((name) => show(values[name]))].join(" ");
const linesOf = (query, { entities }) => entities.map(({ key, properties }) => line(key, query, properties));

/** Writes and deletes at random. Gives the time after it. */
async function shuffleData(db, data, seed) {
  const written = new Map(fc.sample(entities, { seed, numRuns: 70, unbiased: true }).map((x) => [idOf(x.key), x]));
  const deleted = new Map(fc.sample(keys, { seed, numRuns: 12, unbiased: true }).map((key) => [idOf(key), key]));
  await db.commit([...written.values()].map((upsert) => ({ upsert })));
  await db.commit([...deleted.values()].map((key) => ({ delete: key })));
  for (const [id, entity] of written) data.set(id, entity);
  for (const id of deleted.keys()) data.delete(id);
  return (await db.call("lookup", { keys: [...deleted.values()].slice(0, 1) })).readTime;
}

async function checkQuery(db, data, query, classic, request, n) {
  const about = JSON.stringify(query);
  const expected = rowsOf(data, query, { classic }).map(({ entity, values }) => line(entity.key, query, values));
  const whole = await db.query(query, request);
  expect(linesOf(query, whole), about).toEqual(expected);
  expect(whole.moreResults).toBe("NO_MORE_RESULTS");

  const size = Math.max(1 + (n % 4), Math.ceil(expected.length / 6));
  for (let at = 0, startCursor; at < expected.length; at += size) {
    const page = await db.query({ ...query, limit: size, startCursor }, request);
    expect(linesOf(query, page), `${about} from row ${at}`).toEqual(expected.slice(at, at + size));
    expect(page.moreResults, about).toBe(at + size < expected.length ? "MORE_RESULTS_AFTER_LIMIT" : "NO_MORE_RESULTS");
    startCursor = page.endCursor;
  }
  if (expected.length === 0) return 0;

  const [first, last] = [(n * 7) % expected.length, (n * 13) % expected.length].sort((a, b) => a - b);
  const [startCursor, endCursor] = [whole.results[first].cursor, whole.results[last].cursor];
  const between = await db.query({ ...query, startCursor, endCursor, offset: n % 3 }, request);
  expect(linesOf(query, between), `${about} between cursors`).toEqual(expected.slice(first + 1 + (n % 3), last + 1));
  return expected.length;
}

async function checkAggregation(db, data, query, request, n) {
  const projected = projectedNames(query);
  const candidates = projected.length > 0 ? projected : ["a", "list", "mix"];
  const property = { name: candidates[n % candidates.length] };
  const limit = n % 5 === 0 ? 7 : undefined;
  const count = { alias: "count", count: {} };
  const about = JSON.stringify({ query, property, limit });

  const counted = await db.aggregate(query, [count], request);
  expect(Number(counted.count.integerValue), about).toBe(rowsOf(data, query, { aggregated: [] }).length);
  if (query.kind.length === 0) return;
  const totals = await db.aggregate(
    { ...query, limit },
    [count, { alias: "sum", sum: { property } }, { alias: "avg", avg: { property } }],
    request,
  );
  const expected = totalsOf(rowsOf(data, query, { aggregated: [property.name] }).slice(0, limit), property.name);
  for (const alias of ["count", "sum", "avg"])
    expect(show(totals[alias]), `${alias} of ${about}`).toBe(show(expected[alias]));
}

async function expectCleanIndexes({ hostPort }) {
  const report = await (await fetch(`http://${hostPort}/kindred/check`, { method: "POST" })).json();
  expect(report).toMatchObject({ missingRows: 0, strayRows: 0 });
}

describe.each(STORES)("on the %s store", (store) => {
  test.each(["current", "classic"])(
    "random queries in %s mode agree with the model",
    { timeout: (IS_SHARED ? 200_000 : 60_000) * ROUNDS },
    async (mode) => {
      const classic = mode === "classic";
      const db = await openDb({ store, mode });
      const data = new Map();
      let earlier;
      let answered = 0;
      for (let round = 0; round < ROUNDS; round++) {
        const seed = SEED * 1000 + round;
        const readTime = await shuffleData(db, data, seed);
        const present = { data: [...data.values()], request: {} };
        const sample = fc.sample(queries(classic), { seed, numRuns: queriesPerRound(store), unbiased: true });
        for (const [n, query] of sample.entries()) {
          // The past is read through indexes that did not exist then.
          const { data, request } = earlier && n % 3 === 0 ? earlier : present;
          if ((await checkQuery(db, data, query, classic, request, n)) > 0) answered++;
          if (!classic) await checkAggregation(db, data, query, request, n);
        }
        if (!classic) earlier = { data: present.data, request: { readOptions: { readTime } } };
      }
      await expectCleanIndexes(db);
      expect(answered, "queries with results").toBeGreaterThan((ROUNDS * queriesPerRound(store)) / 2);
    },
  );
});

test.each(["current", "classic"])(
  "in %s mode, the index file that queries write then serves them all",
  async (mode) => {
    const classic = mode === "classic";
    const store = tempDir();
    const indexFile = join(store, "index.yaml");
    const data = new Map();
    const sample = fc.sample(queries(classic), { seed: SEED, numRuns: ROUNDS * 20, unbiased: true });
    for (const requireIndexes of [false, true]) {
      const db = await openDb({ store, mode, indexFile, requireIndexes });
      if (!requireIndexes) await shuffleData(db, data, SEED);
      for (const query of sample) {
        const expected = rowsOf([...data.values()], query, { classic }).map(({ entity, values }) =>
          line(entity.key, query, values),
        );
        const actual = linesOf(query, await db.query(query));
        // Once the entries count as hand-written, they may decide an order that the query leaves open.
        if (!requireIndexes) expect(actual, JSON.stringify(query)).toEqual(expected);
        else if (query.distinctOn.length === 0) expect(actual.sort(), JSON.stringify(query)).toEqual(expected.sort());
        else expect(actual, JSON.stringify(query)).toHaveLength(expected.length);
      }
      await db.put(key("Item", "passing"), { a: 1, b: 1, list: [1, 2], mix: null, in: embedded({ x: 1 }) });
      await expectCleanIndexes(db);
      await db.commit([{ delete: key("Item", "passing") }]);
      await db.server.close();
    }
  },
);
