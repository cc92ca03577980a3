// The walk that validates what a client sent and rewrites it in canonical form: properties sorted by name, the last of
// two with one name kept, unknown fields dropped, keys filled in, timestamps rounded. Equal entities get equal bytes.
import { compareBytes, decodeUtf8, isUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument, type StatusError } from "../protocol/status.js";
import { bytesField, bytesTag, varint, varint64, WireReader } from "../protocol/wire.js";
import { KeyUses, readKey, writeKey } from "./key.js";
import { MAX_ENTITY_DEPTH, MAX_SHORT_BYTES, MAX_UNINDEXED_BYTES } from "./limits.js";
import { checkMeaning, isVector, Meaning, readVector } from "./meaning.js";
import { checkName, quote } from "./names.js";
import type { Database } from "./partition.js";
import type { Rules } from "./rules.js";
import { isValidTimestamp, joinTimestamp, splitTimestamp } from "./time.js";
import {
  joinArray,
  joinEntity,
  joinGeoPoint,
  joinValue,
  splitArray,
  splitEntity,
  splitGeoPoint,
  splitValue,
  Type,
  type Property,
  type Value,
} from "./value.js";

const MAX_LINK_BYTES = 2083;
const EMPTY_PARTITION_ONLY: Bytes = bytesField(bytesTag(1), "");

/** Where a value stands in its request. */
export interface Place {
  readonly database: Database;
  readonly rules: Rules;
  /** The dotted name of the embedded entity that holds it, with a final dot. Empty at the top. */
  readonly prefix: Bytes;
  readonly depth: number;
  /** False inside an embedded entity that is excluded from indexes. */
  readonly indexed: boolean;
}

export function topLevel(database: Database, rules: Rules): Place {
  return { database, rules, prefix: "", depth: 0, indexed: true };
}

export function canonicalProperties(properties: readonly Property[], place: Place): Property[] {
  return sortByName(properties).map(({ name, value }) => {
    checkName(name, "property.name", false);
    return { name, value: joinValue(canonicalValue(splitValue(value), name, place)) };
  });
}

/** Of two properties with one name, the later one stays. */
export function sortByName(properties: readonly Property[]): readonly Property[] {
  if (properties.every(({ name }, i) => i === 0 || properties[i - 1]!.name < name)) return properties;
  const sorted = properties.toSorted((a, b) => compareBytes(a.name, b.name));
  return sorted.filter(({ name }, i) => name !== sorted[i + 1]?.name);
}

/** Rewrites `value`, the value of the property `name`, in place. */
export function canonicalValue(value: Value, name: Bytes, place: Place): Value {
  const indexed = place.indexed && !value.excluded;
  if (value.type === Type.none)
    throw invalidArgument(`The value ${quote(fullName(name, place))} does not contain a value.`);
  if (value.meaning === Meaning.projected) {
    throw invalidArgument(
      `Projection property cannot be used. ${quote(fullName(name, place))} came from a projection query.`,
    );
  }
  if (indexed && place.prefix.length + name.length > MAX_SHORT_BYTES) {
    throw invalidArgument(
      `The indexed property name ${quote(fullName(name, place))} is longer than ${MAX_SHORT_BYTES} bytes.`,
    );
  }
  value.content = canonicalContent(value, name, place, indexed);
  if (value.meaning !== 0 && value.type !== Type.array) checkMeaning(value, fullName(name, place), indexed);
  return value;
}

function canonicalContent(value: Value, name: Bytes, place: Place, indexed: boolean): Bytes {
  const { type, content } = value;
  switch (type) {
    case Type.string:
    case Type.blob: {
      const shortLimit = value.meaning === Meaning.link ? MAX_LINK_BYTES : MAX_SHORT_BYTES;
      const limit = indexed ? shortLimit : MAX_UNINDEXED_BYTES;
      if (content.length > limit) throw badValue(name, place, `is longer than ${limit} bytes`);
      if (type === Type.string && !isUtf8(content)) throw badValue(name, place, "is not valid UTF-8");
      return content;
    }
    case Type.integer: {
      if (content.length < 10 && !content.endsWith("\0")) return content;
      const reader = new WireReader(content);
      const low = reader.varint();
      return varint64(reader.high, low);
    }
    case Type.boolean:
      return varint(new WireReader(content).number() === 0 ? 0 : 1);
    case Type.null:
      return varint(0);
    case Type.timestamp: {
      const timestamp = splitTimestamp(content);
      if (!isValidTimestamp(timestamp)) throw badValue(name, place, "is not a timestamp in the years 1 to 9999");
      return joinTimestamp(timestamp);
    }
    case Type.geoPoint: {
      const [latitude, longitude] = splitGeoPoint(content);
      checkCoordinate("latitude", latitude, 90);
      checkCoordinate("longitude", longitude, 180);
      return joinGeoPoint(latitude, longitude);
    }
    case Type.key: {
      const { partition, path } = readKey(content, place.database, KeyUses.value);
      return writeKey(partition, path);
    }
    case Type.entity:
      return canonicalEmbedded(content, name, place, indexed);
    case Type.array:
      return canonicalArray(value, name, place);
    default:
      return content;
  }
}

function canonicalEmbedded(content: Bytes, name: Bytes, place: Place, indexed: boolean): Bytes {
  if (place.depth === MAX_ENTITY_DEPTH) throw badValue(name, place, `is nested more than ${MAX_ENTITY_DEPTH} deep`);
  const inside: Place = { ...place, prefix: `${place.prefix}${name}.`, depth: place.depth + 1, indexed };
  const { key, properties } = splitEntity(content);
  return joinEntity(key && canonicalEmbeddedKey(key, place), canonicalProperties(properties, inside));
}

/** A key with neither a path nor a partition is not filled in. */
function canonicalEmbeddedKey(wire: Bytes, { database }: Place): Bytes {
  if (wire === EMPTY_PARTITION_ONLY) return "";
  const { partition, path } = readKey(wire, database, KeyUses.embedded);
  return writeKey(partition, path);
}

function canonicalArray(array: Value, name: Bytes, place: Place): Bytes {
  const about = (): string => `Property ${quote(fullName(name, place))}: `;
  if (isVector(array) && place.rules.vectors) readVector(array.content);
  else if (array.meaning !== 0) throw invalidArgument(`${about()}list_value cannot specify a meaning.`);
  else if (array.excluded) throw invalidArgument(`${about()}Exclude from indexes cannot be set on a list value.`);
  const elements = splitArray(array.content).map((wire) => {
    const element = splitValue(wire);
    if (element.type === Type.array) {
      throw invalidArgument(`${about()}list_value cannot contain a Value containing another list_value.`);
    }
    return joinValue(canonicalValue(element, name, place));
  });
  return joinArray(elements);
}

function checkCoordinate(what: string, degrees: number, limit: number): void {
  if (Number.isNaN(degrees)) throw invalidArgument(`Geo point ${what} is not a number.`);
  if (Math.abs(degrees) > limit) {
    throw invalidArgument(`Geo point ${what} outside permitted range -${limit}.0 to ${limit}.0.`);
  }
}

function fullName(name: Bytes, place: Place): string {
  return decodeUtf8(place.prefix + name);
}

function badValue(name: Bytes, place: Place, fault: string): StatusError {
  return invalidArgument(`The value of property ${quote(fullName(name, place))} ${fault}.`);
}
