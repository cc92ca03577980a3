// Proto3 JSON to and from encoded messages. JavaScript's JSON loses large integers and the sign of zero; both are kept here.
import {
  type DescMessage,
  fromBinary,
  fromJsonString,
  type JsonValue,
  type Registry,
  toBinary,
  toJson,
} from "@bufbuild/protobuf";
import { type Bytes, encodeUtf8, toBuffer } from "./bytes.js";
import { invalidArgument, messageOf } from "./status.js";

export interface JsonSchema {
  readonly input: DescMessage;
  readonly output: DescMessage;
  /** The types that `Any` fields may hold. */
  readonly registry?: Registry;
}

/** An entity in an array is 4 messages deep. This leaves room for 20 such levels, so that the engine judges that limit. */
const MAX_DEPTH = 200;

/** An int64 field given as a bare number that a double may not hold. Inside a string, the quotes would be escaped. */
const LONG_INTEGER = /([{,]\s*"(?:id|integer_?value|base_?version|up_?to)"\s*:\s*)(-?[1-9]\d{15,18})(?=\s*[,}])/gi;

/** A timestamp late in its month. The library would take February 30 for a day in March. */
const LATE_DATE = /[{,]\s*"(?:timestamp_?value|read_?time|update_?time)"\s*:\s*"(\d{4}-\d\d-(?:29|30|31))T/gi;

const NEGATIVE_ZERO: Bytes = "\0\0\0\0\0\0\0\x80";
/** Stands in for -0 while printing. No string in a message holds a lone surrogate. */
const PLACEHOLDER = "\ud800";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** An empty body is an empty message. Throws INVALID_ARGUMENT. */
export function readJson({ input, registry }: JsonSchema, body: Uint8Array): Uint8Array {
  try {
    const text = utf8.decode(body).replace(LONG_INTEGER, '$1"$2"');
    for (const [, date = ""] of text.matchAll(LATE_DATE)) {
      if (!new Date(date).toJSON()?.startsWith(date)) throw new Error(`The date ${date} does not exist.`);
    }
    // Google's Node client sends `""` for a message whose fields are all in the URL.
    const json = text.trim().replace(/^""$/, "") || "{}";
    return toBinary(input, fromJsonString(input, json, { registry, recursionLimit: MAX_DEPTH }));
  } catch (error) {
    const cause = messageOf(error).endsWith(`maximum recursion depth of ${MAX_DEPTH} reached`)
      ? `It is nested more than ${MAX_DEPTH} messages deep; entities may be nested 20 deep.`
      : messageOf(error);
    throw invalidArgument(`Invalid JSON payload received. ${cause}`);
  }
}

export function writeJson({ output, registry }: JsonSchema, message: Bytes): Bytes {
  const json = toJson(output, fromBinary(output, toBuffer(message), { recursionLimit: MAX_DEPTH }), { registry });
  return encodeUtf8(message.includes(NEGATIVE_ZERO) ? stringifyExactly(json) : JSON.stringify(json));
}

/** Keeps the sign of zero, at some cost in speed. */
export function stringifyExactly(json: JsonValue): string {
  const text = JSON.stringify(json, (_, value: unknown) => (Object.is(value, -0) ? PLACEHOLDER : value));
  return text.replaceAll(JSON.stringify(PLACEHOLDER), "-0.0");
}
