// What `exec --as-gcloud` tells its stand-ins, through a file beside the script.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../env-file.js";
import type { ServerFlags } from "../flags/server-flags.js";

export interface Context {
  /** The flags of `exec` that also hold for the stand-ins' servers, whatever their own command lines say. */
  readonly overrides: ServerFlags;
  /** The variables of the server of `exec`. */
  readonly env: Env;
  /** A loopback port of `exec`. A stand-in's server runs only as long as its connection to it lasts. */
  readonly lifelinePort: number;
}

export function writeContext(folder: string, context: Context): void {
  writeFileSync(join(folder, "context.json"), JSON.stringify(context));
}

export function readContext(folder: string): Context {
  return JSON.parse(readFileSync(join(folder, "context.json"), "utf8")) as Context;
}
