// Times are microseconds since 1970: a number for the server's own, and a bigint for a property's, which may not fit.
import type { Bytes } from "../protocol/bytes.js";
import { invalidArgument } from "../protocol/status.js";
import { varintField, varintTag, WireReader } from "../protocol/wire.js";

const SECONDS = varintTag(1);
const NANOS = varintTag(2);

/** The years 1 to 9999. */
const MIN_SECONDS = -62_135_596_800;
const MAX_SECONDS = 253_402_300_799;

export interface Timestamp {
  readonly seconds: number;
  readonly nanos: number;
}

export function splitTimestamp(wire: Bytes): Timestamp {
  let seconds = 0;
  let nanos = 0;
  const reader = new WireReader(wire);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === SECONDS) seconds = reader.number();
    else if (tag === NANOS) nanos = reader.varint() | 0;
    else reader.skip(tag);
  }
  return { seconds, nanos };
}

/** Rounds down to a microsecond. */
export function joinTimestamp({ seconds, nanos }: Timestamp): Bytes {
  const rounded = nanos - (nanos % 1000);
  return (seconds === 0 ? "" : varintField(SECONDS, seconds)) + (rounded === 0 ? "" : varintField(NANOS, rounded));
}

export function isValidTimestamp({ seconds, nanos }: Timestamp): boolean {
  return seconds >= MIN_SECONDS && seconds <= MAX_SECONDS && nanos >= 0 && nanos < 1e9;
}

export function microsOf({ seconds, nanos }: Timestamp): bigint {
  return BigInt(seconds) * 1_000_000n + BigInt(Math.floor(nanos / 1000));
}

/** The inverse of `microsOf`. */
export function timestampOf(micros: bigint): Timestamp {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  return { seconds: Number((micros - fraction) / 1_000_000n), nanos: Number(fraction) * 1000 };
}

export function fitsTimestamp(micros: bigint): boolean {
  return micros >= BigInt(MIN_SECONDS) * 1_000_000n && micros < BigInt(MAX_SECONDS + 1) * 1_000_000n;
}

/** One of the server's times, as a request gives it. `subject` begins the message. */
export function readTime({ seconds, nanos }: { seconds: bigint; nanos: number }, subject: string): number {
  if (nanos % 1000 !== 0) throw invalidArgument(`${subject} cannot have more than microseconds precision.`);
  return Number(seconds) * 1e6 + nanos / 1000;
}

/** The encoded Timestamp of one of the server's times. */
export function writeTime(micros: number): Bytes {
  const seconds = Math.floor(micros / 1e6);
  return joinTimestamp({ seconds, nanos: (micros - seconds * 1e6) * 1000 });
}
