// The route of App Engine's own API. Nothing behind it is loaded until an app calls.
import type { Cache } from "../../cache/cache.js";
import { DEFAULT_PROJECT } from "../../client/project.js";
import { wallMicros } from "../../protocol/clock.js";
import { SetupError } from "../../protocol/status.js";
import type { Access } from "../access.js";
import type { Instance } from "../instance.js";
import type { ServerOptions } from "../options.js";
import type { Route, Service } from "../router.js";
import type { Endpoint } from "./endpoint.js";

export interface AppEngineService extends Service {
  /** Goes with every reset of the instance. */
  reset(): Promise<void>;
  close(): Promise<void>;
}

/** Throws a SetupError if the options name a cache that cannot be used. */
export async function appEngineService(
  instance: Instance,
  access: Access,
  options: ServerOptions,
): Promise<AppEngineService> {
  const isChosen = (options.memcache ?? (instance.engine.shared ? undefined : options.memcacheMib)) !== undefined;
  let cache = isChosen ? await openMemcache(options) : undefined;
  let loading: Promise<Endpoint> | undefined;
  let endpoint: Endpoint | undefined;

  async function load(): Promise<Endpoint> {
    const { engine, datastore, recorder, tasks } = instance;
    const { rules, ids, indexes } = engine;
    const { clock = wallMicros, project = DEFAULT_PROJECT, log = () => {} } = options;
    if (!engine.shared) cache ??= await openMemcache(options);
    const { Endpoint } = await import("./endpoint.js");
    const foundations = { datastore, rules, ids, indexes, cache, recorder, clock, log, loadTasks: () => tasks.load() };
    return (endpoint = new Endpoint(foundations, access, project));
  }

  const route: Route = {
    verb: "POST",
    path: /^\/rpc_http$/,
    // The token comes in the body, so the endpoint checks it.
    audience: "anyone",
    handle: (request) => endpoint?.handle(request) ?? (loading ??= load()).then((loaded) => loaded.handle(request)),
  };
  return { routes: [route], reset: async () => endpoint?.api.reset(), close: async () => cache?.close() };
}

async function openMemcache({ memcache = "memory", memcacheMib, clock }: ServerOptions): Promise<Cache> {
  if (memcacheMib !== undefined && !(memcache === "memory" && memcacheMib >= 2 && memcacheMib <= 2 ** 14)) {
    throw new SetupError(`--memcache-mib takes a number from 2 to ${2 ** 14}, and only for a cache in memory.`);
  }
  const { openCache } = await import("../../cache/open-cache.js");
  return openCache(memcache, { maxBytes: memcacheMib && Math.floor(memcacheMib * 2 ** 20), clock });
}
