// Random queries, which a current server runs and the library merges for a classic one, against a filter and a sort.
import fc from "fast-check";
import { expect } from "vitest";
import { model, p, withNamespace } from "../../../src/library/index.js";
import { range } from "../../support/db.js";
import { BOTH_MODES, iterate, pagesOf, scenario } from "./scenario.js";

const RUNS = { seed: 20270102, numRuns: 40 };
const Row = model(
  "Row",
  { id: "auto" },
  { a: p.int().indexed(), b: p.int().indexed().nullable(), list: p.int().indexed().list() },
);
const FIELDS = ["a", "b", "list"];

const number = fc.integer({ min: 1, max: 4 });
/** No list is empty, since only a classic server indexes that, as null. */
const row = fc.record({ a: number, b: fc.option(number), list: fc.array(number, { minLength: 1, maxLength: 3 }) });
const TABLES = fc
  .sample(fc.array(row, { minLength: 5, maxLength: 9 }), { ...RUNS, numRuns: 4, unbiased: true })
  .map((rows) => rows.map((fields, i) => ({ id: i + 1, ...fields })));

const some = (arbitrary, minLength, maxLength) => fc.array(arbitrary, { minLength, maxLength });
const condition = (fields, operators) =>
  fc.tuple(fc.constantFrom(...fields), fc.constantFrom(...operators)).chain(([field, operator]) => {
    const operand = field === "b" ? fc.option(number) : number;
    return (operator.endsWith("in") ? some(operand, 1, 3) : operand).map((x) => ({ field, operator, x }));
  });

/** Filters that both modes take: inequalities on `ranged` alone, one negation at most, and `not-in` without alternatives. */
function filtersOn(ranged) {
  const bound = condition([ranged], ["<", "<=", ">", ">="]);
  const plain = fc.oneof(condition(FIELDS, ["=="]), bound);
  const choice = fc.oneof(condition(FIELDS, ["in"]), fc.record({ anyOf: some(some(plain, 1, 2), 2, 3) }));
  return fc
    .oneof(
      fc.tuple(some(choice, 1, 2), some(plain, 0, 1)),
      fc.tuple(condition([ranged], ["!="]), some(fc.oneof(choice, plain), 0, 1)),
      fc.tuple(condition([ranged], ["not-in"]), some(plain, 0, 1)),
    )
    .map((parts) => parts.flat());
}

const conditionsIn = (filters) => filters.flatMap((filter) => filter.anyOf?.flat() ?? filter);
const isEquality = ({ operator }) => operator === "==" || operator === "in";

const queries = fc
  .constantFrom(...FIELDS, "key")
  .chain((ranged) =>
    fc.record({
      ranged: fc.constant(ranged),
      filters: filtersOn(ranged),
      sorted: fc.shuffledSubarray(FIELDS, { maxLength: 2 }),
      descending: fc.subarray([...FIELDS, "key"]),
      selected: fc.oneof(fc.constant([]), fc.shuffledSubarray(FIELDS, { minLength: 1, maxLength: 2 })),
      distinctColumns: fc.nat(2),
    }),
  )
  .map(({ ranged, filters, sorted, descending, selected, distinctColumns }) => {
    const conditions = conditionsIn(filters);
    const first = conditions.every(isEquality) ? [] : [ranged];
    // A classic server cannot give the sort values of a list that has both an equality and a range.
    const isTorn = first[0] === "list" && conditions.some((c) => c.field === "list" && isEquality(c));
    const select =
      first[0] === "key" || isTorn
        ? []
        : selected.filter((field) => !conditions.some((c) => c.field === field && isEquality(c)));
    const columns = first[0] === "key" ? first : [...new Set([...first, ...sorted, ...select])];
    // The modes differ in the order that they imply after an explicit one, so an order is whole or is left out.
    const isExplicit = sorted.length + select.length > 0;
    const order = columns.map((field) => [field, isExplicit && descending.includes(field) ? "desc" : "asc"]);
    const distinct = columns.slice(0, distinctColumns);
    return {
      filters,
      order,
      isExplicit,
      select,
      distinct: distinct.every((field) => select.includes(field)) ? distinct : [],
    };
  });

function filtered(query, filters) {
  return filters.reduce((query, { anyOf, field, operator, x }) => {
    if (anyOf) return query.or(...anyOf.map((branch) => (alternative) => filtered(alternative, branch)));
    const keyOf = (id) => Row.key(id);
    return query.where(field, operator, field !== "key" ? x : Array.isArray(x) ? x.map(keyOf) : keyOf(x));
  }, query);
}

function build({ filters, order, isExplicit, select, distinct }) {
  let query = filtered(Row.query(), filters);
  if (isExplicit) for (const [field, direction] of order) query = query.orderBy(field, direction);
  if (select.length > 0) query = query.select(...select);
  return distinct.length > 0 ? query.distinct(...distinct) : query;
}

const product = (lists) => lists.reduce((all, list) => all.flatMap((head) => list.map((x) => [...head, x])), [[]]);
const uniqueBy = (items, name) => items.filter((x, i) => items.findIndex((y) => name(x) === name(y)) === i);

/** Null sorts as 0 does here. */
const HOLDS = {
  "<": (v, x) => +v < +x,
  "<=": (v, x) => +v <= +x,
  ">": (v, x) => +v > +x,
  ">=": (v, x) => +v >= +x,
  "!=": (v, x) => v !== x,
  "not-in": (v, x) => !x.includes(v),
};

/** The values of a field by which an entity can stand in the results of one alternative. None if it does not match. */
function valuesIn(entity, field, alternative, direction) {
  const own = [field === "key" ? entity.id : entity[field]].flat();
  const conditions = alternative.filter((c) => c.field === field);
  const [equal, ranges] = [conditions.filter(isEquality).map(({ x }) => x), conditions.filter((c) => !isEquality(c))];
  if (!equal.every((x) => own.includes(x))) return [];
  if (equal.length > 0 && ranges.length === 0) return [equal.sort().at(direction === "desc" ? -1 : 0)];
  return own.filter((v) => ranges.every(({ operator, x }) => HOLDS[operator](v, x)));
}

function naive(table, { filters, order, select, distinct }) {
  const choices = filters.map(
    (f) => f.anyOf ?? (f.operator === "in" ? f.x.map((x) => [{ ...f, operator: "==", x }]) : [[f]]),
  );
  const [names, directions] = [[...FIELDS, "key"], new Map(order)];
  const rows = product([table, product(choices)]).flatMap(([entity, alternative]) =>
    product(names.map((field) => valuesIn(entity, field, alternative.flat(), directions.get(field)))).map((values) =>
      Object.fromEntries(names.map((field, i) => [field, values[i]])),
    ),
  );
  const sign = { asc: 1, desc: -1 };
  rows.sort(
    (x, y) => order.map(([field, direction]) => (x[field] - y[field]) * sign[direction]).find(Boolean) ?? x.key - y.key,
  );
  const cells = (fields) => (row) => fields.map((field) => row[field]).join();
  // A projection has a row for each combination of the values that it is sorted by.
  const identity = distinct.length > 0 ? distinct : ["key", ...(select.length > 0 ? directions.keys() : [])];
  return uniqueBy(rows, cells(identity)).map(cells(["key", ...select]));
}

scenario("any query gives what a filter and a sort give, however it is read", BOTH_MODES, async () => {
  await Promise.all(TABLES.map((rows, i) => withNamespace(`t${i}`, () => Row.putMany(rows))));
  const check = async (table, spec, offset, limit) => {
    const [query, expected] = [build(spec), naive(table, spec)];
    const show = (results) => results.map((result) => [result.id, ...spec.select.map((field) => result[field])].join());
    const window = query.offset(offset).limit(limit);
    expect(show(await query.all())).toEqual(expected);
    expect(show(await iterate(window))).toEqual(expected.slice(offset, offset + limit));
    expect([await query.count(), await window.count()]).toEqual([
      expected.length,
      expected.slice(offset, offset + limit).length,
    ]);
    if (spec.select.length === 0) {
      expect(show(await query.keys().all())).toEqual(expected);
      expect(show(await query.fresh().all())).toEqual(expected);
    }
    const sizes = range(Math.min(expected.length, 5)).map((i) => i + 1);
    for (const [i, pages] of (await Promise.all(sizes.map((size) => pagesOf(query, size)))).entries()) {
      expect(show(pages.flat())).toEqual(expected);
      expect(pages.slice(0, -1).filter((page) => page.length !== sizes[i])).toEqual([]);
    }
  };
  const property = fc.asyncProperty(fc.nat(TABLES.length - 1), queries, fc.nat(3), fc.nat(4), (i, ...rest) =>
    withNamespace(`t${i}`, () => check(TABLES[i], ...rest)),
  );
  await fc.assert(property, RUNS);
});
