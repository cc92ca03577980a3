// From the encoded results of a query to what the program gets.
import { splitEntity } from "../../data/value.js";
import { keyIn } from "../../messages/replies.js";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import { detach } from "../bytes.js";
import { CLASS } from "../classes.js";
import { decodeKey, type Key } from "../key.js";
import { type Entity, type Mapper, partialKeys } from "../mapper.js";
import { getStored, present } from "../reading.js";
import { Decoding } from "../schema/properties.js";
import type { Actor, FieldSummary } from "../scope.js";
import { Branch, branchesOf, indexedValuesIn } from "./branches.js";
import type { Leaf, Plan } from "./plan.js";
import type { Chunk } from "./source.js";

export function keysIn({ results }: Chunk): Key[] {
  return results.map(({ entity }) => decodeKey(detach(keyIn(entity))));
}

export function projectionsIn(mapper: Mapper, leaves: readonly Leaf[], { results }: Chunk): Entity[] {
  const decoding = new Decoding();
  const columns = leaves.map(({ path, name, slot, isMultiple }) => ({
    path,
    stored: encodeUtf8(name),
    // A classic server finds a null for an empty list.
    slot: { ...slot, list: false, nullable: slot.nullable ?? isMultiple },
  }));
  return results.map(({ entity: wire }) => {
    const { key: keyWire = "", properties } = splitEntity(detach(wire));
    const key = decodeKey(keyWire);
    partialKeys.add(key);
    const row: Entity = { key, id: key.id };
    for (const { path, stored, slot } of columns) {
      try {
        row[path] = decoding.field(slot, properties.find(({ name }) => name === stored)?.value);
      } catch (error) {
        throw mapper.misfit(key, `${path}: ${messageOf(error)}`);
      }
    }
    return row;
  });
}

async function entitiesFrom(mapper: Mapper, stored: readonly (Bytes | null)[]): Promise<Entity[]> {
  return (await present(mapper, stored)).filter((entity) => entity !== null);
}

export async function entitiesIn(mapper: Mapper, { observers }: Actor, { results, call }: Chunk): Promise<Entity[]> {
  const entities = await entitiesFrom(
    mapper,
    results.map(({ entity }) => detach(entity)),
  );
  if (call) for (const observer of observers) observer.loaded?.(entities, summaryOf(mapper), call);
  return entities;
}

/** Gets the entities of a chunk of keys. Those that are gone, or no longer match, are left out. */
export async function freshEntitiesIn(mapper: Mapper, actor: Actor, plan: Plan, chunk: Chunk): Promise<Entity[]> {
  const stored = await Promise.all(keysIn(chunk).map((key) => getStored(mapper, actor, key, "shared")));
  const matches = (entity: Bytes): boolean => {
    if (plan.filters.length === 0) return true;
    const values = indexedValuesIn(entity);
    return branches.some((branch) => branch.matches(values)) && plan.sieves.every((sieve) => sieve(entity));
  };
  const branches = stored.length > 0 ? branchesOf(plan.filters, false).map((conditions) => new Branch(conditions)) : [];
  return entitiesFrom(
    mapper,
    stored.filter((entity) => entity !== null && matches(entity)),
  );
}

function summaryOf({ own }: Mapper): FieldSummary[] {
  return own.struct.slots
    .filter(({ name, hidden }) => !hidden && name !== CLASS)
    .map((slot) => ({
      name: slot.name,
      storedAs: decodeUtf8(slot.stored),
      indexed: slot.indexed,
      projectable: !slot.struct && !slot.list && !slot.codec.indexing,
    }));
}
