import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { messageOf, SetupError } from "../protocol/status.js";
import { type Address, joinHostPort } from "./address.js";

/** How often port 0 is tried again when the port that one family picked is taken in the other. */
const FREE_PORT_TRIES = 20;

const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };

export interface Listening {
  readonly listeners: readonly Server[];
  readonly port: number;
}

/** Listens on one port at each IP address of `address` that this machine has. Throws a `SetupError`. */
export async function listen(address: Address, accept: (socket: Socket) => void): Promise<Listening> {
  for (let tries = 1; ; tries++) {
    try {
      return await listenOnAll(address, accept);
    } catch (error) {
      if (address.port !== 0 || codeOf(error) !== "EADDRINUSE" || tries === FREE_PORT_TRIES)
        throw explain(error, address);
    }
  }
}

async function listenOnAll({ ips, port }: Address, accept: (socket: Socket) => void): Promise<Listening> {
  const listeners: Server[] = [];
  let absence: unknown;
  for (const host of ips) {
    // Without `exclusive`, the workers of a cluster would share one port between their separate stores.
    const listener = createServer(SOCKET_OPTIONS, accept).listen({ host, port, exclusive: true });
    try {
      await once(listener, "listening");
      listeners.push(listener);
      ({ port } = listener.address() as AddressInfo);
    } catch (error) {
      if (!isAbsent(error)) {
        for (const opened of listeners) opened.close();
        throw error;
      }
      absence = error;
    }
  }
  if (listeners.length === 0) throw absence;
  return { listeners, port };
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

/** Whether the machine lacks the address, or its whole family. */
function isAbsent(error: unknown): boolean {
  return codeOf(error) === "EADDRNOTAVAIL" || codeOf(error) === "EAFNOSUPPORT";
}

function explain(error: unknown, { host, port }: Address): SetupError {
  const where = joinHostPort(host, port);
  let message = `Cannot listen on ${where} (${messageOf(error)}). Choose another address with --host-port.`;
  if (codeOf(error) === "EADDRINUSE") {
    message = `${where} is already in use. Stop what listens there, or choose another port with --host-port (0 picks a free one).`;
  } else if (isAbsent(error)) {
    message = `${host} is not an address of this machine. Choose another with --host-port.`;
  }
  return new SetupError(message, { cause: error });
}
