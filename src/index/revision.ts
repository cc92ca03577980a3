// Most updates change few of an entity's properties. The others need not be decoded, compared or counted.
import { IndexedValues } from "../data/indexed-values.js";
import type { Property } from "../data/value.js";
import type { Bytes } from "../protocol/bytes.js";
import type { KindIndexes } from "./catalogue.js";

/** An entity before and after a write. Both states may lack properties that bear on no index row that changes. */
export interface Revision {
  readonly before: IndexedValues | undefined;
  readonly after: IndexedValues | undefined;
  /** The size of the values left out, which is more than the number of their index entries. */
  readonly omittedBytes: number;
}

type State = readonly Property[] | undefined;

/** Requires canonical properties, or nothing where the entity does not exist. */
export function revisionOf(path: Bytes, old: State, next: State, indexes: KindIndexes): Revision {
  let omittedBytes = 0;
  // A dotted name can share its index with a part of an embedded entity, so neither stands alone.
  if (old && next && !old.some(isDotted) && !next.some(isDotted)) {
    const before: Property[] = [];
    const after: Property[] = [];
    let i = 0;
    for (const property of next) {
      const { name, value } = property;
      while (i < old.length && old[i]!.name !== name && old[i]!.name < name) before.push(old[i++]!);
      const was = old[i]?.name === name ? old[i++] : undefined;
      if (was?.value === value && !indexes.feedsComposite(name)) omittedBytes += value.length;
      else {
        if (was) before.push(was);
        after.push(property);
      }
    }
    while (i < old.length) before.push(old[i++]!);
    old = before;
    next = after;
  }
  return { before: old && new IndexedValues(path, old), after: next && new IndexedValues(path, next), omittedBytes };
}

const isDotted = ({ name }: Property): boolean => name.includes(".");
