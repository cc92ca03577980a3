import { prepareForCalls } from "../engine/engine.js";
import type { Fault } from "../engine/faults.js";
import { SetupError } from "../protocol/status.js";
import { Access } from "./access.js";
import { dialAddress, resolveAddress } from "./address.js";
import { closeAll, closeOnFailure } from "./closing.js";
import { emulatorEnv } from "./env.js";
import { type Instance, type InstanceOptions, openInstance } from "./instance.js";
import { permitOn } from "./operations/gate.js";
import { Traffic } from "./operations/traffic.js";
import { requiresIndexes, type ServerOptions } from "./options.js";
import { Port } from "./port.js";
import { openServices } from "./services.js";
import { watched } from "./watched.js";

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

/** A program that uses the instance itself, and has it served on the side. */
export interface Embedder {
  /** Called when a request to the port may have changed entities, before it is answered. */
  readonly onChange: () => void;
}

/** Opens an instance and serves it. Closing the server closes the instance, unless that is left to an `embedder`. */
export async function serveInstance(
  given: ServerOptions & Partial<InstanceOptions>,
  embedder?: Embedder,
): Promise<{ server: Server; instance: Instance }> {
  const { store = "memory", log = () => {}, tlsCert, tlsKey } = given;
  const options = { ...given, store, log, requireIndexes: requiresIndexes(given) };
  const address = await resolveAddress(options.hostPort ?? "127.0.0.1:0");
  const access = await Access.create(address, options);
  const traffic = new Traffic(options);
  const secure = tlsCert !== undefined || tlsKey !== undefined;
  const tls = secure ? (await import("./tls.js")).createTlsServer(tlsCert, tlsKey) : undefined;

  let shutDown!: () => void;
  const stopping = new Promise<void>((resolve) => (shutDown = resolve));

  // The port comes first, so that a taken one leaves the store untouched. Early connections wait for the engine.
  const port = await Port.open(address, tls, log);
  const instance = await closeOnFailure(openInstance(options), port);
  const { engine } = instance;
  await instance.tasks.listensOn(port.number);
  const controls = { durable: engine.durable, reset, shutDown, stopping };
  const served = embedder ? watched(instance, embedder.onChange) : instance;
  const services = await closeOnFailure(openServices(served, access, traffic, controls, options), port, instance);
  port.serve({ router: services.router, access, traffic, permit: permitOn(engine) });
  const closed = stopping.then(() => closeAll(embedder ? [port, services] : [port, services, instance]));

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
    await served.reset();
    await services.reset();
  }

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
  prepareForCalls();
  return { server, instance };
}
