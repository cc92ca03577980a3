// The operations that write.
import { isDeepStrictEqual } from "node:util";
import type { Bytes } from "../protocol/bytes.js";
import { invalidArgument, StatusError } from "../protocol/status.js";
import { type Destination, destinationOf, encodeOwnKey } from "./addressing.js";
import { hasStatus } from "./errors.js";
import { decodeKey, describe, encodeIncompleteKey, type Key, moveKey, partitionOf } from "./key.js";
import type { Draft, Entity, Mapper } from "./mapper.js";
import { getStored, presentOne } from "./reading.js";
import { isRecord } from "./schema/codec.js";
import type { Reindexing } from "./schema/merge.js";
import type { Values } from "./schema/validate.js";
import { type Actor, inScope } from "./scope.js";
import type { Write } from "./session/commit.js";
import type { Turn } from "./session/lines.js";
import type { Stored } from "./session/request-cache.js";
import { TransactionSession } from "./session/transaction-session.js";
import { afterCommitAll, atomically } from "./transaction.js";
import { writeWithClaims } from "./unique.js";

function checkObject({ definition }: Mapper, input: unknown): Values {
  if (isRecord(input)) return input;
  const advice = Array.isArray(input) ? " For several, use putMany()." : "";
  throw invalidArgument(`A ${definition.kind} is written as an object, not ${describe(input)}.${advice}`);
}

const alreadyExists = (key: Key): StatusError => new StatusError("ALREADY_EXISTS", `${key.toString()} already exists.`);

/** One entity on its way to the session. */
interface Put extends Destination {
  /** Its encoded key, if it has one. */
  readonly wire: Bytes | undefined;
  readonly draft: Draft;
  readonly isInsert: boolean;
  readonly reindexing: Reindexing;
}

export function save(mapper: Mapper, actor: Actor, input: unknown, isInsert: boolean): Promise<Entity> {
  const { session, partition } = actor;
  const values = checkObject(mapper, input);
  const { key, parent } = destinationOf(mapper.definition, values);
  const wire = key && encodeOwnKey(key, partition);
  // It is taken now, since the caller may change its object while this waits for its turn.
  const draft = mapper.accept(values, key, session.connection.options.clock);
  const put: Put = { key, parent, wire, draft, isInsert, reindexing: "add" };
  const saving = session.inTurn(actor, wire, (turn) => store(mapper, actor, turn, put));
  return announced(mapper, actor, saving, changeByPut);
}

const changeByPut = (entity: Entity): Change => ({ key: entity.key, entity });

/** Takes a draft through the user's hooks and checks. */
async function review(mapper: Mapper, { session }: Actor, { key, parent, draft }: Put): Promise<Draft> {
  const { clock } = session.connection.options;
  for (const { beforePut } of mapper.definition.hooks) {
    if (!beforePut) continue;
    const values = { key, parent, ...draft.values };
    draft = mapper.accept(patched(values, await beforePut(values)), key, clock);
  }
  if (mapper.needsChecks(draft)) await mapper.check(draft, clock);
  return draft;
}

async function store(mapper: Mapper, actor: Actor, turn: Turn | undefined, put: Put): Promise<Entity> {
  const { kind, hooks, options } = mapper.definition;
  const { session, partition, caller } = actor;
  const { key: given, parent } = put;
  const needsReview = mapper.needsChecks(put.draft) || hooks.some(({ beforePut }) => beforePut);
  const draft = needsReview ? await inScope({ ...actor, turn }, () => review(mapper, actor, put)) : put.draft;
  mapper.compute(draft, session.connection.options.clock);
  if (parent && !given) encodeOwnKey(parent, partition);

  const write: Write = {
    operation: put.isInsert || !given ? "insert" : "upsert",
    key: put.wire ?? encodeIncompleteKey(kind, parent, partition),
    kind,
    isComplete: given !== undefined,
    properties: mapper.encode(draft, put.reindexing),
    shared: options.sharedCache !== false,
    caller,
  };
  const wire = await send(mapper, actor, write, given);
  const key = given ? moveKey(given, partitionOf(given)) : decodeKey(wire);
  return mapper.written(key, draft, write.properties);
}

/** Gives the encoded key. */
function send(mapper: Mapper, actor: Actor, write: Write, given: Key | undefined): Promise<Bytes> {
  const { session } = actor;
  const mustBeAbsent = write.operation === "insert" ? given : undefined;
  if (mapper.hasUniqueFields || (mustBeAbsent && session instanceof TransactionSession)) {
    return sendAfterReading(mapper, actor, write, given);
  }
  if (!mustBeAbsent) return session.write(write);
  return session.write(write).catch((error: unknown) => {
    throw hasStatus(error, "ALREADY_EXISTS") ? alreadyExists(mustBeAbsent) : error;
  });
}

/** An insert that fails this way can be caught inside its transaction, where the commit would fail the whole. */
async function sendAfterReading(mapper: Mapper, actor: Actor, write: Write, given: Key | undefined): Promise<Bytes> {
  const { session, caller } = actor;
  const mustBeAbsent = write.operation === "insert" ? given : undefined;
  const wire = given ? write.key : await session.allocate(write.key, caller);
  // An entity that is known to be absent may have been deleted by this very transaction.
  const complete: Write = {
    ...write,
    key: wire,
    isComplete: true,
    operation: mustBeAbsent ? "upsert" : write.operation,
  };
  await atomically(actor, async (inside) => {
    if (mustBeAbsent && (await inside.session.readOwn(wire, write.kind, caller)) !== null)
      throw alreadyExists(mustBeAbsent);
    if (mapper.hasUniqueFields) await writeWithClaims(mapper, inside, given ?? decodeKey(wire), complete);
    else inside.session.add(complete);
  });
  return wire;
}

function patched(values: Values, patch: unknown): Values {
  const changes = Object.entries(isRecord(patch) ? patch : {}).filter(([, value]) => value !== undefined);
  return { ...values, ...Object.fromEntries(changes) };
}

interface Change {
  readonly key: Key;
  /** Null for a delete. */
  readonly entity: Entity | null;
}

/** Follows a write with the `afterCommit` hooks. They come after its turn, so they may write what they like. */
function announced<T>(
  { definition }: Mapper,
  { session }: Actor,
  writing: Promise<T>,
  changeOf: (result: T) => Change | undefined,
): Promise<T> {
  if (!definition.hooks.some((hooks) => hooks.afterCommit)) return writing;
  return session.pending.track(
    writing.then(async (result) => {
      const change = changeOf(result);
      if (change) await afterCommitAll(definition.hooks.map((hooks) => () => hooks.afterCommit?.(change)));
      return result;
    }),
  );
}

export async function remove(mapper: Mapper, actor: Actor, key: Key): Promise<void> {
  const { kind, hooks, options, classPath } = mapper.definition;
  const { session, partition, caller } = actor;
  const wire = encodeOwnKey(key, partition);
  const shared = options.sharedCache !== false;
  const removing = session.inTurn(actor, wire, async (turn) => {
    // A class of a family must not delete an entity of another. An entity keeps its class, so this needs no transaction.
    if (classPath !== "" && !mapper.holds(await session.readOwn(wire, kind, caller))) return false;
    for (const { beforeDelete } of hooks) if (beforeDelete) await inScope({ ...actor, turn }, () => beforeDelete(key));
    await send(
      mapper,
      actor,
      { operation: "delete", key: wire, kind, isComplete: true, properties: "", shared, caller },
      key,
    );
    return true;
  });
  await announced(mapper, actor, removing, (isDone) => (isDone ? { key, entity: null } : undefined));
}

type Rewrite = (values: Values, reindexing?: Reindexing) => Promise<Entity>;

/**
 * Reads an entity and writes it in one transaction. `work` is given null if there is none. If `shortcut` gives a result,
 * there is no transaction.
 */
function revise<T>(
  mapper: Mapper,
  actor: Actor,
  key: Key,
  work: (current: Entity | null, write: Rewrite, stored: Stored) => Promise<T>,
  shortcut?: (actor: Actor) => Promise<T | null>,
): Promise<T> {
  const { clock } = actor.session.connection.options;
  const wire = encodeOwnKey(key, actor.partition);
  let written: Entity | undefined;
  const attempt = async (inside: Actor): Promise<T> => {
    written = undefined;
    const stored = await inside.session.readOwn(wire, key.kind, actor.caller);
    const current = await presentOne(mapper, stored);
    const write: Rewrite = async (values, reindexing = "add") => {
      const destination = destinationOf(mapper.definition, values);
      if (!key.equals(destination.key)) throw invalidArgument(`The key of ${key.toString()} cannot be changed.`);
      const draft = mapper.accept(values, destination.key, clock);
      const put = { ...destination, wire, draft, isInsert: current === null, reindexing };
      return (written = await store(mapper, inside, inside.turn, put));
    };
    return work(current, write, stored);
  };
  const revising = actor.session.inTurn(actor, wire, (turn) => {
    const inTurn = { ...actor, turn };
    return inScope(inTurn, async () => (shortcut && (await shortcut(inTurn))) ?? atomically(inTurn, attempt));
  });
  return announced(mapper, actor, revising, () => written && changeByPut(written));
}

export function update(mapper: Mapper, actor: Actor, key: Key, change: unknown): Promise<Entity> {
  return revise(mapper, actor, key, async (current, write, stored) => {
    if (!current) throw new StatusError("NOT_FOUND", `${key.toString()} does not exist.`);
    const patch: unknown = typeof change === "function" ? await (change as (x: Entity) => unknown)(current) : change;
    if (patch !== undefined || typeof change !== "function") return write(patched(current, checkObject(mapper, patch)));
    // The function may have changed the entity in place.
    return isDeepStrictEqual(current, await presentOne(mapper, stored)) ? current : write(current);
  });
}

/** Writes an entity again as the model now has it. False if it is gone. */
export function resave(mapper: Mapper, actor: Actor, key: Key): Promise<boolean> {
  return revise(
    mapper,
    actor,
    key,
    async (current, write) => current !== null && Boolean(await write(current, "agree")),
  );
}

export function getOrInsert(mapper: Mapper, actor: Actor, key: Key, initial: unknown): Promise<Entity> {
  const insert = async (write: Rewrite): Promise<Entity> => {
    const values: unknown = typeof initial === "function" ? await (initial as () => unknown)() : (initial ?? {});
    return write({ ...checkObject(mapper, values), key: moveKey(key, partitionOf(key)) });
  };
  const get = async (actor: Actor): Promise<Entity | null> =>
    presentOne(mapper, await getStored(mapper, actor, key, "all"));
  return revise(mapper, actor, key, async (current, write) => current ?? insert(write), get);
}
