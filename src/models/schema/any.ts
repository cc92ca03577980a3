// The codec of values whose type is not declared. Each is stored as its natural type.
import { isDate, isUint8Array } from "node:util/types";
import { MAX_ENTITY_DEPTH, MAX_SHORT_BYTES } from "../../data/limits.js";
import { Meaning } from "../../data/meaning.js";
import { isReserved } from "../../data/names.js";
import {
  joinArray,
  joinEntity,
  joinValue,
  NULL_VALUE,
  plainValue,
  splitArray,
  splitEntity,
  splitValue,
  Type,
  type Value,
} from "../../data/value.js";
import { decodeUtf8, encodeUtf8 } from "../../protocol/bytes.js";
import { describe, Key, narrow } from "../key.js";
import { bytesCodec } from "./blobs.js";
import { type Codec, isPlainObject, mismatch } from "./codec.js";
import { BOOLEAN, FLOAT, GEO_POINT, type GeoPoint, INT64, INTEGER, isGeoPoint, KEY, STRING, USER } from "./scalars.js";
import { TIMESTAMP } from "./times.js";

/** What an index can hold. */
export type Scalar = null | boolean | number | bigint | string | Uint8Array | Date | Key | GeoPoint;
export type AnyValue = Scalar | readonly AnyValue[] | { readonly [name: string]: AnyValue | undefined };

const EXPECTED = "a value that Datastore can store";
const BYTES = bytesCodec(false);

const BY_TYPE = new Map<number, Codec>([
  [Type.boolean, BOOLEAN],
  [Type.double, FLOAT],
  [Type.string, STRING],
  [Type.blob, BYTES],
  [Type.timestamp, TIMESTAMP],
  [Type.key, KEY],
  [Type.geoPoint, GEO_POINT],
]);

/** Nothing for null, a list or an object. */
function codecFor(value: unknown): Codec | undefined {
  if (typeof value === "string") return STRING;
  if (typeof value === "number") return Number.isSafeInteger(value) && !Object.is(value, -0) ? INTEGER : FLOAT;
  if (typeof value === "boolean") return BOOLEAN;
  if (typeof value === "bigint") return INT64;
  if (value instanceof Key) return KEY;
  if (isDate(value)) return TIMESTAMP;
  if (isUint8Array(value)) return BYTES;
  return isGeoPoint(value) && isPlainObject(value) ? GEO_POINT : undefined;
}

export const isScalar = (value: unknown): boolean => value === null || codecFor(value) !== undefined;

export function nameFault(name: string): string | undefined {
  const isLegal = name !== "" && !isReserved(name) && !STRING.fault(name, true);
  return isLegal ? undefined : `${describe(name)} cannot be the name of a property`;
}

const entriesOf = (object: object): [string, unknown][] =>
  Object.entries(object).filter(([, value]) => value !== undefined);

function fault(value: unknown, depth: number, inList: boolean): string | undefined {
  if (isScalar(value)) return codecFor(value)?.fault(value, false);
  if (Array.isArray(value)) {
    if (inList) return "a list cannot hold another list";
    return Array.from(value, (element) => fault(element, depth, true)).find(Boolean);
  }
  if (!isPlainObject(value)) return mismatch(EXPECTED, value);
  if (depth === MAX_ENTITY_DEPTH) return `it is nested more than ${MAX_ENTITY_DEPTH} deep`;
  for (const [name, inner] of entriesOf(value)) {
    const found = nameFault(name) ?? fault(inner, depth + 1, false);
    if (found) return found;
  }
  return undefined;
}

function encode(value: unknown, indexed: boolean): Value {
  if (value === null) return { ...NULL_VALUE, excluded: !indexed };
  if (Array.isArray(value)) {
    return plainValue(Type.array, joinArray(value.map((element) => joinValue(encode(element, indexed)))));
  }
  const encoded = codecFor(value)?.encode(value, indexed);
  if (encoded) {
    const isText = encoded.type === Type.string || encoded.type === Type.blob;
    return isText && encoded.content.length > MAX_SHORT_BYTES ? { ...encoded, excluded: true } : encoded;
  }
  const properties = entriesOf(value as object).map(([name, inner]) => ({
    name: encodeUtf8(name),
    value: joinValue(encode(inner, indexed)),
  }));
  return { ...plainValue(Type.entity, joinEntity(undefined, properties)), excluded: !indexed };
}

function decode(value: Value): AnyValue {
  const { type, content, meaning } = value;
  if (type === Type.integer) return narrow(INT64.decode(value)!);
  if (type === Type.array) return splitArray(content).map((element) => decode(splitValue(element)));
  if (type !== Type.entity) return (BY_TYPE.get(type)?.decode(value) ?? null) as AnyValue;
  if (meaning === Meaning.user) return { ...USER.decode(value) };
  return Object.fromEntries(
    splitEntity(content).properties.map(({ name, value }) => [decodeUtf8(name), decode(splitValue(value))]),
  );
}

function copy(value: AnyValue): AnyValue {
  if (value === null || typeof value !== "object") return typeof value === "bigint" ? narrow(value) : value;
  if (Array.isArray(value)) return value.map(copy);
  if (isScalar(value)) return decode(encode(value, false));
  return Object.fromEntries(entriesOf(value).map(([name, inner]) => [name, copy(inner as AnyValue)]));
}

export const ANY: Codec<AnyValue> = {
  expected: EXPECTED,
  fault: (value) => fault(value, 0, false),
  encode,
  decode,
  copy,
  isExact: () => false,
};
