// The operations that read entities by key.
import { invalidArgument } from "../protocol/status.js";
import { encodeOwnKey } from "./addressing.js";
import { describe, type Key } from "./key.js";
import type { Entity, Mapper } from "./mapper.js";
import { encodeOne } from "./schema/properties.js";
import { Validation } from "./schema/validate.js";
import type { Actor } from "./scope.js";
import type { Stored } from "./session/request-cache.js";
import { claimKeys, holderOf } from "./unique.js";

/** Which caches may answer a get. */
export type Caches = "all" | "shared" | "none";

/** Sees the writes that were started before it. */
export function getStored(
  { definition }: Mapper,
  actor: Actor,
  key: Key,
  caches: Caches,
  wire = encodeOwnKey(key, actor.partition),
): Promise<Stored> {
  const { session, caller } = actor;
  const shared = caches !== "none" && definition.options.sharedCache !== false;
  const get = { key: wire, kind: key.kind, local: caches === "all", shared, caller };
  return session.writesBefore(actor, wire)?.then(() => session.get(get)) ?? session.get(get);
}

/** Decodes entities, and runs the model's `afterLoad` hooks on them. */
export function present(mapper: Mapper, stored: readonly Stored[]): (Entity | null)[] | Promise<(Entity | null)[]> {
  const entities = stored.map((wire) => (wire === null ? null : mapper.decode(wire)));
  const { hooks } = mapper.definition;
  if (!hooks.some(({ afterLoad }) => afterLoad)) return entities;
  return Promise.all(
    entities.map(async (entity) => {
      for (const { afterLoad } of hooks) if (entity && afterLoad) Object.assign(entity, await afterLoad(entity));
      return entity;
    }),
  );
}

export function presentOne(mapper: Mapper, stored: Stored): Entity | null | Promise<Entity | null> {
  const presented = present(mapper, [stored]);
  return Array.isArray(presented) ? presented[0]! : presented.then(([entity]) => entity!);
}

export async function getMany(
  mapper: Mapper,
  actor: Actor,
  keys: readonly Key[],
  caches: Caches,
): Promise<(Entity | null)[]> {
  // Nothing is asked for until all keys are known to be good, so that no read is left without a caller.
  const wires = keys.map((key) => encodeOwnKey(key, actor.partition));
  return present(mapper, await Promise.all(keys.map((key, i) => getStored(mapper, actor, key, caches, wires[i]))));
}

export async function getByUnique(mapper: Mapper, actor: Actor, field: string, given: unknown): Promise<Entity | null> {
  const { kind } = mapper.definition;
  const declared = mapper.own.struct.byName.get(field);
  if (!declared?.unique || declared.struct) throw invalidArgument(`${describe(field)} is no unique field of ${kind}.`);
  const fault = declared.codec.fault(given, false);
  if (fault && typeof given !== "string") throw invalidArgument(`${kind}.${field}: ${fault}.`);
  // The field's checks may rewrite a value before it is stored, to lower case say. One that they refuse is never stored.
  const slot = { ...declared, list: false, listChecks: undefined };
  const validation = new Validation(actor.session.connection.options.clock);
  const value = fault ?? (await validation.checkField(slot, given, field));
  if (fault || validation.issues.length > 0) return null;
  await actor.session.writesBefore(actor);
  const claims = claimKeys(kind, slot, encodeOne(slot, value), actor.partition);
  const holders = await Promise.all(claims.map((claim) => holderOf(mapper, actor, claim)));
  return presentOne(mapper, holders.find((holder) => holder !== null) ?? null);
}
