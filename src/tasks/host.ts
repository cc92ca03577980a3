// What every instance has of task queues. The rest is loaded when an option, a commit or stored data calls for it.
import { AsyncResource } from "node:async_hooks";
import { wallMicros } from "../protocol/clock.js";
import { type Datastore, datastoreOf } from "../protocol/datastore.js";
import { lazy } from "../protocol/lazy.js";
import { DISPATCHER_HEADER, TASK_NAMESPACE } from "../protocol/tasks.js";
import type { AttemptCounts, DatabaseName } from "./setting.js";
import type { Tasks, TasksOptions } from "./tasks.js";

const NAMESPACE = Buffer.from(TASK_NAMESPACE);

const loadTasks = lazy(() => import("./tasks.js"));

function namesTasks(request: Uint8Array): boolean {
  const buffer = request instanceof Buffer ? request : Buffer.from(request.buffer, request.byteOffset, request.length);
  return buffer.includes(NAMESPACE);
}

export interface HostOptions extends TasksOptions {
  /** Lists the databases that have anything in the task namespace. On a shared store it is asked again and again. */
  readonly findDatabases?: () => Promise<readonly DatabaseName[]>;
}

export class TaskHost {
  readonly attempts: AttemptCounts = { running: 0, succeeded: 0, failed: 0 };
  readonly #background = new AsyncResource("KindredTasks");
  #loading: Promise<Tasks> | undefined;
  #port: number | undefined;
  #stopDiscovery: (() => Promise<void>) | undefined;

  /** @param datastore For the dispatchers' own calls. */
  constructor(
    private readonly datastore: Datastore,
    private readonly options: HostOptions,
  ) {}

  /** Checks the options, and takes up the tasks of the databases that have some. Throws a SetupError. */
  async start(databases: readonly DatabaseName[]): Promise<void> {
    const { shared, findDatabases, clock = wallMicros, log = () => {} } = this.options;
    if (shared && findDatabases) {
      const { discover } = await import("./dispatch/discovery.js");
      this.#stopDiscovery = discover(findDatabases, () => this.load(), { clock, log, background: this.#background });
    }
    const { queueFile, cronFile, taskTarget, taskAllowHost, taskSecretFile } = this.options;
    if ((databases[0] ?? queueFile ?? cronFile ?? taskTarget ?? taskAllowHost ?? taskSecretFile) === undefined) return;
    const tasks = await this.load();
    for (const database of databases) tasks.of(database);
  }

  load(): Promise<Tasks> {
    return (this.#loading ??= loadTasks().then(async ({ Tasks }) => {
      const tasks = await Tasks.open(this.datastore, this.options, {
        background: this.#background,
        counts: this.attempts,
      });
      tasks.setOwnPort(this.#port);
      return tasks;
    }));
  }

  /** The interface for users' calls. It passes them on to `users`, after a look at each commit. */
  guard(users: Datastore): Datastore {
    const routed = datastoreOf(
      (method) => (request, call) =>
        (call.requestMetadata?.[DISPATCHER_HEADER] ? this.datastore : users)[method](request, call),
    );
    const withTasks: Datastore["commit"] = async (request, call) => (await this.load()).commit(routed, request, call);
    return {
      ...routed,
      commit: (request, call) => (namesTasks(request) ? withTasks : routed.commit)(request, call),
    };
  }

  /** Tasks for this port of loopback are refused from now on. */
  async listensOn(port: number): Promise<void> {
    this.#port = port;
    (await this.#loading)?.setOwnPort(port);
  }

  /** To be called when all data has been erased. */
  async reset(): Promise<void> {
    await (await this.#loading)?.forget();
  }

  async close(): Promise<void> {
    await this.#stopDiscovery?.();
    await (await this.#loading?.catch(() => undefined))?.close();
  }
}
