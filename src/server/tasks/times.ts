import { create } from "@bufbuild/protobuf";
import { type Duration, DurationSchema, type Timestamp, TimestampSchema } from "@bufbuild/protobuf/wkt";

function split(micros: number): { seconds: bigint; nanos: number } {
  const seconds = Math.floor(micros / 1e6);
  return { seconds: BigInt(seconds), nanos: (micros - seconds * 1e6) * 1000 };
}

export const timestampOf = (micros: number | undefined): Timestamp | undefined =>
  micros === undefined ? undefined : create(TimestampSchema, split(micros));

export const durationOf = (seconds: number): Duration => create(DurationSchema, split(Math.round(seconds * 1e6)));

export const microsIn = ({ seconds, nanos }: Timestamp | Duration): number =>
  Number(seconds) * 1e6 + Math.floor(nanos / 1000);

export const secondsIn = (duration: Duration | undefined): number | undefined => duration && microsIn(duration) / 1e6;
