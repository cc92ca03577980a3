import { randomUUID } from "node:crypto";
import type { Bytes } from "../protocol/bytes.js";
import { loadPeer } from "../protocol/peer.js";
import { SetupError } from "../protocol/status.js";
import type { Area, Cache, Slots, Usage } from "./cache.js";
import { areaPrefix, prefixed } from "./keys.js";
import { Link } from "./link.js";
import { MemcachedSession } from "./memcached-session.js";

const DEFAULT_PORT = 11211;

export async function openMemcached(url: URL, timeoutMs: number): Promise<Cache> {
  if (url.href.replace(/\/$/, "") !== `memcached://${url.host}` || url.hostname.startsWith("[")) {
    throw new SetupError(
      "Write memcached://HOST:PORT, with no password, path or options. HOST is a name or an IPv4 address.",
    );
  }
  const { MemcacheClient } = await loadPeer("memcache-client", "A memcached cache", () => import("memcache-client"));
  const server = `${url.hostname}:${url.port || DEFAULT_PORT}`;
  const link = new Link(
    `memcached://${server}`,
    timeoutMs,
    (lost, heard) => new MemcachedSession(MemcacheClient, server, lost, heard),
  );
  const slots: Slots = {
    get: (keys) => link.runBatches(keys, (session, batch) => session.get(batch)),
    write: (writes) => link.runBatches(writes, (session, batch) => session.write(batch)),
  };
  const usage = (): Promise<Usage> => link.run((session) => session.usage());
  return { ...slots, area: (name) => generations(slots, areaPrefix(name), usage), close: () => link.close() };
}

/** memcached cannot list keys. So an area's keys hold the name of its generation, and a flush abandons that name. */
function generations(slots: Slots, key: Bytes, usage: Area["usage"]): Area {
  async function current(): Promise<Slots> {
    const [generation] = await slots.get([key]);
    if (generation) return prefixed(slots, key + generation);
    const value = randomUUID();
    const [outcome] = await slots.write([{ key, value, expected: null }]);
    return outcome === "differs" ? current() : prefixed(slots, key + value);
  }
  return {
    get: async (keys) => (await current()).get(keys),
    write: async (writes) => (await current()).write(writes),
    flush: async () => void (await slots.write([{ key, value: null }])),
    usage,
  };
}
