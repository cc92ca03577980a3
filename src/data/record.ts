// An entity as it is stored: an encoded EntityResult, version first, so that a reply is records joined together.
import type { Bytes } from "../protocol/bytes.js";
import { bytesField, bytesTag, varintField, varintTag, WireReader } from "../protocol/wire.js";
import { IndexedValues } from "./indexed-values.js";
import { writeTime } from "./time.js";
import { joinEntity, splitEntity, type Property } from "./value.js";

const ENTITY = bytesTag(1);
const VERSION = varintTag(4);
const UPDATE_TIME = bytesTag(5);
const CREATE_TIME = bytesTag(6);

export type EntityRecord = Bytes;

/** When an entity was written. The times are encoded Timestamps. */
export interface Stamp {
  /** The time of the last change. */
  readonly version: number;
  readonly updateTime: Bytes;
  readonly createTime: Bytes;
}

export interface RecordParts extends Stamp {
  /** The canonical Entity. */
  readonly entity: Bytes;
}

/** The stamp of an entity that is created at `time`. */
export function stampAt(time: number): Stamp {
  const timestamp = writeTime(time);
  return { version: time, updateTime: timestamp, createTime: timestamp };
}

export function joinRecord({ version, updateTime, createTime }: Stamp, entity: Bytes): EntityRecord {
  // `join` copies, where `+` would keep the whole request alive through slices of it.
  return [
    varintField(VERSION, version),
    bytesField(UPDATE_TIME, updateTime),
    bytesField(CREATE_TIME, createTime),
    bytesField(ENTITY, entity),
  ].join("");
}

export function splitRecord(record: EntityRecord): RecordParts {
  const reader = new WireReader(record);
  const next = (): WireReader => (reader.tag(), reader);
  return { version: next().number(), updateTime: next().bytes(), createTime: next().bytes(), entity: next().bytes() };
}

/** 0 for an entity that does not exist. */
export function versionOf(record: EntityRecord | undefined): number {
  return record === undefined ? 0 : new WireReader(record, 1).number();
}

/** With `only`, which are property names in UTF-8, it may leave out all others. */
export function indexedValuesOf(path: Bytes, record: EntityRecord, only?: readonly Bytes[]): IndexedValues {
  const properties = propertiesOf(record);
  // A dotted name may lead into any property that it begins with.
  return new IndexedValues(
    path,
    only ? properties.filter(({ name }) => only.some((x) => x.startsWith(name))) : properties,
  );
}

/** An encoded EntityResult that has no times: a key, a projection, or with `version` a missing entity. */
export function bareResult(entity: Bytes, version?: number): Bytes {
  return bytesField(ENTITY, entity) + (version === undefined ? "" : varintField(VERSION, version));
}

export function propertiesOf(record: EntityRecord): Property[] {
  return splitEntity(splitRecord(record).entity).properties;
}

/** The record with other properties in its entity, for a reply. */
export function withProperties(record: EntityRecord, change: (properties: Property[]) => readonly Property[]): Bytes {
  const parts = splitRecord(record);
  const { key, properties } = splitEntity(parts.entity);
  return joinRecord(parts, joinEntity(key, change(properties)));
}
