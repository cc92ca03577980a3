// One running Kindred without its port: the engine, and what is built on it. A server and an embedded database are both
// this. Opening one in memory must stay cheap, since tests open one each.
import { type Engine, openEngine } from "../engine/engine.js";
import type { EngineOptions } from "../engine/options.js";
import type { Datastore } from "../protocol/datastore.js";
import type { TraceOptions } from "../trace/options.js";
import { Recorder } from "../trace/recorder.js";

export type InstanceOptions = EngineOptions & TraceOptions;

export interface Instance {
  readonly engine: Engine;
  readonly recorder: Recorder;
  /** Where users' calls go. They are recorded. */
  readonly datastore: Datastore;
  /** Erases all data. */
  reset(): Promise<void>;
  close(): Promise<void>;
}

/** Throws a SetupError, and leaves nothing open, if it cannot. */
export async function openInstance(options: InstanceOptions): Promise<Instance> {
  const recorder = new Recorder(options);
  const engine = await openEngine(options);
  return {
    engine,
    recorder,
    datastore: recorder.wrap(engine),
    reset: () => engine.reset(),
    close: () => engine.close(),
  };
}
