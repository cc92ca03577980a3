// The two ways to ask in GQL: of a model, and of the database as a whole.
import { KEY_PROPERTY } from "../data/names.js";
import { splitEntity, splitValue } from "../data/value.js";
import { decodeUtf8, detach } from "../protocol/bytes.js";
import { lazy } from "../protocol/lazy.js";
import { invalidArgument } from "../protocol/status.js";
import { decodeKey, narrow } from "./key.js";
import type { Mapper } from "./mapper.js";
import { operation } from "./operation.js";
import { aggregate } from "./query/aggregate.js";
import { QueryBuilder, rootPlan } from "./query/builder.js";
import type { Statement } from "./query/gql.js";
import { checkPlan, findLeaf, keyLeaf, looseLeaf } from "./query/leaves.js";
import { openSource } from "./query/open.js";
import type { Leaf, Plan } from "./query/plan.js";
import { ANY, type AnyValue } from "./schema/any.js";
import { type Actor, currentScope } from "./scope.js";

export type GqlText = string | TemplateStringsArray;

const loadParser = lazy(() => import("./query/gql.js"));

/** A template's values become bindings, and never part of the text. */
function textOf(text: GqlText): string {
  return typeof text === "string" ? text : text.reduce((whole, part, i) => `${whole} @${i} ${part}`);
}

async function parse(text: string, values: readonly unknown[], leafFor: (name: string) => Leaf): Promise<Statement> {
  const { readGql } = await loadParser();
  return readGql(text, values, currentScope().partition, leafFor);
}

export function modelGql(mapper: Mapper, given: GqlText, values: readonly unknown[]): QueryBuilder {
  const { kind, options } = mapper.definition;
  const text = textOf(given);
  const leafFor = (name: string): Leaf => {
    const isExtra = mapper.extra && !mapper.own.struct.byName.has(name.split(".", 1)[0]!) && !name.startsWith("extra.");
    return findLeaf(mapper, name === KEY_PROPERTY ? "key" : isExtra ? `extra.${name}` : name);
  };
  const plan = async (): Promise<Plan> => {
    // The clauses start on a line of their own, so that the columns in an error are theirs.
    const whole = /^\s*(select|aggregate)\b/i.test(text) ? text : `SELECT *\n${text}`;
    const { plan, aggregations } = await parse(whole, values, leafFor);
    if ((plan.kind ?? kind) !== kind) throw invalidArgument(`The query is of ${plan.kind}, but the model is ${kind}.`);
    if (aggregations || plan.projection || plan.distinctOn.length > 0) {
      throw invalidArgument("A model's GQL gives entities. Follow it with keys(), select(), count() or the like.");
    }
    return checkPlan(
      { ...plan, kind, filters: [...rootPlan(mapper).filters, ...plan.filters] },
      options.rules === "classic",
    );
  };
  return new QueryBuilder(mapper, { plan });
}

/**
 * Runs any GQL query, with no model: of any kind or none, on metadata, or an aggregation. A row has the stored properties
 * and `__key__`, or the aggregations by their aliases.
 */
export function gql(text: GqlText, ...values: readonly AnyValue[]): Promise<Record<string, AnyValue>[]> {
  return operation((actor) => rowsOf(actor, text, values));
}

async function rowsOf(actor: Actor, text: GqlText, values: readonly AnyValue[]): Promise<Record<string, AnyValue>[]> {
  const { plan, aggregations } = await parse(textOf(text), values, (name) =>
    name === KEY_PROPERTY ? keyLeaf() : looseLeaf(name),
  );
  if (aggregations) {
    const totals = await aggregate(actor, plan, [...aggregations.values()]);
    const cells = totals.map((total) => (typeof total === "bigint" ? narrow(total) : total));
    return [Object.fromEntries([...aggregations.keys()].map((alias, i) => [alias, cells[i] ?? null]))];
  }
  const { results } = await (await openSource(actor, plan)).next(plan.limit, plan.offset);
  return results.map(({ entity }) => {
    const { key = "", properties } = splitEntity(detach(entity));
    const cells = properties
      .map(({ name, value }) => [decodeUtf8(name), ANY.decode(splitValue(value))!] as const)
      // A merge may have asked for more than was selected.
      .filter(([name]) => plan.projection?.some((leaf) => leaf.name === name) ?? true);
    return Object.fromEntries([[KEY_PROPERTY, decodeKey(key)], ...cells]) as Record<string, AnyValue>;
  });
}
