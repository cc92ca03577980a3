// A model as it is declared: plain data.
import { checkSettings, misuse } from "./errors.js";
import { describe, type KeyId } from "./key.js";
import { nameFault } from "./schema/any.js";
import type { FieldSpec } from "./schema/field.js";
import type { Values } from "./schema/validate.js";

export type FieldSpecs = Readonly<Record<string, { readonly spec: FieldSpec }>>;

const ID_MODES = ["name", "auto", "int64", "any"] as const;

export type IdMode = (typeof ID_MODES)[number];

export interface KeySpec {
  /**
   * `name` is a string that you choose. `auto` is a number, which the server chooses if you do not. `int64` is `auto`
   * with room for ids past 2^53, and `any` takes names too.
   */
  readonly id: IdMode;
  /** The model of the parent, or those that it may have. `"any"` is any parent, or none. */
  readonly parent?: ParentModel | readonly ParentModel[] | "any";
}

interface ParentModel {
  readonly kind: string;
  readonly "~key": { readonly kind: string; readonly id: KeyId };
}

export interface ModelOptions {
  /** Index every field that NDB would, unless it is `.unindexed()`. */
  readonly indexed?: "all";
  /** Shows the properties that the model does not declare as `entity.extra`, each as this field. */
  readonly extra?: { readonly spec: FieldSpec };
  /** Refuse the queries that App Engine's Datastore refused, whatever the server. */
  readonly rules?: "classic" | "current";
  /** False keeps the kind out of the shared cache. */
  readonly sharedCache?: boolean;
}

export interface HookFunctions {
  readonly beforePut?: (draft: Values) => unknown;
  readonly beforeDelete?: (key: unknown) => unknown;
  readonly afterLoad?: (entity: Values) => unknown;
  readonly afterCommit?: (change: { key: unknown; entity: Values | null }) => unknown;
}

export interface Definition {
  readonly kind: string;
  readonly key: KeySpec;
  readonly fields: FieldSpecs;
  readonly options: ModelOptions;
  readonly hooks: readonly HookFunctions[];
  /** For a family, the own fields of each class below the root, by its path: `Feline.Cat`. */
  readonly classes?: Readonly<Record<string, FieldSpecs>>;
  /** The path of the class that the model stands for. Empty for the root, and outside families. */
  readonly classPath: string;
}

/** All but its fields. */
export function checkDefinition({ kind, key, options }: Definition): void {
  if (typeof kind !== "string" || nameFault(kind)) throw misuse(`${describe(kind)} cannot be the name of a kind.`);
  if (!ID_MODES.includes(key?.id))
    throw misuse(`After the kind ${kind}, give { id: "name" }, "auto", "int64" or "any".`);
  checkSettings(`The key of ${kind}`, key, ["id", "parent"]);
  checkSettings(`The options of ${kind}`, options, ["indexed", "extra", "rules", "sharedCache"]);
  if ("parent" in key && key.parent !== "any" && ![key.parent].flat().every((parent) => parent?.kind)) {
    throw misuse(`The parent of ${kind} must be a model that is defined before it, a list of such, or "any".`);
  }
}
