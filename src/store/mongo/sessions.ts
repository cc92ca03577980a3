// A transaction does not end with its connection: MongoDB keeps it open for a minute, with all that it holds. So each
// server lists its sessions in a document, and rewrites that every second while it has a transaction open. A server that
// is kept waiting kills the sessions of those whose documents have stopped changing. That harms no server that is idle.
import { randomUUID } from "node:crypto";
import type { ClientSession, ServerSessionId } from "mongodb";
import { Convoy } from "../shared/convoy.js";
import { LATEST, PASSING, type Database } from "./database.js";
import { SERVERS } from "./schema.js";

const BEAT_MS = 1000;
/** A server whose document has not changed for this long is idle, frozen or dead. */
const SILENT_MS = 4000;
const LOOK_MS = 500;
/** By then MongoDB has ended a transaction itself. */
const TRANSACTION_LIFE_MS = 90_000;

interface Listing {
  readonly _id: string;
  readonly beat: number;
  readonly sessions: readonly ServerSessionId[];
  /** Those that may have a transaction which their server failed to end. Anyone may kill them. */
  readonly abandoned: readonly ServerSessionId[];
}

const idsOf = (sessions: Iterable<ClientSession>): ServerSessionId[] => [...sessions].map(({ id }) => id!);

/** The sessions for a server's transactions. */
export class Sessions {
  readonly #id = randomUUID();
  readonly #idle: ClientSession[] = [];
  readonly #busy = new Set<ClientSession>();
  readonly #abandoned = new Set<ClientSession>();
  readonly #timer = setInterval(() => this.#tick(), BEAT_MS).unref();
  readonly #beats = new Convoy<void, void>(
    async (load) => {
      await this.#beat();
      for (const ticket of load) ticket.resolve();
    },
    { width: 1 },
  );
  #beatCount = 0;
  #beatAt = -Infinity;
  #listed = new Set<ClientSession>();
  #hasNews = false;
  /** Each server's last beat, and when that was first seen here. */
  #seen = new Map<string, { beat: number; since: number }>();
  #isLooking = false;

  constructor(private readonly database: Database) {}

  /** A session that other servers know of. It must be given back, or abandoned. */
  async take(): Promise<ClientSession> {
    const session = this.#idle.pop() ?? this.database.client.startSession({ causalConsistency: false });
    this.#busy.add(session);
    try {
      if (!this.#listed.has(session) || performance.now() - this.#beatAt > 2 * BEAT_MS) await this.#beats.add();
      return session;
    } catch (error) {
      this.giveBack(session);
      throw error;
    }
  }

  /** Requires that its transaction is known to have ended. */
  giveBack(session: ClientSession): void {
    this.#busy.delete(session);
    this.#idle.push(session);
  }

  abandon(session: ClientSession): void {
    this.#busy.delete(session);
    this.#abandoned.add(session);
    this.#hasNews = true;
    setTimeout(() => {
      this.#abandoned.delete(session);
      this.#hasNews = true;
      void session.endSession();
    }, TRANSACTION_LIFE_MS).unref();
  }

  /** For as long as `waiting` lasts, looks for transactions that nobody will end, and ends them. */
  async unblock<T>(waiting: Promise<T>): Promise<T> {
    const timer = setInterval(() => void this.#look().catch(() => {}), LOOK_MS);
    return waiting.finally(() => clearInterval(timer));
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#beatCount > 0 && this.#abandoned.size === 0) await this.#unlist({ _id: this.#id }).catch(() => {});
  }

  #tick(): void {
    if (this.#busy.size > 0 || this.#hasNews) this.#beats.add().catch(() => {});
  }

  async #beat(): Promise<void> {
    const sent = performance.now();
    const sessions = new Set([...this.#idle, ...this.#busy]);
    const abandoned = this.#abandoned.size;
    const u = { beat: ++this.#beatCount, sessions: idsOf(sessions), abandoned: idsOf(this.#abandoned) };
    const updates = [{ q: { _id: this.#id }, u, upsert: true }];
    await this.database.run({ update: SERVERS, updates, writeConcern: PASSING });
    this.#beatAt = sent;
    this.#listed = sessions;
    this.#hasNews = abandoned !== this.#abandoned.size;
  }

  async #look(): Promise<void> {
    if (this.#isLooking) return;
    this.#isLooking = true;
    try {
      const asked = performance.now();
      const listings = await this.database.find<Listing>({ find: SERVERS, readConcern: LATEST });
      this.#seen = new Map(
        listings.map(({ _id, beat }) => {
          const seen = this.#seen.get(_id);
          return [_id, seen?.beat === beat ? seen : { beat, since: performance.now() }];
        }),
      );
      const silent = listings.filter(({ _id }) => _id !== this.#id && asked - this.#seen.get(_id)!.since > SILENT_MS);
      const doomed = [...silent.flatMap(({ sessions }) => sessions), ...listings.flatMap(({ abandoned }) => abandoned)];
      // An empty list would mean all sessions.
      if (doomed.length > 0) await this.database.runAsAdmin({ killSessions: doomed });
      for (const { _id, beat } of silent) await this.#unlist({ _id, beat });
    } finally {
      this.#isLooking = false;
    }
  }

  #unlist(q: Partial<Listing>): Promise<unknown> {
    return this.database.run({ delete: SERVERS, deletes: [{ q, limit: 1 }], writeConcern: PASSING });
  }
}
