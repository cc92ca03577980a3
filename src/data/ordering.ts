// The order-preserving encoding: bytes that sort as Datastore's values do. Index rows hold it, so it is frozen.
//
// A value is a tag, which ranks its class, and then its content:
//
//   null      A
//   integer   B, 8 bytes big-endian with the sign bit flipped (timestamps too, as microseconds)
//   boolean   C, 0 or 1
//   string    D, text (blobs too)
//   double    E, 8 bytes
//   geo point F, two doubles
//   user      G, email and domain as text
//   key       H, project, database and namespace as text, the path, 0x00
//
// Text ends in 0x01, and its bytes 0x00 to 0x02 are escaped as 0x02 0x02 to 0x02 0x04. A path is, for each element, the
// kind as text and then either 0x01 and an id or 0x02 and a name as text; so it is a prefix of its descendants' paths.
//
// No value is a prefix of another. Values can therefore be joined into rows, and a descending column is the value
// with each byte inverted.
import { toBuffer, toBytes, type Bytes } from "../protocol/bytes.js";

export const Rank = {
  null: "A",
  integer: "B",
  boolean: "C",
  string: "D",
  double: "E",
  geoPoint: "F",
  user: "G",
  key: "H",
} as const;

export const TEXT_END = "\x01";
export const ID_MARK = "\x01";
export const NAME_MARK = "\x02";
export const KEY_END = "\x00";

/** No value, inverted value or path begins with this byte, so `prefix + LAST` sorts after all that has the prefix. */
export const LAST = "\xff";
/** `row + NEXT` is the least string that sorts after `row`. */
export const NEXT = "\x00";

const SIGN_BIT = 0x80000000;
const NEEDS_ESCAPE = /[\0-\x02]/;
const scratch = new DataView(new ArrayBuffer(8));

export function encodeText(bytes: Bytes): Bytes {
  if (!NEEDS_ESCAPE.test(bytes)) return bytes + TEXT_END;
  return bytes.replace(/[\0-\x02]/g, (byte) => String.fromCharCode(2, byte.charCodeAt(0) + 2)) + TEXT_END;
}

/** The text that starts at `start`, and the offset after its end. */
export function decodeText(encoded: Bytes, start: number): [text: Bytes, end: number] {
  const end = encoded.indexOf(TEXT_END, start);
  const text = encoded.slice(start, end);
  if (!text.includes("\x02")) return [text, end + 1];
  return [text.replace(/\x02[\x02-\x04]/g, (pair) => String.fromCharCode(pair.charCodeAt(1) - 2)), end + 1];
}

function encodeWords(high: number, low: number): Bytes {
  // prettier-ignore
  return String.fromCharCode(
    high >>> 24, (high >>> 16) & 0xff, (high >>> 8) & 0xff, high & 0xff,
    low >>> 24, (low >>> 16) & 0xff, (low >>> 8) & 0xff, low & 0xff,
  );
}

function wordAt(bytes: Bytes, at: number): number {
  return (
    (bytes.charCodeAt(at) << 24) |
    (bytes.charCodeAt(at + 1) << 16) |
    (bytes.charCodeAt(at + 2) << 8) |
    bytes.charCodeAt(at + 3)
  );
}

/** Takes an int64 as the halves of its two's complement. */
export function encodeInt64(high: number, low: number): Bytes {
  return encodeWords(high ^ SIGN_BIT, low);
}

/** The signed upper and unsigned lower half of the int64 at `at`. */
export function decodeInt64(encoded: Bytes, at: number): [high: number, low: number] {
  return [wordAt(encoded, at) ^ SIGN_BIT, wordAt(encoded, at + 4) >>> 0];
}

/** Requires a safe integer. */
export function encodeInteger(n: number): Bytes {
  return encodeInt64(Math.floor(n / 2 ** 32), n);
}

/** Exact up to 2^53. */
export function decodeInteger(encoded: Bytes, at: number): number {
  const [high, low] = decodeInt64(encoded, at);
  return high * 2 ** 32 + low;
}

export function encodeBigInt(n: bigint): Bytes {
  scratch.setBigInt64(0, n);
  return encodeInt64(scratch.getInt32(0), scratch.getInt32(4));
}

export function decodeBigInt(encoded: Bytes, at: number): bigint {
  scratch.setInt32(0, wordAt(encoded, at) ^ SIGN_BIT);
  scratch.setInt32(4, wordAt(encoded, at + 4));
  return scratch.getBigInt64(0);
}

/** The two zeros are one value, and so are all NaNs, which sort last. */
export function encodeDouble(n: number): Bytes {
  if (Number.isNaN(n)) return encodeWords(0xfff80000, 0);
  scratch.setFloat64(0, n === 0 ? 0 : n);
  const high = scratch.getInt32(0);
  const low = scratch.getInt32(4);
  return high < 0 ? encodeWords(~high, ~low) : encodeWords(high ^ SIGN_BIT, low);
}

export function decodeDouble(encoded: Bytes, at: number): number {
  const high = wordAt(encoded, at);
  const low = wordAt(encoded, at + 4);
  scratch.setInt32(0, high < 0 ? high ^ SIGN_BIT : ~high);
  scratch.setInt32(4, high < 0 ? low : ~low);
  return scratch.getFloat64(0);
}

/** Turns an ascending column into a descending one, and back. */
export function invert(bytes: Bytes): Bytes {
  if (bytes.length > 64) return toBytes(toBuffer(bytes).map((byte) => ~byte));
  const codes = new Array<number>(bytes.length);
  for (let i = 0; i < bytes.length; i++) codes[i] = 0xff - bytes.charCodeAt(i);
  return String.fromCharCode(...codes);
}

/** The offset after the value that starts at `start`. It is past the end of `row` unless a whole value is there. */
export function endOfValue(row: Bytes, start: number, descending: boolean): number {
  const mask = descending ? 0xff : 0;
  switch (String.fromCharCode(row.charCodeAt(start) ^ mask)) {
    case Rank.null:
      return start + 1;
    case Rank.boolean:
      return start + 2;
    case Rank.integer:
    case Rank.double:
      return start + 9;
    case Rank.geoPoint:
      return start + 17;
    case Rank.string:
      return endOfTexts(row, start + 1, 1, mask);
    case Rank.user:
      return endOfTexts(row, start + 1, 2, mask);
    case Rank.key: {
      let at = endOfTexts(row, start + 1, 3, mask);
      while (at < row.length && row.charCodeAt(at) !== mask) at = endOfElement(row, at, mask);
      return at + 1;
    }
    default:
      return row.length + 1;
  }
}

/** The offset after the path element that starts at `start`. It is past the end unless a whole element is there. */
export function endOfElement(path: Bytes, start: number, mask = 0): number {
  const mark = endOfTexts(path, start, 1, mask);
  return (path.charCodeAt(mark) ^ mask) === ID_MARK.charCodeAt(0) ? mark + 9 : endOfTexts(path, mark + 1, 1, mask);
}

function endOfTexts(row: Bytes, start: number, count: number, mask: number): number {
  const end = mask === 0 ? TEXT_END : "\xfe";
  let at = start;
  for (let i = 0; i < count; i++) at = row.indexOf(end, at) + 1 || row.length + 1;
  return at;
}
