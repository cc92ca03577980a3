import type { Bytes } from "../../protocol/bytes.js";
import { messageOf, StatusError } from "../../protocol/status.js";
import { BufferedBatch } from "../buffered-batch.js";
import type { Batch } from "../store.js";
import type { Timeline } from "../timeline.js";
import { Conflict, Interruption, LANES, type Backend, type Changes, type Claims, type Transaction } from "./backend.js";
import { ClaimQueue, type Entry } from "./claim-queue.js";
import { MAX_CLAIMS, mergeClaims, sizeOf } from "./claims.js";
import { Convoy } from "./convoy.js";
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

type Outcome = PromiseSettledResult<unknown>;
type Member = Entry<Update & { readonly settle: (outcome: Outcome) => void }>;

/** What part of a group an update takes. */
const shareOf = ({ claims }: Update): number =>
  Math.max(1 / MAX_GROUP_UPDATES, claims ? sizeOf(claims) / GROUP_CLAIMS : 1);

/**
 * Commits a server's updates in groups, one transaction a group. Members that conflict run one after the other, and each
 * reads what those before it wrote. So a queue for one row costs one transaction, and not one for each in it.
 */
export class Committer {
  readonly #queue = new ClaimQueue<Member["item"]>((member) => void this.#groups.add(member));
  readonly #groups: Convoy<Member, void>;
  readonly #unsettled = new Set<Promise<Outcome>>();
  /** Why the last group failed, if the database was away. */
  #outage: StatusError | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly timeline: Timeline,
  ) {
    this.#groups = new Convoy<Member, void>((load) => this.#run(load.map(({ item }) => item)), {
      width: backend.concurrency,
      maxWidth: 2 * backend.concurrency,
      share: ({ item }) => shareOf(item),
    });
  }

  async commit(update: Update): Promise<unknown> {
    const settling = new Promise<Outcome>((settle) => this.#queue.join(update.claims, { ...update, settle }));
    this.#unsettled.add(settling);
    const outcome = await settling;
    this.#unsettled.delete(settling);
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /** Resolves once the updates that have begun have ended. */
  async drain(): Promise<void> {
    await Promise.all(this.#unsettled);
  }

  /** Never rejects. */
  async #run(load: readonly Member[]): Promise<void> {
    const first = load.filter((member) => !this.#expire(member));
    if (first.length === 0) return;
    let taken = first.reduce((sum, { item }) => sum + shareOf(item), 0);
    const group = this.#queue.recruit(first, (update) => (taken += shareOf(update)) <= 1);
    try {
      const outcomes = await persist(() => this.#attempt(group), Math.max(...group.map(({ since }) => since)));
      this.#outage = undefined;
      group.forEach((member, i) => this.#end(member, outcomes[i]!, true));
    } catch (reason) {
      if ((reason as StatusError).cause instanceof Interruption) this.#outage = reason as StatusError;
      for (const member of group) this.#end(member, { status: "rejected", reason }, false);
    }
  }

  /** Refuses an update whose queue has stood still for too long. Otherwise it would wait out one timeout after another. */
  #expire(member: Member): boolean {
    const patience = this.#outage ? INTERRUPTION_PATIENCE_MS : CONFLICT_PATIENCE_MS;
    if (performance.now() - member.since < patience) return false;
    const reason = this.#outage ?? unavailable(new Conflict("earlier writes have not ended"));
    this.#end(member, { status: "rejected", reason }, false);
    return true;
  }

  #end(member: Member, outcome: Outcome, hasMoved: boolean): void {
    this.#queue.leave(member, hasMoved);
    member.item.settle(outcome);
  }

  /** A work's refusal may rest on what others of its group wrote, so it too counts only once that is committed. */
  async #attempt(group: readonly Member[]): Promise<Outcome[]> {
    const updates = group.map(({ item }) => item);
    const claims = updates[0]!.claims && mergeClaims(updates.map(({ claims }) => claims!));
    const ahead = [...new Set(updates.flatMap((update) => update.ahead))];
    const transaction = await this.backend.begin(claims, ahead);

    const rows = new GroupRows(transaction, ahead);
    const reader = new TableReader(rows, this.backend.seekCost);
    const first = firstTimeIn(transaction.lane, Math.max(transaction.latest + 1, this.timeline.now()));
    const runs = new Map<Member, Promise<unknown>>();
    const run = async ({ item, blockers }: Member, time: number): Promise<unknown> => {
      if (blockers.size > 0) await Promise.allSettled(Array.from(blockers, (blocker) => runs.get(blocker)!));
      const batch = new BufferedBatch(reader, time);
      const result = await item.work(batch);
      for (const write of batch.writes) rows.writes.set(flatKey(write), write.value);
      return result;
    };
    group.forEach((member, i) => runs.set(member, run(member, first + i * LANES)));
    const outcomes = await Promise.allSettled(runs.values());
    const failure = rows.end();
    if (failure || outcomes.every(({ status }) => status === "rejected")) {
      await transaction.abort();
      if (failure) throw failure;
      return outcomes;
    }
    const time = first + (group.length - 1) * LANES;
    await commit(transaction, { writes: rows.writes, clearFrom: updates[0]!.clearFrom, time });
    this.timeline.advanceTo(time);
    return outcomes;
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
