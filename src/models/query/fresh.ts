import type { Result } from "../../messages/replies.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Mapper } from "../mapper.js";
import { getStored } from "../reading.js";
import type { Actor } from "../scope.js";
import { Branch, branchesOf, indexedValuesIn } from "./branches.js";
import { type Plan, simplify } from "./plan.js";
import { keysIn } from "./results.js";
import type { Chunk, Source } from "./source.js";

/** Gets the entities of a source of keys. For those that are gone, or no longer match, it takes further keys. */
export class FreshSource implements Source {
  readonly #branches: readonly Branch[];

  constructor(
    private readonly mapper: Mapper,
    private readonly actor: Actor,
    private readonly plan: Plan,
    private readonly keys: Source,
  ) {
    this.#branches = branchesOf(simplify(plan.filters) ?? [], false).map((conditions) => new Branch(conditions));
  }

  async next(limit: number, offset: number): Promise<Chunk> {
    const { mapper, actor } = this;
    const results: Result[] = [];
    for (; ; offset = 0) {
      const chunk = await this.keys.next(limit - results.length, offset);
      const stored = await Promise.all(keysIn(chunk).map((key) => getStored(mapper, actor, key, "shared")));
      stored.forEach((entity, i) => {
        if (entity !== null && this.#matches(entity)) results.push({ ...chunk.results[i]!, entity });
      });
      if (results.length >= limit || !chunk.hasMore) return { results, end: chunk.end, hasMore: chunk.hasMore };
    }
  }

  #matches(entity: Bytes): boolean {
    const { filters, sieves } = this.plan;
    if (filters.length === 0) return true;
    const values = indexedValuesIn(entity);
    return this.#branches.some((branch) => branch.matches(values)) && sieves.every((sieve) => sieve(entity));
  }
}
