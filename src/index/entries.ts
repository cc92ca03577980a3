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
import { isBinding, isVisible, type KindIndexes } from "./catalogue.js";
import { describeIndex, type IndexDefinition } from "./definition.js";

type State = IndexedValues | undefined;

/** How many values two sorted lists share. */
function countShared(a: readonly Bytes[], b: readonly Bytes[]): number {
  let shared = 0;
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) [shared, i, j] = [shared + 1, i + 1, j + 1];
    else if (a[i]! < b[j]!) i++;
    else j++;
  }
  return shared;
}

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

export function checkIndexLimits(key: Key, entity: IndexedValues, indexes: KindIndexes, rules: Rules): void {
  let count = entity.count(rules.emptyListIsNull);
  let bytes = 0;
  const refuse = (fault: string, limit: string, index?: IndexDefinition): Error => {
    const culprit = index ? ` with index ${describeIndex(index)}` : "";
    return invalidArgument(`${fault} for entity ${describePath(entity.path)}${culprit}. The limit is ${limit}.`);
  };
  if (count > MAX_INDEX_ENTRIES) throw refuse("Too many indexed properties", `${MAX_INDEX_ENTRIES} entries`);
  for (const index of indexes.composites) {
    if (!isBinding(index)) continue;
    const entries = compositeEntries(index, entity, key.size, rules);
    count += entries.count;
    bytes += entries.bytes;
    if (count > MAX_INDEX_ENTRIES) throw refuse("Too many indexed properties", `${MAX_INDEX_ENTRIES} entries`, index);
    if (bytes > MAX_COMPOSITE_BYTES) throw refuse("Index entries too large", `${MAX_COMPOSITE_BYTES} bytes`, index);
  }
}

/** The entries that a write adds or removes: the kind's, two for each value, and those of the composite indexes. */
export function countIndexUpdates(before: State, after: State, indexes: KindIndexes, rules: Rules): number {
  const { emptyListIsNull } = rules;
  const found = (entity: IndexedValues, name: string): readonly Bytes[] => entity.found(name, emptyListIsNull);
  let updates = 0;
  for (const entity of [before, after]) {
    if (!entity) continue;
    updates += 1 + 2 * entity.count(emptyListIsNull);
    for (const index of indexes.composites) {
      if (isVisible(index)) updates += countRows(index, entity.path, (name) => found(entity, name).length);
    }
  }
  if (!before || !after) return updates;

  const shared = (name: string): number => countShared(found(before, name), found(after, name));
  let kept = 1;
  for (const name of after.byName.keys()) kept += 2 * shared(name);
  for (const index of indexes.composites) if (isVisible(index)) kept += countRows(index, after.path, shared);
  return updates - 2 * kept;
}
