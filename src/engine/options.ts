import { EMULATOR_QUIRKS, RULES, type Rules } from "../data/rules.js";
import type { Clock } from "../protocol/clock.js";
import { SetupError } from "../protocol/status.js";
import { isShared } from "../store/location.js";

export interface EngineOptions {
  /** `"memory"`, the folder that holds the data, or the URL of a database that servers share. */
  readonly store: string;
  /** Whose rules apply: today's Datastore (the default), or App Engine's. */
  readonly mode?: "current" | "classic";
  /** In current mode, whether transactions wait for each other (the default) or abort at commit. */
  readonly concurrencyMode?: "pessimistic" | "optimistic";
  /** The chance, from 0 to 1, that a write shows in global queries at once. Below 1 implies classic mode. */
  readonly consistency?: number;
  /** Makes those chances repeat from run to run. */
  readonly consistencySeed?: number;
  /** Seconds that a call waits for a lock before it is aborted. 2 by default. */
  readonly lockTimeout?: number;
  /** Seconds after which an idle transaction expires. By default the mode's own limit. */
  readonly transactionIdleTimeout?: number;
  /** How many transactions may be open at once. 50,000 by default. */
  readonly maxTransactions?: number;
  /** Seconds for which `read_time` can look back. An hour by default. */
  readonly historySeconds?: number;
  /** The most room that the past may take, in MiB. 64 in memory and 256 on disk by default. */
  readonly historyMib?: number;
  /** An index.yaml or datastore-indexes.xml. It need not exist yet. */
  readonly indexFile?: string;
  /** Refuse a query whose composite index is not declared, and never edit the index file. The default on a shared store. */
  readonly requireIndexes?: boolean;
  /** How commits choose ids: as production does (the default), or 1, 2, 3. */
  readonly autoIdPolicy?: "scattered" | "sequential";
  /** As Google's Datastore emulator: index an empty list as a null, and say that more follows any full page. */
  readonly emulatorQuirks?: boolean;
  /** Replaces the real time, for commits, `read_time` and the expiry of transactions. */
  readonly clock?: Clock;
  /** Takes one line for the operator: an index was added, the index file is broken. */
  readonly log?: (message: string) => void;
}

const CHOICES = {
  mode: ["current", "classic"],
  concurrencyMode: ["pessimistic", "optimistic"],
  autoIdPolicy: ["scattered", "sequential"],
};

const RANGES = {
  consistency: [0, 1],
  consistencySeed: [0, 2 ** 32 - 1],
  lockTimeout: [0, 270],
  transactionIdleTimeout: [0.001, 270],
  maxTransactions: [1, 10_000_000],
  historySeconds: [0, 7 * 24 * 3600],
  historyMib: [0.001, 2 ** 20],
} as const;

/** Checks the options, and gives the rules of the mode that they imply. */
export function rulesFor(options: EngineOptions): Rules {
  for (const [name, choices] of Object.entries(CHOICES)) {
    const value = options[name as keyof typeof CHOICES];
    if (value !== undefined && !choices.includes(value)) {
      throw new SetupError(`${flagOf(name)} must be ${choices.join(" or ")}, not ${JSON.stringify(value)}.`);
    }
  }
  for (const [name, [min, max]] of Object.entries(RANGES)) {
    const value = options[name as keyof typeof RANGES];
    if (value !== undefined && !(typeof value === "number" && value >= min && value <= max)) {
      throw new SetupError(`${flagOf(name)} must be a number from ${min} to ${max}, not ${String(value)}.`);
    }
  }
  const isEventual = (options.consistency ?? 1) < 1;
  const mode = options.mode ?? (isEventual ? "classic" : "current");
  if (mode === "current" && isEventual) {
    throw new SetupError("--consistency below 1 needs classic mode; today's Datastore is strongly consistent.");
  }
  if (isEventual && isShared(options.store)) {
    throw new SetupError(
      "--consistency below 1 needs a store in memory or in a folder: servers do not share what lags.",
    );
  }
  if (mode === "classic" && options.concurrencyMode === "pessimistic") {
    throw new SetupError("Classic mode is always optimistic. Leave out --concurrency-mode, or use --mode current.");
  }
  return options.emulatorQuirks ? { ...RULES[mode], ...EMULATOR_QUIRKS } : RULES[mode];
}

function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
