// Turns a read's options into the state that it reads: the present, an earlier time, a transaction's snapshot, or in
// classic mode whatever has been applied.
import { setTimeout as sleep } from "node:timers/promises";
import type { Timestamp } from "@bufbuild/protobuf/wkt";
import type { Address } from "../data/key.js";
import type { Database } from "../data/partition.js";
import { readTime } from "../data/time.js";
import { toBytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import {
  ReadOptions_ReadConsistency as Consistency,
  type ReadOptions,
  type TransactionOptions,
} from "../protocol/generated/opaque/google/datastore/v1/datastore_pb.js";
import { invalidArgument } from "../protocol/status.js";
import type { Query } from "../query/query.js";
import type { Present, Snapshot } from "../store/store.js";
import { scopeOfKeys, scopeOfQuery } from "./commit/guards.js";
import type { Context } from "./context.js";
import { Overtaken, PresentView } from "./present-view.js";
import { checkSupported } from "./request.js";
import { groupVersions, newGroups } from "./transactions/groups.js";
import type { Transaction } from "./transactions/transaction.js";
import { findConflicts } from "./transactions/validation.js";
import { tooOld, View } from "./view.js";

/** A `read_time` this far ahead is put down to the client's clock, and waited for. */
const MAX_SKEW_MICROS = 1e6;

/** What a read is about to read. */
export type Target =
  | { readonly type: "keys"; readonly addresses: readonly Address[]; readonly isOneRead: boolean }
  | {
      readonly type: "ancestor" | "global" | "metadata";
      readonly addresses: readonly Address[];
      readonly query: Query;
    };

export async function withView<T>(
  context: Context,
  database: Database,
  options: ReadOptions | undefined,
  target: Target,
  call: Call,
  read: (view: View) => Promise<T>,
): Promise<T> {
  const { rules, store, transactions, unapplied } = context;
  const choice = options?.consistencyType;
  if (choice?.case === "transaction" || choice?.case === "newTransaction") {
    if (rules.entityGroups && target.type === "metadata")
      throw invalidArgument("Metadata cannot be read inside a transaction.");
    if (rules.entityGroups && target.type === "global")
      throw invalidArgument("Only ancestor queries are allowed inside transactions.");
    const isNew = choice.case === "newTransaction";
    const transaction = isNew
      ? await startTransaction(context, database, choice.value, true)
      : await transactions.get(database, toBytes(choice.value));
    try {
      return await transactions.read(transaction, async () => {
        const snapshot = await enter(context, transaction, target, call);
        const view = new View(context, call, snapshot, transaction.time, false, transaction);
        if (isNew) view.begun = transaction.id;
        return readAndClose(context, view, read);
      });
    } catch (error) {
      // The client never learns its id, so nobody else could end it.
      if (isNew) await transactions.end(transaction);
      throw error;
    }
  }

  if (choice?.case === "readTime") {
    if (target.type === "metadata") throw invalidArgument("Metadata and statistics cannot be read at a read_time.");
    const time = await readTimeOf(context, choice.value);
    return readAndClose(context, new View(context, call, await store.snapshot(time), time, false, undefined), read);
  }
  const isGlobal = target.type === "global";
  if (rules.entityGroups && isGlobal && choice?.value === Consistency.STRONG) {
    throw invalidArgument("Global queries do not support strong consistency.");
  }
  const isStale = rules.entityGroups && (isGlobal || choice?.value === Consistency.EVENTUAL);
  if (!isStale && !unapplied.isEmpty) for (const address of target.addresses) unapplied.applyGroupOf(address);
  // Replies without a `read_time` that could be asked for need not wait for any commit.
  const isTimed = !isStale && target.type !== "metadata" && (target.type !== "keys" || target.addresses.length > 0);
  if (store.present && isTimed) return readPresent(context, target, call, read);
  const snapshot = await store.snapshot();
  return readAndClose(context, new View(context, call, snapshot, undefined, isStale, undefined), read);
}

/** Requires a shared store. */
async function readPresent<T>(
  context: Context,
  target: Target,
  call: Call,
  read: (view: View) => Promise<T>,
): Promise<T> {
  const scope = target.type === "keys" ? scopeOfKeys(target.addresses) : scopeOfQuery(target.query);
  const open = (): Present => context.store.present!(scope, target.type === "keys" && target.isOneRead);
  for (;;) {
    try {
      return await readAndClose(context, new PresentView(context, call, open), read);
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
}

async function readAndClose<T>({ unapplied }: Context, view: View, read: (view: View) => Promise<T>): Promise<T> {
  try {
    return await read(view);
  } finally {
    view.close();
    unapplied.attemptAll();
  }
}

export async function startTransaction(
  context: Context,
  database: Database,
  options: TransactionOptions | undefined,
  isReading = false,
): Promise<Transaction> {
  const mode = options?.mode;
  const time =
    mode?.case === "readOnly" && mode.value.readTime ? await readTimeOf(context, mode.value.readTime) : undefined;
  if (time !== undefined) (await context.store.snapshot(time)).close();
  const previous = mode?.case === "readWrite" ? toBytes(mode.value.previousTransaction) : "";
  return context.transactions.begin(
    database,
    mode?.case === "readOnly",
    time ?? (await context.store.settledTime()),
    previous,
    isReading,
  );
}

/**
 * Takes what a transaction's read needs, and gives a snapshot to read from. After queueing, or on touching a new group,
 * the transaction moves up to that snapshot if all that it has read still holds.
 */
async function enter(context: Context, transaction: Transaction, target: Target, call: Call): Promise<Snapshot> {
  const { rules, store, transactions, unapplied } = context;
  const { reads, readOnly } = transaction;
  const groups = rules.entityGroups ? newGroups(reads.groups, target.addresses) : [];
  for (const address of rules.entityGroups ? target.addresses : []) unapplied.applyGroupOf(address);
  let isContended = false;
  if (target.type === "keys") isContended = await transactions.lockKeys(transaction, target.addresses, call);
  else if (target.type !== "metadata") isContended = transactions.lockQuery(transaction, target.query);

  const mayMove = !readOnly && (isContended || groups.length > 0);
  // A shared store's snapshot may hold later commits than those up to which it is complete.
  const settled = mayMove && store.shared ? Math.max(await store.settledTime(), transaction.time) : undefined;
  const snapshot = await store.snapshot(settled ?? (isContended ? store.now() : transaction.time));
  try {
    if (mayMove) {
      const conflicts = await findConflicts(snapshot, reads);
      if (conflicts.length > 0) transactions.abort(transaction, conflicts);
      else transaction.time = settled ?? snapshot.time;
    }
    transactions.checkOpen(transaction);
    const versions =
      groups.length > 0
        ? await groupVersions(
            snapshot,
            groups.map(([, root]) => root),
          )
        : [];
    // A read-only transaction may be older than the group's version. Its own time is then one that no commit has after it.
    groups.forEach(([id, root], i) =>
      reads.groups.set(id, { ...root, version: Math.min(versions[i]!, transaction.time) }),
    );
    return snapshot;
  } catch (error) {
    snapshot.close();
    throw error;
  }
}

/** Resolves once the time has passed. */
async function readTimeOf({ rules, retention, store }: Context, timestamp: Timestamp): Promise<number> {
  checkSupported(rules.readTime, "read_time", rules);
  const time = readTime(timestamp, "The read_time");
  const ahead = time - store.now();
  if (ahead > MAX_SKEW_MICROS) throw invalidArgument("The read_time is in the future.");
  if (-ahead > retention.limits.seconds * 1e6) throw tooOld(`the past is held for ${retention.limits.seconds} seconds`);
  if (ahead > 0) await sleep(Math.ceil(ahead / 1000));
  return time;
}
