// The classes of a family, stored as NDB's PolyModel does: one kind, and a list `class` of names from the root down.
// A model that is no family has one class, and no such list.
import type { Definition, FieldSpecs } from "./definition.js";
import { misuse } from "./errors.js";
import { STRING } from "./schema/scalars.js";
import { Struct } from "./schema/struct.js";

export const CLASS = "class";

/** What an entity or a put has besides its fields. */
export const RESERVED_NAMES: ReadonlySet<string> = new Set(["key", "id", "parent", "refs"]);

export interface ModelClass {
  readonly name: string;
  /** From the root down to this class. */
  readonly lineage: readonly string[];
  readonly struct: Struct;
  /** Has the names of an entity. Filling a copy is faster than adding them one by one. */
  readonly blank: Readonly<Record<string, undefined>>;
}

/** By name. */
export function resolveClasses({ kind, fields, classes, options }: Definition): Map<string, ModelClass> {
  const resolved = new Map<string, ModelClass>();
  const marker: FieldSpecs = classes ? { [CLASS]: { spec: { type: STRING, list: true, indexed: true } } } : {};
  for (const path of ["", ...Object.keys(classes ?? {})]) {
    const steps = path === "" ? [] : path.split(".");
    const name = steps.at(-1) ?? kind;
    if (resolved.has(name)) throw misuse(`The family ${kind} has two classes named ${name}.`);
    const layers = steps.map((_, i) => {
      const ancestor = steps.slice(0, i + 1).join(".");
      if (!Object.hasOwn(classes!, ancestor)) throw misuse(`The family ${kind} has ${path}, but no ${ancestor}.`);
      return classes![ancestor]!;
    });
    const entries = [fields, ...layers].flatMap((layer) => Object.entries(layer));
    checkNames(
      name,
      entries.map(([field]) => field),
      options.extra !== undefined,
    );
    const setting = { path: name, indexing: options.indexed ?? "declared", isTop: true } as const;
    const struct = new Struct({ ...marker, ...Object.fromEntries(entries) }, setting);
    const shown = ["key", "id", ...struct.slots.flatMap((slot) => (slot.hidden ? [] : slot.name))];
    const blank = Object.fromEntries(shown.map((field) => [field, undefined]));
    resolved.set(name, { name, lineage: [kind, ...steps], struct, blank });
  }
  return resolved;
}

function checkNames(model: string, names: readonly string[], hasExtra: boolean): void {
  names.forEach((name, i) => {
    if (RESERVED_NAMES.has(name) || name === CLASS || (name === "extra" && hasExtra)) {
      throw misuse(`${model} cannot have a field named ${name}. Choose another name, and add .storedAs("${name}").`);
    }
    if (names.indexOf(name) < i) throw misuse(`${model} declares ${name} twice.`);
  });
}
