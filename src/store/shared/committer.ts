import type { Bytes } from "../../protocol/bytes.js";
import { messageOf, StatusError } from "../../protocol/status.js";
import { BufferedBatch } from "../buffered-batch.js";
import type { Batch } from "../store.js";
import type { Timeline } from "../timeline.js";
import { Conflict, Interruption, LANES, type Backend, type Changes, type Claims, type Transaction } from "./backend.js";
import { ClaimQueue, MAX_CLAIMS, mergeClaims, sizeOf } from "./claims.js";
import { Convoy, type Ticket } from "./convoy.js";
import { GroupRows } from "./group-rows.js";
import { CONFLICT_PATIENCE_MS, INTERRUPTION_PATIENCE_MS, persist, unavailable } from "./persist.js";
import { flatKey, TableReader } from "./table-reader.js";

const MAX_GROUP_UPDATES = 64;
/** Large updates gain nothing from each other's company, and are better run side by side. */
const GROUP_CLAIMS = MAX_CLAIMS / 4;

export interface Update {
  readonly work: (batch: Batch) => unknown;
  /** Without them, it runs apart from all others. */
  readonly claims: Claims | undefined;
  readonly ahead: readonly Bytes[];
  readonly clearFrom?: Bytes;
}

/** With the time from which its patience counts, by `performance.now()`. */
type Queued = Update & { readonly since: number };
type Member = Ticket<Queued, unknown>;

/** Commits a server's updates in groups, one transaction a group. No two members of a group conflict. */
export class Committer {
  readonly #queue = new ClaimQueue();
  readonly #groups: Convoy<Queued, unknown>;
  /** Why the last group failed, if the database was away. */
  #outage: StatusError | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly timeline: Timeline,
  ) {
    this.#groups = new Convoy((load) => this.#run(load), {
      width: backend.concurrency,
      maxWidth: 2 * backend.concurrency,
      share: ({ claims }) => Math.max(1 / MAX_GROUP_UPDATES, claims ? sizeOf(claims) / GROUP_CLAIMS : 1),
    });
  }

  commit(update: Update): Promise<unknown> {
    return this.#queue.hold(update.claims, (since) => this.#groups.add({ ...update, since }));
  }

  /** Resolves once the updates that have begun have ended. */
  drain(): Promise<void> {
    return this.#queue.hold(undefined, () => Promise.resolve());
  }

  async #run(load: readonly Member[]): Promise<void> {
    const members = new Set(load.filter((member) => !this.#expire(member)));
    if (members.size === 0) return;
    const since = Math.max(...load.map(({ item }) => item.since));
    try {
      await persist(() => this.#attempt(members), since);
      this.#outage = undefined;
    } catch (error) {
      if ((error as StatusError).cause instanceof Interruption) this.#outage = error as StatusError;
      throw error;
    }
  }

  /** Refuses an update whose queue has stood still for too long. Otherwise it would wait out one timeout after another. */
  #expire(member: Member): boolean {
    const patience = this.#outage ? INTERRUPTION_PATIENCE_MS : CONFLICT_PATIENCE_MS;
    if (performance.now() - member.item.since < patience) return false;
    member.reject(this.#outage ?? unavailable(new Conflict("earlier writes have not ended")));
    return true;
  }

  /** Members whose work throws are rejected, and leave the set. */
  async #attempt(members: Set<Member>): Promise<void> {
    const group = [...members];
    const updates = group.map(({ item }) => item);
    const claims = updates[0]!.claims && mergeClaims(updates.map(({ claims }) => claims!));
    const ahead = [...new Set(updates.flatMap((update) => update.ahead))];
    const transaction = await this.backend.begin(claims, ahead);

    const rows = new GroupRows(transaction, ahead);
    const reader = new TableReader(rows, this.backend.seekCost);
    const first = firstTimeIn(transaction.lane, Math.max(transaction.latest + 1, this.timeline.now()));
    const batches = group.map((_, i) => new BufferedBatch(reader, first + i * LANES));
    const results = await Promise.allSettled(updates.map(async ({ work }, i) => await work(batches[i]!)));
    const failure = rows.end();
    if (failure) {
      await transaction.abort();
      throw failure;
    }

    const writes = new Map<Bytes, Bytes | undefined>();
    results.forEach((result, i) => {
      if (result.status === "fulfilled")
        for (const write of batches[i]!.writes) writes.set(flatKey(write), write.value);
      else if (members.delete(group[i]!)) group[i]!.reject(result.reason);
    });
    if (members.size === 0) return transaction.abort();
    const { time } = batches.at(-1)!;
    await commit(transaction, { writes, clearFrom: updates[0]!.clearFrom, time });
    this.timeline.advanceTo(time);
    results.forEach((result, i) => result.status === "fulfilled" && group[i]!.resolve(result.value));
  }
}

function firstTimeIn(lane: number, notBefore: number): number {
  return notBefore + ((lane - (notBefore % LANES) + LANES) % LANES);
}

async function commit(transaction: Transaction, changes: Changes): Promise<void> {
  try {
    await transaction.commit(changes);
  } catch (cause) {
    if (cause instanceof Conflict || cause instanceof Interruption) throw cause;
    const message = `The store's database did not confirm the commit, which may have been applied: ${messageOf(cause)}`;
    throw new StatusError("UNAVAILABLE", message, { cause });
  }
}
