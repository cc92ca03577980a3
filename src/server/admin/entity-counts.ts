// How many entities a build has to pass. Nothing stores that, so it is counted when someone first asks about the build.
import { setImmediate } from "node:timers/promises";
import { LAST } from "../../data/ordering.js";
import type { StoredIndex } from "../../index/catalogue.js";
import { partitionsOf } from "../../index/directory.js";
import { kindTable } from "../../index/tables.js";
import { pagesOf, withSnapshot, type Store } from "../../store/store.js";

interface Count {
  readonly counting: Promise<number>;
  total?: number;
}

export class EntityCounts {
  readonly #counts = new Map<string, Count>();

  constructor(private readonly store: Store) {}

  /** Does not wait: it gives 0, for unknown, until the count is in. */
  estimate(index: StoredIndex): number {
    return this.#countOf(index).total ?? 0;
  }

  /** For a build that has ended. Its count is then forgotten. */
  total(index: StoredIndex): Promise<number> {
    return this.#countOf(index).counting.finally(() => this.#counts.delete(index.id));
  }

  #countOf(index: StoredIndex): Count {
    const known = this.#counts.get(index.id);
    if (known) return known;
    const count: Count = { counting: countEntities(this.store, index) };
    this.#counts.set(index.id, count);
    count.counting.then(
      (total) => (count.total = total),
      () => this.#counts.delete(index.id),
    );
    return count;
  }
}

function countEntities(store: Store, { scope, kind }: StoredIndex): Promise<number> {
  return withSnapshot(store, async (snapshot) => {
    let count = 0;
    for await (const partition of partitionsOf(snapshot, scope)) {
      for await (const rows of pagesOf(snapshot, kindTable(partition, kind), { from: "", to: LAST })) {
        // Other calls get a turn every few pages, seldom enough for the count to outrun the build.
        if (Math.floor((count + rows.length) / 4096) > Math.floor(count / 4096)) await setImmediate();
        count += rows.length;
      }
    }
    return count;
  });
}
