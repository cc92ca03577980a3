// Between the values of fields and nested properties.
import {
  joinArray,
  joinEntity,
  joinValue,
  NULL_VALUE,
  type Property,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Value,
} from "../../data/value.js";
import type { Bytes } from "../../protocol/bytes.js";
import { wallMicros } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/status.js";
import { Form } from "./layout.js";
import type { Slot, Struct } from "./struct.js";
import { Validation, type Values } from "./validate.js";

const TYPE_NAMES = new Map<number, string>(Object.entries(Type).map(([name, type]) => [type, name]));

const MEANING_OF_FORM = {
  flat: Form.flat,
  embedded: 0,
  local: 0,
  compressed: Form.blob | Form.compressed,
  appEngine: Form.blob | Form.compressed | Form.legacy,
};

/** Requires accepted values. A field without one is left out. */
export function encodeProperties(struct: Struct, values: Values): Property[] {
  const properties: Property[] = [];
  for (const slot of struct.slots) {
    const value = values[slot.name];
    if (value !== undefined) properties.push({ name: slot.stored, value: joinValue(encodeField(slot, value)) });
  }
  return properties;
}

export function encodeField(slot: Slot, value: unknown): Value {
  if (!slot.list) return encodeOne(slot, value);
  const isFlat = slot.struct && slot.form === "flat";
  const elements = (value as unknown[]).map((element) => {
    const encoded = encodeOne(slot, element);
    return joinValue(isFlat ? { ...encoded, meaning: 0 } : encoded);
  });
  return { type: Type.array, content: joinArray(elements), meaning: isFlat ? Form.flat : 0, excluded: false };
}

export function encodeOne(slot: Slot, value: unknown): Value {
  if (value === null) return { ...NULL_VALUE, excluded: !slot.indexed };
  if (!slot.struct) return slot.codec.encode(value, slot.indexed);
  const content = joinEntity(undefined, encodeProperties(slot.struct, value as Values));
  return { type: Type.entity, content, meaning: MEANING_OF_FORM[slot.form], excluded: !slot.indexed };
}

/** A stored value does not fit its field. The path grows as the error passes outwards. */
export class Misfit extends Error {
  path = "";
}

/** Reads the properties of one entity. */
export class Decoding {
  /** Whether encoding the values would give the stored properties again, give or take single values that are absent. */
  isExact = true;
  /** The properties at the top that no field declares. */
  undeclared: Property[] | undefined = undefined;

  /** Sets every field of `values` but the computed ones. */
  into(values: Values, struct: Struct, properties: readonly Property[], isTop = true): Values {
    const stored = new Array<Bytes | undefined>(struct.slots.length);
    for (const property of properties) {
      const slot = struct.byStored.get(property.name);
      if (slot) stored[slot.position] = property.value;
      else {
        this.isExact = false;
        if (isTop) (this.undeclared ??= []).push(property);
      }
    }
    for (const slot of struct.slots) {
      if (!slot.compute) values[slot.name] = this.field(slot, stored[slot.position]);
    }
    return values;
  }

  field(slot: Slot, wire: Bytes | undefined): unknown {
    try {
      const value = wire === undefined ? undefined : splitValue(wire);
      if (value === undefined && slot.list) this.isExact = false;
      if (value === undefined || (value.type === Type.null && (slot.list || !slot.nullable))) return absent(slot);
      if (!slot.list) return this.one(slot, value);
      if (value.type === Type.array)
        return splitArray(value.content).map((element) => this.one(slot, splitValue(element)));
      this.isExact = false;
      return [this.one(slot, value)];
    } catch (error) {
      const misfit = error instanceof Misfit ? error : new Misfit(messageOf(error));
      misfit.path = misfit.path ? `${slot.name}.${misfit.path}` : slot.name;
      throw misfit;
    }
  }

  /** A value, or one element of a list. */
  one(slot: Slot, value: Value): unknown {
    if (value.excluded === slot.indexed) this.isExact = false;
    if (value.type === Type.null) {
      if (slot.nullable) return null;
      throw new Misfit("it holds null; add .nullable()");
    }
    let decoded: unknown;
    if (!slot.struct) decoded = slot.codec.decode(value);
    else if (value.type === Type.entity)
      decoded = this.into({}, slot.struct, splitEntity(value.content).properties, false);
    if (decoded === undefined) {
      const expected = slot.struct ? "a structure" : slot.codec.expected;
      throw new Misfit(`expected ${expected}, but the stored type is ${TYPE_NAMES.get(value.type)}`);
    }
    if (slot.struct || !slot.codec.isExact(value)) this.isExact = false;
    return decoded;
  }
}

function absent(slot: Slot): unknown {
  if (!slot.makeDefault) {
    if (slot.list) return [];
    if (slot.nullable) return null;
    throw new Misfit("it has no stored value; add .nullable() or .default()");
  }
  // A trip through the stored form fills in a structure's own defaults, and gives each entity a copy of its own.
  const validation = new Validation(wallMicros);
  const value = validation.acceptField(slot, undefined, slot.name);
  if (validation.issues[0]) throw new Misfit(`its default is wrong: ${validation.issues[0].message}`);
  return new Decoding().field({ ...slot, makeDefault: undefined }, joinValue(encodeField(slot, value)));
}
