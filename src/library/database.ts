import { detached } from "../models/scope.js";
import type { RunOptions } from "../models/session/run-session.js";
import { Call } from "../protocol/call.js";
import { type Backend, type BackendOptions, openBackend } from "./backend.js";
import type { OpenOptions } from "./options.js";
import { type DatabaseTasks, type OpenedTasks, openTasks } from "./tasks.js";
import { tracingOn } from "./tracing.js";

/** Runs that keep writing must not hold up a close for ever. */
const CLOSE_PATIENCE_MS = 5000;

export interface Database extends AsyncDisposable {
  readonly project: string;
  /** The address at which an embedded database is served, if it was opened with `listen`. */
  readonly hostPort: string | undefined;
  readonly tasks: DatabaseTasks;
  /**
   * Runs `work` against this database: one request, one job or one test. Models work only inside it. Each run has a
   * cache and batches of its own, and ends when all of its writes have.
   */
  run<T>(work: () => T, options?: RunOptions): Promise<Awaited<T>>;
  /** Gives the writes that have been started 5 s to end, and frees the store or the connection. May be called again. */
  close(): Promise<void>;
}

/**
 * Opens a database in this process, or on a server: `host`, or else `DATASTORE_EMULATOR_HOST`. Rejects with a
 * `SetupError`, and leaves nothing open, if the options cannot be met.
 */
export async function open(options: OpenOptions = {}): Promise<Database> {
  return (await openParts(options)).database;
}

export function openParts(
  options: BackendOptions,
): Promise<{ database: Database; backend: Backend; queues: OpenedTasks }> {
  return detached(async () => {
    const backend = await openBackend(options);
    const queues = await openTasks(backend, options, options.manualTasks).catch(async (error: unknown) => {
      await backend.close();
      throw error;
    });
    const { connection, hostPort } = backend;
    const tracing = tracingOn(backend);

    async function shutDown(): Promise<void> {
      await queues.close();
      if (!connection.pending.isIdle) await new Call().waitUpTo(connection.pending.settle(), CLOSE_PATIENCE_MS);
      connection.isClosed = true;
      await tracing.close();
      await backend.close();
    }

    let closing: Promise<void> | undefined;
    const close = (): Promise<void> => (closing ??= shutDown());
    const project = connection.options.partition.projectId;
    const database = { project, hostPort, tasks: queues.tasks, run: tracing.run, close, [Symbol.asyncDispose]: close };
    return { database, backend, queues };
  });
}
