import { equals, toJsonString } from "@bufbuild/protobuf";
import {
  EntitySchema,
  KeySchema,
  ValueSchema,
  type Entity,
  type Key,
} from "../../src/protocol/generated/full/google/datastore/v1/entity_pb.js";
import type { Output } from "../client/client.js";
import { WrongAnswer } from "../failure.js";
import { idIn } from "./item.js";

export function expectSame(subject: string, actual: unknown, expected: unknown): void {
  if (actual !== expected) throw new WrongAnswer(`${subject} is ${String(actual)}, and should be ${String(expected)}.`);
}

/** The same entities in the same order. */
export function expectEntities(actual: readonly Entity[], expected: readonly Entity[]): void {
  expectSame("The number of entities", actual.length, expected.length);
  for (const [i, wanted] of expected.entries()) {
    const entity = actual[i]!;
    if (equals(EntitySchema, entity, wanted)) continue;
    const keyText = ({ key }: Entity): string | undefined => key && toJsonString(KeySchema, key);
    expectSame(`The key of result ${i + 1}`, keyText(entity), keyText(wanted));
    for (const name of Object.keys({ ...wanted.properties, ...entity.properties })) {
      const text = ({ properties }: Entity): string =>
        properties[name] ? toJsonString(ValueSchema, properties[name]) : "absent";
      expectSame(`Property ${name} of entity ${idIn(wanted.key)}`, text(entity), text(wanted));
    }
  }
}

export function entitiesIn(results: readonly { entity?: Entity }[]): Entity[] {
  return results.map(({ entity }) => {
    if (!entity) throw new WrongAnswer("A result has no entity.");
    return entity;
  });
}

/** A Lookup may answer in any order. The keys must all be of one kind. */
export function expectLookup(reply: Output<"lookup">, found: readonly Entity[], missing: readonly Key[] = []): void {
  const byId = (a: Entity, b: Entity): number => idIn(a.key) - idIn(b.key);
  const ids = (keys: readonly (Key | undefined)[]): string => `[${keys.map(idIn).sort().join()}]`;
  expectSame("The number of entities found", reply.found.length, found.length);
  expectEntities(entitiesIn(reply.found).sort(byId), found.toSorted(byId));
  expectSame("The list of missing ids", ids(reply.missing.map(({ entity }) => entity?.key)), ids(missing));
}
