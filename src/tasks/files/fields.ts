// The values that queue files and cron files share.
import { Fault, type Fields, type Section } from "../../index/file/document.js";
import { DEFAULT_RETRY, faultInRetry, overrideRetry, type Retry } from "../retry.js";

export const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400 };
export const NUMBER = String.raw`(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?`;

/** Nothing if the field is absent or blank. `convert` gives nothing for a text that is not `expected`. */
export function readValue<T>(
  fields: Fields,
  name: string,
  expected: string,
  convert: (text: string) => T | undefined,
): T | undefined {
  const field = fields.get(name);
  const text = field?.text.trim();
  if (!field || !text) return undefined;
  const value = convert(text);
  if (value === undefined) throw new Fault(field.line, `"${name}" is ${JSON.stringify(text)}; expected ${expected}`);
  return value;
}

export function readCount(fields: Fields, name: string, min: number, max = 2 ** 31 - 1): number | undefined {
  return readValue(fields, name, `a whole number from ${min} to ${max}`, (text) =>
    /^\d+(\.0)?$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : undefined,
  );
}

/** In seconds. */
export function readDuration(fields: Fields, name: string): number | undefined {
  return readValue(fields, name, "a time such as 30s, 10m, 2h or 1d", (text) => {
    const [, amount, unit = "s"] = new RegExp(`^(${NUMBER}) *([smhd])?$`, "i").exec(text) ?? [];
    return amount === undefined ? undefined : Number(amount) * UNIT_SECONDS[unit.toLowerCase()]!;
  });
}

/** Old files write `version:service`. */
export function readTarget(fields: Fields): string | undefined {
  return readValue(fields, "target", "the name of a service", (text) =>
    /^[\w-]{1,63}([.:][\w-]{1,63}){0,2}$/.test(text) ? text.replaceAll(":", ".") : undefined,
  );
}

/** `prefix` begins the names of the two limits. A limit of N retries allows N + 1 attempts. */
export function readRetry(parent: Section, prefix: "task" | "job"): Retry | undefined {
  const [limit, age] = [`${prefix}_retry_limit`, `${prefix}_age_limit`];
  const keys = [limit, age, "min_backoff_seconds", "max_backoff_seconds", "max_doublings"];
  const fields = parent.section("retry_parameters", keys);
  if (!fields) return undefined;
  const retries = readCount(fields, limit, 0);
  const given = {
    maxAttempts: retries === undefined ? undefined : retries + 1,
    maxAgeSeconds: readDuration(fields, age),
    minBackoffSeconds: readDuration(fields, "min_backoff_seconds"),
    maxBackoffSeconds: readDuration(fields, "max_backoff_seconds"),
    maxDoublings: readCount(fields, "max_doublings", 0),
  };
  const fault = faultInRetry(given);
  if (fault) throw new Fault(fields.line, fault);
  return overrideRetry(DEFAULT_RETRY, given);
}
