// What the compiler knows about a field. A mistake is refused by asking for a type that is the sentence to show.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Check, FieldSpec } from "./field.js";

export type Flag =
  | "indexed"
  | "unindexed"
  | "unindexable"
  /** `indexed: "all"` passes it by. */
  | "onRequest"
  | "optional"
  | "list"
  | "unique"
  | "computed"
  | "temporal"
  | "numeric"
  | "textual";

export interface Traits {
  /** For messages: "a string". */
  readonly name: string;
  /** One element, as it is read. */
  readonly element: unknown;
  /** One element, as a filter takes it. */
  readonly operand: unknown;
  /** Those of a structure. */
  readonly fields?: Fields;
  /** The model that a reference leads to. */
  readonly target?: unknown;
}

export interface AnyField {
  readonly spec: FieldSpec;
  /** Exists for the compiler only. */
  readonly "~types": { value: unknown; input: unknown; flags: Flag; traits: Traits };
}

export type Fields = Readonly<Record<string, AnyField>>;

type Unless<F, Refused, Sentence extends string> = [Extract<F, Refused>] extends [never] ? unknown : Sentence;
type OnlyIf<F, Needed, Sentence extends string> = Needed extends F ? unknown : Sentence;
type OrNull<T extends Traits> = Omit<T, "element" | "operand"> & {
  name: T["name"];
  element: T["element"] | null;
  operand: T["operand"] | null;
};

/** A field that reads as `V` and is written as `I`. Each method gives a new field. */
export interface Field<V, I, F extends Flag, T extends Traits> extends AnyField {
  readonly "~types": { value: V; input: I; flags: F; traits: T };

  /** Lets queries filter, sort and project it. Each indexed value makes writes cost more. */
  indexed(
    this: T extends { fields: Fields }
      ? "A structure is not indexed as a whole; add .indexed() to its fields"
      : Unless<F, "unindexable", "Text, JSON and compressed values cannot be indexed; use p.string()">,
  ): Field<V, I, Exclude<F, "unindexed"> | "indexed", T>;

  /** Leaves it out of the indexes of a model that has `indexed: "all"`. */
  unindexed(): Field<V, I, Exclude<F, "indexed"> | "unindexed", T>;

  /** It may be null, and is if it is left out. */
  nullable(
    this: Unless<F, "list", "A list cannot be null; it is empty instead">,
  ): Field<V | null, I | null, F | "optional", OrNull<T>>;

  /** Its value when it is left out, in a put or in what is stored. */
  default(value: I | (() => I)): Field<V, I, F | "optional", T>;

  /** Any number of such values, in order. It is empty if it is left out. */
  list(
    this: Unless<F, "list", "A list cannot hold another list; use a list of structures, or p.json()">,
  ): Field<readonly V[], readonly I[], Exclude<F, "temporal"> | "list" | "optional", T>;

  /** Refuses a put whose value fails. What a Standard Schema gives back, a trimmed string say, is what is stored,
   * and gives a JSON field its type. */
  check<Checked extends NonNullable<V>>(
    check: T["name"] extends "JSON" ? StandardSchemaV1<unknown, Checked> : never,
  ): Field<Checked | Extract<V, null>, Checked | Extract<I, null>, F, T>;
  check(check: Check<NonNullable<V>>): Field<V, I, F, T>;

  /** No two entities of the kind, in one namespace, may have the same value. Null does not count. */
  unique(
    this: T extends { fields: Fields }
      ? "A structure cannot be unique"
      : Unless<F, "unindexable", "Text and JSON cannot be unique; use p.string()">,
  ): Field<V, I, F | "unique", T>;

  /** The name of the stored property, if it is not the field's. */
  storedAs(name: string): Field<V, I, F, T>;

  /** Stored names to read when the present one is absent. A put moves the value over. */
  formerly(...names: string[]): Field<V, I, F, T>;

  /** Set to the present by a put that leaves it out. */
  onCreate(
    this: OnlyIf<F, "temporal", "Only a timestamp, a date or a time can be set to now">,
  ): Field<V, I, F | "optional", T>;

  /** Set to the present by every put. */
  onUpdate(
    this: OnlyIf<F, "temporal", "Only a timestamp, a date or a time can be set to now">,
  ): Field<V, I, F | "optional", T>;
}

/** Shows an intersection as one object. */
export type Simplify<T> = { [K in keyof T]: T[K] } & {};

export type Has<X extends AnyField, F extends Flag> = F extends X["~types"]["flags"] ? true : false;

/** The names of the fields that have a flag. */
export type NamesWith<Fs extends Fields, F extends Flag> = {
  [N in keyof Fs & string]: true extends Has<Fs[N], F> ? N : never;
}[keyof Fs & string];

export type Values<Fs extends Fields> = { readonly [N in keyof Fs]: Fs[N]["~types"]["value"] };

export type Inputs<Fs extends Fields> = {
  readonly [N in Exclude<keyof Fs, NamesWith<Fs, "optional" | "computed">>]: Fs[N]["~types"]["input"];
} & {
  readonly [N in Exclude<NamesWith<Fs, "optional">, NamesWith<Fs, "computed">>]?: Fs[N]["~types"]["input"] | undefined;
};
