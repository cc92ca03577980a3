import { numberIn, splitValue } from "../../data/value.js";
import { fromIndexValue } from "../../data/index-value.js";
import { type Aggregation, encodeAggregationQuery, encodeQuery } from "../../messages/query.js";
import { readAggregationReply } from "../../messages/replies.js";
import { queryRequest } from "../../messages/requests.js";
import type { Actor } from "../scope.js";
import { indexedValuesIn } from "./branches.js";
import { chunksOf, isCurrent, openSource, prepare } from "./open.js";
import { conditionsOf, isEquality, type Leaf, partsOf, type Plan } from "./plan.js";

/** An integer is a bigint. The average of nothing is null. */
export type Total = bigint | number | null;

/** The count of a plan's results, or the sum or the average of one of their fields. */
export async function totalOf(actor: Actor, plan: Plan, of?: { operator: "sum" | "avg"; leaf: Leaf }): Promise<Total> {
  // A server counts an entity once for each element of a list in the order, and adds a summed property to that order.
  const ordered = [...plan.order, ...conditionsOf(plan.filters).filter((condition) => !isEquality(condition))];
  const differs =
    (!plan.projection?.length && ordered.some(({ leaf }) => leaf.isMultiple)) ||
    (of && (of.leaf.isMultiple || plan.limit !== Infinity || plan.offset > 0));
  const aggregation: Aggregation = of ? { operator: of.operator, name: of.leaf.name } : { operator: "count" };
  return (await (differs ? addUp : aggregate)(actor, plan, [aggregation]))[0] ?? null;
}

/** As the server has it. */
export async function aggregate(from: Actor, whole: Plan, aggregations: readonly Aggregation[]): Promise<Total[]> {
  const [actor, plan] = prepare(from, whole) ?? [];
  if (!actor || !plan || plan.sieves.length > 0 || !(await isCurrent(actor.session.connection))) {
    return addUp(from, whole, aggregations);
  }
  const { session, partition, caller } = actor;
  const query = encodeAggregationQuery(
    encodeQuery({ ...partsOf(plan), offset: plan.offset, limit: plan.limit }),
    aggregations,
  );
  const reply = await session.read("runAggregationQuery", (how) => queryRequest(partition, query, how), [caller]);
  return readAggregationReply(reply).map((value) => numberIn(splitValue(value)) ?? null);
}

/** Does without the server's aggregations. A count reads keys, and the others read entities, which needs no further index. */
async function addUp(actor: Actor, plan: Plan, aggregations: readonly Aggregation[]): Promise<Total[]> {
  const names = aggregations.flatMap((aggregation) => ("name" in aggregation ? aggregation.name : []));
  const sums = new Map(names.map((name) => [name, { integers: 0n, doubles: 0, hasDoubles: false, count: 0 }]));
  let count = 0;
  const projection = plan.projection?.length ? plan.projection : names.length === 0 ? [] : undefined;
  for await (const { results } of chunksOf(await openSource(actor, { ...plan, projection }), plan)) {
    for (const { entity } of results) {
      const values = names.length > 0 ? indexedValuesIn(entity) : undefined;
      if (values && names.some((name) => values.of(name).length === 0)) continue;
      count++;
      for (const [name, sum] of sums) {
        for (const n of values!.of(name).map((value) => numberIn(fromIndexValue(value)))) {
          if (typeof n === "bigint") sum.integers += n;
          else if (n !== undefined) [sum.doubles, sum.hasDoubles] = [sum.doubles + n, true];
          if (n !== undefined) sum.count++;
        }
      }
    }
  }
  return aggregations.map((aggregation) => {
    if (aggregation.operator === "count") return BigInt(Math.min(count, aggregation.upTo ?? Infinity));
    const { integers, doubles, hasDoubles, count: terms } = sums.get(aggregation.name)!;
    const fits = !hasDoubles && integers === BigInt.asIntN(64, integers);
    if (aggregation.operator === "sum") return fits ? integers : Number(integers) + doubles;
    return terms === 0 ? null : (Number(integers) + doubles) / terms;
  });
}
