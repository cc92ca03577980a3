import { canonicalProperties, type Place } from "../../data/canonical.js";
import type { IndexedValues } from "../../data/indexed-values.js";
import { writeKey, type Key } from "../../data/key.js";
import { describePath } from "../../data/path.js";
import { mergeMasked } from "../../data/property-path.js";
import {
  indexedValuesOf,
  joinRecord,
  splitRecord,
  type EntityRecord,
  type RecordParts,
  type Stamp,
} from "../../data/record.js";
import { checkEntitySize } from "../../data/size.js";
import { applyTransform, type Transform } from "../../data/transform.js";
import { joinEntity, splitEntity, type Property } from "../../data/value.js";
import type { Bytes } from "../../protocol/bytes.js";
import { invalidArgument, StatusError } from "../../protocol/status.js";
import type { Mutation } from "./mutation.js";

/** What one commit does to one entity: its mutations are applied in order, and `finish` works out the net effect. */
export class Change {
  /** The record to store, after `finish`. */
  record: EntityRecord | undefined = undefined;
  /** When the entity was written, after `finish`, if it exists. */
  stamp: Stamp | undefined = undefined;

  readonly #stored: RecordParts | undefined;
  /**
   * Nothing while the entity does not exist. Encoded, they are canonical. A list was put together from parts, each of
   * which was valid where it stood, but may now be indexed or deeper.
   */
  #properties: Bytes | readonly Property[] | undefined;
  #isTouched = false;
  #before: IndexedValues | undefined;
  #after: IndexedValues | undefined;
  #wasDeleted = false;
  #hasConflict = false;

  constructor(
    readonly key: Key,
    readonly earlier: EntityRecord | undefined,
  ) {
    this.#stored = earlier === undefined ? undefined : splitRecord(earlier);
    this.#properties = this.#stored?.entity;
  }

  /** All that it offered to indexes. This and `after` are worked out only when asked for, after `finish`. */
  get before(): IndexedValues | undefined {
    return this.earlier === undefined ? undefined : (this.#before ??= indexedValuesOf(this.key.path, this.earlier));
  }

  get after(): IndexedValues | undefined {
    return this.record === undefined ? undefined : (this.#after ??= indexedValuesOf(this.key.path, this.record));
  }

  /** Applies a mutation, less its transforms. Gives false if it is skipped for a conflict. */
  apply(mutation: Mutation): boolean {
    if ((this.#hasConflict ||= this.#conflictsWith(mutation))) return false;
    const { operation, mask, properties } = mutation;
    const exists = this.#properties !== undefined;
    if (operation === "insert" && exists) throw this.#refusal("ALREADY_EXISTS", "entity already exists");
    if (operation === "update" && !exists) throw this.#refusal("NOT_FOUND", "no entity to update");
    this.#wasDeleted ||= operation === "delete";
    this.#isTouched = true;
    if (operation === "delete") this.#properties = undefined;
    else this.#properties = mask ? mergeMasked(this.#current(), splitEntity(properties).properties, mask) : properties;
    return true;
  }

  /** Follows a mutation that was applied. Gives the encoded Value for the reply. */
  transform(transform: Transform, time: number): Bytes {
    const { properties, result } = applyTransform(this.#current(), transform, time);
    this.#properties = properties;
    return result;
  }

  /** Gives true if the entity differs from the stored one. `now` is the stamp of an entity that this commit creates. */
  finish(now: Stamp, place: Place): boolean {
    const { partition, path } = this.key;
    const stored = this.#stored;
    const properties = this.#properties;
    this.stamp = stored;
    if (!this.#isTouched) return false;
    if (properties === undefined) {
      this.stamp = undefined;
      return stored !== undefined;
    }

    const encoded =
      typeof properties === "string" ? properties : joinEntity(undefined, canonicalProperties(properties, place));
    const isSameLife = stored !== undefined && !this.#wasDeleted;
    const stamp = isSameLife
      ? { version: now.version, updateTime: now.updateTime, createTime: stored.createTime }
      : now;
    const record = joinRecord(stamp, joinEntity(writeKey(partition, path)) + encoded);
    // Taken from the record, it is in one piece without a second copy.
    const { entity } = splitRecord(record);
    if (isSameLife && entity === stored.entity) return false;
    checkEntitySize(entity);
    this.stamp = stamp;
    this.record = record;
    return true;
  }

  #current(): readonly Property[] {
    const properties = this.#properties ?? [];
    return typeof properties === "string" ? splitEntity(properties).properties : properties;
  }

  #conflictsWith({ precondition }: Mutation): boolean {
    const version = this.#stored?.version ?? 0;
    if (!precondition || precondition.version === version) return false;
    if (precondition.isBaseVersion && this.#stored && precondition.version > version) {
      throw invalidArgument(
        `Invalid base_version: it is greater than the stored version of ${describePath(this.key.path)}.`,
      );
    }
    if (!precondition.failsCommit) return true;
    throw this.#refusal(
      "FAILED_PRECONDITION",
      `the stored version (${version}) is not the one required (${precondition.version})`,
    );
  }

  #refusal(status: StatusError["status"], cause: string): StatusError {
    return new StatusError(status, `${cause}: ${describePath(this.key.path)}`);
  }
}
