import type { Client } from "../client/client.js";
import { commitAll, deletion, upsert } from "../load/data.js";
import { sharing, type Operation } from "../load/workload.js";
import type { Dataset } from "../model/dataset.js";
import { entitiesIn, expectEntities, expectLookup, expectSame } from "../model/expect.js";
import { arrayValue, doubleValue, entityOf, entityWith, keyOf, PARTITION, rootKey, type Value } from "../model/item.js";
import { queryOf } from "../model/query.js";
import { Random, times } from "../model/random.js";
import { FindNearest_DistanceMeasure as Measure } from "../../src/protocol/generated/full/google/datastore/v1/query_pb.js";
import type { Row, Shape } from "./row.js";

const VECTOR_MEANING = 31;

const AGGREGATIONS = {
  count: { case: "count", value: {} },
  sum: { case: "sum", value: { property: { name: "stock" } } },
} as const;

/** Lookups of `count` random items each. */
export function lookups(client: Client, dataset: Dataset, count: number, variants: number): Operation[] {
  return times(variants, (variant) => {
    const items = new Random(variant).pickSeveral(count, dataset.items);
    const request = client.encode("lookup", { keys: items.map(({ id }) => keyOf(id)) });
    return async () => {
      const reply = await client.send(request);
      return () =>
        expectLookup(
          reply.decode(),
          items.map((item) => entityOf(item)),
        );
    };
  });
}

export function get(count: number, variants: number): Row {
  return {
    prepare: ({ client, dataset, concurrency }) => sharing(lookups(client, dataset, count, variants), concurrency),
  };
}

/** The count of the items that match, or the sum of their stock. */
export function aggregate(operator: keyof typeof AGGREGATIONS, shape: Shape, variants = 16): Row {
  const aggregation = { alias: "total", operator: AGGREGATIONS[operator] };
  return {
    prepare({ client, dataset, concurrency }) {
      const operations = times(variants, (variant): Operation => {
        const question = shape(new Random(variant), dataset);
        const total = dataset.answer(question).reduce((sum, { stock }) => sum + (operator === "sum" ? stock : 1), 0);
        const request = client.encode("runAggregationQuery", {
          partitionId: PARTITION,
          queryType: {
            case: "aggregationQuery",
            value: { queryType: { case: "nestedQuery", value: queryOf(question) }, aggregations: [aggregation] },
          },
        });
        return async () => {
          const reply = await client.send(request);
          return () => {
            const result = reply.decode().batch?.aggregationResults[0]?.aggregateProperties.total;
            expectSame(`The ${operator}`, result?.valueType.value, BigInt(total));
          };
        };
      });
      return sharing(operations, concurrency);
    },
  };
}

/** Vectors are in a kind of their own, so that a server which refuses them fails this row alone. */
export function nearest({ among, dimensions, limit }: { among: number; dimensions: number; limit: number }): Row {
  const kind = "Embedded";
  const vectorOf = (random: Random): number[] => times(dimensions, () => random.fraction());
  const valueOf = (vector: number[]): Value => ({
    ...arrayValue(vector.map(doubleValue)),
    meaning: VECTOR_MEANING,
    excludeFromIndexes: true,
  });
  return {
    async prepare({ client, dataset, concurrency }) {
      const points = dataset.items.slice(0, among).map((item) => {
        const vector = vectorOf(new Random(item.id));
        const key = rootKey(kind, item.id);
        return { vector, key, entity: entityWith(key, { ...entityOf(item).properties, vector: valueOf(vector) }) };
      });
      await commitAll(client, points, ({ entity }) => upsert(entity));

      const operations = times(16, (variant): Operation => {
        const target = vectorOf(new Random(-variant));
        const expected = points
          .map(({ vector, entity }) => ({ entity, distance: Math.hypot(...vector.map((x, i) => x - target[i]!)) }))
          .sort((a, b) => a.distance - b.distance)
          .slice(0, limit)
          .map(({ entity }) => entity);
        const findNearest = {
          vectorProperty: { name: "vector" },
          queryVector: valueOf(target),
          distanceMeasure: Measure.EUCLIDEAN,
          limit,
        };
        const request = client.encode("runQuery", {
          partitionId: PARTITION,
          queryType: { case: "query", value: { kind: [{ name: kind }], findNearest } },
        });
        return async () => {
          const reply = await client.send(request);
          return () => expectEntities(entitiesIn(reply.decode().batch?.entityResults ?? []), expected);
        };
      });
      const cleanUp = (): Promise<void> => commitAll(client, points, ({ key }) => deletion(key));
      return { ...sharing(operations, concurrency), cleanUp };
    },
  };
}
