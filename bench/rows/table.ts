// The rows of the benchmark. A query has limit 20 unless it says otherwise.
import { CATEGORIES, MAX_PRICE, MAX_STOCK, REGIONS, shopOf, TAGS } from "../model/item.js";
import type { Condition } from "../model/query.js";
import type { Random } from "../model/random.js";
import { acrossNamespaces, afterDeletion, amidTransactions, MERGES } from "./crowds.js";
import { testCycle } from "./cycle.js";
import { pageByCursor, query, rangeQuery } from "./queries.js";
import { aggregate, get, nearest } from "./reads.js";
import type { Row, Shape } from "./row.js";
import { getShape, putShape, SHAPES } from "./shapes.js";
import { deleteOne, put, readModifyWrite, updateOneProperty } from "./writes.js";

const inCategory = (r: Random): Condition => ["category", "=", r.pick(CATEGORIES)];
const inRegion = (r: Random): Condition => ["region", "=", r.below(REGIONS)];
/** Each of these holds for at least half of the items. */
const dearer = (r: Random): Condition => ["price", ">=", (r.fraction() * MAX_PRICE) / 2];
const scarcer = (r: Random): Condition => ["stock", "<", MAX_STOCK - r.below(MAX_STOCK / 2)];

const equality: Shape = (r) => ({ where: [inCategory(r)] });
const range: Shape = (r) => ({ where: [dearer(r)], order: "price" });
const ancestor: Shape = (r, { items }) => ({ shop: shopOf(r.pick(items).id) });
const keysOnly: Shape = (r) => ({ where: [inCategory(r)], select: [] });

const distinct: Shape = (r) => ({
  where: [["category", ">=", r.pick(CATEGORIES.slice(0, 20))]],
  select: ["category"],
  order: "category",
  distinct: true,
});

const gql: Shape = (r) => {
  const category = r.pick(CATEGORIES);
  const text = `SELECT * FROM Item WHERE category = '${category}' ORDER BY created DESC LIMIT 20`;
  return { gql: text, where: [["category", "=", category]], order: "created", descending: true };
};

const USUAL = {
  "get-1": get(1, 1024),
  "get-100": get(100, 32),
  equality: rangeQuery(equality),
  range: rangeQuery(range),
  descending: rangeQuery((r) => ({ where: [scarcer(r)], order: "stock", descending: true })),
  composite: rangeQuery((r) => ({ where: [inCategory(r)], order: "created", descending: true })),
  merge: query((r) => ({ where: [inCategory(r), inRegion(r)] })),
  in: query((r) => ({ where: [["category", "in", r.pickSeveral(5, CATEGORIES)]] })),
  or: query((r) => ({ anyOf: [inCategory(r), ["tags", "=", r.pick(TAGS)]] })),
  "not-equal": query((r) => ({ where: [["category", "!=", r.pick(CATEGORIES)]] })),
  "not-in": query((r) => ({ where: [["category", "not in", r.pickSeveral(5, CATEGORIES)]] })),
  "two-ranges": query((r) => ({ where: [dearer(r), scarcer(r)] })),
  ancestor: rangeQuery(ancestor),
  "keys-only": rangeQuery(keysOnly),
  projection: rangeQuery((r) => ({ where: [dearer(r)], order: "price", select: ["price", "title"] })),
  distinct: rangeQuery(distinct),
  list: rangeQuery((r) => ({ where: [["tags", "=", r.pick(TAGS)]] })),
  kindless: rangeQuery((r, dataset) => ({ ...ancestor(r, dataset), kindless: true })),
  gql: query(gql),
  "page-100": pageByCursor(100, range),
  "read-10000": query((r) => ({ order: r.pick(["price", "stock"]), descending: r.below(2) === 0, limit: 10_000 }), 4),
  count: aggregate("count", (r) => ({ where: [inRegion(r)] })),
  sum: aggregate("sum", (r) => ({ where: [inRegion(r)] })),
  nearest: nearest({ among: 1000, dimensions: 16, limit: 10 }),
  "put-1": put(1),
  "put-500": put(500),
  update: updateOneProperty,
  delete: deleteOne,
  transaction: readModifyWrite,
  cycle: testCycle(100, 20, [equality, range, ancestor, keysOnly]),
} satisfies Record<string, Row>;

const EXTREME = {
  "large-get": getShape(SHAPES.large),
  "large-put": putShape(SHAPES.large, "all"),
  "wide-get": getShape(SHAPES.wide),
  "wide-put": putShape(SHAPES.wide, "all"),
  "wide-update": putShape(SHAPES.wide, "one"),
  "long-get": getShape(SHAPES.long),
  "long-put": putShape(SHAPES.long, "all"),
  "long-update": putShape(SHAPES.long, "one"),
  "deep-get": getShape(SHAPES.deep),
  "deep-put": putShape(SHAPES.deep, "all"),
  skewed: MERGES.skewed,
  apart: MERGES.apart,
  alternating: MERGES.alternating,
  emptied: afterDeletion,
  namespaces: acrossNamespaces,
  "crowded-put": amidTransactions(put(1)),
} satisfies Record<string, Row>;

export const ROWS = { ...USUAL, ...EXTREME };

export type RowName = keyof typeof ROWS;
export const ROW_NAMES = Object.keys(ROWS) as RowName[];

export const ROW_GROUPS = {
  /** Those that the rivals are meant to answer too. */
  core: [
    ...(["get-1", "get-100", "equality", "range", "merge", "in", "ancestor", "keys-only", "projection"] as const),
    ...(["page-100", "read-10000", "count", "put-1", "put-500", "update", "delete", "transaction", "cycle"] as const),
  ],
  usual: Object.keys(USUAL) as RowName[],
  extreme: Object.keys(EXTREME) as RowName[],
  all: ROW_NAMES,
} satisfies Record<string, readonly RowName[]>;
