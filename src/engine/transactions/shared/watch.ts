import { setTimeout as sleep } from "node:timers/promises";
import type { Bytes } from "../../../protocol/bytes.js";
import type { Call } from "../../../protocol/call.js";
import { Convoy } from "../../../store/shared/convoy.js";
import { type Store, withGlance } from "../../../store/store.js";
import type { Transaction } from "../transaction.js";
import { readTransactions } from "./rows.js";

const [FIRST_POLL_MS, MAX_POLL_MS] = [2, 8];

/** By id. One that has ended is not among them. */
export type Found = ReadonlyMap<Bytes, Transaction>;

/** Polls the rows of transactions. However many wait, a server has at most one such read under way, for half of the time. */
export class Watch {
  readonly #looks: Convoy<readonly Bytes[], Found>;

  constructor(store: Store) {
    this.#looks = new Convoy(
      async (load) => {
        const start = performance.now();
        const ids = [...new Set(load.flatMap(({ item }) => item))];
        const filed = await withGlance(store, (reader) => readTransactions(reader, ids));
        const found = new Map(filed.map(({ transaction }) => [transaction.id, transaction]));
        for (const ticket of load) ticket.resolve(found);
        await sleep(performance.now() - start);
      },
      { width: 1 },
    );
  }

  /** Gives false if `deadline` comes before `isOver` says yes. */
  async until(
    ids: readonly Bytes[],
    isOver: (found: Found) => boolean,
    deadline: number,
    call: Call,
  ): Promise<boolean> {
    for (let pause = FIRST_POLL_MS; performance.now() < deadline; pause = Math.min(pause * 2, MAX_POLL_MS)) {
      // All wake on the same beat, and so share a read.
      const now = performance.now();
      await call.waitFor(sleep(Math.min(pause - (now % pause), deadline - now)));
      if (isOver(await this.#looks.add(ids))) return true;
    }
    return false;
  }
}
