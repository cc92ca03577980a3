// Finds a CSV file's header, and with it the delimiter. The header is the first row that names the key column.
import { parse } from "csv-parse/sync";
import { quote } from "../../data/names.js";
import { faultAt } from "../faults.js";
import { lineOf } from "./lines.js";
import type { RowOptions } from "./rows.js";

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_LINES_ABOVE = 50;

export interface Header {
  readonly delimiter: string;
  /** An empty name stands for a column that must stay empty. */
  readonly names: readonly string[];
  /** With the columns named as the header has them. */
  readonly options: RowOptions;
  /** Whether its cells are set off with spaces, which are then no part of any cell. */
  readonly isPadded: boolean;
  /** Where it starts in the text, and how many lines come before that. */
  readonly offset: number;
  readonly linesAbove: number;
}

/** The cells of the first row, or none if it is not CSV with this delimiter. */
function firstRow(text: string, delimiter: string, trim: boolean): string[] {
  try {
    return parse(text, { delimiter, to: 1, trim, relax_quotes: true })[0] ?? [];
  } catch {
    return [];
  }
}

/** The header's name for the column that a flag means: the same, or else the only one that differs in case alone. */
function spellingIn(names: readonly string[], wanted: string): string | undefined {
  const alike = names.includes(wanted) ? [wanted] : names.filter((name) => name.toLowerCase() === wanted.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

const filled = (cells: readonly string[]): number => cells.filter((cell) => cell !== "").length;

/** `text` is the start of the file. */
export function findHeader(file: string, text: string, options: RowOptions, given: string | undefined): Header {
  const delimiters = given === undefined ? DELIMITERS : [given];
  const above: string[] = [];
  for (let offset = 0; offset < text.length && above.length <= MAX_LINES_ABOVE; offset += above.at(-1)!.length + 1) {
    const rest = text.slice(offset);
    const readings = delimiters
      .map((delimiter) => ({ delimiter, names: firstRow(rest, delimiter, true) }))
      .filter(({ names }) => spellingIn(names, options.key) !== undefined)
      .sort((a, b) => b.names.length - a.names.length);
    const [best, second] = readings;
    // Titles are narrower than the table. Under a row as wide, this one is data that happens to hold the key's name.
    if (best && above.every((line) => filled(firstRow(line, best.delimiter, true)) < Math.max(filled(best.names), 2))) {
      const place = lineOf(file, above.length + 1);
      if (second && second.names.length > 1) {
        const [a, b] = readings.map(({ delimiter }) => JSON.stringify(delimiter));
        throw faultAt(place, `The columns could be separated by ${a} or by ${b}. Say which with --delimiter`);
      }
      const spelt = (name: string): string => spellingIn(best.names, name) ?? name;
      const types = new Map([...options.types].map(([name, type]) => [spelt(name), type]));
      const fault = faultIn(best.names, types.keys());
      if (fault) throw faultAt(place, fault);
      const isPadded = firstRow(rest, best.delimiter, false)
        .slice(1)
        .some((name) => name.startsWith(" "));
      return {
        ...best,
        options: { ...options, key: spelt(options.key), types },
        isPadded,
        offset,
        linesAbove: above.length,
      };
    }
    above.push(rest.slice(0, rest.indexOf("\n")));
  }
  const first = above.findIndex((line) => line.trim() !== "");
  const seen = first < 0 ? "The file is empty" : `The first row is ${quote(above[first]!)}`;
  throw faultAt(lineOf(file, Math.max(first, 0) + 1), `No header names the key column ${quote(options.key)}. ${seen}`);
}

function faultIn(names: readonly string[], typed: Iterable<string>): string | undefined {
  const seen = new Set<string>();
  const twice = names.find((name) => name !== "" && seen.size === seen.add(name).size);
  if (twice !== undefined) return `Two columns are named ${quote(twice)}`;
  const unknown = [...typed].find((name) => !seen.has(name));
  return unknown === undefined ? undefined : `--type names the column ${quote(unknown)}, which the header lacks`;
}
