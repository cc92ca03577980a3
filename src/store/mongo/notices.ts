// Nobody can see what an open transaction has written, so a reader could not tell which commits are in flight. Before it
// begins, a transaction therefore posts a notice of what it needs, and its first write takes that down again. So the
// notice shows until it commits, and a reader that writes to the notice waits for that.
import { randomUUID } from "node:crypto";
import type { ClientSession, Document } from "mongodb";
import { DURABLE, PASSING, type Database } from "./database.js";
import type { Needs } from "./guards.js";
import { LOCKS, QUEUE } from "./schema.js";
import { IN_LOCKS } from "./session-transaction.js";

/** A document that transactions of one session use in turn. */
export interface Notice {
  readonly _id: number;
  /** Tells one transaction's from the next one's. */
  readonly token: string;
  readonly needs: Needs;
}

const TAKE_DOWN = { $unset: { token: true, needs: true } };

const filterOf = ({ _id, token }: Notice): Document => ({ _id, token });

/** The operation for its transaction. It matches nothing if the notice was lost in an election. */
export const takingDown = (notice: Notice): Document => ({
  update: IN_LOCKS,
  filter: filterOf(notice),
  updateMods: TAKE_DOWN,
});

export class Notices {
  constructor(private readonly database: Database) {}

  async post(session: ClientSession, needs: Needs): Promise<Notice> {
    // The ids follow those of the lanes and the queue, so that one range has all.
    const _id = QUEUE + 1 + Buffer.from(session.id!.id.buffer).readUIntBE(0, 6);
    const token = randomUUID();
    const update = { q: { _id }, u: { $set: { token, needs }, $currentDate: { at: true } }, upsert: true };
    await this.database.run({ update: LOCKS, updates: [update], writeConcern: PASSING });
    return { _id, token, needs };
  }

  /** After an abort. A notice that stays costs readers a write until it expires, and no more. */
  withdraw(notice: Notice): void {
    const updates = [{ q: filterOf(notice), u: TAKE_DOWN }];
    this.database.run({ update: LOCKS, updates, writeConcern: PASSING }).catch(() => {});
  }

  /** Resolves once its transaction has ended, or is known to have yet to read the lanes. */
  outwait(notice: Notice): Promise<unknown> {
    const updates = [{ q: filterOf(notice), u: { $inc: { holds: 1 } } }];
    return this.database.run({ update: LOCKS, updates, writeConcern: DURABLE });
  }
}
