import type { Partition } from "../data/partition.js";
import type { EntityRecord } from "../data/record.js";
import type { Rules } from "../data/rules.js";
import { databaseScope, type Catalogue } from "../index/catalogue.js";
import type { Bytes } from "../protocol/bytes.js";
import { Call } from "../protocol/call.js";
import type { StatisticsRecords } from "../query/virtual/statistics.js";
import { withSnapshot, type Store } from "../store/store.js";

/** A count that takes less than this is made afresh for each call. */
const QUICK_MS = 200;
/** A slower one is kept for this many times as long as it took. */
const KEEP_FACTOR = 100;

/** Statistics cost a pass over the database. Production refreshes them daily; a large database here lags as well. */
export class Statistics {
  readonly #counts = new Map<Bytes, Promise<StatisticsRecords>>();

  constructor(
    private readonly store: Store,
    private readonly catalogue: Catalogue,
    private readonly rules: Rules,
  ) {}

  /** The entities of one statistics kind, by path. */
  async read(partition: Partition, kind: string, call: Call): Promise<ReadonlyMap<Bytes, EntityRecord>> {
    const scope = databaseScope(partition);
    let count = this.#counts.get(scope);
    if (!count) {
      const started = performance.now();
      this.#counts.set(scope, (count = this.#count(partition)));
      const forget = (): void => void (this.#counts.get(scope) === count && this.#counts.delete(scope));
      count.then(() => {
        const took = performance.now() - started;
        if (took < QUICK_MS) forget();
        else setTimeout(forget, took * KEEP_FACTOR).unref();
      }, forget);
    }
    return (await call.waitFor(count)).get(partition.id + kind) ?? new Map();
  }

  forget(): void {
    this.#counts.clear();
  }

  /** It runs as a call of its own, so that it outlasts a caller who gives up. */
  async #count(partition: Partition): Promise<StatisticsRecords> {
    const { countStatistics } = await import("../query/virtual/statistics.js");
    return withSnapshot(this.store, (snapshot) =>
      countStatistics(snapshot, partition, this.catalogue, this.rules, new Call()),
    );
  }
}
