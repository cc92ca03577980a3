// A trivial model of a small database, and random reads and writes to compare a server with it. A state is a Map from
// paths like "2/5" (Item 5 in Box 2) to properties. Every write has a `stamp` of its own, so none is a no-op.
import fc from "fast-check";
import { and, from, key, plainProperties, under, upsert, where } from "../support/db.js";

const keyOf = (path) =>
  path
    .split("/")
    .map(Number)
    .reduce((box, item) => key("Box", box, "Item", item));
const pathOf = ({ path }) => path.map(({ id }) => id).join("/");
export const boxOf = (path) => Number(path.split("/")[0]);

const digit = fc.integer({ min: 0, max: 9 });
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

/** Classic mode needs an ancestor in every query, and has no aggregations. */
export function arbitraries({ boxes, items, classic = false }) {
  const box = fc.integer({ min: 1, max: boxes });
  const path = fc.tuple(box, fc.integer({ min: 1, max: items })).map((ids) => ids.join("/"));
  const tags = fc.uniqueArray(digit, { minLength: 1, maxLength: 3 });
  const write = fc.record({
    path,
    properties: fc.option(fc.record({ size: digit, tags }), { nil: undefined, freq: 3 }),
  });
  const selection = { box: classic ? box : maybe(box), tag: maybe(digit), min: maybe(digit) };
  const read = fc.oneof(
    { weight: 4, arbitrary: fc.record({ paths: fc.uniqueArray(path, { minLength: 1, maxLength: 3 }) }) },
    {
      weight: 3,
      arbitrary: fc.record({ ...selection, descending: fc.boolean(), limit: maybe(fc.constantFrom(1, 3)) }),
    },
    { weight: 1, arbitrary: fc.record({ box, kindless: fc.constant(true) }) },
    { weight: classic ? 0 : 1, arbitrary: fc.record({ ...selection, aggregate: fc.constant(true) }) },
  );
  return { read, writes: fc.uniqueArray(write, { minLength: 1, maxLength: 3, selector: ({ path }) => path }) };
}

export const stamped = (writes, stamp) =>
  writes.map(({ path, properties }) => ({ path, properties: properties && { ...properties, stamp } }));

export const mutationsOf = (writes) =>
  writes.map(({ path, properties }) => (properties ? upsert(keyOf(path), properties) : { delete: keyOf(path) }));

/** Gives the next state. */
export function apply(state, writes) {
  const next = new Map(state);
  for (const { path, properties } of writes) {
    if (properties) next.set(path, properties);
    else next.delete(path);
  }
  return next;
}

export function matches({ paths, box, tag, min = 0 }, path, properties) {
  if (!properties) return false;
  if (paths) return paths.includes(path);
  const hasTag = tag === undefined || properties.tags.includes(tag);
  return (box ?? boxOf(path)) === boxOf(path) && hasTag && properties.size >= min;
}

const byPath = ([a], [b]) => a.localeCompare(b, "en", { numeric: true });

/** What a read should give: rows of `[path, properties]`, or an aggregation's figures. */
export function answer(state, read) {
  const rows = [...state].filter((row) => matches(read, ...row)).sort(byPath);
  if (read.aggregate) return { count: rows.length, sum: rows.reduce((sum, [, { size }]) => sum + size, 0) };
  if (read.paths || read.kindless) return rows;
  return rows.sort(([, a], [, b]) => (read.descending ? b.size - a.size : a.size - b.size)).slice(0, read.limit);
}

export function queryOf({ box, tag, min, descending, limit, kindless, aggregate }) {
  const filters = [
    box !== undefined && under(key("Box", box)),
    tag !== undefined && where("tags", "=", tag),
    min !== undefined && where("size", ">=", min),
  ].filter(Boolean);
  const filter = filters.length > 0 ? and(...filters) : undefined;
  if (kindless) return from(undefined, { filter });
  return from("Item", { filter, limit, order: aggregate ? [] : [descending ? "-size" : "size"] });
}

export const rowOf = ({ entity }) => [pathOf(entity.key), plainProperties(entity)];

/** Puts a read to the server. Gives its `result` as `answer` does, with the reply's `readTime` and `transaction`. */
export async function ask(db, read, readOptions = undefined) {
  if (read.paths) {
    const { found = [], readTime, transaction } = await db.call("lookup", { keys: read.paths.map(keyOf), readOptions });
    return { result: found.map(rowOf).sort(byPath), readTime, transaction };
  }
  if (!read.aggregate) {
    const { batch, transaction } = await db.call("runQuery", { query: queryOf(read), readOptions });
    return { result: (batch.entityResults ?? []).map(rowOf), readTime: batch.readTime, transaction };
  }
  const aggregations = [
    { alias: "count", count: {} },
    { alias: "sum", sum: { property: { name: "size" } } },
  ];
  const aggregationQuery = { nestedQuery: queryOf(read), aggregations };
  const { batch, transaction } = await db.call("runAggregationQuery", { aggregationQuery, readOptions });
  const result = plainProperties({ properties: batch.aggregationResults[0].aggregateProperties });
  return { result, readTime: batch.readTime, transaction };
}

/** A JSON timestamp in microseconds. */
export function microsOf(timestamp) {
  const [seconds, fraction = ""] = timestamp.slice(0, -1).split(".");
  return Date.parse(`${seconds}Z`) * 1000 + Number(fraction.padEnd(6, "0"));
}

export const timestampOf = (micros) =>
  new Date(Math.floor(micros / 1000)).toISOString().replace("Z", `${String(micros % 1000).padStart(3, "0")}Z`);

/** When a commit that changed something took place, in either commit mode. */
export const timeOf = ({ mutationResults }) => Math.max(...mutationResults.map(({ version }) => Number(version)));
