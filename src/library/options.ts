import type { CacheOptions } from "../cache/open-cache.js";
import type { ClientOptions } from "../client/options.js";
import type { ServerOptions } from "../server/options.js";
import type { DatabaseTaskOptions } from "./tasks.js";

export interface SharedCacheOptions extends Omit<CacheOptions, "clock"> {
  /** `"memory"`, `memcached://HOST:PORT` or `redis://HOST:PORT`. */
  readonly location: string | URL;
  /** How long an entity may stay, which bounds what a writer that passes the cache by can spoil. */
  readonly ttlSeconds?: number;
}

interface CommonOptions extends DatabaseTaskOptions {
  /** By default the one that Google's variables name, such as `DATASTORE_PROJECT_ID`, and else `demo`. */
  readonly project?: string;
  /** By default the project's default database. */
  readonly database?: string;
  /** The namespace of runs that name none. */
  readonly namespace?: string;
  /** A cache of entities that all runs share. `true` is one in this process. There is none by default. */
  readonly cache?: boolean | string | URL | SharedCacheOptions;
  /** Takes one line for the operator: an index was added, the cache is away. By default it goes to standard error. */
  readonly log?: (message: string) => void;
}

/** A database inside this process. It takes the options of `kindred start`. */
export interface EmbeddedOptions extends CommonOptions, Omit<ServerOptions, keyof CommonOptions> {
  /** `"memory"`, or the folder that holds the data. */
  readonly store: string;
  /** Also serve the port and the console: at this `HOST:PORT`, or with `true` at `hostPort` or localhost:8081. */
  readonly listen?: boolean | string;
  readonly host?: undefined;
}

/** A Kindred server, or with `credentials` Google Cloud. */
export interface RemoteOptions extends CommonOptions, Omit<ClientOptions, keyof CommonOptions> {
  readonly store?: undefined;
}

export type OpenOptions = EmbeddedOptions | RemoteOptions;
