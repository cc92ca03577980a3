import { isUtf8 as isUtf8Buffer } from "node:buffer";

/**
 * Bytes held in a string, one code unit (0 to 255) each. Unlike a Buffer, such a string slices, joins, compares
 * and serves as a Map key at almost no cost, and `<` on two of them is the order of their bytes.
 */
export type Bytes = string;

const NOT_ASCII = /[^\0-\x7f]/;

export function toBytes(array: Uint8Array): Bytes {
  const buffer = array instanceof Buffer ? array : Buffer.from(array.buffer, array.byteOffset, array.byteLength);
  return buffer.toString("latin1");
}

export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(bytes, "latin1");
}

/** A flat copy. A slice keeps alive all that it was cut from, and a joined string each of its parts. */
export function detach(bytes: Bytes): Bytes {
  return `${bytes} `.slice(0, -1);
}

export function encodeUtf8(text: string): Bytes {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString("latin1") : text;
}

export function decodeUtf8(bytes: Bytes): string {
  return NOT_ASCII.test(bytes) ? toBuffer(bytes).toString() : bytes;
}

export function isUtf8(bytes: Bytes): boolean {
  return !NOT_ASCII.test(bytes) || isUtf8Buffer(toBuffer(bytes));
}

export function compareBytes(a: Bytes, b: Bytes): number {
  return a < b ? -1 : a === b ? 0 : 1;
}
