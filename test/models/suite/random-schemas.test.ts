// Random models with random values. A model is first plain data, so that a failure can be read.
import fc from "fast-check";
import { expect } from "vitest";
import { Key, model, p } from "../../../src/library/index.js";
import { key } from "../../support/db.js";
import { fieldsOf, scenario } from "./scenario.js";

const RUNS = { seed: 20270102, numRuns: 30 };
const THING = key("Thing", "a");

const record = (shape) => fc.record(shape, { noNullPrototype: true });
const text = fc.string({ unit: "binary", maxLength: 6 });
const date = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
const bytes = fc.uint8Array({ maxLength: 6 });
const degrees = fc.integer({ min: -90, max: 90 });
const json = fc.jsonValue({ maxDepth: 2 }).map((x) => JSON.parse(JSON.stringify([x])));
const anyScalar = fc.oneof(fc.constant(null), fc.integer(), fc.double(), fc.boolean(), text, date, bytes);
const VALUES = {
  string: text,
  text,
  int: fc.maxSafeInteger(),
  int64: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  float: fc.double(),
  boolean: fc.boolean(),
  timestamp: date,
  date: date.map((x) => x.toISOString().slice(0, 10)),
  time: date.map((x) => `${x.toISOString().slice(11, 23)}001`),
  bytes,
  json,
  geoPoint: record({ latitude: degrees, longitude: degrees }),
  key: fc.integer({ min: 1 }).map((id) => Key.of("Child", id, Key.of("Parent", "é"))),
  user: record({ email: text, authDomain: text }),
  any: fc.oneof(anyScalar, record({ inner: fc.array(anyScalar, { maxLength: 2 }) })),
};
const FORMS = {
  dotted: (fields) => p.struct(fields),
  embedded: (fields) => p.struct(fields, { embedded: true }),
  local: (fields) => p.localStruct(fields),
  compressed: (fields) => p.localStruct(fields, { compressed: true }),
};
const COMPRESSIBLE = ["text", "bytes", "json"];

/** In the columns of a list of dotted structures, nothing can be a list. */
function schemas(depth, inColumns = false) {
  const flags = { nullable: fc.boolean(), list: inColumns ? fc.constant(false) : fc.boolean() };
  const leaf = record({ ...flags, type: fc.constantFrom(...Object.keys(VALUES)), compressed: fc.boolean() });
  const structure = record({ ...flags, form: fc.constantFrom(...Object.keys(FORMS)) }).chain((spec) =>
    schemas(depth - 1, spec.form === "dotted" && (spec.list || inColumns)).map((fields) => ({ ...spec, fields })),
  );
  const field = depth > 0 ? fc.oneof(leaf, structure) : leaf;
  // In columns, a structure of nulls could not be told from a null. So each has a number.
  return record({ n: fc.constant({ type: "int" }), x: field, é: field });
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v, k)]));

function declare(schema) {
  return mapValues(schema, ({ type, form, fields, compressed, nullable, list }) => {
    let field = form ? FORMS[form](declare(fields)) : COMPRESSIBLE.includes(type) ? p[type]({ compressed }) : p[type]();
    if (nullable) field = field.nullable();
    return list ? field.list() : field;
  });
}

function valuesOf(schema) {
  return record(
    mapValues(schema, ({ type, fields, nullable, list }) => {
      const present = fields ? valuesOf(fields) : VALUES[type];
      const one = nullable ? fc.option(present, { freq: 4 }) : present;
      return list ? fc.array(one, { maxLength: 3 }) : one;
    }),
  );
}

const cases = schemas(2).chain((schema) => fc.tuple(fc.constant(schema), valuesOf(schema), valuesOf(schema)));
const modelOf = (schema, indexed) => model("Thing", { id: "name" }, declare(schema), indexed ? { indexed: "all" } : {});
const read = (Thing) => Thing.get("a", { cache: false });

scenario("any values of any model are read back, after a put and after an update", async () => {
  const property = fc.asyncProperty(cases, fc.boolean(), async ([schema, first, second], indexed) => {
    const Thing = modelOf(schema, indexed);
    await Thing.put({ id: "a", ...first });
    expect(fieldsOf(await read(Thing))).toEqual(first);
    await Thing.update("a", second);
    expect(fieldsOf(await read(Thing))).toEqual(second);
  });
  await fc.assert(property, RUNS);
});

/** The model of a program that knows fewer fields, and disagrees on compression. */
const narrow = ({ n, x }) => ({
  n,
  x: x.fields ? { ...x, fields: narrow(x.fields) } : { ...x, compressed: !x.compressed },
});

/** A stored value with what JavaScript's values cannot hold. */
function enrich(value) {
  const { timestampValue, stringValue, arrayValue, entityValue, meaning } = value;
  if (timestampValue) return { ...value, timestampValue: timestampValue.replace(/(\.\d+)?Z/, ".123456Z") };
  if (stringValue !== undefined) return { ...value, meaning: 2 };
  if (arrayValue?.values) return { ...value, arrayValue: { values: arrayValue.values.map(enrich) } };
  if (!entityValue || meaning) return value;
  return { ...value, entityValue: { key: key("Inner", 1), properties: mapValues(entityValue.properties, enrich) } };
}

scenario("a get and a put change nothing of what another client wrote", async ({ raw, stored }) => {
  const property = fc.asyncProperty(cases, fc.boolean(), fc.boolean(), async ([schema, values], indexed, isNarrow) => {
    await modelOf(schema, indexed).put({ id: "a", ...values });
    await raw.put(THING, mapValues(await stored(THING), enrich));
    const before = await stored(THING);
    const Reader = modelOf(isNarrow ? narrow(schema) : schema, indexed && !isNarrow);
    await Reader.put(await Reader.put({ ...(await read(Reader)) }));
    expect(await stored(THING)).toEqual(before);
  });
  await fc.assert(property, RUNS);
});

scenario("a model that knows fewer fields can change its own and reorder lists, and keeps the rest", async () => {
  const edit = ({ x, ...rest }) => {
    const one = (value) => (value?.n === undefined ? value : edit(value));
    return { ...rest, x: Array.isArray(x) ? x.toReversed() : one(x), n: 1 };
  };
  const hasEqualElements = (x) =>
    Array.isArray(x) ? new Set(x.map((e) => e?.n)).size < x.length : x?.n !== undefined && hasEqualElements(x.x);
  const property = fc.asyncProperty(cases, async ([schema, values]) => {
    fc.pre(!hasEqualElements(values.x));
    const Wide = modelOf(schema);
    await Wide.put({ id: "a", ...values });
    await modelOf(narrow(schema)).update("a", edit);
    expect(fieldsOf(await read(Wide))).toEqual(edit(values));
  });
  await fc.assert(property, RUNS);
});
