// Between the properties that are stored and one value for each field.
//
// NDB stores a structure as dotted names, a list of them as parallel lists, and a local one as a blob. `nest` turns all
// of these into entity values, so that no other code knows of them. It notes the stored form in the value's meaning, from
// which `flatten` gives that form back.
import { sortByName } from "../../data/canonical.js";
import { Meaning } from "../../data/meaning.js";
import {
  joinArray,
  joinEntity,
  joinValue,
  NULL_VALUE,
  plainValue,
  type Property,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Value,
} from "../../data/value.js";
import { fromLegacyEntity, toLegacyEntity } from "../../legacy/entity.js";
import type { Bytes } from "../../protocol/bytes.js";
import { WireReader } from "../../protocol/wire.js";
import { compressedValue, contentOf } from "./compression.js";
import type { Slot, Struct, StructSlot } from "./struct.js";

/** Meanings that are never stored. The last three combine. */
export const Form = { flat: 1 << 8, blob: 1 << 9, compressed: 1 << 10, legacy: 1 << 11 } as const;

/** The fields of a v1 Entity have numbers up to this, and those of App Engine's EntityProto higher ones. */
const LAST_ENTITY_FIELD = 3;

const isNull = (wire: Bytes): boolean => splitValue(wire).type === Type.null;

function entityValue(properties: readonly Property[], meaning: number): Value {
  return { ...plainValue(Type.entity, joinEntity(undefined, sortByName(properties))), meaning };
}

/** A single value counts as a list of one. */
function elementsOf(wire: Bytes): Bytes[] {
  const { type, content } = splitValue(wire);
  return type === Type.array ? splitArray(content) : [wire];
}

/** With `dynamic`, dotted names that no field claims are nested too. `padded` properties are an element's share of columns. */
export function nest(
  properties: readonly Property[],
  struct: Struct | undefined,
  dynamic = false,
  padded = false,
): Property[] {
  const whole = new Map<Bytes, Bytes>();
  const parts = new Map<Bytes, Property[]>();
  const slotOf = (name: Bytes): Slot | undefined => struct?.slotStoredAs(name);
  for (const { name, value } of properties) {
    const dot = slotOf(name) ? -1 : name.indexOf(".");
    const head = name.slice(0, Math.max(dot, 0));
    const isPart = dot > 0 && dot < name.length - 1 && (slotOf(head) ? slotOf(head)?.struct : dynamic);
    const part = { name: name.slice(dot + 1), value };
    if (!isPart) whole.set(name, value);
    else if (!parts.get(head)?.push(part)) parts.set(head, [part]);
  }
  for (const [name, value] of whole) {
    const slot = slotOf(name);
    if (slot?.struct) whole.set(name, joinValue(nestWithin(splitValue(value), slot)));
  }
  for (const [head, leaves] of parts) {
    const rival = whole.get(head);
    if (rival === undefined || isNull(rival)) {
      whole.set(head, joinValue(gather(leaves, slotOf(head) as StructSlot | undefined, padded)));
    } else for (const { name, value } of leaves) whole.set(`${head}.${name}`, value);
  }
  for (const [former, { stored }] of struct?.byFormer ?? []) {
    const value = whole.get(former);
    if (value !== undefined && !whole.has(stored)) whole.set(stored, value);
    whole.delete(former);
  }
  return Array.from(whole, ([name, value]) => ({ name, value }));
}

/** The value of a structure that is stored as dotted names. */
function gather(leaves: readonly Property[], slot: StructSlot | undefined, padded: boolean): Value {
  const structure = (properties: readonly Property[], meaning: number, padded: boolean): Value =>
    padded && slot?.nullable && properties.every(({ value }) => isNull(value))
      ? { ...NULL_VALUE, excluded: !slot.indexed }
      : entityValue(nest(properties, slot?.struct, !slot, padded), meaning);
  if (!slot?.list) return structure(leaves, Form.flat, padded);
  const rows: Property[][] = [];
  for (const { name, value } of leaves) elementsOf(value).forEach((value, i) => (rows[i] ??= []).push({ name, value }));
  const elements = rows.map((row) => joinValue(structure(row, 0, true)));
  return { ...plainValue(Type.array, joinArray(elements)), meaning: Form.flat };
}

/** The value of a structure that is stored as one property. */
function nestWithin(value: Value, slot: StructSlot): Value {
  if (value.type === Type.array) {
    const elements = splitArray(value.content).map((element) => joinValue(nestWithin(splitValue(element), slot)));
    return { ...value, content: joinArray(elements) };
  }
  let { content, meaning } = value;
  if (value.type === Type.blob || (value.type === Type.string && slot.form !== "flat")) {
    content = contentOf(value, true)!;
    meaning = Form.blob | (content === value.content ? 0 : Form.compressed);
    if (new WireReader(content).tag() >>> 3 > LAST_ENTITY_FIELD) {
      content = fromLegacyEntity(content);
      meaning |= Form.legacy;
    }
  } else if (value.type !== Type.entity) return value;
  const { key, properties } = splitEntity(content);
  return { ...value, type: Type.entity, meaning, content: joinEntity(key, sortByName(nest(properties, slot.struct))) };
}

export function flatten(properties: readonly Property[]): Property[] {
  return properties.flatMap(({ name, value: wire }) => {
    const value = splitValue(wire);
    if (value.meaning !== Form.flat) return { name, value: flattenWithin(wire) };
    const leaves = value.type === Type.array ? columnsOf(splitArray(value.content)) : leavesOf(value);
    // Dotted names cannot show a structure that has nothing to store, unless it is an empty list.
    if (leaves.length === 0 && (value.type === Type.entity || value.content !== "")) {
      return { name, value: flattenWithin(joinValue({ ...value, meaning: 0 })) };
    }
    return leaves.map((leaf) => ({ name: `${name}.${leaf.name}`, value: leaf.value }));
  });
}

function leavesOf({ type, content }: Value): Property[] {
  return type === Type.entity ? flatten(splitEntity(content).properties) : [];
}

function columnsOf(elements: readonly Bytes[]): Property[] {
  const columns = new Map<Bytes, Bytes[]>();
  elements.forEach((element, row) => {
    for (const { name, value } of leavesOf(splitValue(element))) {
      if (!columns.has(name)) {
        const padding = joinValue({ ...NULL_VALUE, excluded: splitValue(value).excluded });
        columns.set(name, new Array<Bytes>(elements.length).fill(padding));
      }
      columns.get(name)![row] = value;
    }
  });
  return Array.from(columns, ([name, cells]) => ({ name, value: joinValue(plainValue(Type.array, joinArray(cells))) }));
}

function flattenWithin(wire: Bytes): Bytes {
  const value = splitValue(wire);
  const { type, meaning } = value;
  if (type === Type.array)
    return joinValue({ ...value, content: joinArray(splitArray(value.content).map(flattenWithin)) });
  if (type !== Type.entity || meaning === Meaning.user) return wire;
  const { key, properties } = splitEntity(value.content);
  const content = joinEntity(key, flatten(properties));
  if (!(meaning & Form.blob)) return joinValue({ ...value, content });
  const blob = meaning & Form.legacy ? toLegacyEntity(content) : content;
  return joinValue(
    meaning & Form.compressed ? compressedValue(blob) : { ...plainValue(Type.blob, blob), excluded: true },
  );
}
