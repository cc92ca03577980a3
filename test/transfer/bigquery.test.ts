// The files for BigQuery, against its rules for schemas and rows. DuckDB reads them in clients/python/test_transfer.py.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { entities, keyIn, LOCAL } from "../data/arbitraries.js";
import { text } from "../data/support.js";
import { embedded, key, range, refused, unindexed, upsert } from "../support/db.js";
import { filesIn, openSite } from "./support.js";

const FITS = {
  STRING: (x) => typeof x === "string",
  INTEGER: (x) => Number.isSafeInteger(x) || (typeof x === "string" && /^-?\d+$/.test(x)),
  FLOAT: (x) => typeof x === "number" || ["NaN", "Infinity", "-Infinity"].includes(x),
  BOOLEAN: (x) => typeof x === "boolean",
  TIMESTAMP: (x) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$/.test(x),
  BYTES: (x) => Buffer.from(x, "base64").toString("base64") === x,
  RECORD: (x, fields) =>
    Object.entries(x).every(([name, value]) => {
      const field = fields.find((field) => field.name === name);
      const fits = (element) => element !== null && FITS[field.type](element, field.fields);
      return field.mode === "REPEATED" ? value.every(fits) : value === null || fits(value);
    }),
};

/** Gives the number of columns. */
function checkSchema(fields, depth = 0) {
  const names = fields.map(({ name }) => name.toLowerCase());
  expect(names.filter((name) => !/^(?!_table_|_file_|_partition)[a-z_]\w{0,299}$/.test(name))).toEqual([]);
  expect([names.length > 0, new Set(names).size, depth <= 15]).toEqual([true, names.length, true]);
  return fields.reduce(
    (sum, field) => sum + 1 + (field.type === "RECORD" ? checkSchema(field.fields, depth + 1) : 0),
    0,
  );
}

async function tableOf(site) {
  const folder = await site.exportTo("bigquery");
  const schema = JSON.parse(readFileSync(join(folder, "Row.schema.json"), "utf8"));
  const rows = readFileSync(join(folder, "Row.json"), "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  expect(checkSchema(schema)).toBeLessThanOrEqual(10_000);
  expect(rows.filter((row) => !FITS.RECORD(row, schema))).toEqual([]);
  return { schema, rows: rows.map((row) => ({ ...row, __key__: undefined })), folder };
}

async function siteWith(...rows) {
  const site = await openSite();
  await site.commit(rows.map((properties, i) => upsert(key("Row", i + 1), properties)));
  return site;
}

test("random entities of one kind fit one legal schema", async () => {
  const samples = fc.sample(entities(keyIn(...LOCAL), 2), { seed: 20100519, numRuns: 300 });
  const { rows } = await tableOf(await siteWith(...samples.map(({ properties }) => properties)));
  expect(rows).toHaveLength(300);
});

test("mixed types, lists with nulls and nested values lose nothing", async () => {
  const site = await siteWith(
    {
      mixed: 1,
      some: "a",
      gaps: [1, null],
      nested: [embedded({ a: 2n ** 63n - 1n })],
      never: null,
      hollow: embedded({}),
    },
    { mixed: "1", some: ["b", "c"], gaps: [], nested: embedded({ b: [true] }) },
    { mixed: 1.5, some: null },
  );
  const { rows, folder } = await tableOf(site);
  expect(rows).toEqual([
    {
      mixed: { integer: 1 },
      some: ["a"],
      gaps: [{ integer: 1 }, {}],
      nested: [{ a: "9223372036854775807" }],
      never: null,
      hollow: {},
    },
    { mixed: { string: "1" }, some: ["b", "c"], gaps: [], nested: [{ b: [true] }] },
    { mixed: { float: 1.5 }, some: [] },
  ]);
  await refused(site.importFrom(folder), "files for BigQuery");
});

test("columns get legal names of their own, and a legal name keeps itself", async () => {
  const names = [
    "a_b",
    "a.b",
    "a b",
    "A_B",
    "1st",
    "_TABLE_x",
    "größe",
    "日本",
    text(1400),
    `${text(1400)}y`,
    "__key_-",
  ];
  const { schema, rows } = await tableOf(await siteWith(Object.fromEntries(names.map((name, i) => [name, i]))));
  expect(
    Object.values(rows[0])
      .filter(Number.isInteger)
      .sort((a, b) => a - b),
  ).toEqual(range(names.length));
  expect(rows[0]).toMatchObject({ A_B: 3, x_1st: 4, x__TABLE_x: 5, u65e5u672c: 7 });
  expect(schema.find(({ name }) => name === "x_1st").description).toBe('The property "1st"');
});

test("what is too deep or too wide for a table is kept as JSON", async () => {
  let deep = key("End", 1);
  for (let depth = 0; depth < 20; depth++) deep = embedded({ in: [deep, 1] });
  const wide = Object.fromEntries(range(12_000).map((i) => [`p${i}`, unindexed(i)]));
  const { rows } = await tableOf(await siteWith({ deep }, wide));
  expect(JSON.stringify(rows[0])).toContain("End");
  const { __other__, ...columns } = rows[1];
  const kept = [...Object.keys(columns), ...Object.keys(JSON.parse(__other__).properties)];
  expect(kept.filter((name) => name in wide)).toHaveLength(12_000);
});

test.skipIf(process.platform === "win32")(
  "hostile kinds and folders give safe files, and commands that a shell takes as they are",
  async () => {
    const site = await openSite();
    const kinds = ["$(touch x)", "--replace", "../up", "NUL", "Task", "Task.schema", "task", "日本"];
    await site.commit(kinds.map((kind) => upsert(key(kind, 1))));
    const name = "it's `a` $dir";
    const { stdout } = await site.kindred("export", name, "--format=bigquery", "--dataset=my-project:copy");
    const folder = join(site.cwd, name);
    const script = `bq() { printf '%s|' "$@"; echo; }\n${stdout}`;
    const calls = execFileSync("sh", ["-c", script], { cwd: site.cwd, encoding: "utf8" }).trim().split("\n");

    const tables = calls.map((call) => /\|my-project:copy\.(\w+)\|/.exec(call)[1]);
    expect(new Set(tables.map((table) => table.toLowerCase())).size).toBe(kinds.length);
    expect(calls).toEqual(
      tables.map(
        (t) =>
          `load|--source_format=NEWLINE_DELIMITED_JSON|my-project:copy.${t}|${folder}/${t}.json|${folder}/${t}.schema.json|`,
      ),
    );
    expect(tables.map((table) => JSON.parse(readFileSync(join(folder, `${table}.json`), "utf8")).__key__.kind)).toEqual(
      kinds,
    );
    expect(filesIn(site.cwd).filter((file) => !file.startsWith(`${name}/kindred/`))).toHaveLength(2 * kinds.length);
  },
);
