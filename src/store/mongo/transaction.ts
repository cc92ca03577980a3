// A group's transaction. Each shard shows it what was committed when it first came there, and it comes first to the shard
// of the lanes and guards. Writing a guard fails if anyone has written it since then. So those who held its guards before
// had committed by then, and it sees their rows on every shard, with no need of a timestamp that all shards agree on.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Document } from "mongodb";
import { toBuffer, type Bytes } from "../../protocol/bytes.js";
import { Conflict, type Changes, type Transaction } from "../shared/backend.js";
import type { Range, Row, ScanOptions } from "../store.js";
import type { Database } from "./database.js";
import type { Guards } from "./guards.js";
import type { Lanes, LaneState, Wish } from "./lanes.js";
import { type Notice, type Notices, takingDown } from "./notices.js";
import { commandLoads } from "./rows.js";
import { LOCKS } from "./schema.js";
import { IN_LOCKS, IN_ROWS, SessionTransaction } from "./session-transaction.js";
import type { Sessions } from "./sessions.js";

/** How long a wish is waited on. By then those before it are over too, unless their servers have died. */
const WISH_MS = 2000;
const MAX_POLL_MS = 25;
const AFTER_ALL_KEYS = "\u0100";
const CLEARED_AT_ONCE = 5000;

/** A write that changes nothing would hold nothing. */
const HOLD_LANE = { $inc: { holds: 1 } };
const HOLD_GUARD = { ...HOLD_LANE, $currentDate: { at: true } };

class MongoTransaction implements Transaction {
  constructor(
    private readonly inner: SessionTransaction,
    /** Called once it has ended. */
    private readonly leave: (hasCommitted: boolean) => void,
    readonly lane: number,
    readonly latest: number,
    readonly ahead: readonly (Bytes | undefined)[],
  ) {}

  get(keys: readonly Bytes[], maxBytes: number): Promise<(Bytes | undefined)[]> {
    return this.inner.rows.get(keys, maxBytes);
  }

  scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    return this.inner.rows.scan(range, limit, options);
  }

  async commit({ writes, clearFrom, time }: Changes): Promise<void> {
    try {
      if (clearFrom !== undefined) await this.#clear(clearFrom);
      const unsent = [{ update: IN_LOCKS, filter: { _id: this.lane }, updateMods: { $set: { time } } }];
      for (const load of commandLoads(writes, ([key, value]) => key.length + (value?.length ?? 0))) {
        await this.inner.write([...unsent.splice(0), ...operationsOf(load)]);
      }
      await this.inner.write(unsent);
    } catch (error) {
      await this.abort();
      throw error;
    }
    await this.inner.commit().then(
      () => this.leave(true),
      (error: unknown) => {
        this.leave(false);
        throw error;
      },
    );
  }

  async abort(): Promise<void> {
    await this.inner.abort();
    this.leave(false);
  }

  async #clear(from: Bytes): Promise<void> {
    for (;;) {
      const last = (await this.scan({ from, to: AFTER_ALL_KEYS }, CLEARED_AT_ONCE, { keysOnly: true })).at(-1);
      if (!last) return;
      await this.inner.write([{ delete: IN_ROWS, filter: { _id: { $gte: from, $lte: last.key } }, multi: true }]);
      from = last.key;
    }
  }
}

function operationsOf(writes: readonly [Bytes, Bytes | undefined][]): Document[] {
  const operations: Document[] = [];
  const deleted: Bytes[] = [];
  for (const [_id, value] of writes) {
    if (value === undefined) deleted.push(_id);
    else operations.push({ update: IN_ROWS, filter: { _id }, updateMods: { v: toBuffer(value) }, upsert: true });
  }
  if (deleted.length > 0) operations.push({ delete: IN_ROWS, filter: { _id: { $in: deleted } }, multi: true });
  return operations;
}

/** The wishes that a transaction has to give way to. */
function rivalsOf(guards: Guards, { wishes }: LaneState, own: Wish | undefined): Wish[] {
  const place = wishes.findIndex(({ id }) => id === own?.id);
  return wishes.slice(0, place < 0 ? Infinity : place).filter((wish) => guards.conflictWith(wish));
}

export class Transactions {
  constructor(
    private readonly database: Database,
    private readonly lanes: Lanes,
    private readonly sessions: Sessions,
    private readonly notices: Notices,
  ) {}

  async begin(guards: Guards, ahead: readonly Bytes[]): Promise<Transaction> {
    const first = await this.#attempt(guards, ahead, undefined);
    return first instanceof Conflict ? this.sessions.unblock(this.#queueFor(guards, ahead)) : first;
  }

  async #queueFor(guards: Guards, ahead: readonly Bytes[]): Promise<Transaction> {
    const wish = { id: randomUUID(), ...guards.needs };
    let rivals: Wish[] = [];
    const deadline = performance.now() + WISH_MS;
    try {
      await this.lanes.enqueue(wish);
      for (let tries = 1; ; tries++) {
        rivals = rivalsOf(guards, await this.lanes.read(), wish);
        const result = rivals.length > 0 ? givingWay() : await this.#attempt(guards, ahead, wish);
        if (!(result instanceof Conflict)) return result;
        if (performance.now() > deadline) throw result;
        await sleep(Math.random() * Math.min(2 * tries, MAX_POLL_MS));
      }
    } finally {
      // The transaction holds its guards by now, so it must not wait for this.
      this.lanes.dequeue([wish, ...rivals].map(({ id }) => id)).catch(() => {});
    }
  }

  async #attempt(guards: Guards, keys: readonly Bytes[], wish: Wish | undefined): Promise<Transaction | Conflict> {
    const inner = await SessionTransaction.start(this.database, this.sessions);
    const lane = this.lanes.pick();
    let notice: Notice | undefined;
    const leave = (hasCommitted: boolean, wasContested = false): void => {
      this.lanes.giveBack(lane, wasContested);
      if (notice && !hasCommitted) this.notices.withdraw(notice);
    };
    try {
      if (guards.concernsReaders) notice = await this.notices.post(inner.session, guards.needs);
      const holds = [
        ...(notice ? [takingDown(notice)] : []),
        ...guards.lanes(lane).map((_id) => ({ update: IN_LOCKS, filter: { _id }, updateMods: HOLD_LANE })),
        ...guards.ids(lane).map((_id) => ({ update: IN_LOCKS, filter: { _id }, updateMods: HOLD_GUARD, upsert: true })),
      ];
      if ((await inner.write(holds)) < holds.length) throw new Conflict(`a document of ${LOCKS} is missing`);
      const [state, ahead] = await Promise.all([this.lanes.read(), inner.rows.get(keys, Infinity)]);
      if (rivalsOf(guards, state, wish).length > 0) throw givingWay();
      return new MongoTransaction(inner, leave, lane, state.latest, ahead);
    } catch (error) {
      await inner.abort();
      leave(false, true);
      if (error instanceof Conflict) return error;
      throw error;
    }
  }
}

const givingWay = (): Conflict => new Conflict("other servers' writes are queued for the same rows");
