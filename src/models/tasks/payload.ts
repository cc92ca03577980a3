// A payload is stored as JSON. What JSON lacks is an object with one member whose name begins with `$`, and a name of
// the user's that begins with `$` gets another. Tasks outlive the program that added them, so this is frozen.
import { types } from "node:util";
import { type Bytes, decodeUtf8, encodeUtf8 } from "../../protocol/bytes.js";
import { ValidationError } from "../errors.js";
import { describe, Key } from "../key.js";

const MAX_DEPTH = 100;

const DECODERS: Record<string, (content: never) => unknown> = {
  $undefined: () => undefined,
  $number: Number,
  $bigint: BigInt,
  $date: (text: string) => new Date(text),
  $key: (text: string) => Key.fromUrlsafe(text),
  $buffer: (text: string) => Buffer.from(text, "base64"),
  $bytes: (text: string) => new Uint8Array(Buffer.from(text, "base64")),
  $set: (elements: unknown[]) => new Set(elements.map(fromJson)),
  $map: (entries: unknown[]) => new Map(entries.map(fromJson) as [unknown, unknown][]),
};

/** Throws a ValidationError, about `subject`, for a value that would not come back as it is. */
export function encodePayload(subject: string, payload: unknown): Bytes {
  function toJson(value: unknown, path: readonly string[]): unknown {
    const refuse = (message: string): never => {
      throw new ValidationError(subject, [{ path: path.slice(0, 10).join("."), message }]);
    };
    const each = (elements: Iterable<unknown>): unknown[] =>
      Array.from(elements, (element, i) => toJson(element, [...path, String(i)]));
    if (path.length > MAX_DEPTH) refuse(`it holds itself, or is nested more than ${MAX_DEPTH} deep`);
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (value === undefined) return { $undefined: true };
    if (Object.is(value, -0)) return { $number: "-0" };
    if (typeof value === "number") return Number.isFinite(value) ? value : { $number: String(value) };
    if (typeof value === "bigint") return { $bigint: String(value) };
    if (value instanceof Key) return { $key: value.urlsafe() };
    if (Array.isArray(value)) return each(value);
    if (types.isDate(value)) return { $date: value.toJSON() ?? refuse("it is an invalid Date") };
    if (Buffer.isBuffer(value)) return { $buffer: value.toString("base64") };
    if (types.isUint8Array(value)) return { $bytes: Buffer.from(value).toString("base64") };
    if (types.isSet(value)) return { $set: each(value) };
    if (types.isMap(value)) return { $map: each(value) };
    // Under Jest, a plain object may come from another realm.
    if (typeof value !== "object" || Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) !== null) {
      refuse(`${describe(value)} cannot be stored; use plain data, keys, dates and bytes`);
    }
    return Object.fromEntries(
      Object.entries(value).map(([name, inner]) => [name.replace(/^\$/, "$$$$"), toJson(inner, [...path, name])]),
    );
  }
  return encodeUtf8(JSON.stringify(toJson(payload, [])));
}

export const decodePayload = (body: Bytes): unknown => fromJson(JSON.parse(decodeUtf8(body)));

function fromJson(json: unknown): unknown {
  if (Array.isArray(json)) return json.map(fromJson);
  if (typeof json !== "object" || json === null) return json;
  const entries = Object.entries(json);
  const [tag = "", content] = entries[0] ?? [];
  if (Object.hasOwn(DECODERS, tag)) return DECODERS[tag]!(content as never);
  return Object.fromEntries(entries.map(([name, inner]) => [name.replace(/^\$/, ""), fromJson(inner)]));
}
