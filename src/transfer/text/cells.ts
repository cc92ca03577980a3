// The types that a flag can give a column. A cell that could be read in two ways is refused, never guessed at.
import { fitsTimestamp, joinTimestamp, timestampOf } from "../../data/time.js";
import { doubleValue, integerValue, plainValue, Type, type Value } from "../../data/value.js";
import { encodeUtf8 } from "../../protocol/bytes.js";

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));
const DOUBLE = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
const NOT_FINITE = new Map(
  Object.entries({ nan: NaN, inf: Infinity, infinity: Infinity, "-inf": -Infinity, "-infinity": -Infinity }),
);
const TIMESTAMP =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)? ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/;

export const stringValue = (text: string): Value => plainValue(Type.string, encodeUtf8(text));
export const booleanValue = (truth: boolean): Value => plainValue(Type.boolean, truth ? "\x01" : "\0");

/** Each gives nothing for text that is not of its type, and says what it expects. */
export const CELL_READERS = {
  int: {
    expected: "a whole number of 64 bits, in plain digits",
    read(text: string): Value | undefined {
      // Data frames write a column of integers with gaps as 7.0.
      const digits = /^([+-]?\d{1,30})(?:\.0)?$/.exec(text)?.[1];
      const integer = digits === undefined ? undefined : BigInt(digits);
      return integer !== undefined && BigInt.asIntN(64, integer) === integer ? integerValue(integer) : undefined;
    },
  },
  double: {
    expected: "a number such as 1234.5, or with --decimal-comma 1234,5",
    read(text: string): Value | undefined {
      const double = DOUBLE.test(text) ? Number(text) : NOT_FINITE.get(text.toLowerCase());
      return double === undefined ? undefined : doubleValue(double);
    },
  },
  bool: {
    expected: "true, false, yes, no, 1 or 0",
    read(text: string): Value | undefined {
      const truth = BOOLEANS.get(text.toLowerCase());
      return truth === undefined ? undefined : booleanValue(truth);
    },
  },
  timestamp: {
    expected: "a date or time such as 2024-01-31 or 2024-01-31T09:30:00Z",
    read(text: string): Value | undefined {
      const [, day, clock = "00:00", seconds = "00", fraction = "", hours = "+00", minutes = "00"] =
        TIMESTAMP.exec(text.replaceAll("/", "-")) ?? [];
      const ms = Date.parse(`${day}T${clock}:${seconds}${hours}:${minutes}`);
      // Date takes February 30 for a day in March.
      if (!day || Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day)) return undefined;
      const micros = BigInt(ms) * 1000n + BigInt(fraction.padEnd(6, "0").slice(0, 6));
      return fitsTimestamp(micros) ? plainValue(Type.timestamp, joinTimestamp(timestampOf(micros))) : undefined;
    },
  },
};
