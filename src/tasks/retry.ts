export interface Retry {
  /** The first attempt counts. 0 means no limit. */
  readonly maxAttempts: number;
  /** From the first attempt. 0 means no limit. A task with both limits is given up only when it has passed both. */
  readonly maxAgeSeconds: number;
  readonly minBackoffSeconds: number;
  readonly maxBackoffSeconds: number;
  /** How often the delay doubles, before it grows in equal steps. */
  readonly maxDoublings: number;
}

export const DEFAULT_RETRY: Retry = {
  maxAttempts: 0,
  maxAgeSeconds: 0,
  minBackoffSeconds: 0.1,
  maxBackoffSeconds: 3600,
  maxDoublings: 16,
};

/** Keeps every time that is worked out from a setting within a safe integer of microseconds. */
export const MAX_SECONDS = 100 * 365 * 86_400;

/** The delay that follows the given number of failed attempts. */
export function backoffSeconds(
  { minBackoffSeconds, maxBackoffSeconds, maxDoublings }: Retry,
  failures: number,
): number {
  const doublings = Math.min(failures - 1, maxDoublings, 100);
  return Math.min(maxBackoffSeconds, minBackoffSeconds * 2 ** doublings * (failures - doublings));
}

export function isExhausted({ maxAttempts, maxAgeSeconds }: Retry, attempts: number, ageSeconds: number): boolean {
  return (maxAttempts > 0 || maxAgeSeconds > 0) && attempts >= maxAttempts && ageSeconds >= maxAgeSeconds;
}

/** What is wrong with retry settings, if anything. */
export function faultInRetry(retry: Partial<Retry>): string | undefined {
  for (const [name, value] of Object.entries<unknown>(retry)) {
    if (!Object.hasOwn(DEFAULT_RETRY, name)) return `there is no retry setting "${name}"`;
    if (value === undefined) continue;
    const isCount = !name.endsWith("Seconds");
    if (typeof value !== "number" || !(value >= 0 && value <= MAX_SECONDS) || (isCount && !Number.isInteger(value))) {
      return `${name} must be a ${isCount ? "whole " : ""}number from 0 to ${MAX_SECONDS}`;
    }
  }
  const { minBackoffSeconds = 0, maxBackoffSeconds = Infinity } = retry;
  return minBackoffSeconds > maxBackoffSeconds ? "the minimum backoff is greater than the maximum" : undefined;
}

/** A task that sets one of the two limits is free of its queue's other one, which it would have to pass as well. */
export function retryOfTask(ofQueue: Retry, own: Partial<Retry> = {}): Retry {
  const hasLimit = (own.maxAttempts ?? own.maxAgeSeconds) !== undefined;
  return overrideRetry(hasLimit ? { ...ofQueue, maxAttempts: 0, maxAgeSeconds: 0 } : ofQueue, own);
}

/** `base` with the settings that `given` has. A backoff bound that is not given makes way for one that is. */
export function overrideRetry(base: Retry, given: Partial<Retry> = {}): Retry {
  return {
    maxAttempts: given.maxAttempts ?? base.maxAttempts,
    maxAgeSeconds: given.maxAgeSeconds ?? base.maxAgeSeconds,
    minBackoffSeconds: given.minBackoffSeconds ?? base.minBackoffSeconds,
    maxBackoffSeconds: given.maxBackoffSeconds ?? Math.max(base.maxBackoffSeconds, given.minBackoffSeconds ?? 0),
    maxDoublings: given.maxDoublings ?? base.maxDoublings,
  };
}
