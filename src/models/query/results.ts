// From the encoded results of a query to what the program gets.
import { splitEntity } from "../../data/value.js";
import { keyIn } from "../../messages/replies.js";
import { decodeUtf8, detach, encodeUtf8 } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import { CLASS } from "../classes.js";
import { MisfitError } from "../errors.js";
import { decodeKey, type Key } from "../key.js";
import { type Entity, type Mapper, partialKeys } from "../mapper.js";
import { present } from "../reading.js";
import { Decoding } from "../schema/properties.js";
import type { Actor, FieldSummary } from "../scope.js";
import type { Leaf } from "./plan.js";
import type { Chunk } from "./source.js";

export function keysIn({ results }: Chunk): Key[] {
  return results.map(({ entity }) => decodeKey(detach(keyIn(entity))));
}

export function projectionsIn(leaves: readonly Leaf[], { results }: Chunk): Entity[] {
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
        throw new MisfitError(key, `${path}: ${messageOf(error)}`);
      }
    }
    return row;
  });
}

export async function entitiesIn(mapper: Mapper, { observers }: Actor, { results, call }: Chunk): Promise<Entity[]> {
  const presented = await present(
    mapper,
    results.map(({ entity }) => detach(entity)),
  );
  const entities = presented.filter((entity) => entity !== null);
  if (call) for (const observer of observers) observer.loaded?.(entities, summaryOf(mapper), call);
  return entities;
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
