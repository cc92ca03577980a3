// Where a server leaves its variables for `env-init`: an env.yaml, as gcloud writes it.
import { lstatSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { messageOf, SetupError } from "../protocol/status.js";
import { log } from "./output.js";

export type Env = Readonly<Record<string, string>>;

export function envFileIn(folder: string): string {
  return join(folder, "env.yaml");
}

/**
 * The file of the last `start` in the working directory. It lies in the user's own temporary folder, under the
 * directory's path, so that a memory store leaves nothing in a project and works in a read-only one.
 */
export function lastStartFile(): string {
  const uid = process.getuid?.();
  const root = join(tmpdir(), `kindred-${uid ?? "env"}`);
  mkdirSync(root, { recursive: true, mode: 0o700 });
  // Anyone can create that name in a shared folder, and could then send this user's clients to another server.
  if (uid !== undefined && lstatSync(root).uid !== uid) {
    throw new SetupError(`${root} belongs to another user. Remove it, or set TMPDIR to a folder of your own.`);
  }
  return envFileIn(join(root, process.cwd().replace(/^(\w):/, "$1")));
}

/** Replaces the file in one step, so that parallel servers and readers never see a mix. A failure is only logged. */
export function saveEnv(locate: () => string, env: Env): void {
  try {
    const file = locate();
    const draft = `${file}.${process.pid}`;
    // A JSON string is a YAML string, and loading the YAML library would slow every start.
    const lines = Object.entries(env).map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(draft, lines.join(""));
    renameSync(draft, file);
  } catch (error) {
    log(`env-init will not find this server: ${messageOf(error)}`);
  }
}
