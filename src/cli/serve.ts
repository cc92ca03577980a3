import type { Server } from "../server/index.js";
import { storeName } from "../store/location.js";
import { envFileIn, saveEnv } from "./env-file.js";
import type { Settings } from "./flags/settings.js";
import { launch } from "./launch.js";
import { log } from "./output.js";
import { statusAfter } from "./signals.js";

/**
 * Runs a server until a signal, `POST /shutdown` or `stopped` ends it. The first signal lets the calls in flight finish;
 * a second exits at once, which loses nothing that was acknowledged.
 */
export async function serve(
  settings: Settings,
  announce: (server: Server) => void,
  stopped?: Promise<void>,
): Promise<void> {
  const signalled = new Promise<void>((resolve) => {
    let stopping = false;
    for (const signal of ["SIGINT", "SIGTERM"] as const) {
      process.on(signal, () => {
        if (stopping) process.exit(statusAfter(signal));
        stopping = true;
        resolve();
      });
    }
  });
  const server = await launch(settings);
  const { folder, options } = settings;
  if (folder !== undefined) saveEnv(() => envFileIn(folder), server.env);
  announce(server);
  // Something must follow the ready line: Java's LocalDatastoreHelper hangs until it can read one more character.
  const fate = options.exportOnExit === undefined ? "ends with this process" : "is exported when the server stops";
  log(
    options.store === "memory" ? `The data is in memory, and ${fate}.` : `The data is in ${storeName(options.store)}`,
  );
  log(`The console is at ${server.env.DATASTORE_HOST}/console/`);
  await Promise.race([server.closed, signalled, ...(stopped ? [stopped] : [])]);
  await server.close();
}
