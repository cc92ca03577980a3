import type { Rules } from "../../data/rules.js";
import type { Engine } from "../../engine/engine.js";
import type { Call } from "../../protocol/call.js";
import type { Datastore } from "../../protocol/datastore.js";
import type { TaskHost } from "../../tasks/host.js";

/** What one of the console's requests works with. */
export interface Scope {
  readonly engine: Engine;
  /** The engine as clients reach it. */
  readonly datastore: Datastore;
  readonly tasks: TaskHost;
  readonly rules: Rules;
  readonly call: Call;
}
