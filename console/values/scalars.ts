// The types of value, and the text that stands for each simple one. Reading what `format` gives loses nothing.
import type { Value } from "../../src/server/console/api.js";
import type { Partition } from "../lib/datastore.js";
import { formatKey, readKey } from "./key-text.js";
import { formatDouble, readDouble, readInteger } from "./numbers.js";

export const VECTOR_MEANING = 31;

interface Scalar {
  readonly field: keyof Value;
  /** What a new value starts as. */
  readonly initial: () => string;
  readonly example?: string;
  format(value: Value, home: Partition): string;
  /** Throws an error that says what is wrong. */
  read(text: string, home: Partition): Value;
}

const SCALAR_TABLE = {
  string: {
    field: "stringValue",
    initial: () => "",
    format: ({ stringValue }) => stringValue!,
    read: (stringValue) => ({ stringValue }),
  },
  integer: {
    field: "integerValue",
    initial: () => "0",
    example: "42",
    format: ({ integerValue }) => integerValue!,
    read: (text) => ({ integerValue: readInteger(text) }),
  },
  double: {
    field: "doubleValue",
    initial: () => "0.0",
    example: "1.5",
    format: ({ doubleValue }) => formatDouble(doubleValue),
    read: (text) => ({ doubleValue: readDouble(text) }),
  },
  boolean: {
    field: "booleanValue",
    initial: () => "false",
    format: ({ booleanValue }) => String(booleanValue),
    read(text) {
      if (text !== "true" && text !== "false") throw new Error("A boolean is true or false.");
      return { booleanValue: text === "true" };
    },
  },
  timestamp: {
    field: "timestampValue",
    initial: () => new Date().toISOString(),
    example: "2025-01-31T09:30:00Z",
    format: ({ timestampValue }) => timestampValue!,
    read: (text) => ({ timestampValue: readTimestamp(text) }),
  },
  key: {
    field: "keyValue",
    initial: () => "",
    example: "KEY(Kind, 'name')",
    format: ({ keyValue }, home) => formatKey(keyValue!, home),
    read: (text, home) => ({ keyValue: readKey(text, home) }),
  },
  geopoint: {
    field: "geoPointValue",
    initial: () => "0.0, 0.0",
    example: "35.01, 135.77",
    format: ({ geoPointValue }) => [geoPointValue!.latitude, geoPointValue!.longitude].map(formatDouble).join(", "),
    read(text) {
      const parts = text.split(",");
      if (parts.length !== 2) throw new Error("A geopoint is a latitude, a comma and a longitude.");
      const [latitude, longitude] = parts.map(readDouble);
      return { geoPointValue: { latitude, longitude } };
    },
  },
  blob: {
    field: "blobValue",
    initial: () => "",
    example: "Base64",
    format: ({ blobValue }) => blobValue!,
    read: (text) => ({ blobValue: readBase64(text) }),
  },
  null: { field: "nullValue", initial: () => "", format: () => "", read: () => ({ nullValue: null }) },
} satisfies Record<string, Scalar>;

export type ScalarType = keyof typeof SCALAR_TABLE;
export type ValueType = ScalarType | "array" | "vector" | "entity";

export const SCALARS: Readonly<Record<ScalarType, Scalar>> = SCALAR_TABLE;
export const SCALAR_TYPES = Object.keys(SCALARS) as ScalarType[];
export const isScalar = (type: string): type is ScalarType => Object.hasOwn(SCALARS, type);

export function typeOf(value: Value): ValueType {
  if (value.arrayValue) return value.meaning === VECTOR_MEANING ? "vector" : "array";
  return SCALAR_TYPES.find((type) => SCALARS[type].field in value) ?? "entity";
}

/** Whether no index can hold any part of it. An array has no flag of its own. */
export function isUnindexed({ excludeFromIndexes, arrayValue }: Value): boolean {
  return excludeFromIndexes ?? (!!arrayValue?.values?.length && arrayValue.values.every(isUnindexed));
}

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.(\d+))?)?\s*(Z|[+-]\d\d:\d\d)?)?$/i;

/** A time without an offset is in UTC. */
function readTimestamp(text: string): string {
  const [, date, minute = "00:00", second = ":00", fraction = "", offset = "Z"] = TIMESTAMP.exec(text.trim()) ?? [];
  if (!date) throw new Error("Write a timestamp as 2025-01-31T09:30:00.000001Z, or just its date.");
  if (/[1-9]/.test(fraction.slice(6))) throw new Error("A timestamp holds microseconds at most.");
  const local = `${date}T${minute}${second}`;
  if (!new Date(`${local}Z`).toJSON()?.startsWith(local.slice(0, 19))) throw new Error("There is no such time.");
  return local + offset.toUpperCase();
}

function readBase64(text: string): string {
  const base64 = text.replace(/\s+/g, "");
  const digits = base64.replace(/={1,2}$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) throw new Error("That is not Base64.");
  return base64;
}

const MEANINGS: Readonly<Record<number, string>> = {
  1: "category",
  2: "link",
  3: "title",
  4: "content",
  5: "summary",
  6: "author",
  7: "microseconds",
  8: "email",
  10: "IM",
  11: "phone",
  12: "address",
  13: "rating",
  15: "text",
  16: "byte string",
  17: "blob key",
  20: "user",
  22: "zlib",
  23: "point",
};

export const describeMeaning = (meaning: number): string => `meaning ${meaning}: ${MEANINGS[meaning] ?? "unknown"}`;
