import type { Rules } from "../data/rules.js";
import type { IndexFileKeeper } from "../index/file-keeper.js";
import type { IndexManager } from "../index/manager.js";
import type { Store } from "../store/store.js";
import type { IdLeases } from "./id-leases.js";
import type { IdPolicy } from "./ids.js";
import type { Retention } from "./retention.js";
import type { Statistics } from "./statistics.js";
import type { Transactions } from "./transactions/transactions.js";
import type { UnappliedWrites } from "./unapplied.js";

/** What the calls of one engine share. */
export interface Context {
  readonly store: Store;
  readonly rules: Rules;
  readonly indexes: IndexManager;
  readonly indexFile: IndexFileKeeper | undefined;
  readonly requireIndexes: boolean;
  readonly idPolicy: IdPolicy;
  /** On a shared store. */
  readonly idLeases: IdLeases | undefined;
  readonly transactions: Transactions;
  readonly retention: Retention;
  readonly unapplied: UnappliedWrites;
  readonly statistics: Statistics;
}
