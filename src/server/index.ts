import { openEngine } from "../engine/engine.js";
import { Access } from "./access.js";
import { parseAddress, resolveHost } from "./address.js";
import { controlEndpoints } from "./control.js";
import { datastoreService } from "./datastore-service.js";
import { emulatorEnv } from "./env.js";
import { grpcHandler } from "./grpc.js";
import { httpHandler } from "./http.js";
import type { ServerOptions } from "./options.js";
import { Port } from "./port.js";
import { Router } from "./router.js";
import { loadTls } from "./tls.js";

export { SetupError } from "../protocol/status.js";
export type { ServerOptions };

export interface Server extends AsyncDisposable {
  /** The address with its real port, as `DATASTORE_EMULATOR_HOST` takes it. */
  readonly hostPort: string;
  readonly port: number;
  /** The variables that point Google's clients at this server. */
  readonly env: Readonly<Record<string, string>>;
  /** Settles once the server has stopped, after `close()` or `POST /shutdown`. */
  readonly closed: Promise<void>;
  /** Erases all data. A store that persists needs `allowReset`. */
  reset(): Promise<void>;
  /** Lets the calls in flight finish, then frees the port and the store. May be called again. */
  close(): Promise<void>;
}

/**
 * Serves Datastore over gRPC and HTTP on one port; by default from memory, on a free port of 127.0.0.1.
 * Rejects with a `SetupError`, and leaves nothing open, if the options cannot be met.
 */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const { store = "memory", log = () => {}, allowReset = false } = options;
  const address = parseAddress(options.hostPort ?? "127.0.0.1:0");
  const ips = await resolveHost(address.host);
  const access = new Access(address.host, ips, options);

  // The port comes first, so that a taken one leaves the store untouched. Early connections wait for the engine.
  const port = await Port.open(address, ips, await loadTls(options), log);
  const engine = await openEngine({ ...options, store, log }).catch(async (error: unknown) => {
    await port.close();
    throw error;
  });

  let requestClose: () => void;
  const closed = new Promise<void>((resolve) => (requestClose = resolve)).then(async () => {
    await port.close();
    await engine.close();
  });
  const close = (): Promise<void> => {
    requestClose();
    return closed;
  };

  const control = controlEndpoints({ engine, allowReset, close, log });
  const router = new Router([datastoreService(engine)]);
  port.serve(grpcHandler(router, access, log), httpHandler(router, control.endpoints, access, log));

  const env = emulatorEnv(port.hostPort, options.project, options.tlsCert !== undefined);
  return {
    hostPort: port.hostPort,
    port: port.number,
    env,
    closed,
    reset: control.reset,
    close,
    [Symbol.asyncDispose]: close,
  };
}
