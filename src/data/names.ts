import { decodeUtf8, isUtf8, type Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { MAX_SHORT_BYTES } from "./limits.js";

/** The name under which a key can be filtered, sorted and projected. */
export const KEY_PROPERTY = "__key__";

export function isReserved(name: string): boolean {
  return name.length >= 4 && name.startsWith("__") && name.endsWith("__");
}

/** Checks a kind, a key's name or a property's name. `what` begins the message. */
export function checkName(name: Bytes, what: string, mayBeReserved: boolean): void {
  if (name === "") throw invalidArgument(`The ${what} is the empty string.`);
  if (name.length > MAX_SHORT_BYTES) throw invalidArgument(`The ${what} is longer than ${MAX_SHORT_BYTES} bytes.`);
  if (!isUtf8(name)) throw invalidArgument(`The ${what} is not valid UTF-8.`);
  if (!mayBeReserved && isReserved(name)) throw invalidArgument(`The ${what} "${decodeUtf8(name)}" is reserved.`);
}

/** Quotes a user's text for a message, cutting it short if it is long. */
export function quote(text: string): string {
  return `"${text.length > 200 ? `${text.slice(0, 200)}...` : text}"`;
}
