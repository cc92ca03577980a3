// Opens what lies behind a database. Each part is loaded only by the programs that use it.
import type { Cache } from "../cache/cache.js";
import type { EntityCache } from "../cache/entity-cache.js";
import { DEFAULT_HOST, DEFAULT_PORT } from "../client/address.js";
import type { Client } from "../client/client.js";
import { namedProject, projectOf } from "../client/project.js";
import { Partition } from "../data/partition.js";
import { inNamespace } from "../models/scope.js";
import { Connection, type ConnectionOptions } from "../models/session/connection.js";
import { type Clock, wallMicros } from "../protocol/clock.js";
import { lazy } from "../protocol/lazy.js";
import { messageOf, SetupError } from "../protocol/status.js";
import type { Instance, InstanceOptions } from "../server/instance.js";
import { each, namesIn } from "../server/option-names.js";
import { checkNames } from "./option-names.js";
import type { EmbeddedOptions, OpenOptions, RemoteOptions, SharedCacheOptions } from "./options.js";

export type BackendOptions = OpenOptions & Pick<InstanceOptions, "manualTasks">;

type Log = (message: string) => void;

interface Peer extends Pick<ConnectionOptions, "datastore" | "peer" | "mode"> {
  /** One of these two is there. */
  readonly instance?: Instance;
  readonly client?: Client;
  readonly hostPort?: string;
  close(): Promise<void>;
}

export interface Backend extends Pick<Peer, "instance" | "client" | "hostPort" | "close"> {
  readonly connection: Connection;
  readonly log: Log;
}

const CACHE_OPTIONS: Record<keyof SharedCacheOptions, true> = each(
  true,
  "location",
  "ttlSeconds",
  "maxBytes",
  "timeoutSeconds",
);

const loadInstance = lazy(() => import("../server/instance.js"));

const warn: Log = (message) => console.warn(`kindred: ${message}`);

/** Throws a `SetupError`, and leaves nothing open, if it cannot. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  const { database = "", namespace = "", log = warn } = options;
  checkNames(options);
  const isEmbedded = options.store !== undefined;
  const clock = (isEmbedded && options.clock) || wallMicros;
  if (!isEmbedded && options.credentials && !(options.project ?? namedProject())) {
    throw new SetupError("Google Cloud needs a project. Give open() one, or set GOOGLE_CLOUD_PROJECT.");
  }
  const project = projectOf(options.project);
  const partition = partitionOf(project, database === "(default)" ? "" : database, namespace);
  const [slots, cache] = await openSharedCache(options.cache, clock, log);
  try {
    const peer = await (isEmbedded ? embed({ ...options, project, log }, slots) : dial(options, partition));
    const connection = new Connection({ ...peer, partition, clock, cache });
    const close = (): Promise<void> => peer.close().finally(() => slots?.close());
    return { ...peer, connection, log, close };
  } catch (error) {
    await slots?.close();
    throw error;
  }
}

function partitionOf(project: string, database: string, namespace: string): Partition {
  try {
    return inNamespace(new Partition(project, database, ""), namespace);
  } catch (error) {
    throw new SetupError(messageOf(error));
  }
}

async function openSharedCache(given: OpenOptions["cache"], clock: Clock, log: Log): Promise<[Cache?, EntityCache?]> {
  if (!given) return [];
  const settings: SharedCacheOptions =
    given === true
      ? { location: "memory" }
      : typeof given === "object" && "location" in given
        ? given
        : { location: given };
  namesIn(settings, CACHE_OPTIONS, "The cache");
  const { location, ttlSeconds, ...rest } = settings;
  const { openCache } = await import("../cache/open-cache.js");
  const { EntityCache } = await import("../cache/entity-cache.js");
  const slots = await openCache(location, { ...rest, clock });
  try {
    return [slots, new EntityCache(slots, { ttlSeconds, clock, log })];
  } catch (error) {
    await slots.close();
    throw error;
  }
}

async function embed(options: EmbeddedOptions, cache: Cache | undefined): Promise<Peer> {
  const { listen, hostPort, mode, consistency = 1 } = options;
  if (hostPort !== undefined && listen === undefined) throw new SetupError("To serve hostPort, add listen: true.");
  const common = { peer: "embedded", mode: mode ?? (consistency < 1 ? "classic" : "current") } as const;
  if (!listen) {
    const instance = await (await loadInstance()).openInstance(options);
    return { ...common, instance, datastore: instance.datastore, close: () => instance.close() };
  }
  const { serveInstance } = await import("../server/server.js");
  const { server, instance } = await serveInstance(
    { ...options, hostPort: listen === true ? (hostPort ?? `${DEFAULT_HOST}:${DEFAULT_PORT}`) : listen },
    // Writes through the port take no locks in the cache.
    { onChange: () => cache?.clear?.() },
  );
  const close = (): Promise<void> => server.close().finally(() => instance.close());
  return { ...common, instance, datastore: instance.datastore, hostPort: server.hostPort, close };
}

async function dial(options: RemoteOptions, { projectId, databaseId }: Partition): Promise<Peer> {
  if (options.host === undefined && !options.credentials && !process.env.DATASTORE_EMULATOR_HOST) {
    throw new SetupError(
      'Say where the data is: open({ store: "memory" }), open({ store: "./data" }) or open({ host: "HOST:PORT" }).',
    );
  }
  const { connect } = await import("../client/client.js");
  const client = connect({ ...options, project: projectId, database: databaseId });
  return { peer: client.post ? "server" : "google", client, datastore: client, close: () => client.close() };
}
