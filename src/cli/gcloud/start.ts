// `gcloud emulators datastore start` and `gcloud emulators firestore start`, served by Kindred.
import { connect } from "node:net";
import type { KindredCommand } from "../command.js";
import { envFileIn, saveEnv } from "../env-file.js";
import { type Defaults, type ServerFlags, serverOptions } from "../flags/server-flags.js";
import { settle } from "../flags/settings.js";
import { writeLines } from "../output.js";
import { serve } from "../serve.js";
import { readContext } from "./context.js";

type Emulator = "datastore" | "firestore";

/** In memory unless a flag asks for a disk: each run of `exec` is fresh, and parallel emulators cannot share a folder. */
export const DEFAULTS: Record<Emulator, Defaults> = {
  datastore: { host: "localhost", port: 8081, onDisk: false },
  firestore: { host: "localhost", port: 8080, onDisk: false },
};

/** Where an emulator differs from production in a way that tests written against it come to rely on. */
const HABITS: Record<Emulator, ServerFlags> = {
  datastore: { autoIdPolicy: "sequential", concurrencyMode: "optimistic", emulatorQuirks: true },
  firestore: {},
};

export function addEmulatorStart(program: KindredCommand, emulator: Emulator, folder: string): void {
  program
    .command("start")
    .description(`Start Kindred in place of Google's ${emulator} emulator.`)
    .addOptions(serverOptions(DEFAULTS[emulator]))
    .action(async (flags: ServerFlags) => {
      const { overrides, env, lifelinePort } = readContext(folder);
      const project = flags.project ?? (process.env.CLOUDSDK_CORE_PROJECT || env.DATASTORE_PROJECT_ID);
      const settings = settle({ ...HABITS[emulator], ...flags, project, ...overrides }, DEFAULTS[emulator]);
      await serve(
        settings,
        (server) => {
          saveEnv(() => envFileIn(folder), server.env);
          // As gcloud does: on stderr, each line behind the emulator's name.
          const lines = [
            `API endpoint: ${server.env.DATASTORE_HOST}`,
            `  export DATASTORE_EMULATOR_HOST=${server.hostPort}`,
            "Dev App Server is now running.",
          ];
          writeLines(
            process.stderr,
            lines.map((line) => `[${emulator}] ${line}`),
          );
        },
        execEnded(lifelinePort),
      );
    });
}

/** Our half of the connection stays open until this process exits, which tells `exec` that the port and store are free. */
function execEnded(lifelinePort: number): Promise<void> {
  return new Promise((resolve) => {
    const socket = connect({ host: "127.0.0.1", port: lifelinePort, allowHalfOpen: true });
    socket
      .on("end", resolve)
      .on("error", () => resolve())
      .resume()
      .unref();
  });
}
