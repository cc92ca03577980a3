import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { SetupError } from "../../src/protocol/status.js";
import { addressOf } from "../client/connection.js";
import { Child, scratchFolder } from "./child.js";
import type { Contender, Running } from "./server.js";

export const STORES = ["memory", "disk"] as const;
export type Store = (typeof STORES)[number];

export const KINDRED = fileURLToPath(new URL("../../dist/kindred.js", import.meta.url));
const READY = /DATASTORE_EMULATOR_HOST=(\S+)\n.*Dev App Server is now running/;
const START_SECONDS = 60;

export interface Launching {
  /** Where the folders for data are made. */
  readonly dir: string;
  readonly kindredFlags: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}

/** Runs a program with a new folder, until `address` tells where it listens. */
async function launch(
  name: string,
  dir: string,
  spawn: (folder: string) => Child,
  address: (child: Child, signal: AbortSignal) => Promise<string>,
): Promise<Running> {
  const folder = scratchFolder(dir);
  const child = spawn(folder.path);
  let stopping = false;
  async function stop(): Promise<void> {
    stopping = true;
    await child.stop();
    folder.remove();
  }
  const waiting = new AbortController();
  const { signal } = waiting;
  const trouble = Promise.race([
    child.ended,
    setTimeout(START_SECONDS * 1000, `It was not listening after ${START_SECONDS} s.`, { signal }),
  ]).then((cause) => Promise.reject(new SetupError(`The server "${name}" did not start. ${cause}`)));
  try {
    const hostPort = await Promise.race([address(child, signal), trouble]);
    void child.ended.then((how) => stopping || console.error(`The server "${name}" stopped by itself. ${how}`));
    return { hostPort, pid: child.pid, stop };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    waiting.abort();
  }
}

export function kindred(store: Store, { dir, kindredFlags, env }: Launching, ...flags: string[]): Contender {
  const spawn = (cwd: string): Child => {
    const storage = store === "memory" ? ["--store", "memory"] : ["--store", join(cwd, "data"), "--allow-reset"];
    const args = [KINDRED, "start", "--host-port", "127.0.0.1:0", ...storage, ...kindredFlags, ...flags];
    return new Child(process.execPath, args, { cwd, env });
  };
  const address = async (child: Child): Promise<string> => (await child.printed(READY))[1]!;
  return { name: store, origin: "kindred", start: () => launch(store, dir, spawn, address) };
}

/** A shell command, in which `{port}` and `{dir}` are filled in. */
export function command(name: string, template: string, { dir }: Launching): Contender {
  async function start(): Promise<Running> {
    const port = await freePort();
    const spawn = (folder: string): Child => {
      // The template may have the place in quotes of either kind or in none, so no quoting of ours would be safe.
      if (/[^\w./-]/.test(folder)) throw new SetupError(`A shell would misread ${folder}. Give a plainer --dir.`);
      return new Child(template.replaceAll("{port}", String(port)).replaceAll("{dir}", folder), [], { shell: true });
    };
    return launch(name, dir, spawn, async (_, signal) => {
      const hostPort = `127.0.0.1:${port}`;
      while (!(await isListening(hostPort))) await setTimeout(2, undefined, { signal });
      return hostPort;
    });
  }
  return { name, origin: "command", start };
}

export function borrowed(hostPort: string, pid: number | undefined): Contender {
  async function start(): Promise<Running> {
    if (!(await isListening(hostPort))) throw new SetupError(`Nothing listens at ${hostPort}.`);
    return { hostPort, pid, stop: async () => {} };
  }
  return { name: hostPort, origin: "borrowed", start };
}

/** A TypeScript program that prints its address on a line. */
export function script(name: string, file: URL, args: readonly string[], { dir }: Launching): Contender {
  const spawn = (): Child =>
    new Child(process.execPath, ["--import", import.meta.resolve("tsx"), fileURLToPath(file), ...args]);
  const address = async (child: Child): Promise<string> => (await child.printed(/^(127\S+)\n/m))[1]!;
  return { name, origin: "command", start: () => launch(name, dir, spawn, address) };
}

/** The least that a gRPC server on node:http2 can do. */
export const echo = (replyBytes: number, launching: Launching): Contender =>
  script("echo", new URL("echo.ts", import.meta.url), [String(replyBytes)], launching);

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

function isListening(hostPort: string): Promise<boolean> {
  const socket = connect(addressOf(hostPort));
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
