// Gets a commit its update of the store, and tries again for as long as something is in its way.
import type { Key } from "../../data/key.js";
import type { Database } from "../../data/partition.js";
import type { Call } from "../../protocol/call.js";
import type { Batch, Guards, Reader } from "../../store/store.js";
import type { Context } from "../context.js";
import { newGroups } from "../transactions/groups.js";
import type { Transaction } from "../transactions/transaction.js";
import type { Place, Way } from "../transactions/transactions.js";
import { findConflicts } from "../transactions/validation.js";
import { commitGuards, needsWholeStore } from "./guards.js";
import type { Mutation } from "./mutation.js";
import { writeMutations, type Written } from "./write.js";

/** Abandons a batch, so that the commit can wait outside the store's turn. */
class Blocked extends Error {
  constructor(readonly holder: Transaction) {
    super("An older transaction holds a lock.");
  }
}

/** Abandons a batch whose offered ids cannot be used. */
class Declined extends Error {}

/** Throws ABORTED unless all that the transaction has read still holds. */
export async function validate({ transactions }: Context, reader: Reader, transaction: Transaction): Promise<void> {
  const conflicts = await findConflicts(reader, transaction.reads);
  if (conflicts.length > 0) transactions.abort(transaction, conflicts);
  transactions.checkOpen(transaction);
}

/** The entities that were written, and are as they were. */
function rewrittenKeys({ outcomes, changes }: Written): Key[] {
  const changed = new Set(changes);
  return outcomes.flatMap(({ change, transformResults }) =>
    transformResults && change.earlier !== undefined && !changed.has(change) ? change.key : [],
  );
}

/** Validates and writes in one update of the store, as soon as no older transaction's lock is in the way. */
export async function writeInTurn(
  context: Context,
  database: Database,
  mutations: readonly Mutation[],
  transactional: boolean,
  transaction: Transaction | undefined,
  call: Call,
): Promise<Written> {
  const { rules, store, transactions, unapplied, idLeases, idPolicy } = context;
  const age = transaction?.age ?? transactions.newAge();
  const given = mutations.map(({ key }) => key);
  const isComplete = given.every(({ complete }) => complete);
  let offer = isComplete || !idLeases ? undefined : await idLeases.offer(database, idPolicy, given);

  const attempt = async (batch: Batch): Promise<[Written, Way]> => {
    call.throwIfAbandoned();
    if (transaction) {
      await transactions.confirm(batch, transaction);
      await validate(context, batch, transaction);
    }
    if (offer && !(await offer.holds(batch))) throw new Declined();
    const written = await writeMutations(context, batch, database, mutations, offer?.keys ?? given, call);
    if (rules.entityGroups && transactional) {
      newGroups(
        transaction?.reads.groups ?? new Map(),
        written.outcomes.map(({ change }) => change.key),
      );
    }
    const way = await transactions.clearWay(batch, written.changes, age, transaction);
    if (way.holder) throw new Blocked(way.holder);
    if (written.changes.length < mutations.length)
      transactions.noteRewrites?.(() => rewrittenKeys(written), transaction);
    unapplied.add(written.changes);
    return [written, way];
  };
  const guards = (): Guards => commitGuards(context, offer?.keys ?? given, transaction, offer?.rows ?? []);

  let place: Place | undefined;
  try {
    for (let deadline: number | undefined; ;) {
      try {
        const isGuarded = (isComplete || offer) && !needsWholeStore(transaction);
        const [written, { losers }] = await store.update(attempt, isGuarded ? guards : undefined);
        if (losers?.length) await Promise.all(losers.map(async (loser) => transactions.discard(loser)));
        return written;
      } catch (error) {
        if (error instanceof Declined) offer = undefined;
        else if (!(error instanceof Blocked)) throw error;
        else {
          const named = given.filter(({ complete }) => complete);
          place ??= await transactions.takePlace(database, named, age, transaction);
          deadline ??= performance.now() + transactions.settings.lockTimeoutMs;
          const isFree = await transactions.waitFor(error.holder, transaction, deadline, call);
          if (!isFree) throw transactions.contention("Transaction lock timeout. ");
          if (place) await place.awaitTurn(deadline, call);
        }
      }
    }
  } finally {
    if (place) await place.leave();
  }
}
