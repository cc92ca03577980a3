import { adoptIds } from "../../../engine/ids.js";
import type { TransferService } from "../../../protocol/transfer.js";
import type { Instance } from "../../instance.js";
import { readSnapshot } from "./snapshot.js";

/** For transfers inside the server. Their commits are not traced and meet no injected fault, but do wake task queues. */
export function localService({ engine, tasks }: Instance): TransferService {
  const { store } = engine.indexes;
  return {
    commit: tasks.guard(engine.internal).commit,
    readSnapshot: (request, call) => readSnapshot(store, request, call),
    adoptIds: (used) => store.update((batch) => adoptIds(batch, used)),
  };
}
