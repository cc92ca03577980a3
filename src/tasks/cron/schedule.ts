// App Engine's schedules. Times here are milliseconds.
import { DAY, type Zone } from "./zone.js";

/** The first run after an instant. */
export type Schedule = (after: number) => number;

const MINUTE = 60_000;
const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const MONTHS = "january february march april may june july august september october november december".split(" ");
const ORDINALS = ["first", "second", "third", "fourth", "fifth"];
const SHORT_ORDINALS = ["1st", "2nd", "3rd", "4th", "5th"];
const LONGEST_MONTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

const TIME = String.raw`(?:[01]?\d|2[0-3]):[0-5]\d`;
const INTERVAL = new RegExp(
  String.raw`^every (?<count>[1-9]\d{0,5}) ?(?<unit>hours?|mins?|minutes?)` +
    `(?: from (?<from>${TIME}) to (?<to>${TIME})| (?<synchronized>synchronized))?$`,
);
const DAYS = new RegExp(
  String.raw`^(?:(?<weeks>[a-z\d,]+) (?<weekdays>(?!of\b)[a-z,]+)|(?<dates>[\d,]+)(?= of ))` +
    `(?: of (?<months>[a-z,]+))?(?: (?<time>${TIME}))?$`,
);

/** Nothing if the text is not understood, or names a day that never comes. */
export function parseSchedule(text: string, zone: Zone): Schedule | undefined {
  const tidy = text.toLowerCase().replace(/\s+/g, " ").replace(/ ?, ?/g, ",");
  const interval = INTERVAL.exec(tidy)?.groups;
  if (interval) return atIntervals(interval, zone);
  const days = DAYS.exec(tidy)?.groups;
  return days && onDays(days, zone);
}

type Parts = Readonly<Record<string, string | undefined>>;

function atIntervals({ count, unit, from, to, synchronized }: Parts, zone: Zone): Schedule | undefined {
  const step = Number(count) * (unit!.startsWith("h") ? 60 : 1) * MINUTE;
  const nextStep = (start: number, after: number): number => start + (Math.floor((after - start) / step) + 1) * step;
  // Counting from 1970 gives every server the same runs.
  if (!from && !synchronized) return (after) => nextStep(0, after);
  if (synchronized && DAY % step !== 0) return undefined;
  const [opens, closes] = [timeOfDay(from ?? "0:00"), timeOfDay(to ?? "23:59")];
  return (after) => {
    // A window may have opened the day before.
    for (let day = dayOf(after, zone) - DAY; ; day += DAY) {
      const start = zone.instantOf(day + opens);
      const run = after < start ? start : nextStep(start, after);
      if (run <= Math.max(start, zone.instantOf(day + closes + (closes > opens ? 0 : DAY)))) return run;
    }
  };
}

function onDays(parts: Parts, zone: Zone): Schedule | undefined {
  const { weeks = "every", weekdays = "day", dates, months = "month", time = "0:00" } = parts;
  const all = (names: readonly unknown[]): number[] => names.map((_, i) => i);
  const indexes = (list: string, names: readonly string[]): number[] =>
    list.split(",").map((word) => names.findIndex((name) => word === name || word === name.slice(0, 3)));
  const inWeeks = weeks === "every" ? all(ORDINALS) : weeks.split(",").map(ordinalOf);
  const onWeekdays = weekdays === "day" ? all(WEEKDAYS) : indexes(weekdays, WEEKDAYS);
  const inMonths = months === "month" ? all(MONTHS) : indexes(months, MONTHS);
  const onDates = dates?.split(",").map(Number);
  if ([...inWeeks, ...onWeekdays, ...inMonths].includes(-1) || (weekdays === "day" && weeks !== "every"))
    return undefined;
  if (onDates?.some((date) => date < 1 || inMonths.every((month) => date > LONGEST_MONTHS[month]!))) return undefined;

  const matches = (date: Date): boolean =>
    inMonths.includes(date.getUTCMonth()) &&
    onWeekdays.includes(date.getUTCDay()) &&
    inWeeks.includes(Math.floor((date.getUTCDate() - 1) / 7)) &&
    (onDates?.includes(date.getUTCDate()) ?? true);
  return (after) => {
    for (let day = dayOf(after, zone) - DAY; ; day += DAY) {
      const run = matches(new Date(day)) ? zone.instantOf(day + timeOfDay(time)) : -Infinity;
      if (run > after) return run;
    }
  };
}

const ordinalOf = (word: string): number => Math.max(ORDINALS.indexOf(word), SHORT_ORDINALS.indexOf(word));

/** The wall time at which the instant's day began. */
const dayOf = (instant: number, zone: Zone): number => Math.floor(zone.wallTimeAt(instant) / DAY) * DAY;

function timeOfDay(time: string): number {
  const [hours, minutes] = time.split(":").map(Number);
  return (hours! * 60 + minutes!) * MINUTE;
}
