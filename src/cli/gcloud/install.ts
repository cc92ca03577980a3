// Puts a script named gcloud in a temporary folder, for the front of a child's PATH.
import { once } from "node:events";
import { accessSync, constants, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { messageOf, SetupError } from "../../protocol/status.js";
import type { Env } from "../env-file.js";
import { memcacheOptions } from "../flags/appengine-flags.js";
import { behaviourOptions, type ServerFlags } from "../flags/server-flags.js";
import { taskOptions } from "../flags/task-flags.js";
import { traceOptions } from "../flags/trace-flags.js";
import { quoteForCmd, quoteForSh } from "../shell.js";
import { writeContext } from "./context.js";

/** A little longer than a server lets calls in flight hold up its close. */
const STOP_TIMEOUT_MS = 6000;

export interface StandIn {
  /** What to change in the child's environment. */
  readonly env: Env;
  /** Stops the servers that the child left running, and deletes the script. */
  remove(): Promise<void>;
}

export async function installStandIn(flags: ServerFlags, env: Env): Promise<StandIn> {
  const folder = writeScript();
  const sockets = new Set<Socket>();
  const lifeline = createServer((socket) => {
    sockets.add(socket.resume().on("error", () => socket.destroy()));
    socket.once("close", () => sockets.delete(socket));
  });
  await once(lifeline.listen(0, "127.0.0.1"), "listening");
  writeContext(folder, { overrides: overrides(flags), env, lifelinePort: (lifeline.address() as AddressInfo).port });
  return {
    env: { PATH: [folder, process.env.PATH].filter(Boolean).join(delimiter) },
    async remove() {
      for (const socket of sockets) socket.setTimeout(STOP_TIMEOUT_MS, () => socket.destroy()).end();
      await once(lifeline.close(), "close");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function writeScript(): string {
  try {
    // Java's LocalDatastoreHelper downloads Google's emulator unless PATH contains the words "google-cloud-sdk".
    const folder = mkdtempSync(resolve(tmpdir(), "kindred-google-cloud-sdk-"));
    const command = [process.execPath, ...process.argv.slice(1, 2), "stand-in-for-gcloud", folder];
    if (process.platform === "win32") {
      writeFileSync(join(folder, "gcloud.cmd"), `@${command.map(quoteForCmd).join(" ")} %*\r\n`);
    }
    // With `exec`, the server is the very process that the harness started, so killing that stops it.
    writeFileSync(join(folder, "gcloud"), `#!/bin/sh\nexec ${command.map(quoteForSh).join(" ")} "$@"\n`, {
      mode: 0o700,
    });
    // On a noexec mount, a search of PATH would silently pass over the script.
    accessSync(join(folder, "gcloud"), constants.X_OK);
    return folder;
  } catch (error) {
    throw new SetupError(
      `Cannot set up the gcloud stand-in (${messageOf(error)}). Set TMPDIR to a folder where you may write and run scripts.`,
    );
  }
}

/**
 * How servers behave carries over; where they listen and keep their data is for the harness to say. Cron jobs stay with
 * the server of `exec`, so that each runs once. Paths are resolved, since the harness may work in another folder.
 */
function overrides(flags: ServerFlags): ServerFlags {
  const options = [...behaviourOptions(), ...taskOptions(), ...memcacheOptions(), ...traceOptions()];
  const names = [...options.map((option) => option.attributeName()), "allowAnonymous", "allowReset"];
  const carried = Object.entries(flags)
    .filter(([name, value]) => names.includes(name) && name !== "cronFile" && value !== undefined)
    .map(([name, value]) => [name, name.endsWith("File") ? resolve(value as string) : (value as unknown)] as const);
  return Object.fromEntries(carried);
}
