// Opens what `kindred import` is given, by its flags and its name.
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { isReserved, quote } from "../../data/names.js";
import { invalidArgument } from "../../protocol/status.js";
import { checkFinished } from "../../transfer/export/unfinished.js";
import { isMetadata } from "../../transfer/import/find.js";
import type { Input, Source } from "../../transfer/import/input.js";
import { openExport } from "../../transfer/import/open.js";
import { readShards } from "../../transfer/managed/read.js";
import { anywhere, refuseUrl } from "../../transfer/paths.js";
import { STDIN } from "../../transfer/text/lines.js";
import type { RowOptions } from "../../transfer/text/rows.js";
import type { ImportFlags } from "../commands/import.js";

const FORMATS = [
  [/^output-\d+$/, "managed"],
  [/\.(?:jsonl|ndjson|json)$/i, "jsonl"],
  [/\.(?:csv|tsv)$/i, "csv"],
] as const;

export async function openInput(path: string, flags: ImportFlags): Promise<Input> {
  refuseUrl(path, "import");
  checkFinished(path);
  const stats = path === STDIN ? undefined : await stat(path);
  const isExport = stats?.isDirectory() || isMetadata(path);
  const format = isExport ? "managed" : (flags.format ?? formatOf(path));
  checkFlags(format, flags);
  if (isExport) return openExport(path, anywhere);
  return { sources: [{ bytes: stats?.size ?? 0, read: await readerOf(path, format, flags) }] };
}

function formatOf(path: string): NonNullable<ImportFlags["format"]> {
  const format = FORMATS.find(([pattern]) => pattern.test(basename(path)))?.[1];
  if (format) return format;
  if (/\.(?:zip|tar|t?gz|zst|xz|bz2)$/i.test(path)) throw invalidArgument(`${path} is an archive. Unpack it first.`);
  throw invalidArgument(
    `Cannot tell the format of ${path === STDIN ? "stdin" : path}. Give --format jsonl or --format csv.`,
  );
}

function checkFlags(format: ImportFlags["format"], flags: ImportFlags): void {
  const { key, kind = [], namespace = [], type, delimiter, decimalComma, encoding } = flags;
  if (format === "managed" && (key ?? type ?? delimiter ?? decimalComma ?? encoding) !== undefined) {
    throw invalidArgument(
      "--key, --type, --delimiter, --decimal-comma and --encoding are for a text file, not an export.",
    );
  }
  const hasRows = format === "csv" || (key ?? type ?? decimalComma) !== undefined;
  if (hasRows) {
    if (key === undefined || kind.length !== 1 || namespace.length > 1) {
      throw invalidArgument(
        "Rows need one --kind to go into, the --key column that names each, and at most one --namespace.",
      );
    }
    if (isReserved(kind[0]!)) throw invalidArgument(`The kind ${quote(kind[0]!)} is reserved for Datastore itself.`);
  }
  try {
    new TextDecoder(encoding);
  } catch {
    throw invalidArgument(`${JSON.stringify(encoding)} is no known encoding. Try windows-1252.`);
  }
}

async function readerOf(file: string, format: ImportFlags["format"], flags: ImportFlags): Promise<Source["read"]> {
  const { encoding, delimiter } = flags;
  if (format === "managed") return (onRead) => readShards([file], onRead);
  const rows = rowsOf(flags);
  if (format === "csv") {
    const { readCsv } = await import("../../transfer/text/csv.js");
    return (onRead) => readCsv({ file, encoding, onRead }, rows!, delimiter);
  }
  const { readEntityLines } = await import("../../transfer/text/json-lines.js");
  return (onRead) => readEntityLines({ file, encoding, onRead }, rows);
}

function rowsOf({ key, kind, namespace, type = new Map(), decimalComma = false }: ImportFlags): RowOptions | undefined {
  return key === undefined
    ? undefined
    : { kind: kind![0]!, namespace: namespace?.[0] ?? "", key, types: type, decimalComma };
}
