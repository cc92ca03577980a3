import { setTimeout as sleep } from "node:timers/promises";
import { MongoError, type ClientSession, type Document } from "mongodb";
import { Conflict } from "../shared/backend.js";
import { codeOf, DURABLE, LATEST, reasonOf, wasAborted, type Database } from "./database.js";
import { commandLoads, RowReader } from "./rows.js";
import { LOCKS, ROWS } from "./schema.js";
import type { Sessions } from "./sessions.js";

/** A limit on the time of the commit would abort a large one. */
const OPTIONS = {
  readConcern: LATEST,
  writeConcern: { w: DURABLE.w, journal: DURABLE.j },
  readPreference: "primary",
} as const;
/** For how long to keep asking what became of a commit. It covers an election. */
const OUTCOME_PATIENCE_MS = 12_000;
const OUTCOME_POLL_MS = 100;
/** MongoDB aborts a transaction that meets one. */
const WRITE_CONFLICT = 112;
const NO_SUCH_TRANSACTION = 251;

/** The collections, as the operations of `write` name them. */
export const [IN_LOCKS, IN_ROWS] = [0, 1];

/** A transaction of MongoDB's. Its calls may overlap. Once one has failed, so do all that follow. */
export class SessionTransaction {
  readonly rows = new RowReader((command, wantsMore) =>
    this.#inTurn(() => this.database.find(command, this.session, wantsMore)),
  );
  #last: Promise<unknown> = Promise.resolve();
  #hasSent = false;

  private constructor(
    private readonly database: Database,
    private readonly sessions: Sessions,
    readonly session: ClientSession,
  ) {
    session.startTransaction(OPTIONS);
  }

  static async start(database: Database, sessions: Sessions): Promise<SessionTransaction> {
    return new SessionTransaction(database, sessions, await sessions.take());
  }

  /** Runs operations of the `bulkWrite` command, in any order. Gives how many documents its updates found or made. */
  async write(ops: readonly Document[]): Promise<number> {
    let updated = 0;
    const nsInfo = [LOCKS, ROWS].map((collection) => ({ ns: `${this.database.name}.${collection}` }));
    for (const load of commandLoads(ops, () => 0)) {
      const command = { bulkWrite: 1, ops: load, nsInfo, ordered: false, errorsOnly: true };
      const { nMatched, nUpserted } = await this.#inTurn(() =>
        this.database.runAsAdmin<{ nMatched: number; nUpserted: number }>(command, this.session),
      );
      updated += nMatched + nUpserted;
    }
    return updated;
  }

  /** Asking again is safe, through any router: it gives the outcome of the first time. */
  async commit(): Promise<void> {
    for (const deadline = performance.now() + OUTCOME_PATIENCE_MS; ; await sleep(OUTCOME_POLL_MS)) {
      try {
        await this.session.commitTransaction();
        return this.sessions.giveBack(this.session);
      } catch (cause) {
        const isUnknown = cause instanceof MongoError && cause.hasErrorLabel("UnknownTransactionCommitResult");
        if (isUnknown && performance.now() < deadline) continue;
        // Even if it was aborted, a shard may not have heard.
        this.sessions.abandon(this.session);
        throw new (wasAborted(cause) && !isUnknown ? Conflict : Error)(reasonOf(cause), { cause });
      }
    }
  }

  /** Never rejects. */
  async abort(): Promise<void> {
    const { session } = this;
    const failure = await this.#last.then(
      () => undefined,
      (error: Error) => error,
    );
    if (failure && !(failure instanceof Conflict)) return this.sessions.abandon(session);
    try {
      // The driver's own method does not tell whether it worked.
      if (this.#hasSent && codeOf(failure?.cause) !== WRITE_CONFLICT)
        await this.database.runAsAdmin({ abortTransaction: 1, writeConcern: DURABLE }, session);
    } catch (error) {
      if (codeOf((error as Error).cause) !== NO_SUCH_TRANSACTION) return this.sessions.abandon(session);
    }
    session.abortTransaction().then(
      () => this.sessions.giveBack(session),
      () => this.sessions.abandon(session),
    );
  }

  /** A session takes one command at a time. */
  #inTurn<T>(send: () => Promise<T>): Promise<T> {
    this.#hasSent = true;
    const sent = this.#last.then(send);
    this.#last = sent;
    return sent;
  }
}
