// From a v1 Entity to App Engine's EntityProto. Whatever the engine accepts comes back the same from `from-legacy.ts`.
import { isVector, Meaning } from "../data/meaning.js";
import { microsOf, splitTimestamp } from "../data/time.js";
import {
  integerValue,
  splitArray,
  splitEntity,
  splitGeoPoint,
  splitValue,
  Type,
  type Property,
  type Value,
} from "../data/value.js";
import type { Bytes } from "../protocol/bytes.js";
import { bytesField, doubleField, varint, varintField } from "../protocol/wire.js";
import { BARE_POINT, EntityField, OldMeaning, PropertyField, Uri, ValueField } from "./fields.js";
import { groupField } from "./groups.js";
import { toKeyValue, toReferenceAndRoot, type AppOf } from "./key.js";
import { toUserValue } from "./user.js";

export interface LegacyOptions {
  /** Without it, a key's app id is its project id. */
  readonly appOf?: AppOf | undefined;
  /** Marks every value as read from an index, as the results of a projection are. */
  readonly projected?: boolean | undefined;
}

/** A value as the old format has it. `content` is the PropertyValue. */
interface OldValue {
  content: Bytes;
  meaning: number;
  uri?: Bytes;
}

const SINGLE = varintField(PropertyField.multiple, 0);
const MULTIPLE = varintField(PropertyField.multiple, 1);

/**
 * The EntityProto of an encoded Entity. Indexed and unindexed properties are written as they come, not apart, which is
 * the same message to any reader, and keeps the order of a list that has both.
 */
export function toLegacyEntity(entity: Bytes, options: LegacyOptions = {}): Bytes {
  const { key, properties } = splitEntity(entity);
  return convertEntity(key, properties, options);
}

/** The old Property that holds one encoded Value, which is not a list with elements. */
export function toLegacyProperty({ name, value }: Property, options: LegacyOptions = {}): Bytes {
  return joinProperty(name, SINGLE, convertValue(splitValue(value), options), options);
}

function convertEntity(key: Bytes | undefined, properties: Property[], options: LegacyOptions): Bytes {
  const { reference, root } = toReferenceAndRoot(key ?? "", options.appOf);
  let proto = bytesField(EntityField.key, reference);
  const add = (name: Bytes, multiple: Bytes, { excluded }: Value, old: OldValue): void => {
    proto += bytesField(
      excluded ? EntityField.unindexed : EntityField.indexed,
      joinProperty(name, multiple, old, options),
    );
  };
  for (const { name, value: wire } of properties) {
    const value = splitValue(wire);
    if (value.type !== Type.array || value.content === "") {
      add(name, SINGLE, value, convertValue(value, options));
      continue;
    }
    for (const element of splitArray(value.content).map(splitValue)) {
      const old = convertValue(element, options);
      if (!isVector(value)) add(name, MULTIPLE, element, old);
      else add(name, MULTIPLE, value, { ...old, meaning: Meaning.vector, uri: element.excluded ? Uri.excluded : "" });
    }
  }
  return proto + bytesField(EntityField.group, root);
}

function joinProperty(name: Bytes, multiple: Bytes, old: OldValue, { projected }: LegacyOptions): Bytes {
  const meaning = projected ? Meaning.projected : old.meaning;
  return (
    (meaning === 0 ? "" : varintField(PropertyField.meaning, meaning)) +
    (old.uri ? bytesField(PropertyField.uri, old.uri) : "") +
    bytesField(PropertyField.name, name) +
    multiple +
    bytesField(PropertyField.value, old.content)
  );
}

function convertValue(value: Value, options: LegacyOptions): OldValue {
  const { type, content, meaning } = value;
  switch (type) {
    case Type.string:
      return { content: bytesField(ValueField.bytes, content), meaning };
    case Type.integer:
      return { content: varint(ValueField.integer) + content, meaning };
    case Type.boolean:
      return { content: varint(ValueField.boolean) + content, meaning };
    case Type.double:
      return { content: varint(ValueField.double) + content, meaning };
    case Type.timestamp: {
      const micros = integerValue(microsOf(splitTimestamp(content)));
      return { content: varint(ValueField.integer) + micros.content, meaning: OldMeaning.timestamp };
    }
    case Type.blob:
      return convertBlob(value);
    case Type.key:
      return { content: toKeyValue(content, options.appOf), meaning };
    case Type.geoPoint: {
      const [latitude, longitude] = splitGeoPoint(content);
      const point = doubleField(ValueField.latitude, latitude) + doubleField(ValueField.longitude, longitude);
      return {
        content: groupField(ValueField.point, point),
        meaning: meaning === BARE_POINT ? 0 : meaning || OldMeaning.point,
      };
    }
    case Type.entity: {
      if (meaning === Meaning.user) return { content: toUserValue(content), meaning: 0 };
      const { key, properties } = splitEntity(content);
      const proto = convertEntity(key, properties, options);
      return {
        content: bytesField(ValueField.bytes, proto),
        meaning: OldMeaning.entity,
        uri: key === "" ? Uri.blankKey : "",
      };
    }
    case Type.array:
      return { content: "", meaning: OldMeaning.emptyList };
    default:
      return { content: "", meaning };
  }
}

function convertBlob({ content: blob, meaning, excluded }: Value): OldValue {
  const content = bytesField(ValueField.bytes, blob);
  if (meaning === Meaning.projected) return { content, meaning };
  if (meaning === OldMeaning.shortBlob) return { content, meaning, uri: excluded ? "" : Uri.shortBlob };
  return {
    content,
    meaning: excluded ? OldMeaning.blob : OldMeaning.shortBlob,
    uri: meaning === Meaning.compressed ? Uri.compressed : "",
  };
}
