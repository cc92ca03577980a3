import type { Value } from "../../data/value.js";
import { describe } from "../key.js";

/** How one type of JavaScript value is stored. Nulls and lists are the field's concern. */
export interface Codec<T = unknown> {
  /** Completes "expected ...". */
  readonly expected: string;
  /** What is wrong with a value, or nothing. */
  fault(value: unknown, indexed: boolean): string | undefined;
  /** Requires a value without fault. */
  encode(value: T, indexed: boolean): Value;
  /** Nothing if the stored value is of another type. Throws if it is of this type, but cannot be given. */
  decode(value: Value): T | undefined;
  /** Whether encoding what `decode` gave would surely give this type, content and meaning again. */
  isExact(value: Value): boolean;
  /** The value as a read would give it, sharing nothing with this one. Absent if that is the value itself. */
  copy?(value: T): T;
  /** `never` for text; `onRequest` if `indexed: "all"` passes it by. */
  readonly indexing?: "never" | "onRequest";
  /** The value for a moment in microseconds, if the type can tell the time. */
  readonly at?: (micros: number) => T;
  /** Turns what a filter may also be given into a value. */
  readonly coerce?: (operand: unknown) => unknown;
}

export function mismatch(expected: string, value: unknown): string {
  return `expected ${expected}, not ${describe(value)}`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** An object literal, of this realm or another. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
}
