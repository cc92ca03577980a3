import type { Datastore } from "../protocol/datastore.js";
import type { Instance } from "./instance.js";

/** The same instance, which calls `onChange` at the end of each reset and each commit, an import's included. */
export function watched(instance: Instance, onChange: () => void): Instance {
  const watch = (datastore: Datastore): Datastore => ({
    ...datastore,
    commit: (request, call) => datastore.commit(request, call).finally(onChange),
  });
  return {
    ...instance,
    engine: { ...instance.engine, internal: watch(instance.engine.internal) },
    datastore: watch(instance.datastore),
    reset: () => instance.reset().finally(onChange),
  };
}
