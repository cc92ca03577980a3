// Index entries as Datastore counts them, for its limits and its bill. They are counted, never listed: the count does
// not depend on which rows Kindred really keeps.
import type { IndexedValues } from "../data/indexed-values.js";
import type { Key } from "../data/key.js";
import { MAX_COMPOSITE_BYTES, MAX_INDEX_ENTRIES } from "../data/limits.js";
import { KEY_PROPERTY } from "../data/names.js";
import { ancestryOf, describePath } from "../data/path.js";
import type { Rules } from "../data/rules.js";
import { indexValueSize, OVERHEAD_BYTES } from "../data/size.js";
import type { Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { isBinding, type KindIndexes } from "./catalogue.js";
import { describeIndex, type IndexDefinition } from "./definition.js";

export function countRows(index: IndexDefinition, path: Bytes, valuesIn: (name: string) => number): number {
  return index.columns.reduce((rows, { name }) => rows * valuesIn(name), index.ancestor ? ancestryOf(path).length : 1);
}

/** The count and the size of an entity's entries in a composite index. */
export function compositeEntries(
  index: IndexDefinition,
  entity: IndexedValues,
  keySize: number,
  { emptyListIsNull }: Rules,
): { count: number; bytes: number } {
  const count = countRows(index, entity.path, (name) => entity.found(name, emptyListIsNull).length);
  if (count === 0) return { count, bytes: 0 };
  let bytes = count * (keySize + OVERHEAD_BYTES);
  for (const { name } of index.columns) {
    const values = entity.found(name, emptyListIsNull);
    bytes +=
      (count / values.length) *
      values.reduce((sum, value) => sum + (name === KEY_PROPERTY ? keySize : indexValueSize(value)), 0);
  }
  return { count, bytes };
}

/** The refusal of an entity that has too many or too large entries, given that it has `moreEntries` besides these. */
export function excessOf(
  key: Key,
  entity: IndexedValues,
  moreEntries: number,
  indexes: KindIndexes,
  rules: Rules,
): Error | undefined {
  let count = entity.count(rules.emptyListIsNull) + moreEntries;
  let bytes = 0;
  const refuse = (fault: string, limit: string, index?: IndexDefinition): Error => {
    const culprit = index ? ` with index ${describeIndex(index)}` : "";
    return invalidArgument(`${fault} for entity ${describePath(entity.path)}${culprit}. The limit is ${limit}.`);
  };
  if (count > MAX_INDEX_ENTRIES) return refuse("Too many indexed properties", `${MAX_INDEX_ENTRIES} entries`);
  for (const index of indexes.composites) {
    if (!isBinding(index)) continue;
    const entries = compositeEntries(index, entity, key.size, rules);
    count += entries.count;
    bytes += entries.bytes;
    if (count > MAX_INDEX_ENTRIES) return refuse("Too many indexed properties", `${MAX_INDEX_ENTRIES} entries`, index);
    if (bytes > MAX_COMPOSITE_BYTES) return refuse("Index entries too large", `${MAX_COMPOSITE_BYTES} bytes`, index);
  }
  return undefined;
}
