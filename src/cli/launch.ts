import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../protocol/status.js";
import type { Server } from "../server/index.js";
import { schemeOf } from "../store/location.js";
import type { Settings } from "./flags/settings.js";
import type { SaveCodeCache } from "./loader.js";
import { log } from "./output.js";

/** Given by loader.ts. */
declare const saveCodeCache: SaveCodeCache;

/** Starts a server. A folder that this creates is hidden from git; one that the user made is left as it is. */
export async function launch({ options, folder }: Settings): Promise<Server> {
  const { serveInstance } = await import("../server/server.js");
  const needed = [folder, options.store === folder ? join(folder, "store") : undefined];
  const created = needed.find((path) => path !== undefined && !existsSync(path));
  const { server } = await serveInstance(options);
  if (created !== undefined) hideFromGit(created);
  saveCodeCache(options.store === "memory" ? "memory" : (schemeOf(options.store) ?? "disk"));
  return server;
}

function hideFromGit(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, ".gitignore"), "# Kindred's data.\n*\n");
  } catch (error) {
    log(`Cannot hide ${folder} from git: ${messageOf(error)}`);
  }
}
