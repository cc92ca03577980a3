// Dates and times as GQL writes them. Each function gives undefined for one that is malformed or does not exist.
import { create } from "@bufbuild/protobuf";
import { TimestampSchema, type Timestamp } from "@bufbuild/protobuf/wkt";

const RFC_3339 = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d{1,6}))?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))$/i;

/** App Engine's casts: the form of a single string, how many integers may stand for it, and the fields before them. */
const CASTS = {
  DATETIME: { text: /^(\d{4})-(\d\d?)-(\d\d?) (\d\d?):(\d\d?):(\d\d?)$/, least: 3, most: 7, implied: [] },
  DATE: { text: /^(\d{4})-(\d\d?)-(\d\d?)$/, least: 3, most: 3, implied: [] },
  TIME: { text: /^(\d\d?):(\d\d?):(\d\d?)$/, least: 1, most: 4, implied: [1970, 1, 1] },
};

export type TimeCast = keyof typeof CASTS;

/** RFC 3339 as Cloud GQL narrows it: microseconds at most, no leap second, and UTC only as `Z`. */
export function parseRfc3339(text: string): Timestamp | undefined {
  const match = RFC_3339.exec(text);
  if (!match) return undefined;
  const [fraction = "", sign, hours, minutes] = match.slice(7);
  const offset = sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) : 0;
  if (sign && offset === 0) return undefined;
  return timestampOf([...match.slice(1, 7), fraction.padEnd(6, "0")].map(Number), offset);
}

/** One of App Engine's casts, in UTC. */
export function castTime(cast: TimeCast, input: string | readonly number[]): Timestamp | undefined {
  const { text, least, most, implied } = CASTS[cast];
  const fields = typeof input === "string" ? text.exec(input)?.slice(1).map(Number) : input;
  return fields && fields.length >= least && fields.length <= most
    ? timestampOf([...implied, ...fields], 0)
    : undefined;
}

function timestampOf(fields: readonly number[], offsetMinutes: number): Timestamp | undefined {
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, microsecond = 0] = fields;
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  date.setUTCHours(hour, minute, second);
  // Date carries a field that is out of range into the next, so the fields read back the same only if none is.
  const readBack = date.toJSON()?.split(/\D/, 6).map(Number);
  if (readBack?.join() !== [year, month, day, hour, minute, second].join()) return undefined;
  if (year < 1 || !(microsecond >= 0 && microsecond < 1e6)) return undefined;

  date.setUTCMinutes(minute - offsetMinutes);
  if (date.getUTCFullYear() < 1 || date.getUTCFullYear() > 9999) return undefined;
  return create(TimestampSchema, { seconds: BigInt(date.getTime() / 1000), nanos: microsecond * 1000 });
}
