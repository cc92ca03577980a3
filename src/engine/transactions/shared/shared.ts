// Transactions as rows of a shared store, so that any server can take any of their calls. Each call reads its own copy.
//
// Locks are rows that list their holders, and a waiter polls. So that waiting commits go on in order, each is listed too.
import { clearInterval, setInterval } from "node:timers";
import { addressId, type Address } from "../../../data/key.js";
import type { Database } from "../../../data/partition.js";
import type { Rules } from "../../../data/rules.js";
import { TRANSACTIONS_TABLE } from "../../../index/tables.js";
import type { Bytes } from "../../../protocol/bytes.js";
import type { Call } from "../../../protocol/call.js";
import { StatusError } from "../../../protocol/status.js";
import type { Shape } from "../../../query/shape.js";
import { type Batch, type Guards, type Reader, type Store, withGlance, withSnapshot } from "../../../store/store.js";
import { firstTimeOf, writeTransactionId } from "../id.js";
import { hasReadKey, hasScanned, HOT_MS, type LockedChange } from "../locks.js";
import { type Age, isOlder, oldestFirst, Transaction } from "../transaction.js";
import { type Place, Transactions, type TransactionSettings, type Way } from "../transactions.js";
import { ALL_ROWS, findLeftovers, pruneLock } from "./leftovers.js";
import { mergeReads } from "./merge.js";
import {
  encodeTransaction,
  type Filing,
  filingOf,
  kindLock,
  lockRow,
  readLocks,
  readTransactions,
  transactionRow,
  writeLock,
} from "./rows.js";
import { type Found, Watch } from "./watch.js";

const SWEEP_MS = 10_000;
/** The weight of the latest update in the estimate of their time, and the most that one counts for. */
const [LATEST_WEIGHT, MAX_UPDATE_MS] = [0.125, 500];
/** A call that adds nothing to a transaction notes that it is not idle only this often. */
const TOUCH_MS = 1000;
/** Half of what MongoDB takes in one document. */
const MAX_ROW_BYTES = 8 * 1024 * 1024;

/** What one call knows of its transaction's row, and has yet to write there. */
interface Draft {
  filing: Filing;
  readonly claims: Set<Bytes>;
  readonly fought: Set<Bytes>;
}

export class SharedTransactions extends Transactions {
  /** As of the last sweep, with those that have begun and ended here since. */
  count = 0;
  protected updateMs = 0;
  readonly #watch: Watch;
  readonly #drafts = new WeakMap<Transaction, Draft>();
  readonly #sweeper = setInterval(() => void (this.#sweeping ??= this.#sweep()), SWEEP_MS).unref();
  #sweeping: Promise<void> | undefined;

  constructor(
    rules: Rules,
    settings: TransactionSettings,
    private readonly store: Store,
  ) {
    super(rules, settings);
    this.#watch = new Watch(store);
  }

  /** Ids sort by their first snapshots. */
  async oldestTime(reader: Reader): Promise<number> {
    const [first] = await reader.scan(TRANSACTIONS_TABLE, ALL_ROWS, 1, { keysOnly: true });
    return first ? firstTimeOf(first.key) : Infinity;
  }

  protected async add(transaction: Transaction, isReading: boolean): Promise<void> {
    this.#track(transaction, filingOf(transaction, 0, new Set()));
    if (!isReading) await this.#save(transaction);
    this.count++;
  }

  protected async load(id: Bytes): Promise<Transaction | undefined> {
    const [filed] = await withGlance(this.store, (reader) => readTransactions(reader, [id]));
    return filed && this.#track(filed.transaction, filed.filing);
  }

  async run<T>(transaction: Transaction, work: () => Promise<T>): Promise<T> {
    this.checkOpen(transaction);
    return work();
  }

  async read<T>(transaction: Transaction, work: () => Promise<T>): Promise<T> {
    this.checkOpen(transaction);
    let result: T;
    try {
      result = await work();
    } catch (error) {
      if (transaction.state === "aborted") await this.discard(transaction);
      throw error;
    }
    if (this.#hasNews(transaction)) await this.#save(transaction);
    return result;
  }

  abort(transaction: Transaction, conflicts: readonly Bytes[] = []): void {
    for (const id of conflicts) this.#draftOf(transaction).fought.add(id);
    transaction.lostOn ??= conflicts[0];
    transaction.state = "aborted";
  }

  async discard(transaction: Transaction): Promise<void> {
    this.abort(transaction);
    // The save ends by refusing the transaction, as it would any that is aborted.
    if (this.#draftOf(transaction).filing.revision > 0) await this.#save(transaction).catch(() => {});
  }

  async end(transaction: Transaction, hasWritten = false): Promise<void> {
    this.count = Math.max(this.count - 1, 0);
    if (hasWritten || this.#draftOf(transaction).filing.revision === 0) return;
    // If the store is away, a sweep removes it later.
    await this.store
      .update(
        (batch) => this.#erase(batch, transaction),
        () => this.guardsFor([], transaction),
      )
      .catch(() => {});
  }

  forgetAll(): void {
    this.count = 0;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await this.#sweeping;
  }

  /** A claim is written with the read that follows it, unless there is a queue to join. */
  protected async claimKeys(transaction: Transaction, ids: readonly Bytes[]): Promise<Bytes[]> {
    const unread = ids.filter((id) => !transaction.reads.keys.has(id));
    for (const id of unread) this.#draftOf(transaction).claims.add(id);
    const locks = await withGlance(this.store, (reader) => readLocks(reader, unread));
    const hot = unread.filter((_, i) => locks[i]!.hotUntil > this.settings.nowMs());
    if (hot.length > 0) await this.#save(transaction);
    return hot;
  }

  protected async ahead({ age }: Transaction, ids: readonly Bytes[]): Promise<Transaction[]> {
    const claimants = await withSnapshot(this.store, (snapshot) => this.#holders(snapshot, ids));
    return oldestFirst(claimants.filter((other) => isOlder(other.age, age)));
  }

  protected claimRows(transaction: Transaction, { partition, kind }: Shape): void {
    this.#draftOf(transaction).claims.add(kindLock(partition, kind));
  }

  waitFor(holder: Transaction, waiter: Transaction | undefined, deadline: number, call: Call): Promise<boolean> {
    const isOver = (found: Found): boolean => {
      if (waiter) this.checkOpen(found.get(waiter.id) ?? { state: "ended" });
      const held = found.get(holder.id);
      return !held || !this.#isLive(held);
    };
    return this.#watch.until(waiter ? [holder.id, waiter.id] : [holder.id], isOver, deadline, call);
  }

  /** Of the writers that have read a key, only one can succeed, so those need no order. */
  async takePlace(
    database: Database,
    keys: readonly Address[],
    age: Age,
    writer: Transaction | undefined,
  ): Promise<Place | undefined> {
    const ids = keys.map(addressId).filter((id) => !writer?.reads.keys.has(id));
    if (ids.length === 0) return undefined;
    const time = this.store.now();
    const place = new Transaction(
      writeTransactionId(time, age),
      database.id,
      true,
      age,
      false,
      time,
      this.settings.nowMs(),
    );
    place.isPlace = true;
    await this.add(place, true);
    for (const id of ids) this.#draftOf(place).claims.add(id);
    await this.#save(place);
    return {
      awaitTurn: async (deadline, call) => {
        const older = (await this.ahead(place, ids)).filter(({ isPlace }) => isPlace);
        for (const other of older.reverse()) await this.waitFor(other, writer, deadline, call);
      },
      leave: () => this.end(place),
    };
  }

  guardsFor(keys: readonly (Address & { kind: string })[], writer: Transaction | undefined): Guards {
    const rows = writer ? [transactionRow(writer.id), ...Array.from(this.#draftOf(writer).filing.claims, lockRow)] : [];
    return { rows, peeks: this.#locksOn(keys).map(lockRow) };
  }

  /** A commit that is sent again must find that the first has ended the transaction, and not that it conflicts with it. */
  async confirm(batch: Batch, writer: Transaction): Promise<void> {
    const [stored] = await readTransactions(batch, [writer.id]);
    this.checkOpen(stored?.transaction ?? { state: "ended" });
    // It has read more meanwhile, which this commit's guards do not cover.
    if (stored?.filing.revision !== this.#draftOf(writer).filing.revision) throw this.contention();
  }

  async clearWay(
    batch: Batch,
    changes: readonly LockedChange[],
    age: Age,
    writer: Transaction | undefined,
  ): Promise<Way> {
    const claimants = await this.#holders(batch, this.#locksOn(changes.map(({ key }) => key)), writer);
    const losers = claimants.filter((other) =>
      changes.some((change) => hasReadKey(other, change) || hasScanned(other, change, age)),
    );
    const holder = losers.find((other) => isOlder(other.age, age));
    if (holder) return { holder };
    if (writer) await this.#erase(batch, writer, new Set(changes.map(({ key }) => addressId(key))));
    return { losers };
  }

  /** The names of the locks that a write to these keys has to look at. */
  #locksOn(keys: readonly (Address & { kind: string })[]): Bytes[] {
    if (!this.settings.pessimistic) return [];
    return [
      ...new Set(keys.flatMap((key) => [addressId(key), kindLock(key.partition, key.kind), kindLock(key.partition)])),
    ];
  }

  /** The open transactions that these locks list. */
  async #holders(reader: Reader, names: readonly Bytes[], but?: Transaction): Promise<Transaction[]> {
    const ids = new Set((await readLocks(reader, names)).flatMap(({ holders }) => holders));
    if (but) ids.delete(but.id);
    const filed = await readTransactions(reader, [...ids]);
    return filed
      .map(({ transaction, filing }) => this.#track(transaction, filing))
      .filter((transaction) => this.#isLive(transaction));
  }

  #isLive(transaction: Transaction): boolean {
    return transaction.state === "open" && !this.hasExpired(transaction);
  }

  #hasNews(transaction: Transaction): boolean {
    const { filing, claims } = this.#draftOf(transaction);
    const now = filingOf(transaction, filing.revision, filing.claims);
    const touchMs = Math.min(TOUCH_MS, (this.settings.idleTimeoutMs ?? Infinity) / 10);
    return (
      filing.revision === 0 ||
      (["time", "scans", "reads"] as const).some((name) => now[name] !== filing[name]) ||
      [...claims].some((name) => !filing.claims.has(name)) ||
      this.settings.nowMs() - filing.idleSince > touchMs
    );
  }

  /** Writes what the call has added. Throws if the transaction is not open after that. */
  async #save(transaction: Transaction): Promise<void> {
    const { id } = transaction;
    const draft = this.#draftOf(transaction);
    const { filing } = draft;
    const names = [...draft.claims].filter((name) => !filing.claims.has(name));
    const start = performance.now();
    const saved = await this.store.update(
      async (batch) => {
        const [stored] = await readTransactions(batch, [id]);
        if (!stored && filing.revision > 0) this.checkOpen({ state: "ended" });
        const merged = stored ? mergeReads(stored, { transaction, filing }) : transaction;
        const now = (merged.idleSince = this.settings.nowMs());
        const claims = new Set([...(stored?.filing.claims ?? []), ...names]);
        const next = filingOf(merged, (stored?.filing.revision ?? 0) + 1, claims);
        const row = encodeTransaction({ transaction: merged, filing: next });
        if (row.length > MAX_ROW_BYTES) {
          throw new StatusError(
            "RESOURCE_EXHAUSTED",
            "The transaction has read too much. Split it, or make it read-only.",
          );
        }
        batch.put(TRANSACTIONS_TABLE, id, row);
        (await readLocks(batch, names)).forEach(({ holders, hotUntil }, i) =>
          writeLock(batch, names[i]!, { holders: [...new Set([...holders, id])], hotUntil }, now),
        );
        return { state: merged.state, next, isAlone: (stored?.filing.revision ?? 0) === filing.revision };
      },
      () => ({ rows: [transactionRow(id), ...names.map(lockRow)] }),
    );
    this.updateMs += (Math.min(performance.now() - start, MAX_UPDATE_MS) - this.updateMs) * LATEST_WEIGHT;
    // A revision that is not the stored one tells a later save that another call has been in between.
    draft.filing = filingOf(transaction, saved.isAlone ? saved.next.revision : filing.revision, saved.next.claims);
    this.checkOpen(saved);
  }

  /** A key becomes hot if the transaction lost over it, or has `changed` it while others have claims on it. */
  async #erase(batch: Batch, transaction: Transaction, changed?: ReadonlySet<Bytes>): Promise<void> {
    const { filing, fought } = this.#draftOf(transaction);
    const names = [...filing.claims];
    const now = this.settings.nowMs();
    batch.delete(TRANSACTIONS_TABLE, transaction.id);
    (await readLocks(batch, names)).forEach((lock, i) => {
      const name = names[i]!;
      const holders = lock.holders.filter((id) => id !== transaction.id);
      const isFought = fought.has(name) || (holders.length > 0 && changed?.has(name));
      writeLock(batch, name, { holders, hotUntil: isFought ? now + this.stretched(HOT_MS) : lock.hotUntil }, now);
    });
  }

  async #sweep(): Promise<void> {
    try {
      const { count, expired, locks } = await withSnapshot(this.store, (snapshot) =>
        findLeftovers(snapshot, (transaction) => this.hasExpired(transaction)),
      );
      this.count = count;
      await Promise.all([
        ...expired.map(({ transaction, filing }) => this.end(this.#track(transaction, filing))),
        ...locks.map((name) => pruneLock(this.store, name, this.settings.nowMs())),
      ]);
    } catch {
      // Calls report that the store is away, and the next sweep makes up for this one.
    }
    this.#sweeping = undefined;
  }

  #track(transaction: Transaction, filing: Filing): Transaction {
    this.#drafts.set(transaction, { filing, claims: new Set(), fought: new Set() });
    return transaction;
  }

  #draftOf(transaction: Transaction): Draft {
    return this.#drafts.get(transaction)!;
  }
}
