// Unique values. Each is claimed by a small entity that is named after the value and holds its owner's key, and that
// is written, moved and deleted in the owner's transaction. The names are stored, so their form is frozen.
import { MAX_SHORT_BYTES } from "../data/limits.js";
import type { Partition } from "../data/partition.js";
import {
  joinEntity,
  joinValue,
  numberIn,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Value,
} from "../data/value.js";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../protocol/bytes.js";
import { digestOf } from "./bytes.js";
import { UniqueError } from "./errors.js";
import { decodeKey, encodeKey, Key, moveKey, partitionOf, pathOf } from "./key.js";
import type { Mapper } from "./mapper.js";
import { KEY } from "./schema/scalars.js";
import type { Slot } from "./schema/struct.js";
import type { Actor } from "./scope.js";
import { resultOf, type Write } from "./session/commit.js";
import type { Stored } from "./session/request-cache.js";
import type { Transacting } from "./transaction.js";

const OWNER = "owner";

interface Claim {
  readonly field: string;
  readonly kind: string;
  /** One under a former name still counts, but is never made. */
  readonly isFormer: boolean;
}

/** Equal for equal values in any project, so that claims outlive a move of the data. */
function nameOf(value: Value): string {
  let { content } = value;
  if (value.type === Type.integer) return `=${numberIn(value)}`;
  if (value.type === Type.string && content.length < MAX_SHORT_BYTES) return `=${decodeUtf8(content)}`;
  if (value.type === Type.key) {
    const key = decodeKey(content);
    content = `${encodeUtf8(key.namespace)}/${pathOf(key)}`;
  }
  return `#${digestOf(content)}`;
}

/** The keys of the claims to a value: under the field's stored name, and then under each former one. */
export function claimKeys(kind: string, slot: Slot, value: Value, partition: Partition): Key[] {
  const names = [decodeUtf8(slot.stored), ...(slot.formerly ?? [])];
  return names.map((name) => moveKey(Key.of(`${kind}.${name}`, nameOf(value)), partition));
}

/** The claims to the values of a stored entity, by their encoded keys. */
function claimsOf(mapper: Mapper, owner: Key, stored: Stored): Map<Bytes, Claim> {
  const claims = new Map<Bytes, Claim>();
  const { properties } = splitEntity(stored ?? "");
  const { struct } = mapper.classOf(properties);
  for (const property of properties) {
    const slot = struct.slotStoredAs(property.name);
    if (!slot?.unique) continue;
    const whole = splitValue(property.value);
    for (const value of whole.type === Type.array ? splitArray(whole.content).map(splitValue) : [whole]) {
      if (value.type === Type.null) continue;
      claimKeys(owner.kind, slot, value, partitionOf(owner)).forEach((key, i) =>
        claims.set(encodeKey(key), { field: slot.name, kind: key.kind, isFormer: i > 0 }),
      );
    }
  }
  return claims;
}

function ownerIn(claim: Stored): Key | undefined {
  const owner = splitEntity(claim ?? "").properties.find(({ name }) => name === OWNER);
  return owner && KEY.decode(splitValue(owner.value));
}

/** The entity that holds a value. A claim counts only while its owner has the value, since other clients ignore claims. */
export async function holderOf(mapper: Mapper, actor: Actor, claim: Key): Promise<Stored> {
  const claimWire = encodeKey(claim);
  const owner = ownerIn(await actor.session.readOwn(claimWire, claim.kind, actor.caller));
  const stored = owner ? await actor.session.readOwn(encodeKey(owner), owner.kind, actor.caller) : null;
  return owner && claimsOf(mapper, owner, stored).has(claimWire) ? stored : null;
}

/** Adds a put or a delete to a transaction, with its claims. If a value is taken it throws, and adds nothing. */
export async function writeWithClaims(mapper: Mapper, actor: Transacting, key: Key, write: Write): Promise<void> {
  const { session, caller } = actor;
  const seen = new Map<Bytes, Stored>();
  const see = (wanted: Iterable<readonly [Bytes, { kind: string }]>): Promise<unknown> =>
    Promise.all(
      Array.from(wanted, async ([wire, { kind }]) => seen.set(wire, await session.readOwn(wire, kind, caller))),
    );
  // Other puts of the transaction may have got in between since a read.
  const now = (wire: Bytes): Stored => {
    const written = session.written(wire);
    return written === undefined ? (seen.get(wire) ?? null) : written;
  };
  const rivalFor = (claim: Bytes): Key | undefined => {
    const owner = ownerIn(now(claim));
    return owner?.equals(key) ? undefined : owner;
  };

  const wanted = claimsOf(mapper, key, resultOf(write));
  await see([[write.key, key], ...wanted]);
  const freed = [...claimsOf(mapper, key, now(write.key))].filter(([claim]) => wanted.get(claim)?.isFormer ?? true);
  const rivals = [...wanted.keys()].flatMap((claim) => rivalFor(claim) ?? []);
  await see([...freed, ...rivals.map((rival) => [encodeKey(rival), rival] as const)]);

  for (const [claim, { field }] of wanted) {
    const rival = rivalFor(claim);
    if (rival && claimsOf(mapper, rival, now(encodeKey(rival))).has(claim)) throw new UniqueError(field, rival);
  }
  const common = { isComplete: true, shared: false, caller };
  const properties = joinEntity(undefined, [{ name: OWNER, value: joinValue(KEY.encode(key, false)) }]);
  for (const [claim, { kind, isFormer }] of wanted) {
    if (!isFormer && !ownerIn(now(claim))?.equals(key))
      session.add({ ...common, operation: "upsert", key: claim, kind, properties });
  }
  for (const [claim, { kind }] of freed) {
    if (ownerIn(now(claim))?.equals(key))
      session.add({ ...common, operation: "delete", key: claim, kind, properties: "" });
  }
  session.add(write);
}
