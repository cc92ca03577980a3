export interface OperationOptions {
  /** How many calls may be in flight. Default 20,000. */
  readonly maxCalls?: number;
  /** The largest request, if it is to be less than Datastore's 10 MiB. */
  readonly maxRequestMib?: number;
  /** How much the requests in flight may hold together. Default 512. */
  readonly maxInflightMib?: number;
  /** How long a server that is stopping goes on serving, while it reports that it is not ready. Default 0. */
  readonly drainSeconds?: number;
}
