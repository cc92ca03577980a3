// Reads index.yaml and datastore-indexes.xml, and adds generated entries to them.
import { isUtf8, type Bytes } from "../../protocol/bytes.js";
import { describeIndex, identityOf, type IndexDefinition } from "../definition.js";
import { notUtf8, setupError, textOf, type DocumentParser, type IndexDocument, type IndexEntry } from "./document.js";
import { generatedPathOf, isXml } from "./paths.js";
import { readContent, updateFile } from "./update-file.js";

export type { IndexEntry };

/**
 * The distinct indexes that the file declares, in its order; of two equal entries the hand-written one is kept. A
 * missing file is empty. A broken one throws a SetupError that reads `path:line: cause`.
 */
export async function readIndexFile(path: string): Promise<IndexEntry[]> {
  const distinct = new Map<string, IndexEntry>();
  for (const entry of (await readAll(path)).entries) {
    const identity = identityOf(entry.definition);
    const earlier = distinct.get(identity);
    if (!earlier || (earlier.generated && !entry.generated)) distinct.set(identity, entry);
  }
  return [...distinct.values()];
}

/**
 * Adds a generated entry, atomically and by insertion alone. Gives false if the index is declared already, or the file
 * says `autoGenerate="false"`. Throws a SetupError, and changes nothing, if the file is broken or cannot be extended.
 */
export async function addToIndexFile(path: string, definition: IndexDefinition): Promise<boolean> {
  const { entries, autoGenerate } = await readAll(path);
  if (!autoGenerate || declares(entries, definition)) return false;
  const parser = await parserFor(path);
  const target = generatedPathOf(path);
  return updateFile(target, (source) => withEntry(parser, source, definition)).catch((error: unknown) => {
    throw setupError(target, "cannot add an index", error);
  });
}

type Contents = Pick<IndexDocument, "entries" | "autoGenerate">;

/** As in App Engine, `autoGenerate="false"` also sets aside what was generated before. */
async function readAll(path: string): Promise<Contents> {
  const main = await readOne(path);
  if (!isXml(path) || !main.autoGenerate) return main;
  const generated = (await readOne(generatedPathOf(path))).entries.map((entry) => ({ ...entry, generated: true }));
  return { entries: [...main.entries, ...generated], autoGenerate: true };
}

async function readOne(path: string): Promise<Contents> {
  try {
    const source = await readContent(path);
    return source === "" ? { entries: [], autoGenerate: true } : parse(await parserFor(path), source);
  } catch (error) {
    throw setupError(path, "cannot read it", error);
  }
}

async function parserFor(path: string): Promise<DocumentParser> {
  return isXml(path) ? (await import("./xml.js")).parseXml : (await import("./yaml.js")).parseYaml;
}

/** Bytes that are not UTF-8 pass in a comment, but not in a name, which they would silently change. */
function parse(parser: DocumentParser, source: Bytes): IndexDocument {
  const document = parser(textOf(source));
  const garbled = !isUtf8(source) && document.entries.find((entry) => identityOf(entry.definition).includes("\ufffd"));
  if (garbled) throw notUtf8(garbled.line);
  return document;
}

function withEntry(parser: DocumentParser, source: Bytes, definition: IndexDefinition): Bytes | undefined {
  const document = parse(parser, source);
  if (declares(document.entries, definition)) return undefined;
  const result = document.insert(source, definition, /\r\n?|\n/.exec(source)?.[0] ?? "\n");
  if (!readsAs(parser, result, [...document.entries, { definition, generated: true }])) {
    throw new Error(`the file would not read back with ${JSON.stringify(describeIndex(definition))}; add it by hand`);
  }
  return result;
}

function readsAs(parser: DocumentParser, source: Bytes, expected: readonly Omit<IndexEntry, "line">[]): boolean {
  const summary = (entries: typeof expected): string =>
    entries.map(({ definition, generated }) => identityOf(definition) + generated).join();
  try {
    return summary(parse(parser, source).entries) === summary(expected);
  } catch {
    return false;
  }
}

function declares(entries: readonly IndexEntry[], definition: IndexDefinition): boolean {
  const identity = identityOf(definition);
  return entries.some((entry) => identityOf(entry.definition) === identity);
}
