// What the YAML and XML formats share: the shape of a parsed file, and the rules for an entry's fields.
import { type Bytes, toBuffer } from "../../protocol/bytes.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import type { Column, IndexDefinition } from "../definition.js";

export interface IndexEntry {
  readonly definition: IndexDefinition;
  /** Whether a tool wrote it, rather than a person. */
  readonly generated: boolean;
  /** Where it starts, from 1, in the file that holds it. */
  readonly line: number;
}

/** One parsed file. */
export interface IndexDocument {
  /** In file order, duplicates included. */
  readonly entries: readonly IndexEntry[];
  /** False if the file opts out of generated entries. */
  readonly autoGenerate: boolean;
  /** The bytes that were parsed, with a generated entry inserted after the others. The caller checks the result. */
  insert(source: Bytes, definition: IndexDefinition, newline: string): Bytes;
}

/** Takes text whose lines end in `\n` alone, and throws a `Fault` if it is broken. */
export type DocumentParser = (text: string) => IndexDocument;

/** A mistake in a file. The message is one line. */
export class Fault extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Field {
  readonly text: string;
  readonly line: number;
}

/** The keys of a YAML mapping, or the attributes of an XML element. */
export interface Fields {
  readonly line: number;
  get(name: string): Field | undefined;
}

/** Fields that may hold further ones. `keys` are those that the inner ones may have. */
export interface Section extends Fields {
  section(name: string, keys: readonly string[]): Section | undefined;
  /** The items of a YAML list, or the XML elements of that name. */
  sections(name: string, keys: readonly string[]): Section[];
}

export const notUtf8 = (line: number): Fault => new Fault(line, "this is not UTF-8 text; save the file as UTF-8");

/** A file's text, with lines that end in `\n` alone. Bytes that are not UTF-8 become U+FFFD. */
export function textOf(source: Bytes): string {
  const text = new TextDecoder().decode(toBuffer(source)).replace(/\r\n?/g, "\n");
  if (text.includes("\0")) throw notUtf8(lineAt(text, text.indexOf("\0")));
  return text;
}

/** It reads `path:line: cause` for a `Fault`, and otherwise `path: failure: cause`. */
export function setupError(path: string, failure: string, cause: unknown): SetupError {
  const place = cause instanceof Fault ? `${path}:${cause.line}` : `${path}: ${failure}`;
  return new SetupError(`${place}: ${messageOf(cause)}`, { cause });
}

export const COLUMN_FIELDS = ["name", "direction", "mode"];

export function checkKnown(what: string, { text, line }: Field, known: readonly string[]): void {
  if (!known.includes(text)) throw new Fault(line, `unknown ${what} ${JSON.stringify(text)}; ${expected(known)}`);
}

export function readColumn(fields: Fields): Column {
  // Datastore never shipped geospatial queries. Old files still declare them, and have to load.
  readChoice(fields, "mode", /^geospatial$/i, ["geospatial"]);
  const direction = readChoice(fields, "direction", /^(asc|desc)(ending)?$/i, ["asc", "desc"]);
  return { name: readName(fields, "name"), descending: direction?.startsWith("desc") ?? false };
}

export function readFlag(fields: Fields, name: string): boolean | undefined {
  const word = readChoice(fields, name, /^(true|yes|y|on|1|false|no|n|off|0)$/i, ["true", "false"]);
  return word === undefined ? undefined : /^(true|yes|y|on|1)$/.test(word);
}

export function readName(fields: Fields, name: string): string {
  const field = fields.get(name);
  if (!field?.text) throw new Fault(field?.line ?? fields.line, `"${name}" is missing or empty`);
  return field.text;
}

/** The field's word in lower case, or undefined if it is absent or blank. */
export function readChoice(
  fields: Fields,
  name: string,
  accepted: RegExp,
  usual: readonly string[],
): string | undefined {
  const field = fields.get(name);
  const word = field?.text.trim();
  if (!field || !word) return undefined;
  if (!accepted.test(word)) throw new Fault(field.line, `"${name}" is ${JSON.stringify(word)}; ${expected(usual)}`);
  return word.toLowerCase();
}

function expected(words: readonly string[]): string {
  return words.length === 0 ? "expected none" : `expected ${words.join(", ").replace(/, (?!.*,)/, " or ")}`;
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
