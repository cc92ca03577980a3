// Codecs of the types that are one small value.
import { MAX_SHORT_BYTES, MAX_UNINDEXED_BYTES } from "../../data/limits.js";
import { Meaning } from "../../data/meaning.js";
import {
  doubleValue,
  integerValue,
  joinEntity,
  joinGeoPoint,
  joinValue,
  numberIn,
  splitEntity,
  splitGeoPoint,
  splitValue,
  Type,
  type Value,
} from "../../data/value.js";
import { type Bytes, decodeUtf8, encodeUtf8, isUtf8 } from "../../protocol/bytes.js";
import { varint, WireReader } from "../../protocol/wire.js";
import { decodeKey, encodeKey, Key } from "../key.js";
import { type Codec, isRecord, mismatch } from "./codec.js";

export interface GeoPoint {
  readonly latitude: number;
  readonly longitude: number;
}

/** An account of App Engine's Users service. */
export interface UserAccount {
  readonly email: string;
  readonly authDomain: string;
  readonly userId?: string;
}

interface Scalar<T> extends Partial<Omit<Codec<T>, "encode" | "isExact" | "indexing">> {
  readonly expected: string;
  readonly type: number;
  readonly meaning?: number;
  readonly is: (value: unknown) => boolean;
  readonly write: (value: T) => Bytes;
  readonly decode: (value: Value) => T | undefined;
  /** Whether a content of the usual type and meaning is written again as it was. By default it is. */
  readonly keeps?: (content: Bytes) => boolean;
}

export function scalar<T>(parts: Scalar<T>): Codec<T> {
  const { type, meaning = 0, is, write, keeps, fault, expected, decode, copy, at, coerce } = parts;
  return {
    expected,
    decode,
    copy,
    at,
    coerce,
    fault: (value, indexed) => (is(value) ? fault?.(value, indexed) : mismatch(expected, value)),
    encode: (value, indexed) => ({ type, content: write(value), meaning, excluded: !indexed }),
    isExact: (value) => value.type === type && value.meaning === meaning && (keeps?.(value.content) ?? true),
  };
}

export function sizeFault(bytes: number, indexed: boolean): string | undefined {
  if (bytes <= (indexed ? MAX_SHORT_BYTES : MAX_UNINDEXED_BYTES)) return undefined;
  return indexed
    ? `it has ${bytes} bytes, and an indexed value may have ${MAX_SHORT_BYTES}`
    : `it has ${bytes} bytes, and a value may have ${MAX_UNINDEXED_BYTES}`;
}

export function textFault(text: string): string | undefined {
  return text.isWellFormed() ? undefined : "it holds half of a surrogate pair, which UTF-8 cannot store";
}

export function decodeText(content: Bytes): string {
  const text = decodeUtf8(content);
  // Decoding puts U+FFFD in place of what is not UTF-8.
  if (text.includes("\ufffd") && !isUtf8(content)) throw new Error("its bytes are not UTF-8; declare it as p.bytes()");
  return text;
}

export function stringCodec(meaning = 0): Codec<string> {
  return scalar({
    expected: "a string",
    type: Type.string,
    meaning,
    is: (value) => typeof value === "string",
    fault: (value, indexed) => {
      const text = value as string;
      return textFault(text) ?? (text.length > 500 ? sizeFault(Buffer.byteLength(text), indexed) : undefined);
    },
    write: encodeUtf8,
    decode: ({ type, content, meaning }) => {
      if (type === Type.string) return decodeUtf8(content);
      return type === Type.blob && meaning !== Meaning.compressed ? decodeText(content) : undefined;
    },
  });
}

export const STRING = stringCodec();

export function enumCodec(choices: readonly string[]): Codec<string> {
  const expected = `one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`;
  const isChoice = (value: unknown): value is string => choices.includes(value as string);
  return {
    ...STRING,
    expected,
    fault: (value, indexed) => (isChoice(value) ? STRING.fault(value, indexed) : mismatch(expected, value)),
    decode(value) {
      const text = STRING.decode(value);
      if (text === undefined || isChoice(text)) return text;
      throw new Error(mismatch(expected, text));
    },
  };
}

export const BOOLEAN = scalar<boolean>({
  expected: "a boolean",
  type: Type.boolean,
  is: (value) => typeof value === "boolean",
  write: (value) => (value ? "\x01" : "\0"),
  decode: ({ type, content }) => (type === Type.boolean ? content !== "\0" : undefined),
});

function decodeInteger(value: Value): number | undefined {
  const reader = new WireReader(value.content);
  const n = value.type === Type.integer ? reader.number() : value.type === Type.double ? reader.double() : undefined;
  if (n === undefined || Number.isSafeInteger(n)) return n;
  if (value.type === Type.double) return undefined;
  throw new Error(`${numberIn(value)} is too large for a number; declare it as p.int64()`);
}

const INTEGER_PARTS = { type: Type.integer, write: varint, decode: decodeInteger };

export const INTEGER = scalar<number>({
  ...INTEGER_PARTS,
  expected: "a whole number below 2^53",
  is: Number.isSafeInteger,
});

export const RATING = scalar<number>({
  ...INTEGER_PARTS,
  meaning: Meaning.rating,
  expected: "a whole number from 0 to 100",
  is: (value) => Number.isInteger(value) && (value as number) >= 0 && (value as number) <= 100,
});

export const INT64 = scalar<bigint>({
  expected: "a bigint of 64 bits",
  type: Type.integer,
  is: (value) => typeof value === "bigint" && value === BigInt.asIntN(64, value),
  write: (value) => integerValue(value).content,
  decode: (value) => (value.type === Type.integer ? (numberIn(value) as bigint) : undefined),
  coerce: (operand) => (Number.isSafeInteger(operand) ? BigInt(operand as number) : operand),
});

export const FLOAT = scalar<number>({
  expected: "a number",
  type: Type.double,
  is: (value) => typeof value === "number",
  write: (value) => doubleValue(value).content,
  decode: (value) => (value.type === Type.double ? new WireReader(value.content).double() : decodeInteger(value)),
});

const isWithin = (degrees: unknown, limit: number): boolean =>
  typeof degrees === "number" && Math.abs(degrees) <= limit;

export const isGeoPoint = (value: unknown): boolean =>
  isRecord(value) && isWithin(value.latitude, 90) && isWithin(value.longitude, 180) && Object.keys(value).length === 2;

export const GEO_POINT = scalar<GeoPoint>({
  expected: "{ latitude, longitude } in degrees",
  type: Type.geoPoint,
  copy: ({ latitude, longitude }) => ({ latitude, longitude }),
  is: isGeoPoint,
  write: ({ latitude, longitude }) => joinGeoPoint(latitude, longitude),
  decode: ({ type, content }) => {
    if (type !== Type.geoPoint) return undefined;
    const [latitude, longitude] = splitGeoPoint(content);
    return { latitude, longitude };
  },
});

/** In the order of their stored names. */
const USER_FIELDS = { authDomain: "auth_domain", email: "email", userId: "user_id" } as const;
const USER_NAMES = Object.entries(USER_FIELDS) as [keyof UserAccount, string][];

export const USER: Codec<UserAccount> = scalar<UserAccount>({
  expected: "{ email, authDomain, userId? }",
  type: Type.entity,
  meaning: Meaning.user,
  is: (value) =>
    isRecord(value) && [value.email, value.authDomain, value.userId ?? ""].every((part) => !STRING.fault(part, false)),
  write: (user) =>
    joinEntity(
      undefined,
      USER_NAMES.flatMap(([field, name]) => {
        const text = user[field];
        return typeof text === "string" ? { name, value: joinValue(STRING.encode(text, false)) } : [];
      }),
    ),
  decode: ({ type, content }) => {
    const stored = new Map(type === Type.entity ? splitEntity(content).properties.map((p) => [p.name, p.value]) : []);
    const [authDomain, email, userId] = USER_NAMES.map(([, name]) => STRING.decode(splitValue(stored.get(name) ?? "")));
    if (email === undefined || authDomain === undefined) return undefined;
    return userId === undefined ? { email, authDomain } : { email, authDomain, userId };
  },
  copy: (user): UserAccount => USER.decode(USER.encode(user, false))!,
  keeps: () => false,
});

export function keyCodec(kind?: string): Codec<Key> {
  const expected = kind === undefined ? "a key" : `a key of ${kind}`;
  const is = (value: unknown): boolean => value instanceof Key && (kind === undefined || value.kind === kind);
  return scalar({
    expected,
    type: Type.key,
    is,
    write: encodeKey,
    decode: ({ type, content }) => {
      const key = type === Type.key ? decodeKey(content) : undefined;
      if (key && !is(key)) throw new Error(mismatch(expected, key));
      return key;
    },
  });
}

export const KEY = keyCodec();
