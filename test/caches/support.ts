import { onTestFinished } from "vitest";
import { openCache } from "../../src/cache/open-cache.js";
import { startCacheServer } from "./servers.js";

export const PATIENT = { timeout: 30_000, interval: 20 };

/** A server that ends with the test. */
export async function cacheServer(kind, flags?) {
  const server = await startCacheServer(kind, flags);
  onTestFinished(() => server.stop());
  return server;
}

/** A handle that ends with the test. Unless told otherwise it has the patience that a loaded machine needs. */
export async function cacheAt(url, options = { timeoutSeconds: 10 }) {
  const cache = await openCache(url, options);
  onTestFinished(() => cache.close());
  return cache;
}
