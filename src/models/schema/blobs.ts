// Codecs of the types that can be long, and so can be compressed: text, bytes and JSON.
import { isUint8Array } from "node:util/types";
import { Type } from "../../data/value.js";
import { type Bytes, encodeUtf8, toBytes } from "../../protocol/bytes.js";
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
  /** As `read(write(value))`. Absent if that is the value itself. */
  readonly copy?: (value: T) => T;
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
    copy: format.copy,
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
  read(content) {
    // A small Buffer would be a view of memory that other Buffers share.
    const bytes = new Uint8Array(content.length);
    Buffer.from(bytes.buffer).write(content, "latin1");
    return bytes;
  },
  copy: (value) => new Uint8Array(value),
  isExact: true,
};

/** Refuses what `JSON.stringify` would change without a word. */
function checkJson(value: unknown): void {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  if (Array.isArray(value)) for (const element of value) checkJson(element);
  else if (!isPlainObject(value)) throw new Error(mismatch("only what JSON can hold", value));
  else for (const inner of Object.values(value)) if (inner !== undefined) checkJson(inner);
}

const NOT_ASCII = /[^\0-\x7f]/g;
const ESCAPE_LENGTH = "\\u00e9".length;

/** Cloud NDB decodes JSON as ASCII. */
function escapeNonAscii(json: string): Bytes {
  return json.replace(NOT_ASCII, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const JSON_FORMAT: Format<unknown> = {
  expected: "JSON",
  type: Type.blob,
  measure(value) {
    try {
      // It comes first, since it stops at a value that holds itself.
      const json = JSON.stringify(value);
      checkJson(value);
      return json.length + (ESCAPE_LENGTH - 1) * (json.match(NOT_ASCII)?.length ?? 0);
    } catch (error) {
      return messageOf(error).split("\n")[0]!;
    }
  },
  write: (value) => escapeNonAscii(JSON.stringify(value)),
  read: (content) => JSON.parse(decodeText(content)) as unknown,
  copy: (value) => JSON.parse(JSON.stringify(value)) as unknown,
  isExact: false,
};

export const textCodec = (compressed: boolean): Codec<string> => codecOf(TEXT, compressed, "never");
export const bytesCodec = (compressed: boolean): Codec<Uint8Array> => codecOf(BINARY, compressed, "onRequest");
export const jsonCodec = (compressed: boolean): Codec => codecOf(JSON_FORMAT, compressed, "never");
