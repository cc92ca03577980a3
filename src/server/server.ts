import type { Fault } from "../engine/faults.js";
import { SetupError } from "../protocol/status.js";
import { Access } from "./access.js";
import { dialAddress, resolveAddress } from "./address.js";
import { adminServices } from "./admin/service.js";
import { controlService } from "./control.js";
import { datastoreService } from "./datastore-service.js";
import { emulatorEnv } from "./env.js";
import { healthService } from "./health.js";
import { type Instance, openInstance } from "./instance.js";
import type { ServerOptions } from "./options.js";
import { Port } from "./port.js";
import { Router } from "./router.js";
import { testingService } from "./testing.js";
import { tracesService } from "./traces/service.js";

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
  /** Makes coming calls fail. Throws unless the store is in memory. */
  injectFault(fault: Fault): void;
  clearFaults(): void;
  /** Keeps writes from global queries until `releaseWrites`, or a strong read of their group. Classic mode only. */
  holdWrites(): void;
  releaseWrites(): void;
  /** Lets the calls in flight finish, then frees the port and the store. May be called again. */
  close(): Promise<void>;
}

/** Opens an instance and serves it. Closing the server closes the instance. */
export async function serveInstance(options: ServerOptions): Promise<{ server: Server; instance: Instance }> {
  const { store = "memory", log = () => {}, tlsCert, tlsKey } = options;
  const address = await resolveAddress(options.hostPort ?? "127.0.0.1:0");
  const access = await Access.create(address, options);
  const secure = tlsCert !== undefined || tlsKey !== undefined;
  const tls = secure ? (await import("./tls.js")).createTlsServer(tlsCert, tlsKey) : undefined;

  // The port comes first, so that a taken one leaves the store untouched. Early connections wait for the engine.
  const port = await Port.open(address, tls, log);
  const instance = await openInstance({ ...options, store, log }).catch(async (error: unknown) => {
    await port.close();
    throw error;
  });

  const { engine } = instance;
  await instance.tasks.listensOn(port.number);

  let shutDown!: () => void;
  const stopping = new Promise<void>((resolve) => (shutDown = resolve));
  const closed = stopping.then(async () => {
    await port.close();
    await instance.close();
  });

  function close(): Promise<void> {
    shutDown();
    return closed;
  }

  async function reset(): Promise<void> {
    if (engine.durable && !options.allowReset) {
      throw new SetupError(
        "The store keeps its data on disk. To let it be erased, start the server with --allow-reset.",
      );
    }
    await instance.reset();
  }

  const services = [
    datastoreService(instance.datastore),
    controlService({ durable: engine.durable, reset, shutDown }, log),
    testingService(engine, options),
    tracesService(instance.recorder, { ...options, store }),
    ...adminServices(engine.indexes, options.indexFile),
  ];
  port.serve(new Router([...services, healthService(services, stopping)]), access);

  const hostPort = dialAddress(address.host, port.number);
  const env = emulatorEnv(hostPort, options.project, secure);
  const server: Server = {
    hostPort,
    port: port.number,
    env,
    closed,
    reset,
    injectFault: (fault) => engine.injectFault(fault),
    clearFaults: () => engine.clearFaults(),
    holdWrites: () => engine.holdWrites(),
    releaseWrites: () => engine.releaseWrites(),
    close,
    [Symbol.asyncDispose]: close,
  };
  return { server, instance };
}
