// A real PostgreSQL on loopback, in a folder of its own.
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "../caches/servers.js";

const DEBIAN = "/usr/lib/postgresql";
const NOBODY = 65534;
/** PostgreSQL refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

export const PASSWORD = "correct-horse";

function programFolder() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...process.env.PATH.split(delimiter), ...versions.map((version) => join(DEBIAN, version, "bin"))];
  const folder = folders.find((folder) => existsSync(join(folder, "initdb")));
  if (!folder) throw new Error(`These tests need PostgreSQL's initdb on PATH or under ${DEBIAN}.`);
  return folder;
}

/** Runs SQL on a connection of its own, and gives the rows. */
export async function sql(url, text) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** The caller must `stop()` the server. `files` are put in its data folder, for `settings` to name. */
export async function startPostgres(settings = {}, files = {}) {
  const programs = programFolder();
  const cwd = mkdtempSync(join(tmpdir(), "kindred-postgres-"));
  const own = (path) => USER.uid && chownSync(path, USER.uid, USER.gid);
  function write(name, content) {
    writeFileSync(join(cwd, name), content, { mode: 0o600 });
    own(join(cwd, name));
  }
  own(cwd);
  write("password", PASSWORD);
  const initdb = "-D data -U kindred -A scram-sha-256 --pwfile password --no-locale -E UTF8 --no-sync".split(" ");
  await promisify(execFile)(join(programs, "initdb"), initdb, { cwd, ...USER });
  for (const [name, content] of Object.entries(files)) write(`data/${name}`, content);

  const port = await freePort();
  const url = `postgres://kindred:${PASSWORD}@127.0.0.1:${port}/postgres`;
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings };
  const args = ["-D", "data", ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  let child;
  let frozen = [];
  const isRunning = () => child.exitCode === null && child.signalCode === null;

  async function start() {
    let log = "";
    child = spawn(join(programs, "postgres"), args, { cwd, stdio: ["ignore", "ignore", "pipe"], ...USER });
    child.stderr.on("data", (text) => (log = (log + text).slice(-2000)));
    while (!(await sql(url, "select").catch(() => false))) {
      if (!isRunning()) throw new Error(`PostgreSQL ended at once:\n${log}`);
      await sleep(20);
    }
  }

  function signalFrozen(signal) {
    for (const pid of frozen) {
      try {
        process.kill(pid, signal);
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    }
  }

  function thaw() {
    signalFrozen("SIGCONT");
    frozen = [];
  }

  async function end(signal) {
    thaw();
    if (isRunning() && child.kill(signal)) await once(child, "exit");
  }

  await start();
  return {
    url,
    /** Starts it again after `crash`, on the same port. */
    start,
    /** Ends it at once, without writing what it has in memory. */
    crash: () => end("SIGQUIT"),
    /** Shuts it down in good order, and starts it again. */
    restart: () => end("SIGINT").then(start),
    async freeze() {
      frozen = [child.pid, ...(await sql(url, "select pid from pg_stat_activity")).map(({ pid }) => pid)];
      signalFrozen("SIGSTOP");
    },
    thaw,
    async stop() {
      await end("SIGQUIT");
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}

export const postgres = {
  name: "postgres",
  start: () => startPostgres({ max_connections: 200 }),
  fresh: async (url) => `${url}${url.includes("?") ? "&" : "?"}schema=test_${randomBytes(6).toString("hex")}`,
};
