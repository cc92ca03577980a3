// Codecs of the types that can be long, and so can be compressed: text, bytes and JSON.
import { isUint8Array } from "node:util/types";
import { Type } from "../../data/value.js";
import { type Bytes, encodeUtf8, toBuffer, toBytes } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import { type Codec, isPlainObject, mismatch } from "./codec.js";
import { compressedValue, contentOf, MAX_INFLATED_BYTES } from "./compression.js";
import { decodeText, sizeFault, textFault } from "./scalars.js";

interface Format<T> {
  readonly expected: string;
  /** The type when it is not compressed. */
  readonly type: number;
  /** The size of a value in bytes, or what is wrong with it. */
  measure(value: unknown): number | string;
  write(value: T): Bytes;
  read(content: Bytes): T;
  /** Whether `write(read(content))` is always `content`. */
  readonly isExact: boolean;
}

function codecOf<T>(format: Format<T>, compressed: boolean, indexing: Codec["indexing"]): Codec<T> {
  return {
    expected: format.expected,
    indexing: compressed ? "never" : indexing,
    fault(value, indexed) {
      const size = format.measure(value);
      if (typeof size === "string") return size;
      if (!compressed) return sizeFault(size, indexed);
      return size > MAX_INFLATED_BYTES
        ? `it has ${size} bytes, and ${MAX_INFLATED_BYTES} can be compressed`
        : undefined;
    },
    encode(value, indexed) {
      const content = format.write(value);
      return compressed ? compressedValue(content) : { type: format.type, content, meaning: 0, excluded: !indexed };
    },
    decode(value) {
      const content = contentOf(value, compressed);
      return content === undefined ? undefined : format.read(content);
    },
    copy: (value) => (typeof value === "object" ? format.read(format.write(value)) : value),
    isExact: ({ type, meaning }) => format.isExact && !compressed && type === format.type && meaning === 0,
  };
}

const TEXT: Format<string> = {
  expected: "a string",
  type: Type.string,
  measure: (value) =>
    typeof value === "string" ? (textFault(value) ?? Buffer.byteLength(value)) : mismatch(TEXT.expected, value),
  write: encodeUtf8,
  read: decodeText,
  isExact: true,
};

const BINARY: Format<Uint8Array> = {
  expected: "a Uint8Array",
  type: Type.blob,
  measure: (value) => (isUint8Array(value) ? value.length : mismatch(BINARY.expected, value)),
  write: toBytes,
  // A Buffer this small would be a view of memory that other Buffers share.
  read: (content) => new Uint8Array(toBuffer(content)),
  isExact: true,
};

/** Refuses what `JSON.stringify` would change without a word. */
function strictly(this: Record<string, unknown>, name: string, converted: unknown): unknown {
  const value = this[name];
  const isJson =
    typeof value === "object"
      ? value === null || Array.isArray(value) || isPlainObject(value)
      : typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  if (isJson || (value === undefined && !Array.isArray(this))) return converted;
  throw new Error(mismatch("only what JSON can hold", value));
}

/** Cloud NDB decodes JSON as ASCII. */
function escapeNonAscii(json: string): Bytes {
  return json.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const JSON_FORMAT: Format<unknown> = {
  expected: "JSON",
  type: Type.blob,
  measure(value) {
    try {
      return escapeNonAscii(JSON.stringify(value, strictly)).length;
    } catch (error) {
      return messageOf(error).split("\n")[0]!;
    }
  },
  write: (value) => escapeNonAscii(JSON.stringify(value)),
  read: (content) => JSON.parse(decodeText(content)) as unknown,
  isExact: false,
};

export const textCodec = (compressed: boolean): Codec<string> => codecOf(TEXT, compressed, "never");
export const bytesCodec = (compressed: boolean): Codec<Uint8Array> => codecOf(BINARY, compressed, "onRequest");
export const jsonCodec = (compressed: boolean): Codec => codecOf(JSON_FORMAT, compressed, "never");
