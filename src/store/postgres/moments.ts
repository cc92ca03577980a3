// A view's moment comes from a look at the locks, just before its snapshot and in the same round trip.
import type { Claims, Inquiry, Moment } from "../shared/backend.js";
import { Convoy } from "../shared/convoy.js";
import type { Connections } from "./connections.js";
import type { Fields, Statement } from "./exchange.js";
import { type LockStatements, sightingOf } from "./lock-statements.js";

export const PASSING_CONNECTIONS = 2;

export class Moments {
  /** Readers wait together, and on connections that no other reader needs. */
  readonly #passes: Convoy<readonly number[], void>;

  constructor(
    connections: Connections,
    private readonly locks: LockStatements,
  ) {
    this.#passes = new Convoy(
      async (load) => {
        await connections.run(locks.pass(new Set(load.flatMap(({ item }) => item))));
        for (const ticket of load) ticket.resolve();
      },
      { width: 1, maxWidth: PASSING_CONNECTIONS },
    );
  }

  look(scopes: Inquiry["scopes"]): Statement {
    return this.locks.look(new Set(scopes.flatMap((scope) => this.locks.idsOf(scope))));
  }

  /** `looked` is the result of `look`. A view that cannot be read on has to say up to what time it holds commits. */
  of(looked: readonly Fields[], latestOfEndedView = 0): Moment {
    const { time, held } = sightingOf(looked);
    const catchUp = (scope: Claims | undefined): Promise<void> | undefined => {
      const ids = held.size > 0 ? this.locks.idsOf(scope).filter((id) => held.has(id)) : [];
      if (ids.length > 0) return this.#passes.add(ids);
      return latestOfEndedView > time ? Promise.resolve() : undefined;
    };
    return { time, catchUp };
  }
}
