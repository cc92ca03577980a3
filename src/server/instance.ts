// One running Kindred without its port: the engine, and what is built on it. A server and an embedded database are both
// this. Opening one in memory must stay cheap, since tests open one each.
import { type Engine, openEngine } from "../engine/engine.js";
import type { EngineOptions } from "../engine/options.js";
import type { Datastore } from "../protocol/datastore.js";

export type InstanceOptions = EngineOptions;

export interface Instance {
  readonly engine: Engine;
  /** Where users' calls go. */
  readonly datastore: Datastore;
  /** Erases all data. */
  reset(): Promise<void>;
  close(): Promise<void>;
}

/** Throws a SetupError, and leaves nothing open, if it cannot. */
export async function openInstance(options: InstanceOptions): Promise<Instance> {
  const engine = await openEngine(options);
  return { engine, datastore: engine, reset: () => engine.reset(), close: () => engine.close() };
}
