// Entities of extreme shapes, each in a kind of its own: large, wide, with a long list, or with a deep key.
import type { Entity, Key } from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Client } from "../client/client.js";
import { committing, deletion, upsert } from "../load/data.js";
import type { Operation } from "../load/workload.js";
import { expectLookup } from "../model/expect.js";
import { arrayValue, entityWith, integerValue, keyWith, rootKey, stringValue, type Value } from "../model/item.js";
import { Random, times } from "../model/random.js";
import { finding } from "./finding.js";
import type { Row } from "./row.js";

/** Every property differs between two versions. `n` is indexed, and holds the version. */
type Make = (id: number, version: number) => Entity;

const word = (random: Random): Value => stringValue(random.below(2 ** 32).toString(36));

function shape(keyOf: (id: number) => Key, properties: (random: Random) => Record<string, Value>): Make {
  return (id, version) => entityWith(keyOf(id), { ...properties(new Random(id, version)), n: integerValue(version) });
}

export const SHAPES = {
  large: shape(
    (id) => rootKey("Large", id),
    (random) => ({ text: { ...stringValue(`${random.below(9e8) + 1e8} `.repeat(1e5)), excludeFromIndexes: true } }),
  ),
  wide: shape(
    (id) => rootKey("Wide", id),
    (random) => Object.fromEntries(times(199, (i) => [`p${i}`, word(random)])),
  ),
  long: shape(
    (id) => rootKey("Long", id),
    (random) => ({ list: arrayValue(times(1000, () => word(random))) }),
  ),
  deep: shape(
    (id) => keyWith(...times(99, (i): [string, number] => ["Level", i + 1]), ["Deep", id]),
    (random) => ({ word: word(random) }),
  ),
};

function getting(client: Client, entity: Entity): Operation {
  const request = client.encode("lookup", { keys: [entity.key!] });
  return async () => {
    const reply = await client.send(request);
    return () => expectLookup(reply.decode(), [entity]);
  };
}

/** Stores an entity for each lane, and asks for it by each property, so that a server which puts off indexes has them. */
function withEntities(make: Make, lane: (client: Client, entity: Entity, id: number) => Operation[]): Row {
  return {
    async prepare({ client, concurrency }) {
      const entities = times(concurrency, (i) => make(i + 1, 0));
      for (const entity of entities) (await committing(client, [upsert(entity)])())();
      const first = entities[0]!;
      for (const [name, { valueType, excludeFromIndexes }] of Object.entries(first.properties)) {
        if (excludeFromIndexes || name === "n") continue;
        const value = valueType.case === "arrayValue" ? valueType.value.values[0]! : { valueType };
        (await finding(client, first.key!.path.at(-1)!.kind, { [name]: value }, [first])())();
      }
      const deletions = entities.map(({ key }) => deletion(key!));
      return {
        lanes: entities.map((entity, i) => lane(client, entity, i + 1)),
        cleanUp: async () => (await committing(client, deletions)())(),
      };
    },
  };
}

export function getShape(make: Make): Row {
  return withEntities(make, (client, entity) => [getting(client, entity)]);
}

/** Overwrites an entity, and then puts it back. It changes either every property or only one. */
export function putShape(make: Make, changes: "all" | "one"): Row {
  return withEntities(make, (client, entity, id) => {
    const { properties } = make(id, 1);
    const other = entityWith(entity.key!, changes === "all" ? properties : { ...entity.properties, n: properties.n! });
    return [other, entity].map((written): Operation => {
      const put = committing(client, [upsert(written)]);
      let isAudited = false;
      // The first time, which is before the clock starts, it is read back.
      return async () => {
        const check = await put();
        if (!isAudited) (await getting(client, written)())();
        isAudited = true;
        return check;
      };
    });
  });
}
