// Takes encoded Values and Entities apart, one level at a time, and puts them together. It checks nothing but syntax.
import type { Bytes } from "../protocol/bytes.js";
import {
  bytesField,
  bytesTag,
  doubleField,
  doubleTag,
  varint,
  varint64,
  varintField,
  varintTag,
  WireReader,
} from "../protocol/wire.js";

/** The types of value, each by the tag of its field. */
export const Type = {
  none: 0,
  boolean: varintTag(1),
  integer: varintTag(2),
  double: doubleTag(3),
  key: bytesTag(5),
  entity: bytesTag(6),
  geoPoint: bytesTag(8),
  array: bytesTag(9),
  timestamp: bytesTag(10),
  null: varintTag(11),
  string: bytesTag(17),
  blob: bytesTag(18),
} as const;

const MEANING = varintTag(14);
const EXCLUDED = varintTag(19);
const ELEMENT = bytesTag(1);
const ENTITY_KEY = bytesTag(1);
const PROPERTY = bytesTag(3);
const PROPERTY_NAME = bytesTag(1);
const PROPERTY_VALUE = bytesTag(2);
const LATITUDE = doubleTag(1);
const LONGITUDE = doubleTag(2);

const IS_TYPE = new Uint8Array(Type.blob + 1);
for (const tag of Object.values(Type)) IS_TYPE[tag] = 1;

export interface Value {
  type: number;
  /** The field of that type, without its tag and length. */
  content: Bytes;
  meaning: number;
  /** Its own `exclude_from_indexes`. */
  excluded: boolean;
}

export interface Property {
  readonly name: Bytes;
  /** The encoded Value. */
  readonly value: Bytes;
}

export interface Entity {
  /** The encoded Key. */
  readonly key: Bytes | undefined;
  readonly properties: Property[];
}

const isDelimited = (tag: number): boolean => (tag & 7) === 2;

export function splitValue(wire: Bytes): Value {
  const value: Value = { type: Type.none, content: "", meaning: 0, excluded: false };
  const reader = new WireReader(wire);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === EXCLUDED) value.excluded = reader.number() !== 0;
    else if (tag === MEANING) value.meaning = reader.varint() | 0;
    else if (IS_TYPE[tag] !== 1) reader.skip(tag);
    else {
      value.type = tag;
      if (isDelimited(tag)) value.content = reader.bytes();
      else {
        const start = reader.position;
        reader.skip(tag);
        value.content = wire.slice(start, reader.position);
      }
    }
  }
  return value;
}

export function joinValue({ type, content, meaning, excluded }: Value): Bytes {
  let wire = isDelimited(type) ? bytesField(type, content) : varint(type) + content;
  if (meaning !== 0) wire += varintField(MEANING, meaning);
  return excluded ? wire + varintField(EXCLUDED, 1) : wire;
}

/** An indexed value with no meaning. */
export function plainValue(type: number, content: Bytes): Value {
  return { type, content, meaning: 0, excluded: false };
}

export const NULL_VALUE: Readonly<Value> = plainValue(Type.null, "\0");

export function integerValue(n: bigint | number): Value {
  const big = BigInt(n);
  return plainValue(Type.integer, varint64(Number(big >> 32n), Number(big & 0xffffffffn)));
}

export function doubleValue(n: number): Value {
  return plainValue(Type.double, doubleField(Type.double, n).slice(1));
}

/** The number that an integer (as a bigint) or a double holds. */
export function numberIn({ type, content }: Value): bigint | number | undefined {
  const reader = new WireReader(content);
  if (type === Type.double) return reader.double();
  if (type !== Type.integer) return undefined;
  const low = reader.varint();
  return (BigInt(reader.high | 0) << 32n) + BigInt(low);
}

/** The encoded Values in an array's content. */
export function splitArray(content: Bytes): Bytes[] {
  const elements: Bytes[] = [];
  const reader = new WireReader(content);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === ELEMENT) elements.push(reader.bytes());
    else reader.skip(tag);
  }
  return elements;
}

export function joinArray(elements: readonly Bytes[]): Bytes {
  return elements.map((element) => bytesField(ELEMENT, element)).join("");
}

export function splitGeoPoint(content: Bytes): [latitude: number, longitude: number] {
  const point: [number, number] = [0, 0];
  const reader = new WireReader(content);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === LATITUDE) point[0] = reader.double();
    else if (tag === LONGITUDE) point[1] = reader.double();
    else reader.skip(tag);
  }
  return point;
}

export function joinGeoPoint(latitude: number, longitude: number): Bytes {
  return doubleField(LATITUDE, latitude) + doubleField(LONGITUDE, longitude);
}

/** Properties come in the order written, repeated names included. */
export function splitEntity(wire: Bytes): Entity {
  let key: Bytes | undefined;
  const properties: Property[] = [];
  const reader = new WireReader(wire);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === PROPERTY) properties.push(readProperty(reader.message()));
    else if (tag === ENTITY_KEY) key = reader.bytes();
    else reader.skip(tag);
  }
  return { key, properties };
}

function readProperty(reader: WireReader): Property {
  let name = "";
  let value = "";
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === PROPERTY_NAME) name = reader.bytes();
    else if (tag === PROPERTY_VALUE) value = reader.bytes();
    else reader.skip(tag);
  }
  return { name, value };
}

export function joinEntity(key: Bytes | undefined, properties: readonly Property[] = []): Bytes {
  // `join` gives one string, where `+` would leave the collector several for each property.
  const entries = properties.map((property) => mapEntry(PROPERTY, property)).join("");
  return key === undefined ? entries : bytesField(ENTITY_KEY, key) + entries;
}

/** One entry of a protobuf map from names to Values. */
export function mapEntry(tag: number, { name, value }: Property): Bytes {
  return bytesField(tag, bytesField(PROPERTY_NAME, name) + bytesField(PROPERTY_VALUE, value));
}
