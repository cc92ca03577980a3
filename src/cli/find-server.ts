import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { messageOf, SetupError } from "../protocol/status.js";
import type { Env } from "./env-file.js";
import { log } from "./output.js";
import { VARIABLES } from "./shell.js";

/** Scripts run `start &` and `env-init` back to back, so a server gets this long to appear. */
const PATIENCE_MS = 2000;
const POLL_MS = 25;

/** Reads an env.yaml once its server answers. If none does in time, gives what the file says, if there is one. */
export async function findServer(file: string): Promise<Env | undefined> {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  let env: Env | undefined;
  while (!patience.aborted) {
    env = existsSync(file) ? readEnv(file) : undefined;
    if (env && (await answers(`http://${env.DATASTORE_EMULATOR_HOST}`, patience))) return env;
    await sleep(POLL_MS);
  }
  if (env) log(`No server answers at ${env.DATASTORE_EMULATOR_HOST} now.`);
  return env;
}

/** Only the emulator's variables are taken: the file may have come with someone else's project. */
export function readEnv(file: string): Env {
  try {
    const saved = parse(readFileSync(file, "utf8"), { schema: "failsafe" }) as Record<string, unknown> | null;
    if (typeof saved?.DATASTORE_EMULATOR_HOST !== "string") throw new Error("it has no DATASTORE_EMULATOR_HOST");
    return Object.fromEntries(
      VARIABLES.flatMap((name) => (typeof saved[name] === "string" ? [[name, saved[name]]] : [])),
    );
  } catch (error) {
    throw new SetupError(
      `Cannot read ${file} (${messageOf(error).split("\n")[0]}). Starting the server writes it anew.`,
    );
  }
}

async function answers(url: string, signal: AbortSignal): Promise<boolean> {
  try {
    const { hostname, port } = new URL(url);
    const socket = connect({ host: hostname.replace(/[[\]]/g, ""), port: Number(port || 80) });
    await once(socket, "connect", { signal }).finally(() => socket.destroy());
    return true;
  } catch {
    return false;
  }
}
