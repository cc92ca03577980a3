// Names that BigQuery takes for tables and columns, and every file system and shell for files.
import { createHash } from "node:crypto";
import type { Part } from "../manifest.js";

export interface NameRules {
  readonly maxLength: number;
  /** Names that are well formed, and still not allowed. */
  readonly reserved: RegExp;
}

export const COLUMN_NAMES: NameRules = {
  maxLength: 280,
  reserved: /^(?:_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_|__key__$|__other__$)/i,
};

/** A table's name is also its file's. Windows keeps these for devices. */
export const TABLE_NAMES: NameRules = { maxLength: 100, reserved: /^(?:con|prn|aux|nul|com\d|lpt\d)$/i };

/** The name of the table and of its schema's file, given the file of its rows. */
export function tableIn({ path }: Part): { table: string; schema: string } {
  const table = path.replace(/\.json$/, "");
  return { table, schema: `${table}.schema.json` };
}

/** Accents are dropped, other characters beyond ASCII are spelt by number, and punctuation becomes `_`. */
function legal(name: string, { maxLength, reserved }: NameRules): string {
  const ascii = name
    .normalize("NFD")
    .replace(/(?<=[a-z])\p{M}+/giu, "")
    .replace(/[^\w]/gu, (char) => (char < "\x80" ? "_" : `u${char.codePointAt(0)!.toString(16)}`));
  return (/^\d/.test(ascii) || reserved.test(ascii) ? `x_${ascii}` : ascii).slice(0, maxLength);
}

/**
 * One name for each of `names`, in order, no two alike in any case. A name that needs no change has the first claim.
 * Another that wants the same gets a hash of itself added, so that it is the same in the next export.
 */
export function assignNames(names: readonly string[], rules: NameRules): string[] {
  const assigned = names.map((name) => legal(name, rules));
  const rank = (i: number): string => `${Number(assigned[i] !== names[i])}${names[i]}`;
  const order = names.map((_, i) => i).sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const taken = new Set<string>();
  const claim = (name: string): boolean => taken.size < taken.add(name.toLowerCase()).size;
  for (const i of order.filter((i) => !claim(assigned[i]!))) {
    const stem = assigned[i]!;
    for (let salt = 0; salt === 0 || !claim(assigned[i]!); salt++) {
      assigned[i] = `${stem}_${createHash("sha256").update(`${salt}${names[i]}`).digest("hex").slice(0, 6)}`;
    }
  }
  return assigned;
}
