// Numbers to and from text, with nothing rounded. Each reader throws an error that says what is wrong.
import { showDouble } from "../../src/protocol/words.js";
import type { Double } from "../../src/server/console/api.js";

export function readInteger(text: string): string {
  if (!/^[+-]?\d{1,40}$/.test(text.trim())) throw new Error("An integer is a row of digits, such as -42.");
  const integer = BigInt(text);
  if (BigInt.asIntN(64, integer) !== integer) throw new Error("An integer must fit in 64 bits.");
  return String(integer);
}

/** Always with a point or an exponent, since 4.0 does not equal 4. */
export const formatDouble = (double: Double = 0): string => showDouble(Number(double));

export function readDouble(untrimmed: string): Double {
  const text = untrimmed.trim();
  if (/^(?:NaN|-?Infinity)$/.test(text)) return text;
  if (!/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) {
    throw new Error("A double is a number such as 1.5 or 2e-3, or NaN or Infinity.");
  }
  const n = Number(text);
  if (!Number.isFinite(n)) throw new Error("That is too large for a double.");
  return Object.is(n, -0) ? "-0" : n;
}
