// The properties that an Expando does not declare, as `entity.extra`.
import { joinEntity, joinValue, type Property, splitEntity, splitValue, Type } from "../data/value.js";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../protocol/bytes.js";
import { nameFault } from "./schema/any.js";
import { isRecord, mismatch } from "./schema/codec.js";
import { Form } from "./schema/layout.js";
import { type Decoding, encodeField } from "./schema/properties.js";
import type { Slot, Struct } from "./schema/struct.js";
import type { Validation, Values } from "./schema/validate.js";

export function acceptExtras(slot: Slot, declared: Struct, extra: unknown, validation: Validation): Values {
  if (!isRecord(extra)) return validation.report("extra", mismatch("an object", extra)) ?? {};
  const entries = Object.entries(extra).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    entries.map(([name, value]) => {
      const fault = nameFault(name) ?? clashOf(name, declared, extra);
      const path = `extra.${name}`;
      return [name, fault ? validation.report(path, fault) : validation.acceptField(slot, value, path)];
    }),
  );
}

/** Why a value under this name would not be read back under it. */
function clashOf(name: string, declared: Struct, extra: Values): string | undefined {
  const slotOf = (name: string): Slot | undefined => declared.slotStoredAs(encodeUtf8(name));
  const head = /^([^.]+)\../s.exec(name)?.[1];
  if (slotOf(name) ?? (head && slotOf(head)?.struct)) return "a declared field is stored under this name";
  const isNested = head && !slotOf(head) && (extra[head] ?? null) === null;
  return isNested ? "a name with a dot would be read back as a nested object" : undefined;
}

export async function checkExtras(slot: Slot, extra: Values, validation: Validation, read?: Values): Promise<void> {
  for (const name of Object.keys(extra))
    extra[name] = await validation.checkField(slot, extra[name], `extra.${name}`, read?.[name]);
}

export function encodeExtras(slot: Slot, extra: Values): Property[] {
  return Object.entries(extra).map(([name, value]) => ({
    name: encodeUtf8(name),
    value: asDotted(joinValue(encodeField(slot, value))),
  }));
}

/** NDB stores a dictionary under dotted names. One that those would not give back stays an entity value. */
function asDotted(wire: Bytes): Bytes {
  const value = splitValue(wire);
  if (value.type !== Type.entity || value.meaning !== 0) return wire;
  const { properties } = splitEntity(value.content);
  if (properties.length === 0 || properties.some(({ name }) => name.includes("."))) return wire;
  const inner = properties.map(({ name, value }) => ({ name, value: asDotted(value) }));
  return joinValue({ ...value, meaning: Form.flat, content: joinEntity(undefined, inner) });
}

export function decodeExtras(slot: Slot, decoding: Decoding): Values {
  return Object.fromEntries(
    (decoding.undeclared ?? []).map(({ name: stored, value }) => {
      const name = decodeUtf8(stored);
      return [name, decoding.field({ ...slot, name: `extra.${name}` }, value)];
    }),
  );
}
