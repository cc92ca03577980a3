import { canonicalProperties, type Place } from "../../data/canonical.js";
import { IndexedValues } from "../../data/indexed-values.js";
import { writeKey, type Key } from "../../data/key.js";
import { describePath } from "../../data/path.js";
import { mergeMasked } from "../../data/property-path.js";
import { joinRecord, splitRecord, type EntityRecord, type RecordParts, type Stamp } from "../../data/record.js";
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
  /** For the indexes, after `finish`, if anything changed. */
  before: IndexedValues | undefined = undefined;
  after: IndexedValues | undefined = undefined;
  /** How many properties it has, after `finish`, if it was written. */
  width = 0;

  readonly #stored: RecordParts | undefined;
  /** Nothing while the entity does not exist. Until a mutation sets them, they are the stored ones. */
  #properties: readonly Property[] | undefined | "stored";
  /** Whether they were put together from parts. Each was valid where it stood, but may now be indexed or deeper. */
  #isPieced = false;
  #wasDeleted = false;
  #hasConflict = false;

  constructor(
    readonly key: Key,
    readonly earlier: EntityRecord | undefined,
  ) {
    this.#stored = earlier === undefined ? undefined : splitRecord(earlier);
    this.#properties = earlier === undefined ? undefined : "stored";
  }

  /** Applies a mutation, less its transforms. Gives false if it is skipped for a conflict. */
  apply(mutation: Mutation): boolean {
    if ((this.#hasConflict ||= this.#conflictsWith(mutation))) return false;
    const { operation, mask, properties } = mutation;
    const exists = this.#properties !== undefined;
    if (operation === "insert" && exists) throw this.#refusal("ALREADY_EXISTS", "entity already exists");
    if (operation === "update" && !exists) throw this.#refusal("NOT_FOUND", "no entity to update");
    this.#wasDeleted ||= operation === "delete";
    this.#isPieced = mask !== undefined;
    if (operation === "delete") this.#properties = undefined;
    else this.#properties = mask ? mergeMasked(this.#current(), properties, mask) : properties;
    return true;
  }

  /** Gives the encoded Value for the reply. */
  transform(transform: Transform, time: number): Bytes {
    const { properties, result } = applyTransform(this.#current(), transform, time);
    this.#properties = properties;
    this.#isPieced = true;
    return result;
  }

  /** Gives true if the entity differs from the stored one. `now` is the stamp of an entity that this commit creates. */
  finish(now: Stamp, place: Place): boolean {
    const { partition, path } = this.key;
    const stored = this.#stored;
    const properties = this.#isPieced ? canonicalProperties(this.#current(), place) : this.#properties;
    this.stamp = stored;
    if (properties === "stored" || (!properties && !stored)) return false;

    if (properties) {
      const entity = joinEntity(writeKey(partition, path), properties);
      const isSameLife = stored !== undefined && !this.#wasDeleted;
      if (isSameLife && entity === stored.entity) return false;
      checkEntitySize(entity);
      this.stamp = isSameLife
        ? { version: now.version, updateTime: now.updateTime, createTime: stored.createTime }
        : now;
      this.record = joinRecord(this.stamp, entity);
      this.width = properties.length;
      this.after = new IndexedValues(path, properties);
    } else this.stamp = undefined;
    if (stored) this.before = new IndexedValues(path, splitEntity(stored.entity).properties);
    return true;
  }

  #current(): readonly Property[] {
    return this.#properties === "stored" ? splitEntity(this.#stored!.entity).properties : (this.#properties ?? []);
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
