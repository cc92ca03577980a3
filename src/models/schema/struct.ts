// The fields of a model or of a structure, checked and resolved.
import { type Bytes, encodeUtf8 } from "../../protocol/bytes.js";
import { misuse } from "../errors.js";
import { ANY, nameFault } from "./any.js";
import type { Codec } from "./codec.js";
import { type FieldSpec, isIndexable, isStructure, type Structure } from "./field.js";

interface Placed extends Omit<FieldSpec, "type" | "indexed"> {
  readonly name: string;
  readonly position: number;
  /** The property's name, in UTF-8. */
  readonly stored: Bytes;
  readonly inColumns?: boolean;
  /** For a structure, whether anything in it is. */
  readonly indexed: boolean;
}

export type ValueSlot = Placed & { readonly codec: Codec; readonly struct?: undefined };
export type StructSlot = Placed & { readonly struct: Struct; readonly form: Structure["form"] };
export type Slot = ValueSlot | StructSlot;

/** Where a structure stands. */
export interface Setting {
  /** For messages: `User.home`. */
  readonly path: string;
  readonly indexing: "all" | "declared" | "none";
  readonly isTop?: boolean;
  /** Whether its fields are columns of a list of flat structures. */
  readonly inColumns?: boolean;
}

export class Struct {
  readonly slots: readonly Slot[];
  readonly byName = new Map<string, Slot>();
  readonly byStored = new Map<Bytes, Slot>();
  readonly byFormer = new Map<Bytes, Slot>();
  readonly hasChecks: boolean;
  /** Whether its properties can be stored otherwise than one for each field, under the field's name. */
  readonly hasLayout: boolean;

  constructor(fields: Structure["fields"], setting: Setting) {
    this.slots = Object.entries(fields).map(([name, field], position) => resolve(name, field?.spec, position, setting));
    for (const slot of this.slots) {
      this.byName.set(slot.name, slot);
      for (const stored of [slot.stored, ...(slot.formerly ?? []).map(encodeUtf8)]) {
        const other = this.slotStoredAs(stored);
        if (other) throw misuse(`${setting.path}.${slot.name} is stored under the same name as ${other.name}.`);
        (stored === slot.stored ? this.byStored : this.byFormer).set(stored, slot);
      }
    }
    this.hasChecks = this.slots.some((slot) => slot.checks ?? slot.listChecks ?? slot.struct?.hasChecks);
    this.hasLayout = this.byFormer.size > 0 || this.slots.some((slot) => slot.struct);
  }

  /** By its present name or a former one. */
  slotStoredAs(name: Bytes): Slot | undefined {
    return this.byStored.get(name) ?? this.byFormer.get(name);
  }
}

/** Every slot has all of these, in this order. V8 reads objects of one shape several times faster than those of many. */
const SHAPE = Object.fromEntries(
  [
    ...[
      "name",
      "position",
      "stored",
      "inColumns",
      "indexed",
      "codec",
      "struct",
      "form",
      "list",
      "nullable",
      "makeDefault",
    ],
    ...["checks", "listChecks", "unique", "storedAs", "formerly", "stamp", "target", "compute", "hidden"],
  ].map((name) => [name, undefined]),
);

export function resolve(name: string, spec: FieldSpec | undefined, position: number, setting: Setting): Slot {
  const path = `${setting.path}.${name}`;
  if (!spec) throw misuse(`${path} is not a field. Write, for instance, p.string().`);
  const { type, indexed: asked, ...rest } = spec;
  const fault = nameFault(name) ?? nameFault(spec.storedAs ?? name);
  if (fault) throw misuse(`In ${setting.path}, ${fault}.`);
  if (name.includes(".")) throw misuse(`${path} has a dot in its name. Rename it, and add .storedAs("${name}").`);
  if (spec.unique && !setting.isTop) throw misuse(`${path} is inside a structure, so it cannot be unique.`);
  if (spec.unique && type === ANY) throw misuse(`${path} can be unique only with a type of its own, not p.any().`);
  if (spec.compute && (spec.checks ?? spec.listChecks)) throw misuse(`${path} is computed, so it takes no check.`);
  if (spec.list && setting.inColumns) {
    throw misuse(`${path} is a list inside a list of structures. Declare that one with { embedded: true }.`);
  }
  const stored = encodeUtf8(spec.storedAs ?? name);
  const placed = { ...SHAPE, ...rest, name, position, inColumns: setting.inColumns, stored };
  const mayIndex = setting.indexing !== "none" && asked !== false && isIndexable(type);
  if (!isStructure(type)) {
    return { ...placed, codec: type, indexed: mayIndex && (asked ?? (setting.indexing === "all" && !type.indexing)) };
  }
  const struct = new Struct(type.fields, {
    path,
    indexing: mayIndex ? setting.indexing : "none",
    inColumns: type.form === "flat" && (spec.list ?? setting.inColumns),
  });
  if (struct.slots.length === 0) throw misuse(`${path} has no fields.`);
  return { ...placed, struct, form: type.form, indexed: struct.slots.some(({ indexed }) => indexed) };
}
