import { detached } from "../models/scope.js";
import type { RunOptions } from "../models/session/run-session.js";
import { type Backend, openBackend } from "./backend.js";
import type { OpenOptions } from "./options.js";
import { tracingOn } from "./tracing.js";

export interface Database extends AsyncDisposable {
  readonly project: string;
  /** The address at which an embedded database is served, if it was opened with `listen`. */
  readonly hostPort: string | undefined;
  /**
   * Runs `work` against this database: one request, one job or one test. Models work only inside it. Each run has a
   * cache and batches of its own, and ends when all of its writes have.
   */
  run<T>(work: () => T, options?: RunOptions): Promise<Awaited<T>>;
  /** Frees the store, or the connection. May be called again. */
  close(): Promise<void>;
}

/**
 * Opens a database in this process, or on a server: `host`, or else `DATASTORE_EMULATOR_HOST`. Rejects with a
 * `SetupError`, and leaves nothing open, if the options cannot be met.
 */
export async function open(options: OpenOptions = {}): Promise<Database> {
  return databaseOn(await detached(() => openBackend(options)));
}

export function databaseOn(backend: Backend): Database {
  const { connection, hostPort } = backend;
  const tracing = tracingOn(backend);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    connection.isClosed = true;
    return (closing ??= tracing.close().then(() => backend.close()));
  };
  return {
    project: connection.options.partition.projectId,
    hostPort,
    run: tracing.run,
    close,
    [Symbol.asyncDispose]: close,
  };
}
