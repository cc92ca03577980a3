// Codecs of instants, days and times of day. All three are stored as timestamps in UTC.
import { isDate } from "node:util/types";
import { isValidTimestamp, joinTimestamp, splitTimestamp, type Timestamp } from "../../data/time.js";
import { numberIn, Type, type Value } from "../../data/value.js";
import type { Codec } from "./codec.js";
import { scalar } from "./scalars.js";

const DAY_SECONDS = 86_400;
const TIME_OF_DAY = /^([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,6}))?)?$/;

function fromMillis(ms: number): Timestamp {
  const seconds = Math.floor(ms / 1000);
  return { seconds, nanos: (ms - seconds * 1000) * 1e6 };
}

/** A projection gives microseconds as an integer, and so does App Engine for a year out of range. */
function timestampIn(value: Value): Timestamp | undefined {
  if (value.type === Type.timestamp) return splitTimestamp(value.content);
  if (value.type !== Type.integer || value.meaning === 0) return undefined;
  const micros = numberIn(value) as bigint;
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  return { seconds: Number((micros - fraction) / 1_000_000n), nanos: Number(fraction) * 1000 };
}

function decoder<T>(convert: (timestamp: Timestamp) => T): (value: Value) => T | undefined {
  return (value) => {
    const timestamp = timestampIn(value);
    return timestamp && convert(timestamp);
  };
}

const toDate = ({ seconds, nanos }: Timestamp): Date => new Date(seconds * 1000 + Math.floor(nanos / 1e6));
const toDay = (date: Date): string => date.toISOString().slice(0, -14);
const atMicros = (micros: number): Date => new Date(Math.floor(micros / 1000));

function toTimeOfDay({ seconds, nanos }: Timestamp): string {
  const fraction = nanos === 0 ? "" : `.${String(Math.floor(nanos / 1000)).padStart(6, "0")}`;
  return new Date(seconds * 1000).toISOString().slice(-13, -5) + fraction;
}

export const TIMESTAMP = scalar<Date>({
  expected: "a Date in the years 1 to 9999",
  type: Type.timestamp,
  is: (value) => isDate(value) && isValidTimestamp(fromMillis(value.getTime())),
  write: (date) => joinTimestamp(fromMillis(date.getTime())),
  decode: decoder(toDate),
  keeps: (content) => splitTimestamp(content).nanos % 1e6 === 0,
  copy: (date) => new Date(date.getTime()),
  at: atMicros,
});

export const DATE = scalar<string>({
  expected: 'a date such as "2024-01-31"',
  type: Type.timestamp,
  is: (value) =>
    typeof value === "string" && !TIMESTAMP.fault(new Date(value), false) && toDay(new Date(value)) === value,
  write: (day) => joinTimestamp(fromMillis(Date.parse(day))),
  decode: decoder((timestamp) => toDay(toDate(timestamp))),
  keeps: (content) => {
    const { seconds, nanos } = splitTimestamp(content);
    return nanos === 0 && seconds % DAY_SECONDS === 0;
  },
  at: (micros) => toDay(atMicros(micros)),
  coerce: (operand) => (isDate(operand) && operand.getTime() % (DAY_SECONDS * 1000) === 0 ? toDay(operand) : operand),
});

export const TIME: Codec<string> = scalar<string>({
  expected: 'a time such as "09:30:20"',
  type: Type.timestamp,
  is: (value) => typeof value === "string" && TIME_OF_DAY.test(value),
  write: (time) => {
    const [, hours, minutes, seconds = "0", fraction = ""] = TIME_OF_DAY.exec(time)!;
    return joinTimestamp({
      seconds: Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds),
      nanos: Number(fraction.padEnd(9, "0")),
    });
  },
  decode: decoder(toTimeOfDay),
  copy: (time) => TIME.decode(TIME.encode(time, false))!,
  keeps: (content) => Math.floor(splitTimestamp(content).seconds / DAY_SECONDS) === 0,
  at: (micros) => toTimeOfDay({ seconds: Math.floor(micros / 1e6), nanos: (micros % 1e6) * 1000 }),
  coerce: (operand) =>
    isDate(operand) && toDay(operand) === "1970-01-01" ? toTimeOfDay(fromMillis(+operand)) : operand,
});
