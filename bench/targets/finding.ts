import { orThrow } from "../failure.js";
import { compare, type Entrant, type Pace } from "../load/compare.js";
import type { Figures } from "../load/runner.js";
import { ratioOf } from "../load/statistics.js";
import type { Settings } from "../settings.js";

/** A value is undefined where the system does not tell it. */
export type Figure = readonly [label: string, value: number | undefined, unit: string];

export interface Finding {
  readonly subject: string;
  readonly figures: readonly Figure[];
  readonly ratio?: number;
  /** Absent from a finding that only informs. */
  readonly goal?: string;
  readonly met?: boolean;
}

/** A target measures Kindred alone. A refused or wrong answer ends it with a `Failure`. */
export type Target = (settings: Settings) => AsyncIterable<Finding>;

export function megabytes(label: string, bytes: number | undefined): Figure {
  return [label, ratioOf(bytes, 1e6), "MB"];
}

/** Judges the ratio of the first figure to the second. Further figures only inform. */
export function judge(
  subject: string,
  figures: readonly [Figure, Figure, ...Figure[]],
  bound: "at most" | "at least",
  limit: number,
): Finding {
  const ratio = ratioOf(figures[0][1], figures[1][1]);
  const met = ratio === undefined ? undefined : bound === "at most" ? ratio <= limit : ratio >= limit;
  return { subject, figures, ratio, goal: `${bound} ${limit}x`, met };
}

export async function comparePair(first: Entrant, second: Entrant, pace: Pace): Promise<[Figures, Figures]> {
  const outcomes = await compare([first, second], pace);
  return [orThrow(outcomes[0]!), orThrow(outcomes[1]!)];
}
