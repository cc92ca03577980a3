import type { Bytes } from "../protocol/bytes.js";
import { loadPeer } from "../protocol/peer.js";
import { SetupError } from "../protocol/status.js";
import type { Cache, Slots, Usage } from "./cache.js";
import { areaPrefix, prefixed } from "./keys.js";
import { Link } from "./link.js";
import { RedisSession } from "./redis-session.js";

function isPercentEncoded(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

export async function openRedis(url: URL, timeoutMs: number): Promise<Cache> {
  if (
    !/^\/?\d*$/.test(url.pathname) ||
    url.search ||
    url.hash ||
    ![url.username, url.password].every(isPercentEncoded)
  ) {
    throw new SetupError("Write redis://[USER:PASSWORD@]HOST:PORT[/DATABASE], with the password percent-encoded.");
  }
  const redis = await loadPeer("@redis/client", "A Redis cache", () => import("@redis/client"));
  const link = new Link(`${url.protocol}//${url.host}`, timeoutMs, (lost) => new RedisSession(redis, url, lost));
  const slots: Slots = {
    get: (keys) => link.runBatches(keys, (session, batch) => session.get(batch)),
    write: (writes) => link.runBatches(writes, (session, batch) => session.write(batch)),
  };

  async function sweep(prefix: Bytes, action: "delete" | "count"): Promise<Usage> {
    const total = { items: 0, bytes: 0 };
    let cursor = "0";
    do {
      const page = await link.run((session) => session.sweep(cursor, prefix, action));
      total.items += page.items;
      total.bytes += page.bytes;
      cursor = page.cursor;
    } while (cursor !== "0");
    return total;
  }

  return {
    ...slots,
    area(name) {
      const prefix = areaPrefix(name);
      const flush = async (): Promise<void> => void (await sweep(prefix, "delete"));
      return { ...prefixed(slots, prefix), flush, usage: () => sweep(prefix, "count") };
    },
    close: () => link.close(),
  };
}
