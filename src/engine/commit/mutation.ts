// Validates the mutations of a commit, as far as that can be done without the stored entities.
import { canonicalProperties, topLevel, type Place } from "../../data/canonical.js";
import { addressId, KeyUses, readKey, type Key } from "../../data/key.js";
import type { Database } from "../../data/partition.js";
import { describePath } from "../../data/path.js";
import type { Mask } from "../../data/property-path.js";
import type { Rules } from "../../data/rules.js";
import { readTime } from "../../data/time.js";
import { readTransform, weightOf, type Transform } from "../../data/transform.js";
import { joinEntity, splitEntity } from "../../data/value.js";
import { toBytes, type Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import {
  Mutation_ConflictResolutionStrategy as Strategy,
  type Mutation as MutationMessage,
} from "../../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { invalidArgument } from "../../protocol/status.js";
import { checkSupported, maskOf } from "../request.js";

const MAX_TRANSFORMS = 500;

/** The state that a mutation expects to find. */
export interface Precondition {
  /** 0 if the entity must not exist. An `update_time` is a version too, since both come from one clock. */
  readonly version: number;
  readonly isBaseVersion: boolean;
  /** Whether a conflict fails the commit, or only skips the mutation. */
  readonly failsCommit: boolean;
}

export interface Mutation {
  readonly operation: "insert" | "update" | "upsert" | "delete";
  readonly key: Key;
  /** Canonical and encoded: a commit may wait long for its turn, and one string is cheap for the collector to keep. */
  readonly properties: Bytes;
  readonly mask: Mask | undefined;
  readonly transforms: readonly Transform[];
  readonly precondition: Precondition | undefined;
  /** The index of the commit's first mutation of the same entity, which may be this one. */
  first: number;
}

export async function readMutations(
  messages: readonly MutationMessage[],
  database: Database,
  rules: Rules,
  transactional: boolean,
  call: Call,
): Promise<Mutation[]> {
  if (messages.length > rules.maxMutations) {
    throw invalidArgument(`cannot write more than ${rules.maxMutations} entities in a single call`);
  }
  const place = topLevel(database, rules);
  const mutations: Mutation[] = [];
  const latest = new Map<Bytes, { mutation: Mutation; transforms: number; base: number | undefined }>();
  for (const message of messages) {
    if (mutations.length % 16 === 15 && call.isPauseDue()) await call.pause();
    const mutation = readMutation(message, place, mutations.length);
    mutations.push(mutation);
    let transforms = mutation.transforms.reduce((sum, transform) => sum + weightOf(transform), 0);
    if (mutation.key.complete && messages.length > 1) {
      const id = addressId(mutation.key);
      const previous = latest.get(id);
      if (previous) {
        checkSequence(previous.mutation, mutation, previous.base, transactional);
        mutation.first = previous.mutation.first;
        transforms += previous.transforms;
      }
      latest.set(id, { mutation, transforms, base: mutation.precondition?.version ?? previous?.base });
    }
    if (transforms > MAX_TRANSFORMS) {
      throw invalidArgument(`A commit can make ${MAX_TRANSFORMS} transforms on one entity at most.`);
    }
  }
  return mutations;
}

function readMutation(message: MutationMessage, place: Place, first: number): Mutation {
  const { case: operation, value } = message.operation;
  if (operation === undefined) throw invalidArgument("Mutation is missing operation.");
  const { database, rules } = place;
  const isDelete = operation === "delete";
  const entity = isDelete ? { key: toBytes(value), properties: [] } : splitEntity(toBytes(value));
  if (entity.key === undefined) throw invalidArgument("Entity is missing key.");
  const key = readKey(entity.key, database, isDelete || operation === "update" ? KeyUses.change : KeyUses.create);

  if (message.propertyTransforms.length > 0) {
    checkSupported(rules.masks, "property_transforms", rules);
    if (isDelete) throw invalidArgument("A delete cannot have property transforms.");
  }
  return {
    operation,
    key,
    properties: joinEntity(undefined, canonicalProperties(entity.properties, place)),
    mask: isDelete ? undefined : maskOf(message.propertyMask, rules),
    transforms: message.propertyTransforms.map((transform) => readTransform(transform, place)),
    precondition: readPrecondition(message, key),
    first,
  };
}

function readPrecondition(message: MutationMessage, key: Key): Precondition | undefined {
  const { conflictDetectionStrategy: detection, conflictResolutionStrategy: strategy, operation } = message;
  if (detection.case === undefined) {
    if (strategy === Strategy.STRATEGY_UNSPECIFIED) return undefined;
    throw invalidArgument("A conflict_resolution_strategy needs a base_version or an update_time.");
  }
  if (!(strategy in Strategy)) throw invalidArgument(`Unknown conflict_resolution_strategy ${strategy}.`);
  if (!key.complete) throw invalidArgument("Conflict detection is not allowed for an incomplete key.");
  const failsCommit = strategy === Strategy.FAIL;
  if (detection.case === "updateTime") {
    return { version: readTime(detection.value, "An update_time"), isBaseVersion: false, failsCommit };
  }
  const version = Number(detection.value);
  if (version < 0) throw invalidArgument(`Invalid base_version: ${detection.value}. It cannot be negative.`);
  if (operation.case === "insert" && version > 0)
    throw invalidArgument("Cannot insert an entity with a base_version above zero.");
  if (operation.case === "update" && version === 0)
    throw invalidArgument("Cannot update an entity with a base_version of zero.");
  return { version, isBaseVersion: true, failsCommit };
}

function checkSequence(previous: Mutation, next: Mutation, base: number | undefined, transactional: boolean): void {
  const path = describePath(next.key.path);
  if (!transactional) {
    throw invalidArgument(
      `A non-transactional commit may not contain multiple mutations affecting the same entity. ${path} has two.`,
    );
  }
  if (next.operation === (previous.operation === "delete" ? "update" : "insert")) {
    throw invalidArgument(`Cannot ${previous.operation} and then ${next.operation} ${path} in one commit.`);
  }
  if (next.precondition && base !== undefined && next.precondition.version !== base) {
    throw invalidArgument(`The mutations of ${path} have different base versions.`);
  }
}
