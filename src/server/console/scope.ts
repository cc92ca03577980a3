import type { Rules } from "../../data/rules.js";
import type { Engine } from "../../engine/engine.js";
import type { Call } from "../../protocol/call.js";

/** What one of the console's requests works with. */
export interface Scope {
  readonly engine: Engine;
  readonly rules: Rules;
  readonly call: Call;
}
