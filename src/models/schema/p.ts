import type { AnyKey, Key } from "../key.js";
import { checkSettings, misuse } from "../errors.js";
import { ANY, type AnyValue, type Scalar } from "./any.js";
import { bytesCodec, jsonCodec, textCodec } from "./blobs.js";
import type { Field, Fields, Flag, Inputs, Simplify, Values } from "./field-types.js";
import { FieldBuilder, type FieldSpec } from "./field.js";
import {
  BOOLEAN,
  enumCodec,
  FLOAT,
  GEO_POINT,
  type GeoPoint,
  INT64,
  INTEGER,
  keyCodec,
  RATING,
  STRING,
  stringCodec,
  USER,
  type UserAccount,
} from "./scalars.js";
import { DATE, TIME, TIMESTAMP } from "./times.js";

export type Json = null | boolean | number | string | readonly Json[] | { readonly [name: string]: Json | undefined };

type Plain<T, Name extends string, F extends Flag = never> = Field<T, T, F, { name: Name; element: T; operand: T }>;

type Nested<Fs extends Fields, F extends Flag> = Field<
  Simplify<Values<Fs>>,
  Simplify<Inputs<Fs>>,
  F,
  { name: "a structure"; element: Simplify<Values<Fs>>; operand: never; fields: Fs }
>;

type Reference<K extends AnyKey, Target> = Field<
  K,
  Key<K["kind"]>,
  never,
  { name: `a key of ${K["kind"]}`; element: K; operand: Key<K["kind"]>; target: Target }
>;

interface Compression {
  /** Store it as a zlib stream, as NDB does. */
  readonly compressed?: boolean;
}

/** The meanings by which App Engine marks what a string is. */
const TAGS = { category: 1, link: 2, email: 8, im: 10, phoneNumber: 11, postalAddress: 12, blobKey: 17 };

function field<T>(type: FieldSpec["type"], more?: Partial<FieldSpec>): T {
  return new FieldBuilder({ type, ...more }) as T;
}

/** The one option that a type of field takes, by default false. */
function optionOf<Name extends string, T>(options: { readonly [N in Name]?: T } = {}, name: Name): T | false {
  checkSettings("The options of this field", options, [name]);
  return options[name] ?? false;
}

function reference<T>(target: { readonly kind: string } | undefined): T {
  return field(keyCodec(target?.kind), { target });
}

/** The types of field. */
export const p = {
  /** At most 1,500 bytes if it is indexed. */
  string: (): Plain<string, "a string", "textual"> => field(STRING),

  /** A long string, which cannot be indexed. */
  text: (options?: Compression): Plain<string, "a string", "textual" | "unindexable"> =>
    field(textCodec(optionOf(options, "compressed"))),

  /** One of the given strings. */
  enum: <const Choice extends string>(choices: readonly Choice[]): Plain<Choice, "one of its choices", "textual"> =>
    field(enumCodec(choices)),

  /** A whole number. Reading one past 2^53 throws, and never rounds. */
  int: (): Plain<number, "a number", "numeric"> => field(INTEGER),

  /** A whole number of 64 bits. */
  int64: (): Plain<bigint, "a bigint", "numeric"> => field(INT64),

  /** A double, whether it is whole or not. */
  float: (): Plain<number, "a number", "numeric"> => field(FLOAT),

  boolean: (): Plain<boolean, "a boolean"> => field(BOOLEAN),

  /** An instant. */
  timestamp: (): Plain<Date, "a Date", "temporal"> => field(TIMESTAMP),

  /** A day, as `"2024-01-31"`. */
  date: (): Plain<string, "a date as a string", "temporal"> => field(DATE),

  /** A time of day, as `"09:30:20"` or `"09:30:20.250000"`. */
  time: (): Plain<string, "a time as a string", "temporal"> => field(TIME),

  /** Also serves for what Python has pickled. */
  bytes: <const Options extends Compression>(
    options?: Options,
  ): Plain<Uint8Array, "a Uint8Array", Options extends { compressed: true } ? "unindexable" : "onRequest"> =>
    field(bytesCodec(optionOf<"compressed", boolean>(options, "compressed"))),

  /** Anything that JSON holds. Only a `.check()` makes sure that it is a `T`. */
  json: <T = NonNullable<Json>>(options?: Compression): Plain<T, "JSON", "unindexable"> =>
    field(jsonCodec(optionOf(options, "compressed"))),

  geoPoint: (): Plain<GeoPoint, "a geo point"> => field(GEO_POINT),

  /** The key of an entity of another model, which `include()` can load. */
  ref: <M extends { readonly kind: string; readonly "~key": AnyKey }>(model: M): Reference<M["~key"], M> => {
    if (!model?.kind) throw misuse('p.ref() needs a model. For one that is defined later, use p.key("Kind").');
    return reference(model);
  },

  /** A key, of the given kind or of any. */
  key: <const Kind extends string = string>(kind?: Kind): Reference<Key<Kind>, Kind> =>
    reference(kind === undefined ? undefined : { kind }),

  /** Fields under one name. They are stored as `home.zip`, as NDB does, or with `embedded` as an entity value. */
  struct: <Fs extends Fields>(fields: Fs, options?: { embedded?: boolean }): Nested<Fs, never> =>
    field({ fields, form: optionOf(options, "embedded") ? "embedded" : "flat" }),

  /** A structure that is stored whole, and that queries cannot see into. App Engine's own NDB compresses it in its own way. */
  localStruct: <Fs extends Fields>(
    fields: Fs,
    options?: { readonly compressed?: boolean | "appEngine" },
  ): Nested<Fs, "unindexable"> => {
    const compressed = optionOf(options, "compressed");
    return field({ fields, form: compressed === "appEngine" ? compressed : compressed ? "compressed" : "local" });
  },

  /** Any value, stored as its natural type. A string too long for an index is left out of it. */
  any: (): Field<AnyValue, AnyValue, "optional", { name: "a single value"; element: AnyValue; operand: Scalar }> =>
    field(ANY, { nullable: true }),

  /** An account of App Engine's Users service. */
  user: (): Plain<UserAccount, "a user"> => field(USER),

  /** A string that App Engine reads as one of its own types. */
  tagged: (tag: keyof typeof TAGS): Plain<string, "a string", "textual"> => {
    if (!Object.hasOwn(TAGS, tag)) throw misuse(`p.tagged() takes one of ${Object.keys(TAGS).join(", ")}.`);
    return field(stringCodec(TAGS[tag]));
  },

  /** App Engine's whole number from 0 to 100. */
  rating: (): Plain<number, "a number", "numeric"> => field(RATING),
};
