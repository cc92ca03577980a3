// CSV and JSON Lines as people save them, and CSV as `kindred gql` writes it.
import { truncateSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { openInput } from "../../src/cli/transfer/input.js";
import { Call } from "../../src/protocol/call.js";
import { Import } from "../../src/transfer/import/import.js";
import { seed } from "../admin/support.js";
import { expectRefusal } from "../cli/support.js";
import { double, filled, text } from "../data/support.js";
import { embedded, entity, key, range, refused, unindexed } from "../support/db.js";
import { openSite } from "./support.js";

const ROWS = { kind: ["Row"], key: "id" };
const typed = (types) => ({ ...ROWS, type: new Map(Object.entries(types)) });

/** Imports a file as the command would, but in process. */
async function load(name, content, flags = {}) {
  const site = await openSite();
  const input = await openInput(join(site.cwd, site.file(name, content)), flags);
  await new Import(input, { project: "demo" }).run(site.service, new Call());
  return site;
}
const rowsOf = async (...args) => (await load(...args)).table("Row");

describe("CSV", () => {
  const CLEAN = 'id,zip,note\n007,01234,"Zoë, ""Z""\nagain"\n12345678901234567890,,=1+1\n';
  const EXPECTED = {
    "007": { zip: "01234", note: 'Zoë, "Z"\nagain' },
    "12345678901234567890": { zip: "", note: "=1+1" },
  };
  const separated = (by) => CLEAN.replace(/,(?! )/g, by);

  test.each(
    Object.entries({
      "that is clean": CLEAN,
      "with a BOM and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
      "with CR and no last line end": CLEAN.trim().replaceAll("\n", "\r"),
      "with semicolons": separated(";"),
      "with tabs, in UTF-16": Buffer.from(`\ufeff${separated("\t")}`, "utf16le"),
      "with spaces after commas": separated(", "),
      "with blank rows and columns": `\n${CLEAN.replace("note\n", "note,\n,,,\n \n")},,\n`,
      "under a title": `sep=;\nOur "people\n;;\n${separated(";")}`,
      "with the key column in capitals": CLEAN.replace("id", "ID"),
      "with its header again": CLEAN.replace("\n123", "\nid,zip,note\n123"),
    }),
  )("%s gives the same strings", async (_, content) => {
    expect(await rowsOf("a.csv", content, ROWS)).toEqual(EXPECTED);
  });

  test("flags give columns their types, through the command and from stdin", async () => {
    const site = await openSite();
    const types = ["id=int", "n=int", "x=double", "ok=bool", "at=timestamp", "body=text", "more=json"];
    const flags = ["--kind=Row", "--key=id", "--format=csv", "--decimal-comma", "--encoding=windows-1252"];
    const importing = site.launch("import", "-", ...flags, ...types.map((type) => `--type=${type}`));
    const lines = [
      "id;n;x;ok;at;body;more",
      `9007199254740993;-7;1,5;TRUE;2024-02-29 23:30:00.000001-01:00;${"é".repeat(2000)};"[1,{""a"":1.0}]"`,
      "2;;;;;;",
    ];
    importing.child.stdin.end(Buffer.from(lines.join("\n"), "latin1"));
    expect(await importing.exited).toMatchObject({ status: 0, stderr: "" });
    const at = { timestampValue: "2024-03-01T00:30:00.000001Z" };
    const more = [1, embedded({ a: double(1) })];
    expect(await site.all()).toEqual([
      entity(filled(key("Row", 2)), { n: null, x: null, ok: null, at: null, body: unindexed(""), more: null }),
      entity(filled(key("Row", 9007199254740993n)), {
        n: -7,
        x: 1.5,
        ok: true,
        at,
        body: unindexed("é".repeat(2000)),
        more,
      }),
    ]);
  });

  test.each([
    ["name,a\n1,2\n", {}, 'line 1: No header names the key column "id". The first row is "name,a"'],
    ["name,a\nid,2\n", {}, "No header names"],
    ["", {}, "The file is empty"],
    ["id,a;id\n", {}, 'could be separated by "," or by ";"'],
    ["id,a,a\n", {}, 'Two columns are named "a"'],
    ["id,a\n", { b: "int" }, '--type names the column "b"'],
    [
      'id,a\n1,"x\ny"\n\n2\n',
      {},
      /line 5: The row has 1 cell, and the header has 2. Imported 1 entity, up to .*line 2\./,
    ],
    ["id,a\n1,2,3\n", {}, "line 2: The row has 3 cells"],
    [",id\n0,1\n", {}, "Column 1 has a value, but no name"],
    ["id,a\n,2\n", {}, '"id" is the key, and is missing or empty'],
    ["id,a\n1,2\n1,3\n", {}, /line 3: .* an earlier row has the same one: "1"/],
    ["id\n1\n01\n", { id: "int" }, /line 3: .* an earlier row has the same one: 1\./],
    ['id,a\n1,2\n2,"x\n3,y\n', {}, /line 3: A quoted cell in this row is never closed. Imported 1 entity/],
    ['id,a\n1,5" disk\n', {}, "line 2: The row has a stray quote"],
    ["id\n1.23E+15\n", { id: "int" }, '"id" is "1.23E+15", which is not a whole number'],
    ["id\n9223372036854775808\n", { id: "int" }, "of 64 bits"],
    ["id;x\n1;1,5\n", { x: "double" }, "--decimal-comma"],
    ["id,at\n1,01/02/2024\n", { at: "timestamp" }, "such as 2024-01-31"],
    ["id,at\n1,2023-02-30\n", { at: "timestamp" }, "such as 2024-01-31"],
    [`id,a\n1,${text(1501)}\n`, {}, "Give it the --type text"],
    [Buffer.from("id,a\n1,b\n2,Zoë\n", "latin1"), {}, /line 3: The text is not UTF-8.*--encoding/],
  ])("refusal %#", (content, types, message) => refused(load("a.csv", content, typed(types)), message));

  test("a reserved kind is refused", () =>
    refused(load("a.csv", "id\n1\n", { ...ROWS, kind: ["__Row__"] }), "reserved"));

  test("rows and characters that cross the pieces in which a file is read stay whole", async () => {
    const note = (i) => `${"日本😀".repeat(100)}\n${i}`;
    const content = `id,note\n${range(700)
      .map((i) => `${i},"${note(i)}"\n`)
      .join("")}`.replaceAll("\n", "\r\n");
    expect(await rowsOf("a.csv", content, ROWS)).toEqual(
      Object.fromEntries(range(700).map((i) => [i, { note: note(i) }])),
    );
    await refused(load("a.csv", `${content}x\r\n`, ROWS), "line 1402:");
  });
});

describe("JSON Lines", () => {
  const line = (id, n) => JSON.stringify(entity(key("Row", id), { n }));

  test("a BOM, CRLF and blank lines change nothing, and of two lines with one key the later holds", async () => {
    const lines = [...range(1200).map((i) => line(1 + (i % 600), i)), "", " ", line(1, -1)];
    const rows = await rowsOf("a.jsonl", `\ufeff${lines.join("\r\n")}`);
    expect(rows).toEqual(Object.fromEntries(range(600).map((i) => [i + 1, { n: i === 0 ? -1 : 600 + i }])));
  });

  test("plain objects keep their numbers exactly", async () => {
    const content =
      '{"id":9007199254740993,"n":9223372036854775807,"x":1.0,"s":"007","in":{"tags":["a",null]},"at":"2024-01-31"}';
    const site = await load("a.ndjson", content, typed({ at: "timestamp" }));
    const properties = { n: 2n ** 63n - 1n, x: double(1), s: "007", in: embedded({ tags: ["a", null] }) };
    expect(await site.all()).toEqual([
      entity(filled(key("Row", 9007199254740993n)), { ...properties, at: { timestampValue: "2024-01-31T00:00:00Z" } }),
    ]);
  });

  test.each([
    [`${line(1, 1)}\n\n{"key":`, /line 3: The line is not one whole JSON object.* Imported 1 entity, up to .*line 1\./],
    [`[\n${line(1, 1)}\n]`, "line 1: This begins a JSON array"],
    ['{"id":1, "x": [NaN]}', "JSON has no NaN"],
    ['{"id":1}', "name their --kind and their --key"],
    ["{}", "The entity has no key"],
    [line(undefined, 1), "must not be incomplete"],
    [line(1, text(1501)), 'property "n" is longer than 1500 bytes'],
    [line(1, { integerValue: "x" }), /line 1: .*integer_value/],
    [`{"a":${"[".repeat(1e5)}`, "nested too deep"],
  ])("refusal %#", (content, message) => refused(load("a.jsonl", content), message));

  test("an endless line is refused long before its end", async () => {
    const site = await openSite();
    truncateSync(join(site.cwd, site.file("a.jsonl", "")), 2 ** 36);
    expectRefusal(await site.run("import", "a.jsonl"), "line 1: The line is longer than 33554432 characters");
  });

  test("an export's file that has lost lines is noticed", async () => {
    const site = await openSite();
    await site.put(key("Row", 1));
    const folder = await site.exportTo("jsonl");
    truncateSync(join(folder, "entities.jsonl"));
    await refused(site.importFrom(folder), "should hold 1 entity, but has 0");
  });
});

test.each([
  [["a.csv"], "Rows need one --kind"],
  [["a.txt"], "Give --format"],
  [["a.zip"], "Unpack it first"],
  [[".", "--key", "id"], "not an export"],
  [["a.csv", "--type", "a=date"], "Write COLUMN=TYPE"],
])("kindred import %s is refused", async (args, message) => {
  const site = await openSite();
  for (const name of ["a.csv", "a.txt", "a.zip"]) site.file(name, "");
  expectRefusal(await site.run("import", ...args), message);
});

describe("kindred gql --csv", () => {
  test("writes no cell that a spreadsheet would run, and cuts none", async () => {
    const site = await openSite();
    const formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"];
    const properties = {
      n: -5,
      inf: double(-Infinity),
      long: [unindexed(text(5000))],
      semi: "a;=1",
      none: null,
      "=name": 'a,"b"\nc',
    };
    await site.put(key("Row", "a"), { ...properties, ...Object.fromEntries(formulas.map((f, i) => [`f${i}`, f])) });
    const { stdout } = await site.kindred("gql", "--csv", "SELECT * FROM Row");
    expect(stdout).toContain('"a;=1"');
    expect(parse(stdout, { columns: true })).toEqual([
      {
        __key__: "KEY(Row, 'a')",
        "'=name": 'a,"b"\nc',
        ...{ n: "-5", inf: "'-Infinity", long: `['${text(5000)}']`, semi: "a;=1", none: "" },
        ...Object.fromEntries(formulas.map((f, i) => [`f${i}`, `'${f}`])),
      },
    ]);
  });

  test("has a column for a property that only a late row has", async () => {
    const site = await openSite();
    await seed(site, "Row", 1500, (id) => (id === 1500 ? { late: true } : { a: unindexed(text(3000)) }));
    const rows = parse((await site.kindred("gql", "--csv", "SELECT * FROM Row")).stdout);
    expect([rows.length, rows[0], rows[1500]]).toEqual([
      1501,
      ["__key__", "a", "late"],
      ["KEY(Row, 1500)", "", "TRUE"],
    ]);
    expect((await site.kindred("gql", "--csv", "SELECT COUNT(*) AS n FROM Row")).stdout).toBe("n\n1500\n");
  });
});
