// Results as CSV. The header has to name every property of every row, so the rows wait in a file until the last is in.
import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { KEY_PROPERTY } from "../../data/names.js";
import type { Entity, Key, Value } from "../../protocol/generated/full/google/datastore/v1/entity_pb.js";
import { printable } from "../remote/text.js";
import type { Batch } from "./batches.js";
import { print } from "./stdout.js";
import { Literals } from "./values.js";

/** What a spreadsheet takes for the start of a formula, in full width too, and after blanks that it may strip. */
const FORMULA = /^(?:[\t\r\n]|[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠])/u;
const NUMBER = /^-?\d[\d.e+-]*$/;
const PRINT_ROWS = 256;

const literals = new Literals(Infinity);

type Cells = [name: string, cell: string][];

const asText = (text: string): string => (FORMULA.test(text) ? `'${text}` : text);

/** A string is itself, null is empty, and any other value is its GQL literal. */
function cellOf(value: Value, home: Key | undefined): string {
  const { valueType } = value;
  if (valueType.case === "stringValue") return asText(valueType.value);
  const literal = valueType.case === "nullValue" ? "" : literals.value(value, home);
  return NUMBER.test(literal) ? literal : asText(literal);
}

function cellsOf({ key, properties }: Entity): Cells {
  const cells: Cells = Object.entries(properties).map(([name, value]) => [name, cellOf(value, key)]);
  return key ? [[KEY_PROPERTY, literals.key(key, key)], ...cells] : cells;
}

/** A cell that holds another locale's delimiter is quoted too, lest a spreadsheet there cut a formula out of it. */
function printRows(rows: string[][]): Promise<void> {
  const shown = process.stdout.isTTY ? rows.map((row) => row.map(printable)) : rows;
  return print(stringify(shown, { quoted_match: /[;\t\r]/ }));
}

/** `ordered` names the columns that come first, after the key. Nothing is printed unless the query succeeds. */
export async function printCsv(batches: AsyncIterable<Batch>, ordered: readonly string[]): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "kindred-csv-"));
  const spool = await open(join(folder, "rows"), "w+");
  // The open file lasts without its name, so nothing is left behind, however the command ends.
  await rm(folder, { recursive: true }).catch(() => {});
  try {
    const found = new Set<string>();
    for await (const { entities } of batches) {
      const rows = entities.map(cellsOf);
      for (const [name] of rows.flat()) found.add(name);
      await spool.writeFile(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    }
    const hasKeys = found.has(KEY_PROPERTY) || found.size === 0;
    const names = [...new Set([...(hasKeys ? [KEY_PROPERTY] : []), ...ordered, ...[...found].sort()])];
    const rows = [names.map(asText)];
    for await (const line of spool.readLines({ start: 0, autoClose: false })) {
      const cells = new Map(JSON.parse(line) as Cells);
      if (rows.push(names.map((name) => cells.get(name) ?? "")) === PRINT_ROWS) await printRows(rows.splice(0));
    }
    await printRows(rows);
  } finally {
    await spool.close();
  }
}
