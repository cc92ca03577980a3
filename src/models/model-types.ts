// What the compiler knows about a model. All of it is derived from the declaration.
import type { IdMode, KeySpec, ModelOptions } from "./definition.js";
import type { AnyKey, Key, KeyId } from "./key.js";
import type { LeafPath, Leaves, QueryOf } from "./query/query-types.js";
import type { AnyValue } from "./schema/any.js";
import type { AnyField, Fields, Has, Inputs, NamesWith, Simplify, Values } from "./schema/field-types.js";

type Classes = Readonly<Record<string, Fields>>;

/** A declaration, as types. */
export interface Shape {
  readonly kind: string;
  readonly key: KeySpec;
  readonly fields: Fields;
  readonly options: ModelOptions;
  /** Nothing for a model that is no family. */
  readonly classes: Classes | undefined;
  /** The path of the class that the model stands for. */
  readonly class: string;
  readonly searchable: boolean;
}

type With<S extends Shape, Change> = Simplify<Omit<S, keyof Change> & Change> extends infer R extends Shape ? R : never;

// Keys

type IdOf<Mode extends IdMode> = { name: string; auto: number; int64: number | bigint; any: KeyId }[Mode];
type Id<S extends Shape> = IdOf<S["key"]["id"]>;

type ParentOf<S extends Shape> = S["key"] extends { parent: infer P }
  ? P extends "any"
    ? AnyKey | null
    : (P extends readonly (infer M)[] ? M : P) extends { "~key": infer K extends AnyKey }
      ? K
      : never
  : null;

/** Any key of a parent's kind will do, however little else is known of it. */
type ParentInput<S extends Shape> = Loose<ParentOf<S>>;
type Loose<K> = K extends AnyKey ? Key<K["kind"]> : null;
type ParentArgument<S extends Shape> = null extends ParentOf<S> ? [parent?: ParentInput<S>] : [parent: ParentInput<S>];

export type KeyOfShape<S extends Shape> = Key<S["kind"], Id<S>, ParentOf<S>>;

/** How an entity is named in a call. Its id is enough if it needs no parent. */
type Address<S extends Shape> = Key<S["kind"]> | (null extends ParentOf<S> ? Id<S> : never);

type Destination<S extends Shape> =
  | { readonly key: Key<S["kind"]>; readonly id?: Id<S>; readonly parent?: ParentInput<S> }
  | Simplify<
      { readonly key?: undefined } & (S["key"]["id"] extends "name"
        ? { readonly id: string }
        : { readonly id?: Id<S> }) &
        (null extends ParentOf<S> ? { readonly parent?: ParentInput<S> } : { readonly parent: ParentInput<S> })
    >;

// Families

type Inherited<Cs extends Classes, Rest extends string, Done extends string = ""> = Rest extends `${infer H}.${infer T}`
  ? Cs[`${Done}${H}`] & Inherited<Cs, T, `${Done}${H}.`>
  : Cs[`${Done}${Rest}`];

export type FieldsOf<S extends Shape, Path extends string = S["class"]> = Path extends ""
  ? S["fields"]
  : S["classes"] extends Classes
    ? S["fields"] & Inherited<S["classes"], Path>
    : never;

type Below<S extends Shape> = Extract<keyof S["classes"], S["class"] extends "" ? string : `${S["class"]}.${string}`>;
type Last<Path extends string> = Path extends `${string}.${infer T}` ? Last<T> : Path;
type ClassName<S extends Shape, Path extends string> = Path extends "" ? S["kind"] : Last<Path>;

// Entities

type ExtraValues<S extends Shape> = S["options"] extends { extra: infer X extends AnyField }
  ? { readonly extra: Readonly<Record<string, X["~types"]["value"] | undefined>> }
  : unknown;

type ExtraInputs<S extends Shape> = S["options"] extends { extra: infer X extends AnyField }
  ? { readonly extra?: Readonly<Record<string, X["~types"]["input"] | undefined>> }
  : unknown;

type Data<S extends Shape, Path extends string> = Values<FieldsOf<S, Path>> &
  (S["classes"] extends Classes ? { readonly class: ClassName<S, Path> } : unknown);

export type EntityOfShape<S extends Shape, Path extends string = S["class"] | Below<S>> = Path extends string
  ? Simplify<{ readonly key: KeyOfShape<S>; readonly id: Id<S> } & Data<S, Path> & ExtraValues<S>>
  : never;

/** What hooks and computed fields see before a put. */
type Draft<S extends Shape, Path extends string = S["class"] | Below<S>> = Path extends string
  ? Simplify<Omit<Data<S, Path>, NamesWith<S["fields"], "computed">> & Partial<ExtraValues<S>>>
  : never;

type Contents<S extends Shape, Path extends string = S["class"] | Below<S>> = Path extends string
  ? Simplify<
      Inputs<FieldsOf<S, Path>> &
        ExtraInputs<S> &
        (S["classes"] extends undefined
          ? unknown
          : Path extends S["class"]
            ? { readonly class?: ClassName<S, Path> }
            : { readonly class: ClassName<S, Path> })
    >
  : never;

declare const partial: unique symbol;

/** Marks the rows of a projection, for the compiler only. */
export interface Projected {
  readonly [partial]?: "projection";
}

interface Whole {
  readonly [partial]?: "A projection has only some of its entity's fields, so it cannot be put; use update()";
}

type InputOfShape<S extends Shape> = Destination<S> & Contents<S> & Whole;
type Initial<S extends Shape> = Contents<S> | (() => Eventually<Contents<S>>);
type Patch<S extends Shape> = Contents<S> extends infer C ? { readonly [N in keyof C]?: C[N] | undefined } : never;
/** A string is iterable, but no list. */
type Many<T> = Iterable<T> & object;
type Eventually<T> = T | Promise<T>;

// References

type Target<S extends Shape, X extends AnyField> = X["~types"]["traits"] extends { target: infer T }
  ? T extends AnyModel
    ? EntityOfShape<T["~shape"]>
    : [T] extends [S["kind"]]
      ? EntityOfShape<With<S, { class: "" }>>
      : never
  : never;

export type ReferenceName<S extends Shape> = {
  [N in keyof FieldsOf<S> & string]: [Target<S, FieldsOf<S>[N]>] extends [never] ? never : N;
}[keyof FieldsOf<S> & string];

export interface Included<S extends Shape, N extends keyof FieldsOf<S>> {
  /** What the references lead to. Null where the entity is gone. */
  readonly refs: {
    readonly [R in N]: true extends Has<FieldsOf<S>[R], "list">
      ? (Target<S, FieldsOf<S>[R]> | null)[]
      : Target<S, FieldsOf<S>[R]> | null;
  };
}

type KeyLeaf<S extends Shape> = Exclude<Extract<Leaves<S>, { indexed: true; name: `a key${string}` }>, { path: "key" }>;

type Computed<X extends AnyField> = {
  readonly spec: X["spec"];
  readonly "~types": Omit<X["~types"], "flags"> &
    Pick<AnyField["~types"], "value" | "input" | "traits"> & { flags: X["~types"]["flags"] | "computed" };
};

export interface Hooks<S extends Shape> {
  /** Runs before the fields' checks, and may give changes. `key` is nothing if the server is to choose the id. */
  readonly beforePut?: (
    draft: Draft<S> & { readonly key: KeyOfShape<S> | undefined; readonly parent: ParentOf<S> },
  ) => Eventually<Patch<S> | void>;
  readonly beforeDelete?: (key: KeyOfShape<S>) => unknown;
  /** Runs on each entity that a get or a query gives, and may give changes. */
  readonly afterLoad?: (entity: EntityOfShape<S>) => Eventually<Partial<EntityOfShape<S>> | void>;
  /** Runs once a put or a delete is committed. `entity` is null for a delete. */
  readonly afterCommit?: (change: { readonly key: KeyOfShape<S>; readonly entity: EntityOfShape<S> | null }) => unknown;
}

export interface GetOptions {
  /** False asks the server, whatever the caches hold. In a transaction, that does not show its own writes. */
  readonly cache?: boolean;
}

export interface AnyModel {
  readonly kind: string;
  /** These two exist for the compiler only. */
  readonly "~shape": Shape;
  readonly "~key": AnyKey;
}

export interface Model<S extends Shape> extends AnyModel {
  readonly kind: S["kind"];
  readonly "~shape": S;
  readonly "~key": KeyOfShape<S>;

  /** The model with one more field, which is worked out at each read and put, and stored so that queries can use it. */
  computed<const N extends string, X extends AnyField>(
    name: N,
    field: X,
    compute: (entity: Draft<S> & Values<S["fields"]>) => X["~types"]["input"],
  ): Model<With<S, { fields: S["fields"] & Record<N, Computed<X>> }>>;

  /** The model with an index of the words in these fields, for `search()`. */
  searchable(
    ...fields: [NamesWith<S["fields"], "textual">, ...NamesWith<S["fields"], "textual">[]]
  ): Model<With<S, { searchable: true }>>;

  /** The model with these hooks, after any that it has. */
  hooks(hooks: Hooks<S>): Model<S>;

  /** The model of one class of a family, and of those below it. */
  of<const Path extends keyof S["classes"] & string>(path: Path): Model<With<S, { class: Path }>>;

  key(id: Id<S>, ...parent: ParentArgument<S>): KeyOfShape<S>;

  /** Reads a URL-safe key. Throws INVALID_ARGUMENT unless it is of this model and of the current namespace. */
  parseKey(text: string): KeyOfShape<S>;

  /** Keys with ids that the server will never choose again. */
  allocateKeys(count: number, ...parent: ParentArgument<S>): Promise<KeyOfShape<S>[]>;

  get(keyOrId: Address<S>, options?: GetOptions): Promise<EntityOfShape<S> | null>;

  /** In the order of the keys. */
  getMany(keysOrIds: Many<Address<S>>, options?: GetOptions): Promise<(EntityOfShape<S> | null)[]>;

  /** The entity that has a value of a unique field. It needs no index, and is never stale. */
  getBy<N extends NamesWith<FieldsOf<S>, "unique">>(
    field: N,
    value: NonNullable<FieldsOf<S>[N]["~types"]["traits"]["operand"]>,
  ): Promise<EntityOfShape<S> | null>;

  /** Of callers that race, one inserts, and all get the same entity. */
  getOrInsert(
    keyOrId: Address<S>,
    ...initial: NoOptions extends Contents<S> ? [Initial<S>?] : [Initial<S>]
  ): Promise<EntityOfShape<S>>;

  /** Creates or replaces an entity, and gives it as it is now stored. */
  put(entity: InputOfShape<S>): Promise<EntityOfShape<S>>;

  /** Outside a transaction, one entity that is refused does not keep the others from being written. */
  putMany(entities: Many<InputOfShape<S>>): Promise<EntityOfShape<S>[]>;

  /** As `put`, but throws ALREADY_EXISTS instead of replacing. */
  insert(entity: InputOfShape<S>): Promise<EntityOfShape<S>>;

  /** Changes some fields, in a transaction. The function may run again, and with no result nothing is written. Throws NOT_FOUND if there is no such entity. */
  update(
    keyOrId: Address<S>,
    change: Patch<S> | ((entity: EntityOfShape<S>) => Eventually<Patch<S> | undefined>),
  ): Promise<EntityOfShape<S>>;

  /** Does nothing if there is no such entity. */
  delete(keyOrId: Address<S>): Promise<void>;

  deleteMany(keysOrIds: Many<Address<S>>): Promise<void>;

  query(): QueryOf<S>;

  /** A query in GQL, from `WHERE` on or whole, with the model's own names. The values of a template are bound. */
  gql(text: string | TemplateStringsArray, ...values: readonly AnyValue[]): QueryOf<S>;

  /** The entities that have every word of the text. */
  search(
    this: S["searchable"] extends true ? unknown : "Add .searchable(...fields) to the model",
    text: string,
  ): QueryOf<S>;

  /** The entities whose field, or an element of it, is this key. */
  referencing<const P extends string, L extends KeyLeaf<S> = KeyLeaf<S>>(
    field: LeafPath<S, P>,
    key: NonNullable<Extract<L, { path: P }>["operand"]>,
  ): QueryOf<S>;

  /** The entities again, with what their references lead to under `refs`. One lookup loads all of those. */
  include<E extends EntityOfShape<S>, const N extends ReferenceName<S>>(
    entities: readonly E[],
    ...fields: N[]
  ): Promise<(E & Included<S, N>)[]>;

  /** Writes every entity again as the model now has it: its indexes, names, defaults and claims. Gives their number. */
  resave(): Promise<number>;
}

/** What a model's gets and queries give. */
export type Entity<M extends AnyModel> = EntityOfShape<M["~shape"]>;
/** What its `put` takes. */
export type Input<M extends AnyModel> = InputOfShape<M["~shape"]>;
/** A query of it that gives `R`s. */
export type Query<M extends AnyModel, R = Entity<M>> = QueryOf<M["~shape"], R>;
export type KeyOf<M extends AnyModel> = M["~key"];

type NoOptions = Record<never, never>;

type Allowed<Fs> = {
  readonly [N in keyof Fs]: N extends "key" | "id" | "parent" | "refs" | "class"
    ? `The name ${N} is taken; choose another, and add .storedAs("${N}")`
    : AnyField;
};

export type DefineModel = <
  const Kind extends string,
  const K extends KeySpec,
  Fs extends Fields & Allowed<Fs>,
  const O extends ModelOptions = NoOptions,
>(
  kind: Kind,
  key: K,
  fields: Fs,
  options?: O,
) => Model<{ kind: Kind; key: K; fields: Fs; options: O; classes: undefined; class: ""; searchable: false }>;

export type DefineFamily = <
  const Kind extends string,
  const K extends KeySpec,
  Fs extends Fields & Allowed<Fs>,
  Cs extends Classes,
  const O extends ModelOptions = NoOptions,
>(
  kind: Kind,
  key: K,
  fields: Fs,
  classes: Cs,
  options?: O,
) => Model<{ kind: Kind; key: K; fields: Fs; options: O; classes: Cs; class: ""; searchable: false }>;
