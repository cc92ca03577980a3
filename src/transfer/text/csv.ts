// A CSV file, as people and their spreadsheets save it.
import { CsvError, parse } from "csv-parse";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument } from "../../protocol/status.js";
import { counted } from "../../protocol/words.js";
import { faultAt } from "../faults.js";
import type { Entries, Entry } from "../import/input.js";
import { findHeader, type Header } from "./csv-header.js";
import { lineOf, MAX_LINE_LENGTH, readText, type TextFile } from "./lines.js";
import { RowMapping, type RowOptions } from "./rows.js";

/** The header is looked for in this much of the file. */
const START_LENGTH = 256 * 1024;

const CAUSES: Partial<Record<CsvError["code"], string>> = {
  CSV_QUOTE_NOT_CLOSED: "A quoted cell in this row is never closed",
  CSV_MAX_RECORD_SIZE: `The row is longer than ${MAX_LINE_LENGTH} bytes. A quote in it may not be closed`,
};
const STRAY_QUOTE = 'The row has a stray quote. A cell that holds " must be in quotes, and write it as ""';

export async function* readCsv(source: TextFile, options: RowOptions, delimiter: string | undefined): Entries {
  const pieces = readText(source);
  try {
    let start = "";
    for (let next; start.length < START_LENGTH && !(next = await pieces.next()).done;) start += next.value;
    const header = findHeader(source.file, `${start.slice(0, START_LENGTH)}\n`, options, delimiter);
    const mapping = new RowMapping(header.options);
    yield* mapping.seen.over(new Table(source.file, header, mapping).read(start.slice(header.offset), pieces));
  } finally {
    await pieces.return(undefined);
  }
}

class Table {
  readonly #parser;
  #entries: Entry[] = [];
  /** On which the next row begins. */
  #line: number;

  constructor(
    private readonly file: string,
    private readonly header: Header,
    private readonly mapping: RowMapping,
  ) {
    this.#line = header.linesAbove + 1;
    this.#parser = parse({
      delimiter: header.delimiter,
      record_delimiter: "\n",
      trim: header.isPadded,
      relax_column_count: true,
      max_record_size: MAX_LINE_LENGTH,
      on_record: (cells: string[], { lines }) => {
        this.#add(cells);
        this.#line = header.linesAbove + lines + 1;
        return null;
      },
    }).on("error", () => {});
  }

  async *read(start: string, rest: AsyncIterable<string>): Entries {
    yield* this.#feed(start);
    for await (const piece of rest) yield* this.#feed(piece);
    yield* this.#feed(undefined);
  }

  /** Gives the rows that are complete with this piece, or without one, with the end. */
  async *#feed(piece: string | undefined): Entries {
    const error = await new Promise<unknown>((resolve) => {
      if (piece === undefined) this.#parser.end(resolve);
      else this.#parser.write(piece, resolve);
    });
    yield this.#entries.splice(0);
    if (error instanceof CsvError) throw faultAt(lineOf(this.file, this.#line), CAUSES[error.code] ?? STRAY_QUOTE);
    if (error instanceof Error) throw error;
  }

  /** The header is passed over wherever it stands, as in files that were joined together. */
  #add(cells: readonly string[]): void {
    const { names } = this.header;
    if (cells.every((cell) => cell.trim() === "") || names.every((name, i) => name === cells[i]?.trim())) return;
    this.#entries.push({ place: lineOf(this.file, this.#line), decode: () => this.#entityOf(cells) });
  }

  #entityOf(cells: readonly string[]): Bytes {
    const { names } = this.header;
    const width = names.findLastIndex((name) => name !== "") + 1;
    const stray = cells.findIndex((cell, i) => !names[i] && cell.trim() !== "");
    if (cells.length < width || stray >= names.length) {
      throw invalidArgument(`The row has ${counted(cells.length, "cell")}, and the header has ${width}.`);
    }
    if (stray >= 0) throw invalidArgument(`Column ${stray + 1} has a value, but no name in the header.`);
    return this.mapping.entityOf(names.map((name, i) => [name, cells[i]] as const).filter(([name]) => name !== ""));
  }
}
