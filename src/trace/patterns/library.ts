// What the examples would import from the package, which lies in a layer above them.
import type { IndexDefinition } from "../../index/definition.js";
import type { Figure } from "../report.js";

export { model } from "../../models/model.js";
export { p } from "../../models/schema/p.js";
export { task } from "../../models/tasks.js";
export { transaction } from "../../models/transaction.js";
export { measure } from "../app/measure.js";

/** What an example has observed, by label. */
export type Findings = Record<string, Figure>;

/** What an example can ask of its scratch server. */
export interface Scratch {
  /** Runs `work` as another request would, with a request cache of its own. */
  request<T>(work: () => T): Promise<Awaited<T>>;
  /** From now on global queries lag behind writes, as they might at any moment in production. */
  lag(): void;
  declareIndex(index: IndexDefinition): Promise<void>;
  /** Runs tasks until none is due, and tells how each attempt went. */
  runTasks(): Promise<string[]>;
  /** Starts a web server on loopback that takes so long over each response, and gives its origin. */
  slowServer(ms: number): Promise<string>;
}
