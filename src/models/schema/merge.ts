// What a caller did not change is written back as it was read.
//
// A value loses something on its way to JavaScript: microseconds, a meaning, the parts of a structure that the model
// does not declare. So a put compares three encodings: `stored`, `read` (what the caller was given, encoded again) and
// `fresh` (what the caller now puts). Where the last two agree, the first is kept.
import { sortByName } from "../../data/canonical.js";
import { isVector, Meaning } from "../../data/meaning.js";
import {
  joinArray,
  joinEntity,
  joinValue,
  plainValue,
  type Property,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Value,
} from "../../data/value.js";
import type { Bytes } from "../../protocol/bytes.js";
import { Form } from "./layout.js";

/**
 * What becomes of an unchanged value whose place in the indexes is not the model's: it stays, it is added to them but
 * never taken out, or it is made to agree.
 */
export type Reindexing = "keep" | "add" | "agree";

const EMPTY_LIST = joinValue(plainValue(Type.array, ""));

const byName = (properties: readonly Property[]): Map<Bytes, Bytes> =>
  new Map(properties.map(({ name, value }) => [name, value]));

/** Takes and gives nested properties. Those that were stored but not read stay. */
export function mergeProperties(
  stored: readonly Property[],
  read: readonly Property[],
  fresh: readonly Property[],
  reindexingOf: (name: Bytes) => Reindexing,
): Property[] {
  const [storedValues, readValues, freshValues] = [byName(stored), byName(read), byName(fresh)];
  // App Engine's NDB stores nothing for an empty list, and to a classic query one that is stored is a null.
  const staysAbsent = ({ name, value }: Property): boolean =>
    value === EMPTY_LIST && !storedValues.has(name) && readValues.get(name) === value && reindexingOf(name) !== "agree";
  return [
    ...stored.filter(({ name }) => !readValues.has(name) && !freshValues.has(name)),
    ...fresh
      .filter((property) => !staysAbsent(property))
      .map(({ name, value }) => ({
        name,
        value: merge(storedValues.get(name), readValues.get(name), value, reindexingOf(name)),
      })),
  ];
}

function merge(stored: Bytes | undefined, read: Bytes | undefined, fresh: Bytes, reindexing: Reindexing): Bytes {
  if (stored === undefined || read === undefined || stored === fresh) return fresh;
  const [was, seen, now] = [splitValue(stored), splitValue(read), splitValue(fresh)];
  if (read === fresh && was.meaning & Form.blob && reindexing !== "agree") return stored;
  const allAre = (type: number): boolean => [was, seen, now].every((value) => value.type === type);
  // A structure keeps its stored form. Only the flat one, which cannot hold everything, gives way on a change.
  const meaning = reindexing === "agree" || (was.meaning === Form.flat && read !== fresh) ? now.meaning : was.meaning;
  const isUser = [was, now].some(({ meaning }) => meaning === Meaning.user);

  if (allAre(Type.entity) && !isUser) {
    const { key, properties } = splitEntity(was.content);
    const [before, after] = [splitEntity(seen.content).properties, splitEntity(now.content).properties];
    const merged = mergeProperties(properties, before, after, () => reindexing);
    const excluded = exclusion(was, now, reindexing);
    return joinValue({ ...was, meaning, excluded, content: joinEntity(key, sortByName(merged)) });
  }
  if (allAre(Type.array) && !isVector(was)) {
    const [elements, before] = [splitArray(was.content), splitArray(seen.content)];
    if (elements.length > 0 && elements.length === before.length) {
      const content = joinArray(mergeElements(elements, before, splitArray(now.content), reindexing));
      return joinValue({ ...was, meaning, content });
    }
  }
  return read === fresh ? joinValue(keep(was, now, reindexing)) : fresh;
}

/** An element is the one that it equals, wherever that was. Failing that, it is an edit of the one in its place. */
function mergeElements(stored: Bytes[], read: Bytes[], fresh: Bytes[], reindexing: Reindexing): Bytes[] {
  const places = new Map<Bytes, number[]>();
  for (let i = read.length - 1; i >= 0; i--) if (!places.get(read[i]!)?.push(i)) places.set(read[i]!, [i]);
  const equals = fresh.map((element) => places.get(element)?.pop());
  const taken = new Set(equals);
  const keepsPlaces =
    fresh.length === read.length || (fresh.length > read.length && equals.every((from, i) => (from ?? i) === i));
  return fresh.map((element, i) => {
    const from = equals[i] ?? (keepsPlaces && !taken.has(i) ? i : -1);
    return merge(stored[from], read[from], element, reindexing);
  });
}

function exclusion(stored: Value, fresh: Value, reindexing: Reindexing): boolean {
  if (reindexing === "keep") return stored.excluded;
  return fresh.excluded && (reindexing === "agree" || stored.excluded);
}

/** For a value that the caller has not changed. */
function keep(stored: Value, fresh: Value, reindexing: Reindexing): Value {
  if (reindexing === "keep" || isVector(stored)) return stored;
  const isSameType = stored.type === fresh.type;
  // A null that was read as a default, or one value that was read as a list.
  if (!isSameType && (stored.type === Type.null || fresh.type === Type.array || reindexing === "agree")) return fresh;
  const excluded = exclusion(stored, fresh, reindexing);
  if (excluded === stored.excluded) return stored;
  return isSameType && stored.meaning !== Meaning.text ? { ...stored, excluded } : fresh;
}
