// One running Kindred without its port: the engine, and what is built on it. A server and an embedded database are both
// this. Opening one in memory must stay cheap, since tests open one each.
import { type Engine, openEngine } from "../engine/engine.js";
import type { EngineOptions } from "../engine/options.js";
import type { Datastore } from "../protocol/datastore.js";
import { TASK_NAMESPACE } from "../protocol/tasks.js";
import { TaskHost } from "../tasks/host.js";
import type { TaskOptions } from "../tasks/options.js";
import type { TraceOptions } from "../trace/options.js";
import { Recorder } from "../trace/recorder.js";
import type { TransferOptions } from "./admin/transfer/options.js";
import { closeAll, closeOnFailure } from "./closing.js";

export interface InstanceOptions extends EngineOptions, TaskOptions, TraceOptions, TransferOptions {
  /** The project of the cron jobs. */
  readonly project?: string;
  /** Tasks run only when a test says so. */
  readonly manualTasks?: boolean;
}

export interface Instance {
  readonly engine: Engine;
  readonly recorder: Recorder;
  readonly tasks: TaskHost;
  /** Where users' calls go. They are recorded, and the tasks in their commits are checked. */
  readonly datastore: Datastore;
  /** Erases all data. */
  reset(): Promise<void>;
  close(): Promise<void>;
}

/** Throws a SetupError, and leaves nothing open, if it cannot. */
export async function openInstance(options: InstanceOptions): Promise<Instance> {
  const recorder = new Recorder(options);
  const engine = await openEngine(options);
  const tasks = new TaskHost(engine.internal, {
    ...options,
    manual: options.manualTasks,
    shared: engine.shared,
    // Leases need a time on which all servers agree.
    clock: engine.shared ? () => engine.indexes.store.now() : options.clock,
    findDatabases: () => engine.databasesWith(TASK_NAMESPACE),
  });
  const instance: Instance = {
    engine,
    recorder,
    tasks,
    datastore: tasks.guard(recorder.wrap(engine)),
    async reset() {
      await engine.reset();
      await tasks.reset();
    },
    close: () => closeAll([tasks, engine]),
  };
  await closeOnFailure(startTasks(instance), instance);
  if ((options.importData ?? options.exportOnExit ?? options.exportName) === undefined) return instance;
  const { withExports } = await import("./admin/transfer/lifetime.js");
  return closeOnFailure(withExports(instance, options), instance);
}

async function startTasks({ engine, tasks }: Instance): Promise<void> {
  await tasks.start(engine.durable ? await engine.databasesWith(TASK_NAMESPACE) : []);
}
