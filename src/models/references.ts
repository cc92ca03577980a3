import { invalidArgument } from "../protocol/status.js";
import { describe, type Key } from "./key.js";
import type { Entity, Mapper } from "./mapper.js";
import { getMany } from "./reading.js";
import type { Actor } from "./scope.js";

/** The mapper of each model. It is kept here so that a model shows nothing but its methods. */
export const mappers = new WeakMap<object, Mapper>();

/** A key of the model's own kind leads to the model itself, which `p.ref` could not name. */
function targetOf(mapper: Mapper, field: string): Mapper {
  const { target } = mapper.own.struct.byName.get(field) ?? {};
  const found = target && (mappers.get(target) ?? (target.kind === mapper.definition.kind ? mapper.root : undefined));
  if (found) return found;
  throw invalidArgument(`${describe(field)} is no reference of ${mapper.own.name}. Declare it with p.ref(Model).`);
}

export function checkReferences(mapper: Mapper, fields: readonly string[]): void {
  for (const field of fields) targetOf(mapper, field);
}

/** Gives the entities again, with what each of the fields leads to under `refs`. One batch loads them all. */
export async function include(
  mapper: Mapper,
  actor: Actor,
  entities: readonly Entity[],
  fields: readonly string[],
): Promise<Entity[]> {
  checkReferences(mapper, fields);
  const loaded = await Promise.all(
    fields.map(async (field) => {
      const keys = entities
        .flatMap((entity) => entity[field] as Key | null | (Key | null)[])
        .filter((key) => key !== null);
      const found = await getMany(targetOf(mapper, field), actor, keys, "all");
      return new Map(keys.map((key, i) => [key, found[i]]));
    }),
  );
  return entities.map((entity) => {
    const refs = fields.map((field, i) => {
      const follow = (key: unknown): Entity | null => loaded[i]!.get(key as Key) ?? null;
      const value = entity[field];
      return [field, Array.isArray(value) ? value.map(follow) : follow(value)] as const;
    });
    return { ...entity, refs: { ...(entity.refs as object), ...Object.fromEntries(refs) } };
  });
}
