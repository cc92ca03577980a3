import type { Rules } from "../../data/rules.js";
import type { IdAllocator } from "../../engine/id-allocator.js";
import type { IndexManager } from "../../index/manager.js";
import type { Datastore } from "../../protocol/datastore.js";

/** What datastore_v3 is translated to: the v1 API, and the little that only the engine can do. */
export interface Backend {
  readonly datastore: Datastore;
  readonly rules: Rules;
  readonly ids: IdAllocator;
  readonly indexes: IndexManager;
}
