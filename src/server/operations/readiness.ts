import { META_TABLE } from "../../index/tables.js";
import { Call } from "../../protocol/call.js";
import { getOne, type Store, withSnapshot } from "../../store/store.js";

/** Less than the timeouts that probes commonly have. */
const PATIENCE_MS = 900;

/** Whether the server should be sent calls: its store answers, and it is not stopping. */
export class Readiness {
  isStopping = false;
  /** Anyone may ask, so those who ask at once share one read. */
  #reading: Promise<boolean> | undefined;

  constructor(
    private readonly store: Store,
    readonly stopping: Promise<void>,
  ) {
    void stopping.then(() => (this.isStopping = true));
  }

  /** Why it is not ready, if so. */
  async obstacle(): Promise<string | undefined> {
    const answers = this.isStopping || (await (this.#reading ??= this.#storeAnswers()));
    if (this.isStopping) return "The server is shutting down.";
    return answers ? undefined : "The store does not answer.";
  }

  async #storeAnswers(): Promise<boolean> {
    const read = withSnapshot(this.store, (snapshot) => getOne(snapshot, META_TABLE, "ready"));
    // A read that is slow stands for the later askers too, until it ends.
    const forget = (): void => (this.#reading = undefined);
    read.then(forget, forget);
    return new Call().waitUpTo(read, PATIENCE_MS).catch(() => false);
  }
}
