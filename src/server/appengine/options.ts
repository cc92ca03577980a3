export interface AppEngineOptions {
  /** Where App Engine's memcache keeps its items: `memory` (the default), `memcached://H:P` or `redis://H:P`. */
  readonly memcache?: string;
  /** The most room that they may take in memory. Default 64. */
  readonly memcacheMib?: number;
}
