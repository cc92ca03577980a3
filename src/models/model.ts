// A model: its operations, over a mapper. model-types.ts has its public face.
import { invalidArgument } from "../protocol/status.js";
import { checkParent, keyFor, makeKey, parseKey } from "./addressing.js";
import { type Definition, type FieldSpecs, type HookFunctions, type KeySpec, type ModelOptions } from "./definition.js";
import { checkSettings, misuse } from "./errors.js";
import { type GqlText, modelGql } from "./gql.js";
import { decodeKey, describe, encodeIncompleteKey, type Key } from "./key.js";
import { type Entity, Mapper } from "./mapper.js";
import type { DefineFamily, DefineModel, GetOptions } from "./model-types.js";
import { operation } from "./operation.js";
import { QueryBuilder, rootPlan } from "./query/builder.js";
import { chunksOf, openSource } from "./query/open.js";
import { keysIn } from "./query/results.js";
import { type Caches, getByUnique, getMany, getStored, presentOne } from "./reading.js";
import { include, mappers } from "./references.js";
import type { FieldSpec } from "./schema/field.js";
import { type Actor, currentScope } from "./scope.js";
import { WORDS, wordsField } from "./search.js";
import { getOrInsert, remove, resave, save, update } from "./writing.js";

/** How many entities `resave` has in hand at once. */
const RESAVE_CONCURRENCY = 25;

function cachesFor(options?: GetOptions): Caches {
  if (options) checkSettings("The options of a get", options, ["cache"]);
  return options?.cache === false ? "none" : "all";
}

/** A string is iterable too, and each of its characters would pass for a name. */
function listOf(given: unknown, what: string): Iterable<unknown> {
  if (typeof given === "object" && given !== null && Symbol.iterator in given) return given as Iterable<unknown>;
  throw invalidArgument(`Give a list of ${what}, not ${describe(given)}.`);
}

/** Starts `work` on all items, even if it throws for some. Unlike `Promise.all`, it leaves nothing running when it rejects. */
function eachOf<Item, Result>(items: Iterable<Item>, work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const promises = [...items].map((item) => {
    try {
      return work(item);
    } catch (error) {
      return Promise.reject(error as Error);
    }
  });
  return Promise.all(promises).catch(async (error: unknown) => {
    await Promise.allSettled(promises);
    throw error;
  });
}

class Model {
  readonly kind: string;
  readonly #mapper: Mapper;
  readonly #definition: Definition;

  constructor(definition: Definition) {
    this.kind = definition.kind;
    this.#definition = definition;
    mappers.set(this, (this.#mapper = new Mapper(definition)));
  }

  computed(name: string, field: { spec: FieldSpec }, compute: FieldSpec["compute"]): Model {
    return this.#withField(name, { ...field.spec, compute });
  }

  searchable(...fields: string[]): Model {
    return this.#withField(WORDS, wordsField(this.#mapper, fields));
  }

  hooks(hooks: HookFunctions): Model {
    this.#checkRoot("hooks");
    checkSettings(`The hooks of ${this.kind}`, hooks, ["beforePut", "beforeDelete", "afterLoad", "afterCommit"]);
    return new Model({ ...this.#definition, hooks: [...this.#definition.hooks, hooks] });
  }

  of(classPath: string): Model {
    if (Object.hasOwn(this.#definition.classes ?? {}, classPath)) return new Model({ ...this.#definition, classPath });
    throw misuse(`${this.kind} has no class ${describe(classPath)}.`);
  }

  #withField(name: string, spec: FieldSpec): Model {
    const { fields } = this.#definition;
    this.#checkRoot("computed and searchable fields");
    if (Object.hasOwn(fields, name)) throw misuse(`${this.kind} declares ${name} twice.`);
    return new Model({ ...this.#definition, fields: { ...fields, [name]: { spec } } });
  }

  /** The family's other models would write its entities without what one class adds. */
  #checkRoot(what: string): void {
    if (this.#definition.classPath !== "") throw misuse(`Add ${what} to the family, before of().`);
  }

  key(id: unknown, parent?: unknown): Key {
    return makeKey(this.#definition, id, parent);
  }

  parseKey(text: string): Key {
    return parseKey(this.#definition, text, currentScope().partition);
  }

  allocateKeys(count: number, parent?: unknown): Promise<Key[]> {
    return operation(async ({ session, partition, caller }) => {
      if (this.#definition.key.id === "name")
        throw invalidArgument(`A ${this.kind} has a name, not an id to allocate.`);
      if (!Number.isInteger(count) || count < 0) throw invalidArgument(`Cannot allocate ${describe(count)} keys.`);
      const incomplete = encodeIncompleteKey(this.kind, checkParent(this.#definition, parent), partition);
      const wires = await Promise.all(Array.from({ length: count }, () => session.allocate(incomplete, caller)));
      return wires.map(decodeKey);
    });
  }

  get(keyOrId: unknown, options?: GetOptions): Promise<Entity | null> {
    const mapper = this.#mapper;
    return operation((actor) =>
      getStored(mapper, actor, this.#key(keyOrId), cachesFor(options)).then((stored) => presentOne(mapper, stored)),
    );
  }

  getMany(keysOrIds: Iterable<unknown>, options?: GetOptions): Promise<(Entity | null)[]> {
    return operation((actor) => getMany(this.#mapper, actor, this.#keys(keysOrIds), cachesFor(options)));
  }

  getBy(field: string, value: unknown): Promise<Entity | null> {
    return operation((actor) => getByUnique(this.#mapper, actor, field, value));
  }

  getOrInsert(keyOrId: unknown, initial?: unknown): Promise<Entity> {
    return operation((actor) => getOrInsert(this.#mapper, actor, this.#key(keyOrId), initial));
  }

  put(input: unknown): Promise<Entity> {
    return operation((actor) => save(this.#mapper, actor, input, false));
  }

  putMany(inputs: Iterable<unknown>): Promise<Entity[]> {
    return operation((actor) => eachOf(listOf(inputs, "entities"), (input) => save(this.#mapper, actor, input, false)));
  }

  insert(input: unknown): Promise<Entity> {
    return operation((actor) => save(this.#mapper, actor, input, true));
  }

  update(keyOrId: unknown, change: unknown): Promise<Entity> {
    return operation((actor) => update(this.#mapper, actor, this.#key(keyOrId), change));
  }

  delete(keyOrId: unknown): Promise<void> {
    return operation((actor) => remove(this.#mapper, actor, this.#key(keyOrId)));
  }

  deleteMany(keysOrIds: Iterable<unknown>): Promise<void> {
    return operation(async (actor) => {
      await eachOf(this.#keys(keysOrIds), (key) => remove(this.#mapper, actor, key));
    });
  }

  #key(keyOrId: unknown): Key {
    return keyFor(this.#definition, keyOrId);
  }

  #keys(keysOrIds: Iterable<unknown>): Key[] {
    return Array.from(listOf(keysOrIds, "keys or ids"), (keyOrId) => this.#key(keyOrId));
  }

  query(): QueryBuilder {
    return new QueryBuilder(this.#mapper, { plan: rootPlan(this.#mapper) });
  }

  gql(text: GqlText, ...values: unknown[]): QueryBuilder {
    return modelGql(this.#mapper, text, values);
  }

  search(text: string): QueryBuilder {
    return this.query().matching(text);
  }

  referencing(field: string, key: Key): QueryBuilder {
    return this.query().where(field, "==", key);
  }

  include(entities: readonly Entity[], ...fields: string[]): Promise<Entity[]> {
    return operation((actor) => include(this.#mapper, actor, entities, fields));
  }

  resave(): Promise<number> {
    return operation((actor) => actor.session.pending.track(this.#resave(actor)));
  }

  async #resave(actor: Actor): Promise<number> {
    let count = 0;
    const plan = { ...rootPlan(this.#mapper), projection: [] };
    for await (const chunk of chunksOf(await openSource(actor, plan), plan)) {
      for (const keys = keysIn(chunk); keys.length > 0;) {
        const done = await eachOf(keys.splice(0, RESAVE_CONCURRENCY), (key) => resave(this.#mapper, actor, key));
        count += done.filter(Boolean).length;
      }
    }
    return count;
  }
}

/** Declares the entities of one kind. */
export const model = ((kind: string, key: KeySpec, fields: FieldSpecs = {}, options: ModelOptions = {}) =>
  new Model({ kind, key, fields, options, hooks: [], classPath: "" })) as unknown as DefineModel;

/** Declares classes that share a kind, as NDB's PolyModel does. A class below another is named by its path: `"Feline.Cat"`. */
export const family = ((
  kind: string,
  key: KeySpec,
  fields: FieldSpecs,
  classes: Record<string, FieldSpecs> = {},
  options: ModelOptions = {},
) => new Model({ kind, key, fields, classes, options, hooks: [], classPath: "" })) as unknown as DefineFamily;
