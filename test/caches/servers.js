// Real cache servers on loopback. A test that uses one fails if its program is not on PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const COMMANDS = {
  redis: (port) => ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
  memcached: (port) => ["memcached", "-l", "127.0.0.1", "-p", port, "-u", userInfo().username],
};

export const CACHE_KINDS = Object.keys(COMMANDS);

/** The caller must `stop()` the server. `flags` are added to its command line. */
export async function startCacheServer(kind, flags = []) {
  const port = await freePort();
  const cwd = mkdtempSync(join(tmpdir(), "kindred-cache-"));
  const [program, ...args] = [...COMMANDS[kind](String(port)), ...flags];
  let child;
  const running = () => child.exitCode === null && child.signalCode === null;

  /** Sends one command on a connection of its own, and gives the first part of the reply. */
  async function say(line) {
    const socket = connect(port, "127.0.0.1");
    try {
      socket.write(`${line}\r\n`);
      return String((await once(socket, "data"))[0]);
    } finally {
      socket.destroy();
    }
  }

  async function start() {
    child = spawn(program, args, { cwd, stdio: "ignore" });
    await once(child, "spawn").catch(() => Promise.reject(new Error(`These tests need ${program} on PATH.`)));
    while (/^$|LOADING/.test(await say("PING").catch(() => ""))) {
      if (!running()) throw new Error(`${program} ${args.join(" ")} ended at once.`);
      await sleep(10);
    }
  }

  async function kill() {
    if (running() && child.kill("SIGKILL")) await once(child, "exit");
  }

  await start();
  return {
    url: `${kind}://127.0.0.1:${port}`,
    port,
    say,
    kill,
    /** Starts it again after `kill`, on the same port and in the same folder. */
    start,
    freeze: () => child.kill("SIGSTOP"),
    thaw: () => child.kill("SIGCONT"),
    async stop() {
      await kill();
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
