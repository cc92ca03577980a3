export interface OperationOptions {
  /** How many connections may be open. Default 20,000. */
  readonly maxConnections?: number;
  /** How many calls may be in flight. Default 20,000. */
  readonly maxCalls?: number;
  /** The largest request, if it is to be less than Datastore's 10 MiB. */
  readonly maxRequestMib?: number;
  /** How much the requests in flight may hold together, and apart from them the replies. Default 512. */
  readonly maxInflightMib?: number;
  /** How long a server that is stopping goes on serving, while it reports that it is not ready. Default 0. */
  readonly drainSeconds?: number;
}
