// A model: its operations, over a mapper. model-types.ts has its public face.
import { invalidArgument } from "../protocol/status.js";
import { checkParent, keyFor, makeKey, parseKey } from "./addressing.js";
import {
  checkSettings,
  type Definition,
  type FieldSpecs,
  type HookFunctions,
  type KeySpec,
  type ModelOptions,
} from "./definition.js";
import { misuse } from "./errors.js";
import { type GqlText, modelGql } from "./gql.js";
import { decodeKey, describe, encodeIncompleteKey, type Key } from "./key.js";
import { type Entity, Mapper } from "./mapper.js";
import type { DefineFamily, DefineModel } from "./model-types.js";
import { QueryBuilder, rootPlan } from "./query/builder.js";
import { chunksOf, openSource } from "./query/open.js";
import { keysIn } from "./query/results.js";
import { type Caches, getByUnique, getMany, getStored, presentOne } from "./reading.js";
import { include, mappers } from "./references.js";
import type { FieldSpec } from "./schema/field.js";
import { type Actor, currentActor, currentScope } from "./scope.js";
import { WORDS, wordsField } from "./search.js";
import { getOrInsert, remove, resave, save, update } from "./writing.js";

/** How many entities `resave` has in hand at once. */
const RESAVE_CONCURRENCY = 25;

interface GetOptions {
  readonly cache?: boolean;
}

const cachesFor = (options?: GetOptions): Caches => (options?.cache === false ? "none" : "all");

/** A string is iterable too, and each of its characters would pass for a name. */
function listOf(given: unknown, what: string): Iterable<unknown> {
  if (typeof given === "object" && given !== null && Symbol.iterator in given) return given as Iterable<unknown>;
  throw invalidArgument(`Give a list of ${what}, not ${describe(given)}.`);
}

/** Unlike `Promise.all`, it leaves nothing running when it throws. */
function allOf<T>(promises: readonly Promise<T>[]): Promise<T[]> {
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

  async allocateKeys(count: number, parent?: unknown): Promise<Key[]> {
    const { session, partition, caller } = currentActor();
    if (this.#definition.key.id === "name") throw invalidArgument(`A ${this.kind} has a name, not an id to allocate.`);
    if (!Number.isInteger(count) || count < 0) throw invalidArgument(`Cannot allocate ${describe(count)} keys.`);
    const incomplete = encodeIncompleteKey(this.kind, checkParent(this.#definition, parent), partition);
    return (await Promise.all(Array.from({ length: count }, () => session.allocate(incomplete, caller)))).map(
      decodeKey,
    );
  }

  async get(keyOrId: unknown, options?: GetOptions): Promise<Entity | null> {
    const stored = getStored(this.#mapper, currentActor(), keyFor(this.#definition, keyOrId), cachesFor(options));
    return presentOne(this.#mapper, await stored);
  }

  async getMany(keysOrIds: Iterable<unknown>, options?: GetOptions): Promise<(Entity | null)[]> {
    return getMany(this.#mapper, currentActor(), this.#keys(keysOrIds), cachesFor(options));
  }

  async getBy(field: string, value: unknown): Promise<Entity | null> {
    return getByUnique(this.#mapper, currentActor(), field, value);
  }

  async getOrInsert(keyOrId: unknown, initial?: unknown): Promise<Entity> {
    return getOrInsert(this.#mapper, currentActor(), keyFor(this.#definition, keyOrId), initial);
  }

  async put(input: unknown): Promise<Entity> {
    return await save(this.#mapper, currentActor(), input, false);
  }

  async putMany(inputs: Iterable<unknown>): Promise<Entity[]> {
    const actor = currentActor();
    return allOf(
      Array.from(listOf(inputs, "entities"), async (input) => await save(this.#mapper, actor, input, false)),
    );
  }

  async insert(input: unknown): Promise<Entity> {
    return await save(this.#mapper, currentActor(), input, true);
  }

  async update(keyOrId: unknown, change: unknown): Promise<Entity> {
    return update(this.#mapper, currentActor(), keyFor(this.#definition, keyOrId), change);
  }

  async delete(keyOrId: unknown): Promise<void> {
    return remove(this.#mapper, currentActor(), keyFor(this.#definition, keyOrId));
  }

  async deleteMany(keysOrIds: Iterable<unknown>): Promise<void> {
    const actor = currentActor();
    await allOf(this.#keys(keysOrIds).map((key) => remove(this.#mapper, actor, key)));
  }

  #keys(keysOrIds: Iterable<unknown>): Key[] {
    return Array.from(listOf(keysOrIds, "keys or ids"), (keyOrId) => keyFor(this.#definition, keyOrId));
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

  async include(entities: readonly Entity[], ...fields: string[]): Promise<Entity[]> {
    return include(this.#mapper, currentActor(), entities, fields);
  }

  async resave(): Promise<number> {
    const actor = currentActor();
    return actor.session.pending.track(this.#resave(actor));
  }

  async #resave(actor: Actor): Promise<number> {
    let count = 0;
    const plan = { ...rootPlan(this.#mapper), projection: [] };
    for await (const chunk of chunksOf(await openSource(actor, plan), plan)) {
      for (const keys = keysIn(chunk); keys.length > 0;) {
        const done = await allOf(keys.splice(0, RESAVE_CONCURRENCY).map((key) => resave(this.#mapper, actor, key)));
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
