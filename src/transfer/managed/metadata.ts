// The two files that describe a managed export. The overall one lists its sets of entities: everything, or one kind or
// namespace each. Each set has a file that lists its shards.
import { readFile } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { fieldOf, fieldsOf } from "../../messages/replies.js";
import { repeatedField } from "../../messages/requests.js";
import { decodeUtf8, encodeUtf8, toBytes, type Bytes } from "../../protocol/bytes.js";
import { wallMicros } from "../../protocol/clock.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { bytesField, bytesTag, varintField, varintTag, WireReader } from "../../protocol/wire.js";
import { LogWriter, readLog } from "./log.js";

export const OVERALL_SUFFIX = ".overall_export_metadata";
export const SET_SUFFIX = ".export_metadata";

/** Google's import needs the file to be named after its folder. */
export const overallFileOf = (folder: string): string => basename(resolve(folder)) + OVERALL_SUFFIX;

/** A name for an export's folder, as Google's are but without the colons that Windows refuses. They sort by time. */
export function timeName(): string {
  const micros = wallMicros();
  return `${new Date(micros / 1000).toISOString().slice(0, 19).replaceAll(":", "-")}_${String(micros % 1e6).padStart(6, "0")}`;
}

const VERSION = "3";
const ALL_KINDS = "__all__";

const text = (field: number, value: string): Bytes => bytesField(bytesTag(field), encodeUtf8(value));
const number = (field: number, value: number): Bytes => varintField(varintTag(field), value);

export interface EntitySet {
  /** Nothing for all kinds. */
  readonly kind?: string | undefined;
  /** Nothing for all namespaces. */
  readonly namespace?: string | undefined;
  /** Of its metadata, from the export's folder. */
  readonly path: string;
  readonly entities: number;
}

export function overallMetadata(sets: readonly (EntitySet & { readonly bytes: number })[]): Buffer {
  const entries = sets.map(({ kind, namespace, path, entities, bytes }) => {
    const kinds = kind === undefined ? number(1, 2) : number(1, 1) + text(2, kind);
    const namespaces = namespace ? number(3, 2) + text(4, namespace) : number(3, namespace === "" ? 1 : 3);
    return bytesField(bytesTag(1), kinds + namespaces) + text(2, path) + number(3, entities) + number(4, bytes);
  });
  return new LogWriter().frame([VERSION, repeatedField(bytesTag(1), entries)]);
}

/** The times are in microseconds. */
export function setMetadata(kind: string | undefined, shards: readonly string[], start: number, end: number): Bytes {
  const about = text(1, "export_entities") + number(2, start) + number(3, end);
  const files = text(1, kind ?? ALL_KINDS) + shards.map((shard) => text(2, shard)).join("");
  return bytesField(bytesTag(1), about) + bytesField(bytesTag(2), files);
}

export async function readOverallMetadata(file: string): Promise<EntitySet[]> {
  const records: Bytes[] = [];
  for await (const run of readLog(file)) records.push(...run);
  const [version, ...lists] = records;
  if (version !== VERSION || lists.length === 0) {
    throw invalidArgument(`${file} is cut short, or is not the overall metadata of an export in version ${VERSION}.`);
  }
  return parsing(file, () => lists.flatMap((list) => fieldsOf(list, bytesTag(1))).map(readSet));
}

function readSet(entry: Bytes): EntitySet {
  const which = fieldOf(entry, bytesTag(1));
  const namespaces = numberOf(which, 3);
  return {
    kind: numberOf(which, 1) === 1 ? decodeUtf8(fieldOf(which, bytesTag(2))) : undefined,
    namespace: namespaces === 1 || namespaces === 2 ? decodeUtf8(fieldOf(which, bytesTag(4))) : undefined,
    path: decodeUtf8(fieldOf(entry, bytesTag(2))),
    entities: numberOf(entry, 3),
  };
}

/** The paths of a set's shards, from the folder of its metadata. */
export async function readSetMetadata(file: string): Promise<string[]> {
  const message = toBytes(await readFile(file));
  const lists = parsing(file, () => fieldsOf(message, bytesTag(2)).map((list) => fieldsOf(list, bytesTag(2))));
  if (lists.length === 0) throw invalidArgument(`${file} is cut short, or is not the metadata of an export.`);
  return lists.flat().map(decodeUtf8);
}

function numberOf(message: Bytes, field: number): number {
  const reader = new WireReader(message);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === varintTag(field)) return reader.number();
    reader.skip(tag);
  }
  return 0;
}

function parsing<T>(file: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw error instanceof StatusError ? invalidArgument(`${file} is damaged. ${error.message}`) : error;
  }
}
