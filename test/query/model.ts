// What a query should return, worked out the slow and obvious way: expand every entity into rows, filter, and sort.
// It shares no code with the engine. Entities, values and queries are proto3 JSON.

const utf8 = (text) => Buffer.from(text);
const sign = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function micros(timestamp) {
  const [, seconds, fraction = ""] = /^(.*?)(?:\.(\d+))?Z$/.exec(timestamp);
  return BigInt(Date.parse(`${seconds}Z`)) * 1000n + BigInt(fraction.padEnd(6, "0").slice(0, 6));
}

/** A value's class, followed by what decides within the class. */
function parts(v) {
  if ("nullValue" in v) return [1];
  if ("integerValue" in v) return [2, BigInt(v.integerValue)];
  if ("timestampValue" in v) return [2, micros(v.timestampValue)];
  if ("booleanValue" in v) return [3, Number(v.booleanValue)];
  if ("stringValue" in v) return [4, utf8(v.stringValue)];
  if ("blobValue" in v) return [4, Buffer.from(v.blobValue, "base64")];
  if ("doubleValue" in v) return Number.isNaN(Number(v.doubleValue)) ? [5, 1] : [5, 0, Number(v.doubleValue)];
  if ("geoPointValue" in v) return [6, v.geoPointValue.latitude ?? 0, v.geoPointValue.longitude ?? 0];
  const { partitionId, path } = v.keyValue;
  const elements = path.flatMap(({ kind, id, name }) => [utf8(kind), ...(id ? [0, BigInt(id)] : [1, utf8(name)])]);
  return [8, utf8(partitionId?.projectId ?? "demo"), utf8(partitionId?.namespaceId ?? ""), ...elements];
}

export function compareValues(a, b) {
  const [x, y] = [parts(a), parts(b)];
  for (let i = 0; i < Math.min(x.length, y.length); i++) {
    const order = x[i] instanceof Buffer ? Buffer.compare(x[i], y[i]) : sign(x[i], y[i]);
    if (order !== 0) return order;
  }
  return sign(x.length, y.length);
}

/** Text that is the same for equal values. */
export const show = (v) =>
  parts(v)
    .map((part) => (part instanceof Buffer ? part.toString("hex") : part))
    .join(":");

function indexedValues(entity, name, classic) {
  if (name === "__key__") return [{ keyValue: entity.key }];
  const leaves = (path, v) => {
    if (v.excludeFromIndexes) return [];
    if (v.arrayValue && !v.arrayValue.values?.length) return classic && path === name ? [{ nullValue: null }] : [];
    if (v.arrayValue) return v.arrayValue.values.flatMap((element) => leaves(path, element));
    if (v.entityValue)
      return Object.entries(v.entityValue.properties ?? {}).flatMap(([n, x]) => leaves(`${path}.${n}`, x));
    return path === name ? [v] : [];
  };
  const all = Object.entries(entity.properties).flatMap(([n, v]) => leaves(n, v));
  return [...new Map(all.map((v) => [show(v), v])).values()];
}

function branchesOf(filter) {
  if (!filter) return [[]];
  if (filter.compositeFilter) {
    const children = filter.compositeFilter.filters.map(branchesOf);
    if (filter.compositeFilter.op === "OR") return children.flat();
    return children.reduce((as, bs) => as.flatMap((a) => bs.map((b) => [...a, ...b])));
  }
  const { property, op, value } = filter.propertyFilter;
  const { name } = property;
  if (op === "IN") return value.arrayValue.values.map((v) => [{ name, op: "EQUAL", value: v, listed: true }]);
  if (op === "NOT_IN") return [value.arrayValue.values.map((v) => ({ name, op: "NOT_EQUAL", value: v }))];
  return [[{ name, op, value }]];
}

const TESTS = {
  EQUAL: (c) => c === 0,
  NOT_EQUAL: (c) => c !== 0,
  LESS_THAN: (c) => c < 0,
  LESS_THAN_OR_EQUAL: (c) => c <= 0,
  GREATER_THAN: (c) => c > 0,
  GREATER_THAN_OR_EQUAL: (c) => c >= 0,
};

function passes(v, { op, value }) {
  if (op !== "HAS_ANCESTOR") return TESTS[op](compareValues(v, value));
  return compareValues({ keyValue: { path: v.keyValue.path.slice(0, value.keyValue.path.length) } }, value) === 0;
}

const isRange = ({ op }) => op !== "EQUAL" && op !== "HAS_ANCESTOR";

function orderOf(query, branches, projected, classic) {
  const isFixed = (name) => {
    const on = branches.map((branch) => branch.filter((c) => c.name === name && c.op !== "HAS_ANCESTOR"));
    const texts = on.map((conditions) => conditions.map((c) => show(c.value)).join());
    return on.every((cs, i) => cs.length > 0 && texts[i] === texts[0] && cs.every((c) => !isRange(c) && !c.listed));
  };
  let order = query.order.map(({ property, direction }) => ({
    name: property.name,
    sign: direction === "DESCENDING" ? -1 : 1,
  }));
  order = order.filter(({ name }) => !isFixed(name));
  if (classic)
    order = isFixed("__key__")
      ? []
      : order.slice(0, order.findIndex(({ name }) => name === "__key__") + 1 || undefined);
  const implied = classic ? 1 : (order.at(-1)?.sign ?? 1);
  const ranged = branches
    .flat()
    .filter(isRange)
    .map(({ name }) => name);
  const ranges = [
    ...ranged.filter((name) => name !== "__key__").sort(),
    ...ranged.filter((name) => name === "__key__"),
  ];
  const distinct = query.distinctOn
    .map(({ name }) => name)
    .filter((name) => !isFixed(name))
    .sort();
  for (const name of [...(classic ? [...ranges, ...distinct] : [...distinct, ...ranges]), ...projected.toSorted()]) {
    if (!order.some((column) => column.name === name)) order.push({ name, sign: name === "__key__" ? 1 : implied });
  }
  return { order, distinct };
}

/** The query's rows, as `{ entity, values }` with the values by name, before offset and limit. */
export function rowsOf(entities, query, { classic = false, aggregated = undefined } = {}) {
  const branches = branchesOf(query.filter);
  const projected = query.projection.map(({ property }) => property.name).filter((name) => name !== "__key__");
  const { order, distinct } = orderOf(query, branches, [...projected, ...(aggregated ?? [])], classic);
  const rows = new Map();
  for (const entity of entities.filter(({ key }) => !query.kind[0] || key.path.at(-1).kind === query.kind[0].name)) {
    for (const branch of branches) {
      const valuesOf = (name) => indexedValues(entity, name, classic);
      if (!branch.filter((c) => !isRange(c)).every((c) => valuesOf(c.name).some((v) => passes(v, c)))) continue;
      let combinations = [{}];
      for (const { name, sign } of order) {
        const ranges = branch.filter((c) => c.name === name && isRange(c));
        const equal = branch.filter((c) => c.name === name && c.op === "EQUAL").map((c) => c.value);
        const candidates =
          equal.length > 0 && ranges.length === 0
            ? equal.sort((a, b) => sign * compareValues(a, b)).slice(0, 1)
            : valuesOf(name).filter((v) => ranges.every((c) => passes(v, c)));
        combinations = combinations.flatMap((values) => candidates.map((v) => ({ ...values, [name]: v })));
      }
      for (const values of combinations)
        rows.set([{ keyValue: entity.key }, ...Object.values(values)].map(show).join(), { entity, values });
    }
  }
  const sorted = [...rows.values()].sort((a, b) => {
    for (const { name, sign } of order) {
      const c = compareValues(a.values[name], b.values[name]);
      if (c !== 0) return sign * c;
    }
    return compareValues({ keyValue: a.entity.key }, { keyValue: b.entity.key });
  });
  const firstBy = (list, identify) => {
    const seen = new Set();
    return list.filter((row) => seen.size < seen.add(identify(row)).size);
  };
  const results = projected.length > 0 || aggregated ? sorted : firstBy(sorted, ({ entity }) => entity);
  return query.distinctOn.length === 0
    ? results
    : firstBy(results, ({ values }) => distinct.map((name) => show(values[name])).join());
}

/** Count, sum and average of one property over rows, as Values. */
export function totalsOf(rows, name) {
  const numbers = rows.map(({ values }) => parts(values[name]));
  const integers = numbers.filter(([rank]) => rank === 2).map(([, n]) => n);
  const doubles = numbers.filter(([rank]) => rank === 5).map(([, isNaN, n]) => (isNaN ? NaN : n));
  const exact = integers.reduce((a, b) => a + b, 0n);
  const total = Number(exact) + doubles.reduce((a, b) => a + b, 0);
  const count = integers.length + doubles.length;
  return {
    count: { integerValue: String(rows.length) },
    sum:
      doubles.length === 0 && BigInt.asIntN(64, exact) === exact
        ? { integerValue: String(exact) }
        : { doubleValue: total },
    avg: count === 0 ? { nullValue: null } : { doubleValue: total / count },
  };
}
