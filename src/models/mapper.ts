// Between the entities of one model and their stored form.
import { checkEntitySize } from "../data/size.js";
import { joinEntity, type Property, splitArray, splitEntity, splitValue, Type } from "../data/value.js";
import { type Bytes, decodeUtf8, detach } from "../protocol/bytes.js";
import type { Clock } from "../protocol/clock.js";
import { invalidArgument, messageOf } from "../protocol/status.js";
import { suitsId } from "./addressing.js";
import { CLASS, type ModelClass, RESERVED_NAMES, resolveClasses } from "./classes.js";
import { checkDefinition, type Definition } from "./definition.js";
import { MisfitError, ValidationError } from "./errors.js";
import { acceptExtras, checkExtras, decodeExtras, encodeExtras } from "./extras.js";
import { decodeKey, describe, type Key } from "./key.js";
import { flatten, nest } from "./schema/layout.js";
import { mergeProperties, type Reindexing } from "./schema/merge.js";
import { Decoding, encodeProperties, Misfit } from "./schema/properties.js";
import { resolve, type Slot, type Struct } from "./schema/struct.js";
import { Validation, type Values } from "./schema/validate.js";

export interface Entity extends Values {
  readonly key: Key;
}

/** An entity on its way to being written, with values that are complete and valid. */
export interface Draft {
  /** Nothing if the server is to choose the id. */
  readonly key: Key | undefined;
  readonly modelClass: ModelClass;
  readonly values: Values;
}

/**
 * The stored entity behind a key that was read, where the entity's values do not say all of it, or have checks. It goes with the key,
 * because `{ ...entity, karma: 1 }` copies that, while comparisons and logs do not see it.
 */
const origins = new WeakMap<Key, Bytes>();
/** The keys of projections. */
export const partialKeys = new WeakSet<Key>();

export class Mapper {
  readonly classes: ReadonlyMap<string, ModelClass>;
  /** The class that the model stands for. */
  readonly own: ModelClass;
  /** How an Expando holds each undeclared property. */
  readonly extra: Slot | undefined;
  readonly hasUniqueFields: boolean;
  readonly #ignored: ReadonlySet<string>;

  constructor(readonly definition: Definition) {
    const { kind, options, classPath } = definition;
    checkDefinition(definition);
    this.classes = resolveClasses(definition);
    this.own = this.classes.get(classPath.split(".").at(-1) || kind)!;
    this.extra = options.extra && resolve("extra", options.extra.spec, 0, { path: kind, indexing: "all" });
    this.hasUniqueFields = [...this.classes.values()].some(({ struct }) => struct.slots.some(({ unique }) => unique));
    this.#ignored = this.extra ? new Set([...RESERVED_NAMES, "extra"]) : RESERVED_NAMES;
  }

  /** That of the whole family. */
  get root(): Mapper {
    return this.definition.classPath === "" ? this : new Mapper({ ...this.definition, classPath: "" });
  }

  /** Null if the entity is of another class of the family than the model's. */
  decode(wire: Bytes): Entity | null {
    const { key: keyWire = "", properties } = splitEntity(wire);
    const key = decodeKey(detach(keyWire));
    if (!suitsId(this.definition, key.id))
      throw new MisfitError(key, 'its id is of another type; declare { id: "any" }');
    const modelClass = this.classOf(properties);
    if (!modelClass.lineage.includes(this.own.name)) return null;
    const entity: Entity = { ...modelClass.blank, key, id: key.id };
    const { isExact } = this.#read(entity, key, modelClass, this.#nest(modelClass.struct, properties));
    const isKnownClass = !this.definition.classes || String(entity[CLASS]) === String(modelClass.lineage);
    if (!isExact || !isKnownClass || modelClass.struct.hasChecks) origins.set(key, wire);
    return this.#finish(entity, modelClass);
  }

  /** Whether there is an entity, of the model's class or one below. */
  holds(stored: Bytes | null): boolean {
    return stored !== null && this.classOf(splitEntity(stored).properties).lineage.includes(this.own.name);
  }

  /** The deepest of the stored classes that the family declares. */
  classOf(properties: readonly Property[]): ModelClass {
    const { kind, classes } = this.definition;
    if (!classes) return this.own;
    const { type, content } = splitValue(properties.find(({ name }) => name === CLASS)?.value ?? "");
    const names = type === Type.array ? splitArray(content).map((name) => splitValue(name).content) : [content];
    return this.classes.get(names.map(decodeUtf8).findLast((name) => this.classes.has(name)) ?? kind)!;
  }

  #nest(struct: Struct, properties: readonly Property[]): readonly Property[] {
    return struct.hasLayout || this.extra ? nest(properties, struct, this.extra !== undefined) : properties;
  }

  #read(values: Values, key: Key, { struct }: ModelClass, nested: readonly Property[]): Decoding {
    const decoding = new Decoding();
    decoding.isExact = !struct.hasLayout;
    try {
      decoding.into(values, struct, nested);
      if (this.extra) values.extra = decodeExtras(this.extra, decoding);
      return decoding;
    } catch (error) {
      throw error instanceof Misfit ? new MisfitError(key, `${error.path}: ${error.message}`) : error;
    }
  }

  #finish(entity: Entity, { name, struct }: ModelClass): Entity {
    if (this.definition.classes) entity[CLASS] = name;
    for (const slot of struct.slots) if (slot.compute && !slot.hidden) entity[slot.name] = slot.compute(entity);
    return entity;
  }

  /** Fills in what `input` leaves out, and checks its types. */
  accept(input: Values, key: Key | undefined, clock: Clock): Draft {
    const { classes, kind } = this.definition;
    const modelClass = classes ? this.classes.get((input[CLASS] ?? this.own.name) as string) : this.own;
    if (!modelClass?.lineage.includes(this.own.name)) {
      throw new ValidationError(
        kind,
        [{ path: CLASS, message: `${describe(input[CLASS])} is no ${this.own.name}` }],
        key,
      );
    }
    const { struct, name } = modelClass;
    const validation = new Validation(clock);
    const values = validation.accept(struct, classes ? { ...input, [CLASS]: [] } : input, "", this.#ignored);
    if (classes) values[CLASS] = name;
    if (this.extra && input.extra !== undefined)
      values.extra = acceptExtras(this.extra, struct, input.extra, validation);
    this.#throwIssues(validation, key);
    return { key, modelClass, values };
  }

  needsChecks({ modelClass }: Draft): boolean {
    return modelClass.struct.hasChecks || (this.extra?.checks ?? this.extra?.listChecks) !== undefined;
  }

  /** A value that is as it was read is passed over: a check that rewrites it would otherwise do so at each put. */
  async check({ key, modelClass, values }: Draft, clock: Clock): Promise<void> {
    const validation = new Validation(clock);
    const origin = key && origins.get(key);
    const read = origin ? this.#reread(key, origin).values : undefined;
    await validation.check(modelClass.struct, values, "", read);
    if (this.extra && values.extra)
      await checkExtras(this.extra, values.extra as Values, validation, read?.extra as Values);
    this.#throwIssues(validation, key);
  }

  /** Adds the computed fields to a draft that is otherwise final. */
  compute({ key, modelClass, values }: Draft, clock: Clock): void {
    let validation: Validation | undefined;
    for (const slot of modelClass.struct.slots) {
      if (!slot.compute) continue;
      values[slot.name] = (validation ??= new Validation(clock)).acceptField(slot, slot.compute(values), slot.name);
    }
    if (validation) this.#throwIssues(validation, key);
  }

  #throwIssues({ issues }: Validation, key: Key | undefined): void {
    if (issues.length > 0) throw new ValidationError(this.definition.kind, issues, key);
  }

  /** The encoded Entity without its key. */
  encode(draft: Draft, reindexing: Reindexing): Bytes {
    const { key } = draft;
    if (key && partialKeys.has(key)) {
      throw invalidArgument(`${key.toString()} is a projection, and a put would erase its other fields. Use update().`);
    }
    const fresh = this.#properties(draft, draft.modelClass.lineage);
    const origin = key && origins.get(key);
    const hasLayout = draft.modelClass.struct.hasLayout || this.extra;
    const properties = origin ? this.#merge(draft, fresh, key, origin, reindexing) : hasLayout ? flatten(fresh) : fresh;
    // One piece is quicker to send, and lighter to keep, than the dozens that it was joined from.
    const wire = detach(joinEntity(undefined, properties));
    try {
      checkEntitySize(wire);
    } catch (error) {
      throw new ValidationError(this.definition.kind, [{ path: "", message: messageOf(error) }], key);
    }
    return wire;
  }

  #properties({ modelClass, values }: Omit<Draft, "key">, lineage: unknown): Property[] {
    const declared = encodeProperties(
      modelClass.struct,
      this.definition.classes ? { ...values, [CLASS]: lineage } : values,
    );
    return this.extra && values.extra ? [...declared, ...encodeExtras(this.extra, values.extra as Values)] : declared;
  }

  /** The properties behind a key, as stored and nested, and the values that they gave. */
  #reread(key: Key, origin: Bytes): Omit<Draft, "key"> & Record<"flat" | "stored", readonly Property[]> {
    const { properties: flat } = splitEntity(origin);
    const modelClass = this.classOf(flat);
    const stored = this.#nest(modelClass.struct, flat);
    const values: Values = {};
    this.#read(values, key, modelClass, stored);
    return { flat, stored, modelClass, values };
  }

  #merge(draft: Draft, fresh: readonly Property[], key: Key, origin: Bytes, reindexing: Reindexing): Property[] {
    const { flat, stored, modelClass, values } = this.#reread(key, origin);
    // A put that has no `extra` leaves the extras alone.
    if (!draft.values.extra) delete values.extra;
    const read = this.#properties({ modelClass, values }, modelClass.lineage);
    const { byStored } = draft.modelClass.struct;
    const merged = mergeProperties(stored, read, fresh, (name) => (byStored.has(name) ? reindexing : "keep"));

    const before = new Map(stored.map(({ name, value }) => [name, value]));
    const unchanged = new Set(merged.flatMap(({ name, value }) => (before.get(name) === value ? name : [])));
    const headOf = (name: Bytes): Bytes => (before.has(name) ? name : name.slice(0, name.indexOf(".")));
    const kept = flat.filter(({ name }) => unchanged.has(headOf(name)) && !modelClass.struct.byFormer.has(name));
    const heads = new Set(kept.map(({ name }) => headOf(name)));
    return [...kept, ...flatten(merged.filter(({ name }) => !heads.has(name)))];
  }

  /** The entity that a put gives back. `key` is a new object. */
  written(key: Key, { key: given, modelClass, values }: Draft, properties: Bytes): Entity {
    if ((given && origins.has(given)) || modelClass.struct.hasChecks) origins.set(key, properties);
    const entity: Entity = { ...modelClass.blank, key, id: key.id };
    for (const { hidden, name } of modelClass.struct.slots) if (!hidden) entity[name] = values[name];
    if (this.extra && values.extra) entity.extra = values.extra;
    else if (this.extra) {
      this.#read(entity, key, modelClass, this.#nest(modelClass.struct, splitEntity(properties).properties));
      return this.#finish(entity, modelClass);
    }
    return entity;
  }
}
