// A query: an immutable builder over a plan. query-types.ts has its public face.
import { isDeepStrictEqual } from "node:util";
import type { Operator } from "../../messages/query.js";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import { fromUrlsafe, toUrlsafe } from "../bytes.js";
import { CLASS } from "../classes.js";
import { checkSettings } from "../errors.js";
import { describe, Key } from "../key.js";
import type { Entity, Mapper } from "../mapper.js";
import { operation } from "../operation.js";
import { checkReferences, include } from "../references.js";
import { isRecord } from "../schema/codec.js";
import { FLOAT, INT64, INTEGER, RATING } from "../schema/scalars.js";
import { type Actor, currentActor, inScope } from "../scope.js";
import { searchFilters } from "../search.js";
import { type Total, totalOf } from "./aggregate.js";
import { withElement } from "./element.js";
import { FreshSource } from "./fresh.js";
import { checkPlan, conditionOn, findLeaf } from "./leaves.js";
import { chunksOf, openSource } from "./open.js";
import { type Filter, type Leaf, type Plan, planFor } from "./plan.js";
import { entitiesIn, keysIn, projectionsIn } from "./results.js";
import type { Chunk, Source } from "./source.js";

const MAX_COUNT = 2 ** 31 - 1;

type Step = (plan: Plan) => Plan;

interface State {
  /** A query in GQL has its plan only once the parser has been loaded. */
  readonly plan: Plan | (() => Promise<Plan>);
  readonly isFresh?: boolean;
  readonly included?: readonly string[];
}

export function rootPlan(mapper: Mapper): Plan {
  const { kind, classPath } = mapper.definition;
  const filters = classPath === "" ? [] : [conditionOn(findLeaf(mapper, CLASS), "==", mapper.own.name)];
  return { ...planFor(kind), filters };
}

function checkCount(n: number, what: string, least = 0): number {
  if (Number.isInteger(n) && n >= least && n <= MAX_COUNT) return n;
  throw invalidArgument(`${what} must be a whole number from ${least} to ${MAX_COUNT}, not ${describe(n)}.`);
}

export class QueryBuilder {
  readonly #mapper: Mapper;
  readonly #state: State;

  constructor(mapper: Mapper, state: State) {
    this.#mapper = mapper;
    this.#state = state;
  }

  where(path: string, operator: Operator, value: unknown): QueryBuilder {
    return this.#filter([conditionOn(findLeaf(this.#mapper, path), operator, value)]);
  }

  or(...alternatives: ((query: QueryBuilder) => QueryBuilder)[]): QueryBuilder {
    const blank = planFor(undefined);
    const anyOf = alternatives.map((alternative) => {
      const built = alternative(new QueryBuilder(this.#mapper, { plan: blank }));
      if (!(built instanceof QueryBuilder)) throw invalidArgument("Each alternative of or() has to return its query.");
      const plan = built.#state.plan as Plan;
      if (isDeepStrictEqual({ ...plan, filters: [] }, blank)) return plan.filters;
      throw invalidArgument("The alternatives of or() can use where() and or(), and nothing else.");
    });
    return this.#filter([{ anyOf }]);
  }

  whereSome(field: string, element: unknown): QueryBuilder {
    return this.#step((plan) => withElement(this.#mapper, plan, field, element));
  }

  matching(text: string): QueryBuilder {
    return this.#filter(searchFilters(this.#mapper, text));
  }

  ancestor(key: Key): QueryBuilder {
    if (!(key instanceof Key)) throw invalidArgument(`An ancestor must be a key, not ${describe(key)}.`);
    const { kind, key: spec } = this.#mapper.definition;
    if (spec.parent === undefined && key.kind !== kind) {
      throw invalidArgument(`A ${kind} has no parent, so ${key.toString()} cannot be its ancestor.`);
    }
    return this.#step((plan) => {
      if (plan.ancestor) throw invalidArgument("A query can have only one ancestor.");
      return { ...plan, ancestor: key };
    });
  }

  orderBy(path: string, direction = "asc"): QueryBuilder {
    if (direction !== "asc" && direction !== "desc") {
      throw invalidArgument(`A direction is "asc" or "desc", not ${describe(direction)}.`);
    }
    const leaf = findLeaf(this.#mapper, path);
    const order = { name: leaf.name, descending: direction === "desc", leaf };
    return this.#step((plan) => ({ ...plan, order: [...plan.order, order] }));
  }

  limit(count: number): QueryBuilder {
    const limit = checkCount(count, "A limit");
    return this.#step((plan) => ({ ...plan, limit }));
  }

  offset(count: number): QueryBuilder {
    const offset = checkCount(count, "An offset");
    return this.#step((plan) => ({ ...plan, offset }));
  }

  keys(): QueryBuilder {
    return this.select();
  }

  select(...paths: string[]): QueryBuilder {
    const projection = this.#leaves(paths);
    return this.#step((plan) => ({ ...plan, projection }));
  }

  distinct(...paths: string[]): QueryBuilder {
    const leaves = this.#leaves(paths);
    return this.#step((plan) => {
      const distinctOn = leaves.length > 0 ? leaves : (plan.projection ?? []);
      if (distinctOn.length > 0 && distinctOn.every(({ name }) => plan.projection?.some((x) => x.name === name))) {
        return { ...plan, distinctOn };
      }
      throw invalidArgument("distinct() works on fields that select() has named before it.");
    });
  }

  fresh(): QueryBuilder {
    return new QueryBuilder(this.#mapper, { ...this.#state, isFresh: true });
  }

  include(...fields: string[]): QueryBuilder {
    checkReferences(this.#mapper, fields);
    return new QueryBuilder(this.#mapper, { ...this.#state, included: [...(this.#state.included ?? []), ...fields] });
  }

  all(): Promise<unknown[]> {
    return operation(async (actor) => {
      const plan = await this.#plan();
      const source = await this.#open(actor, plan);
      return this.#results(actor, plan, await source.next(plan.limit, plan.offset));
    });
  }

  async first(): Promise<unknown> {
    const [first] = await this.#step((plan) => ({ ...plan, limit: Math.min(plan.limit, 1) })).all();
    return first ?? null;
  }

  page(size: number, options: { after?: string | null } = {}): Promise<{ items: unknown[]; next: string | null }> {
    return operation(async (actor) => {
      checkCount(size, "A page's size", 1);
      if (!isRecord(options)) throw invalidArgument("Give page() its cursor as { after }.");
      checkSettings("The options of page()", options, ["after"]);
      const { after } = options;
      const start = after ? fromUrlsafe(after) : "";
      if (start === undefined) throw invalidArgument(`${describe(after)} is not a cursor.`);
      const plan = await this.#plan();
      if (plan.limit !== Infinity) throw invalidArgument("A query with a limit cannot be paged. Give page() the size.");
      const source = await this.#open(actor, plan, start);
      const chunk = await source.next(size, start ? 0 : plan.offset);
      return { items: await this.#results(actor, plan, chunk), next: chunk.hasMore ? toUrlsafe(chunk.end) : null };
    });
  }

  [Symbol.asyncIterator](): AsyncIterator<unknown> {
    return this.#iterate(currentActor());
  }

  async *#iterate(actor: Actor): AsyncGenerator<unknown> {
    // A stream may ask for more from outside the run.
    const plan = await inScope(actor, () => this.#plan());
    const chunks = chunksOf(await inScope(actor, () => this.#open(actor, plan)), plan);
    const next = async (): Promise<unknown[] | undefined> => {
      const { done, value } = (await chunks.next()) as IteratorResult<Chunk, undefined>;
      return done ? undefined : this.#results(actor, plan, value);
    };
    for (let results; (results = await inScope(actor, () => operation(next)));)
      for (const result of results) yield result;
  }

  count(): Promise<number> {
    return operation(async (actor) => Number(await totalOf(actor, await this.#plan())));
  }

  async sum(path: string): Promise<Total> {
    const [total, { slot }] = await operation((actor) => this.#aggregate(actor, "sum", path));
    if (slot.codec === FLOAT) return Number(total);
    if (slot.codec === INT64 && typeof total === "bigint") return total;
    if (slot.codec !== INT64 && Number.isSafeInteger(Number(total))) return Number(total);
    throw new StatusError(
      "FAILED_PRECONDITION",
      `The sum of ${path} is about ${total}, which its type cannot hold exactly.`,
    );
  }

  async avg(path: string): Promise<Total> {
    return (await operation((actor) => this.#aggregate(actor, "avg", path)))[0];
  }

  async #aggregate(actor: Actor, operator: "sum" | "avg", path: string): Promise<[Total, Leaf]> {
    const leaf = findLeaf(this.#mapper, path);
    if (![INTEGER, INT64, FLOAT, RATING].some((codec) => codec === leaf.slot.codec)) {
      throw invalidArgument(`${path} does not hold numbers.`);
    }
    const plan = await this.#plan();
    if (plan.projection?.length && !plan.projection.some(({ name }) => name === leaf.name)) {
      throw invalidArgument(`${path} is not among the selected fields.`);
    }
    return [await totalOf(actor, plan, { operator, leaf }), leaf];
  }

  #leaves(paths: readonly string[]): Leaf[] {
    return [...new Set(paths)].filter((path) => path !== "key").map((path) => findLeaf(this.#mapper, path));
  }

  #filter(filters: readonly Filter[]): QueryBuilder {
    return this.#step((plan) => ({ ...plan, filters: [...plan.filters, ...filters] }));
  }

  #step(step: Step): QueryBuilder {
    const { plan } = this.#state;
    const isClassic = this.#mapper.definition.options.rules === "classic";
    const checked: Step = (plan) => checkPlan(step(plan), isClassic);
    const next = typeof plan === "function" ? () => plan().then(checked) : checked(plan);
    return new QueryBuilder(this.#mapper, { ...this.#state, plan: next });
  }

  #plan(): Plan | Promise<Plan> {
    const { plan } = this.#state;
    return typeof plan === "function" ? plan() : plan;
  }

  async #open(actor: Actor, plan: Plan, start?: Bytes): Promise<Source> {
    const { isFresh, included } = this.#state;
    if (plan.projection && (isFresh ?? included)) {
      throw invalidArgument("fresh() and include() work on whole entities, not with keys() or select().");
    }
    if (plan.projection?.length && plan.sieves.length > 0)
      throw invalidArgument("whereSome() does not work with select().");
    if (!isFresh) return openSource(actor, plan, start);
    return new FreshSource(this.#mapper, actor, plan, await openSource(actor, { ...plan, projection: [] }, start));
  }

  async #results(actor: Actor, plan: Plan, chunk: Chunk): Promise<(Entity | Key)[]> {
    const mapper = this.#mapper;
    const { included } = this.#state;
    if (plan.projection) return plan.projection.length === 0 ? keysIn(chunk) : projectionsIn(plan.projection, chunk);
    const entities = await entitiesIn(mapper, actor, chunk);
    return included ? include(mapper, actor, entities, included) : entities;
  }
}
