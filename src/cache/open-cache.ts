import type { Clock } from "../protocol/clock.js";
import { SetupError } from "../protocol/status.js";
import type { Cache } from "./cache.js";

/** Room for the lock on the longest key. */
const MIN_BYTES = 16 * 1024;
/** Taking a lock must leave the commit most of its time. */
const MAX_TIMEOUT_SECONDS = 10;

export interface CacheOptions {
  /** In memory: the bound on keys, values and their bookkeeping. Default 64 MiB. */
  readonly maxBytes?: number;
  /** In memory: what expiry goes by. */
  readonly clock?: Clock;
  /** On a server: how long it may be silent before the calls that wait for it fail. Default 1. */
  readonly timeoutSeconds?: number;
}

/**
 * Opens `memory`, `memcached://HOST:PORT` or `redis[s]://[USER:PASSWORD@]HOST:PORT[/DB]`. Rejects with a `SetupError` if
 * the location is wrong or its client is not installed. A server need not be up: calls connect as they need to.
 */
export async function openCache(location: string | URL, options: CacheOptions = {}): Promise<Cache> {
  const { maxBytes, clock, timeoutSeconds = 1 } = options;
  if (maxBytes !== undefined && !(Number.isSafeInteger(maxBytes) && maxBytes >= MIN_BYTES)) {
    throw new SetupError(`The cache's maxBytes must be a whole number of at least ${MIN_BYTES}, not ${maxBytes}.`);
  }
  if (!(timeoutSeconds > 0 && timeoutSeconds <= MAX_TIMEOUT_SECONDS)) {
    throw new SetupError(
      `The cache's timeoutSeconds must be above 0 and at most ${MAX_TIMEOUT_SECONDS}, not ${timeoutSeconds}.`,
    );
  }
  if (location === "memory") return new (await import("./memory.js")).MemoryCache(maxBytes, clock);

  const url = URL.parse(String(location).replace(/^valkey/, "redis"));
  // A list of hosts with no ports passes for one name.
  switch (url?.hostname && !url.hostname.includes(",") && url.protocol) {
    case "memcached:":
      return (await import("./memcached.js")).openMemcached(url!, timeoutSeconds * 1000);
    case "redis:":
    case "rediss:":
      return (await import("./redis.js")).openRedis(url!, timeoutSeconds * 1000);
    default:
      // The location is not quoted: in one that cannot be parsed there is no telling which part is a password.
      throw new SetupError(
        "The cache must be memory, or one server: memcached://HOST:PORT or redis[s]://[USER:PASSWORD@]HOST:PORT[/DATABASE].",
      );
  }
}
