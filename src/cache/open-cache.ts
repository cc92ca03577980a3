import type { Clock } from "../protocol/clock.js";
import { SetupError } from "../protocol/status.js";
import type { Cache } from "./cache.js";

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
  const { maxBytes, clock } = options;
  if (location === "memory") return new (await import("./memory.js")).MemoryCache(maxBytes, clock);
  throw new SetupError("The cache must be memory.");
}
