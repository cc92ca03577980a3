import { compareBytes, decodeUtf8, type Bytes } from "../protocol/bytes.js";
import { keyIndexValue, readCanonicalKey, toIndexValue } from "./index-value.js";
import { isVector } from "./meaning.js";
import { KEY_PROPERTY } from "./names.js";
import { KEY_END, Rank, TEXT_END } from "./ordering.js";
import { splitArray, splitEntity, splitValue, Type, type Property } from "./value.js";

/** A hidden hash of the key, held by one entity in four. Query splitters sort by it to sample a kind. */
export const SCATTER_PROPERTY = "__scatter__";

const NONE: readonly Bytes[] = [];

/** The value of `__key__` in an index. The row says which partition it is in, so the value leaves that out. */
export function keyColumnValue(path: Bytes): Bytes {
  return Rank.key + TEXT_END.repeat(3) + path + KEY_END;
}

/**
 * What one entity offers to indexes: for each property, its distinct indexed values in the ordered encoding, sorted.
 * An embedded entity offers its leaves under dotted names.
 */
export class IndexedValues {
  readonly byName = new Map<string, Bytes[]>();
  /**
   * Properties whose null stands for an empty list. Only classic mode finds such a null, but it is indexed in both,
   * so that one store can be served in either mode.
   */
  emptyLists: Set<string> | undefined = undefined;
  #hasLists = false;

  /** Requires canonical properties. */
  constructor(
    readonly path: Bytes,
    properties: readonly Property[],
  ) {
    for (const { name, value } of properties) this.#visit(decodeUtf8(name), value);
    if (this.#hasLists) {
      for (const [name, values] of this.byName) {
        if (values.length > 1) this.byName.set(name, [...new Set(values)].sort(compareBytes));
      }
    }
    for (const name of this.emptyLists ?? []) {
      if (this.of(name)[0] === Rank.null) this.emptyLists?.delete(name);
      else this.byName.set(name, [Rank.null, ...this.of(name)]);
    }
  }

  /** Also answers for `__key__` and `__scatter__`. */
  of(name: string): readonly Bytes[] {
    if (name === KEY_PROPERTY) return [keyColumnValue(this.path)];
    if (name === SCATTER_PROPERTY) return scatterOf(this.path);
    return this.byName.get(name) ?? NONE;
  }

  /** As `of`, less the null of an empty list where the mode does not find it. */
  found(name: string, emptyListIsNull: boolean): readonly Bytes[] {
    return !emptyListIsNull && this.emptyLists?.has(name) ? this.of(name).slice(1) : this.of(name);
  }

  /** How many values the mode finds, over all properties. */
  count(emptyListIsNull: boolean): number {
    let count = emptyListIsNull ? 0 : -(this.emptyLists?.size ?? 0);
    for (const values of this.byName.values()) count += values.length;
    return count;
  }

  /** Whether another state of the same entity has the same values for a property. */
  agreesWith(other: IndexedValues, name: string): boolean {
    const [ours, theirs] = [this.of(name), other.of(name)];
    if (!this.emptyLists?.has(name) !== !other.emptyLists?.has(name)) return false;
    return ours.length === theirs.length && ours.every((value, i) => value === theirs[i]);
  }

  #visit(name: string, wire: Bytes): void {
    const value = splitValue(wire);
    if (value.excluded) return;
    const encoded = toIndexValue(value);
    if (encoded !== undefined) this.#add(name, encoded);
    else if (value.type === Type.entity) this.#visitEmbedded(name, value.content);
    else if (value.content === "") (this.emptyLists ??= new Set()).add(name);
    else if (!isVector(value)) for (const element of splitArray(value.content)) this.#visit(name, element);
  }

  #visitEmbedded(name: string, content: Bytes): void {
    const { key, properties } = splitEntity(content);
    const embeddedKey = key ? readCanonicalKey(key) : undefined;
    if (embeddedKey?.complete) this.#add(`${name}.${KEY_PROPERTY}`, keyIndexValue(embeddedKey));
    for (const inner of properties) this.#visit(`${name}.${decodeUtf8(inner.name)}`, inner.value);
  }

  #add(name: string, encoded: Bytes): void {
    const values = this.byName.get(name);
    if (values === undefined) this.byName.set(name, [encoded]);
    else {
      values.push(encoded);
      this.#hasLists = true;
    }
  }
}

/** FNV-1a with a final mix. Index rows hold the result, so it is frozen. */
function scatterOf(path: Bytes): readonly Bytes[] {
  let hash = 0x811c9dc5;
  for (let i = 0; i < path.length; i++) hash = Math.imul(hash ^ path.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  hash = (hash ^ (hash >>> 13)) >>> 0;
  return hash % 4 === 0 ? [Rank.string + hash.toString(16).padStart(8, "0") + TEXT_END] : NONE;
}
