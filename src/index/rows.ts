// The rows that an entity has in an index.
import type { IndexedValues } from "../data/indexed-values.js";
import { MAX_INDEX_ENTRIES } from "../data/limits.js";
import { endOfElement, endOfValue, invert, KEY_END, Rank } from "../data/ordering.js";
import { ancestryOf } from "../data/path.js";
import type { Bytes } from "../protocol/bytes.js";
import type { StoredIndex } from "./catalogue.js";
import { withoutFinalKey, type IndexDefinition } from "./definition.js";

// A row's value is one byte of flags, or empty if none is set.

/** A null in the row stands for an empty list. */
export const EMPTY_LIST_FLAG = 1;

/** The entity has several values in this column, and so other rows in the index. Columns past the fifth share a flag. */
export function listFlag(column: number): number {
  return 2 << Math.min(column, 5);
}

const encodeFlags = (flags: number): Bytes => (flags === 0 ? "" : String.fromCharCode(flags));

export function decodeFlags(value: Bytes): number {
  return value === "" ? 0 : value.charCodeAt(0);
}

/** Keys with their flags. */
export type IndexRows = Map<Bytes, Bytes>;

const emptyListFlag = (entity: IndexedValues, name: string, value: Bytes): number =>
  value === Rank.null && entity.emptyLists?.has(name) ? EMPTY_LIST_FLAG : 0;

/** The flags of the row for one of the entity's values in a property's built-in index. Its key is `value + path`. */
export function propertyRowFlags(entity: IndexedValues, name: string, value: Bytes, valueCount: number): Bytes {
  return encodeFlags((valueCount > 1 ? listFlag(0) : 0) | emptyListFlag(entity, name, value));
}

/** What the rows of an ancestor index begin with. */
export function ancestorPrefix(path: Bytes): Bytes {
  return path + KEY_END;
}

/**
 * One row for each combination of the columns' values, and in an ancestor index that for each ancestor. Gives nothing
 * if the entity overflows the index: it has too many rows, so queries are to work them out from the entity.
 */
export function compositeRows(index: StoredIndex, entity: IndexedValues): IndexRows | undefined {
  const columns = withoutFinalKey(index.columns);
  const lists = columns.map(({ name }) => entity.of(name));
  const combinations = lists.reduce((product, values) => product * values.length, 1);
  if (combinations === 0) return new Map();
  const prefixes = index.ancestor ? ancestryOf(entity.path).map(ancestorPrefix) : [""];
  // The cap lets rows grow with the number of values, but not with their product.
  const cap = index.capped ? lists.reduce((sum, values) => sum + 4 * values.length, 256) : Infinity;
  if (combinations > cap || combinations * prefixes.length > MAX_INDEX_ENTRIES) return undefined;

  const listFlags = lists.reduce((flags, values, i) => (values.length > 1 ? flags | listFlag(i) : flags), 0);
  const rows: IndexRows = new Map();
  const extend = (key: Bytes, flags: number, i: number): void => {
    const column = columns[i];
    if (!column) return void rows.set(key + entity.path, encodeFlags(flags));
    for (const value of lists[i]!) {
      const cell = column.descending ? invert(value) : value;
      extend(key + cell, flags | emptyListFlag(entity, column.name, value), i + 1);
    }
  };
  for (const prefix of prefixes) extend(prefix, listFlags, 0);
  return rows;
}

/** The path that ends a row's key. */
export function pathOfRow({ ancestor, columns }: Omit<IndexDefinition, "kind">, key: Bytes): Bytes {
  let at = 0;
  if (ancestor) {
    while (at < key.length && key[at] !== KEY_END) at = endOfElement(key, at);
    at++;
  }
  for (const { descending } of withoutFinalKey(columns)) at = endOfValue(key, at, descending);
  return key.slice(at);
}
