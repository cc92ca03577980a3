// What the compiler knows about a query. A mistake is refused by asking for a type that is the sentence to show.
import type { AnyKey, Key } from "../key.js";
import type { EntityOfShape, FieldsOf, Included, KeyOfShape, Projected, ReferenceName, Shape } from "../model-types.js";
import type { AnyField, Fields, Has, NamesWith, Simplify } from "../schema/field-types.js";

type Range = "<" | "<=" | ">" | ">=" | "!=" | "not-in";
export type Operator = "==" | "in" | Range;

/** Which fields are indexed: those that say so, all, or none. */
type Indexing = "declared" | "all" | "none";

type IsIndexed<X extends AnyField, I extends Indexing> = I extends "none"
  ? false
  : true extends Has<X, "indexed">
    ? true
    : I extends "declared"
      ? false
      : true extends Has<X, "unindexed"> | Has<X, "unindexable"> | Has<X, "onRequest">
        ? false
        : true;

interface LeafOf<X extends AnyField, Path extends string, I extends Indexing> {
  path: Path;
  indexed: IsIndexed<X, I>;
  indexable: true extends Has<X, "unindexable"> ? false : I extends "none" ? false : true;
  numeric: Has<X, "numeric">;
  name: X["~types"]["traits"]["name"];
  element: X["~types"]["traits"]["element"];
  operand: X["~types"]["traits"]["operand"];
}

type LeavesOf<Fs extends Fields, I extends Indexing, Prefix extends string = ""> = {
  [N in keyof Fs & string]: Fs[N]["~types"]["traits"] extends { fields: infer Inner extends Fields }
    ? LeavesOf<Inner, true extends Has<Fs[N], "unindexable"> | Has<Fs[N], "unindexed"> ? "none" : I, `${Prefix}${N}.`>
    : LeafOf<Fs[N], `${Prefix}${N}`, I>;
}[keyof Fs & string];

interface KeyLeaf<S extends Shape> {
  path: "key";
  indexed: true;
  indexable: true;
  numeric: false;
  name: `a key of ${S["kind"]}`;
  element: KeyOfShape<S>;
  operand: Key<S["kind"]>;
}

/** All that a query of the model can name. */
export type Leaves<S extends Shape> =
  | KeyLeaf<S>
  | LeavesOf<FieldsOf<S>, S["options"] extends { indexed: "all" } ? "all" : "declared">
  | (S["options"] extends { extra: infer X extends AnyField } ? LeafOf<X, `extra.${string}`, "all"> : never);

type AnyLeaf = LeafOf<AnyField, string, Indexing>;
type Find<L, P> = L extends { path: infer Pattern } ? (P extends Pattern ? L : never) : never;
type Get<S extends Shape, P, What extends keyof AnyLeaf> =
  Find<Leaves<S>, P> extends infer L ? (L extends Record<What, infer T> ? T : never) : never;

/** Offers the indexed fields for completion, and takes any string, so that the refusal can be a sentence. */
type Path<S extends Shape> =
  (Extract<Leaves<S>, { indexed: true }> extends { path: infer P extends string } ? P : never) | (string & {});

export type LeafPath<S extends Shape, P extends string, Otherwise = P> = [Find<Leaves<S>, P>] extends [never]
  ? `${S["kind"]} has no field ${P} that a query can use`
  : Get<S, P, "indexed"> extends true
    ? Otherwise
    : Get<S, P, "indexable"> extends true
      ? `${P} is not indexed; add .indexed() to use it in a query`
      : `${P} is of a type that cannot be indexed, so no query can use it`;

/** What the query has so far. */
interface Facts {
  /** The fields with an equality filter, and those with a range. */
  readonly equal: string;
  readonly range: string;
  /** The first sort order. */
  readonly sorted: string;
  readonly selected: string;
}

interface NoFacts {
  equal: never;
  range: never;
  sorted: never;
  selected: never;
}

type Add<F extends Facts, Fact extends keyof Facts, P extends string> = {
  [N in keyof Facts]: N extends Fact ? F[N] | P : F[N];
};

/** Whether there is a `Seen` that is not `P`, under classic rules. */
type Clashes<S extends Shape, Seen, P> = S["options"] extends { rules: "classic" }
  ? [Exclude<Seen, P>] extends [never]
    ? false
    : true
  : false;

type FilterPath<S extends Shape, F extends Facts, P extends string, Op> = LeafPath<
  S,
  P,
  Op extends Range
    ? Clashes<S, F["range"], P> extends true
      ? `Classic rules allow ranges on one field, and ${F["range"]} has one`
      : Clashes<S, F["sorted"], P> extends true
        ? `Classic rules: sort by ${P} first, as it has a range`
        : P
    : P extends F["selected"]
      ? `${P} is selected, so it cannot have an equality filter`
      : P
>;

type Operand<S extends Shape, P extends string, Op, V> = Op extends "in" | "not-in"
  ? [V] extends [readonly Get<S, P, "operand">[]]
    ? V
    : Sentence<`${Op} takes a list, and each value for ${P} is ${Get<S, P, "name"> & string}`>
  : [V] extends [Get<S, P, "operand">]
    ? V
    : Sentence<`${P} is compared with ${Get<S, P, "name"> & string}`>;

/** Stays quiet where the field is unknown, since that has a sentence of its own. */
type Sentence<Text> = [Text] extends [never] ? unknown : Text;

type SortPath<S extends Shape, F extends Facts, P extends string> = LeafPath<
  S,
  P,
  [F["sorted"]] extends [never]
    ? Clashes<S, F["range"], P> extends true
      ? `Classic rules: sort by ${F["range"]} first, as it has a range`
      : P
    : P
>;

type SelectPath<S extends Shape, F extends Facts, P> = P extends string
  ? LeafPath<S, P, P extends F["equal"] ? `${P} has an equality filter, so it cannot be selected` : P>
  : never;

type NumericPath<S extends Shape, P extends string> = LeafPath<
  S,
  P,
  true extends Get<S, P, "numeric"> ? P : `${P} does not hold numbers`
>;

type AncestorKinds<K> = K extends AnyKey
  ? string extends K["kind"]
    ? string
    : K["kind"] | AncestorKinds<K["parent"]>
  : never;

type StructList<S extends Shape> = {
  [N in NamesWith<FieldsOf<S>, "list">]: FieldsOf<S>[N]["~types"]["traits"] extends { fields: Fields } ? N : never;
}[NamesWith<FieldsOf<S>, "list">];

type ElementPattern<S extends Shape, N extends string> = {
  readonly [
    L in Extract<Leaves<S>, { indexed: true }> as L extends { path: `${N}.${infer Rest}` } ? Rest : never
  ]?: L extends {
    operand: infer O;
  }
    ? O
    : never;
};

export interface Page<T> {
  readonly items: T[];
  /** Give it as `after` for the next page. Null on the last. */
  readonly next: string | null;
}

/** The filters of one alternative of `or()`. */
export interface Alternative<S extends Shape> {
  where<P extends Path<S>, Op extends Operator, const V>(
    field: LeafPath<S, P>,
    operator: Op,
    value: Operand<S, P, Op, V>,
  ): Alternative<S>;
  or(...alternatives: ((query: Alternative<S>) => Alternative<S>)[]): Alternative<S>;
}

/** A query of the model `S` that gives `R`s. Each method gives a new query, and nothing runs until it is read. */
export interface QueryOf<S extends Shape, R = EntityOfShape<S>, F extends Facts = NoFacts> extends AsyncIterable<R> {
  /** A list matches if any of its elements does. `key` is the entity's key, and `home.zip` reaches into a structure. */
  where<P extends Path<S>, Op extends Operator, const V>(
    field: FilterPath<S, F, P, Op>,
    operator: Op,
    value: Operand<S, P, Op, V>,
  ): QueryOf<S, R, Add<F, Op extends Range ? "range" : "equal", P>>;

  /** Keeps the entities that meet any of the alternatives. */
  or(...alternatives: ((query: Alternative<S>) => Alternative<S>)[]): QueryOf<S, R, F>;

  /** Keeps the entities in whose list of structures one element has all of these values. */
  whereSome<N extends StructList<S>>(field: N, element: ElementPattern<S, N>): QueryOf<S, R, F>;

  /** Keeps the entities that have every word of the text. */
  matching(
    this: S["searchable"] extends true ? unknown : "Add .searchable(...fields) to the model",
    text: string,
  ): QueryOf<S, R, F>;

  /** Keeps the entity with this key and its descendants. */
  ancestor<K extends AnyKey>(
    key: K["kind"] extends AncestorKinds<KeyOfShape<S>>
      ? K
      : string extends K["kind"]
        ? K
        : `A ${K["kind"]} cannot be an ancestor of a ${S["kind"]}`,
  ): QueryOf<S, R, F>;

  /** Ties are broken by the next order, and in the end by key. */
  orderBy<P extends Path<S>>(
    field: SortPath<S, F, P>,
    direction?: "asc" | "desc",
  ): QueryOf<S, R, [F["sorted"]] extends [never] ? Add<F, "sorted", P> : F>;

  limit(count: number): QueryOf<S, R, F>;

  /** Each result that is passed over is paid for. `page()` costs the same at any depth. */
  offset(count: number): QueryOf<S, R, F>;

  /** Gives keys alone. */
  keys(): QueryOf<S, KeyOfShape<S>, F>;

  /** Gives these fields alone, from the index: one row for each element of a list. */
  select<P extends Path<S>>(
    ...fields: [SelectPath<S, F, P>, ...SelectPath<S, F, P>[]]
  ): QueryOf<
    S,
    Simplify<
      { readonly key: KeyOfShape<S>; readonly id: KeyOfShape<S>["id"] } & {
        readonly [N in P]: Get<S, N, "element">;
      }
    > &
      Projected,
    Add<F, "selected", P>
  >;

  /** Keeps the first row for each combination of the selected fields, or of those named. */
  distinct(...fields: F["selected"][]): QueryOf<S, R, F>;

  /** Finds keys and then gets their entities, so values are current even where the index lags. */
  fresh(): QueryOf<S, R, F>;

  /** Loads what these references lead to, in one batch, under each result's `refs`. */
  include<const N extends ReferenceName<S>>(...fields: N[]): QueryOf<S, R & Included<S, N>, F>;

  all(): Promise<R[]>;

  first(): Promise<R | null>;

  /** `after` is the `next` of an earlier page of the same query. It can be kept in a URL. */
  page(size: number, options?: { readonly after?: string | null | undefined }): Promise<Page<R>>;

  count(): Promise<number>;

  sum<P extends Path<S>>(field: NumericPath<S, P>): Promise<bigint extends Get<S, P, "element"> ? bigint : number>;

  /** Null if no result has a number there. */
  avg<P extends Path<S>>(field: NumericPath<S, P>): Promise<number | null>;
}
