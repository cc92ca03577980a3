// Values as they are being edited: a tree whose leaves are text, which may not make sense yet. An untouched draft
// gives back the value that it was made from.
import type { Entity, Value } from "../../src/server/console/api.js";
import type { Partition } from "../lib/datastore.js";
import { formatKey, readKey } from "../values/key-text.js";
import { isScalar, SCALARS, typeOf, VECTOR_MEANING, type ValueType } from "../values/scalars.js";
import { exactText, rawText, type ExactText } from "./exact-text.js";

export type Properties = NonNullable<Entity["properties"]>;

/** Its text is that of a simple value, or of an embedded entity's key. */
export interface Draft extends ExactText {
  /** Tells it from its siblings. */
  readonly id: string;
  /** Absent from an array's element. */
  readonly name?: ExactText;
  readonly type: ValueType;
  readonly isExcluded: boolean;
  readonly meaning: number;
  /** An array's elements, or an entity's properties. */
  readonly children: readonly Draft[];
}

export function draftsOf(properties: Properties, home: Partition): Draft[] {
  return Object.keys(properties)
    .sort()
    .map((name) => ({ ...draftOf(properties[name]!, `=${name}`, home), name: exactText(name, "line") }));
}

function draftOf(value: Value, id: string, home: Partition): Draft {
  const type = typeOf(value);
  const { arrayValue, entityValue, excludeFromIndexes: isExcluded = false, meaning = 0 } = value;
  const key = entityValue?.key;
  const text = isScalar(type) ? SCALARS[type].format(value, home) : key ? formatKey(key, home) : "";
  const children = arrayValue
    ? (arrayValue.values ?? []).map((element, i) => draftOf(element, `=${i}`, home))
    : draftsOf(entityValue?.properties ?? {}, home);
  const exact = type === "string" ? exactText(text, "area") : { text, isEscaped: false };
  return { id, type, ...exact, isExcluded, meaning, children };
}

/** Throws an error that says what is wrong, as do the functions below. */
export function propertiesOf(drafts: readonly Draft[], home: Partition): Properties {
  const names = new Set<string>();
  return Object.fromEntries(
    drafts
      .filter((draft) => !isBlank(draft))
      .map((draft) => {
        const name = nameOf(draft);
        if (names.has(name)) throw new Error(`Two properties are named “${name}”.`);
        names.add(name);
        try {
          return [name, valueOf(draft, home)];
        } catch (error) {
          throw new Error(`${name}: ${(error as Error).message}`, { cause: error });
        }
      }),
  );
}

/** A property that has been added, but not filled in, is no fault and is not saved. */
const isBlank = (draft: Draft): boolean => isNew(draft) && draft.type === "string" && !draft.name?.text && !draft.text;

function nameOf({ name }: Draft): string {
  if (!name?.text) throw new Error("A property needs a name.");
  const raw = rawText(name);
  if (/^__.*__$/s.test(raw)) throw new Error(`The name “${raw}” is reserved.`);
  return raw;
}

/** What the draft's own text stands for, without its children. */
export function readOwnText(draft: Draft, home: Partition): Value {
  const { type, text } = draft;
  if (isScalar(type)) return SCALARS[type].read(rawText(draft), home);
  return type === "entity" && text.trim() ? { entityValue: { key: readKey(text, home) } } : {};
}

function valueOf(draft: Draft, home: Partition): Value {
  const { type, children, isExcluded, meaning } = draft;
  const flags = { ...(meaning !== 0 && { meaning }), ...(isExcluded && { excludeFromIndexes: true }) };
  const own = readOwnText(draft, home);
  if (isScalar(type)) return { ...own, ...flags };
  if (type === "entity")
    return { entityValue: { ...own.entityValue, properties: propertiesOf(children, home) }, ...flags };
  return { arrayValue: { values: children.map((element) => valueOf(element, home)) }, ...flags };
}

let added = 0;

export function newDraft(type: ValueType, isExcluded = false): Draft {
  const text = isScalar(type) ? SCALARS[type].initial() : "";
  const meaning = type === "vector" ? VECTOR_MEANING : 0;
  return { id: `+${added++}`, type, text, isEscaped: false, isExcluded, meaning, children: [] };
}

export const isNew = ({ id }: Draft): boolean => id.startsWith("+");

/** An array has no flag of its own, and counts as excluded if all its elements are. */
export function isExcluded({ type, children, isExcluded }: Draft): boolean | "mixed" {
  if (type !== "array") return isExcluded;
  const count = children.filter((element) => element.isExcluded).length;
  return count > 0 && (count === children.length || "mixed");
}

export function withExcluded(draft: Draft, isExcluded: boolean): Draft {
  if (draft.type !== "array") return { ...draft, isExcluded };
  return { ...draft, children: draft.children.map((element) => ({ ...element, isExcluded })) };
}

/** It keeps what can carry over: text that the new type can read, or the value as the first element of a list. */
export function withType(draft: Draft, type: ValueType, home: Partition): Draft {
  const { id, name, text, children } = draft;
  const fresh = { ...newDraft(type, type === "vector" || isExcluded(draft) === true), id, name };
  const wasList = draft.type === "array" || draft.type === "vector";
  if (type === "vector") return { ...fresh, children: wasList ? children : [] };
  if (type === "array") {
    const isBlank = isScalar(draft.type) && text === "";
    return {
      ...fresh,
      isExcluded: false,
      children: wasList ? children : isBlank ? [] : [{ ...draft, name: undefined }],
    };
  }
  if (!isScalar(type) || !isScalar(draft.type) || type === "null") return fresh;
  try {
    SCALARS[type].read(text, home);
    return { ...fresh, text };
  } catch {
    return fresh;
  }
}
