import type { EngineOptions } from "../engine/options.js";
import { isShared } from "../store/location.js";
import type { TaskOptions } from "../tasks/options.js";
import type { TraceOptions } from "../trace/options.js";
import type { TransferOptions } from "./admin/transfer/options.js";
import type { AppEngineOptions } from "./appengine/options.js";
import type { OperationOptions } from "./operations/options.js";

export interface ServerOptions
  extends Partial<EngineOptions>, TaskOptions, TraceOptions, AppEngineOptions, TransferOptions, OperationOptions {
  /** Where to listen: `HOST:PORT`, `[IPV6]:PORT`, `HOST` or `:PORT`. Port 0 picks a free one. Default `127.0.0.1:0`. */
  readonly hostPort?: string;
  /** A file of bearer tokens, one a line, each with its limits. Requests must then carry one of them. */
  readonly tokenFile?: string;
  /** A PEM file with the certificate chain. With `tlsKey`, the port speaks TLS only. */
  readonly tlsCert?: string;
  /** A PEM file with the certificate's private key. */
  readonly tlsKey?: string;
  /** Serve an address other than loopback without tokens, and under any host name. */
  readonly allowAnonymous?: boolean;
  /** Let `POST /reset` erase a store that persists. */
  readonly allowReset?: boolean;
  /** The project that `env` names, and of the cron jobs. Every project is served, whatever this says. */
  readonly project?: string;
}

/** With the defaults that several parts need filled in. */
export type SettledOptions = ServerOptions & Required<Pick<ServerOptions, "store" | "log">>;

/** Whether a query whose index is not declared is refused. On a store that servers share, that is the default. */
export function requiresIndexes({ requireIndexes, store = "memory" }: ServerOptions): boolean {
  return requireIndexes ?? isShared(store);
}
