// Where a server leaves its variables for `env-init`: an env.yaml, as gcloud writes it.
import { join } from "node:path";
import { messageOf } from "../protocol/status.js";
import { privateFolder, replaceFile } from "./files.js";
import { log } from "./output.js";

export type Env = Readonly<Record<string, string>>;

export function envFileIn(folder: string): string {
  return join(folder, "env.yaml");
}

/**
 * The file of the last `start` in the working directory. It lies outside that directory, so that a memory store leaves
 * nothing in a project and works in a read-only one.
 */
export function lastStartFile(): string {
  return envFileIn(privateFolder(process.cwd()));
}

/** A failure is only logged: the server is of use without the file. */
export function saveEnv(locate: () => string, env: Env): void {
  try {
    // A JSON string is a YAML string, and loading the YAML library would slow every start.
    const lines = Object.entries(env).map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`);
    replaceFile(locate(), lines.join(""));
  } catch (error) {
    log(`Cannot record this server for env-init: ${messageOf(error)}`);
  }
}
