import { setTimeout as sleep } from "node:timers/promises";
import { TransactionOptions as Encoded } from "../messages/requests.js";
import { messageOf, StatusError } from "../protocol/status.js";
import { AfterCommitError, checkSettings, misuse, UnknownOutcomeError } from "./errors.js";
import { operation } from "./operation.js";
import { type Actor, currentScope, findScope, inScope, type Scope } from "./scope.js";
import type { RunSession } from "./session/run-session.js";
import { TransactionSession } from "./session/transaction-session.js";

const DEFAULT_RETRIES = 20;
const FIRST_BACKOFF_MS = 4;
const MAX_BACKOFF_MS = 1000;
const PROPAGATIONS = ["join", "require", "independent", "forbid"] as const;

export interface TransactionOptions {
  /** How often the function runs again after losing to another transaction. 20 by default. */
  readonly retries?: number;
  /**
   * What to do inside another transaction. `join` (the default) becomes part of it, and so does `require`, which
   * throws outside one. `independent` commits by itself. `forbid` throws.
   */
  readonly propagation?: (typeof PROPAGATIONS)[number];
  /** Reads one snapshot, takes no locks, and refuses writes. */
  readonly readOnly?: boolean;
  /** Reads the data as they were then. Implies `readOnly`. */
  readonly readTime?: Date;
}

/** An operation's actor inside a transaction. */
export interface Transacting extends Actor {
  readonly session: TransactionSession;
}

/**
 * Runs `work` so that its writes are applied all or not at all, and only if what it read still holds. It may run
 * again, so it should leave other effects to `afterCommit`.
 */
export function transaction<T>(work: () => T, options: TransactionOptions = {}): Promise<Awaited<T>> {
  return operation((actor) => transact(actor, work, options));
}

function transact<T>(actor: Actor, work: () => T, options: TransactionOptions): Promise<Awaited<T>> {
  checkSettings("The options of transaction()", options, ["retries", "propagation", "readOnly", "readTime"]);
  const { session } = actor;
  const { propagation = "join", retries = 0 } = options;
  if (!PROPAGATIONS.includes(propagation)) throw misuse(`propagation must be one of ${PROPAGATIONS.join(", ")}.`);
  if (!(retries >= 0)) throw misuse("retries must be a number from 0 up.");
  if (options.readTime !== undefined && !(+options.readTime > 0)) throw misuse("readTime must be a Date after 1970.");
  if (!(session instanceof TransactionSession) || propagation === "independent") {
    if (propagation === "require") throw misuse("This code has to run inside transaction().");
    const outside = outsideOf(actor).session;
    const start = (): Promise<Awaited<T>> => retrying(actor, () => work(), options);
    const earlier = outside.writesBefore(actor);
    return outside.pending.track(earlier ? earlier.then(start) : start());
  }
  if (propagation === "forbid") throw misuse("This transaction may not run inside another.");
  if (options.readTime) throw misuse('Inside another transaction, a readTime needs propagation: "independent".');
  session.checkOpen();
  return session.pending.track(
    join(session, options.readOnly ? () => inScope({ ...actor, isReadOnly: true }, work) : work),
  );
}

async function join<T>(session: TransactionSession, work: () => T): Promise<Awaited<T>> {
  const { writeCount } = session;
  try {
    return await work();
  } catch (cause) {
    // Its writes cannot be told from the others, and half of them must not be committed.
    if (session.writeCount > writeCount) {
      const message = `A transaction inside this one failed after it had written: ${messageOf(cause)}`;
      session.doom ??= new StatusError("FAILED_PRECONDITION", message, { cause });
    }
    throw cause;
  }
}

/** Runs part of an operation in the current transaction, or else in one of its own. */
export function atomically<T>(actor: Actor, work: (actor: Transacting) => Promise<T>): Promise<T> {
  return actor.session instanceof TransactionSession ? work(actor as Transacting) : retrying(actor, work, {});
}

async function retrying<T>(
  actor: Actor,
  work: (actor: Transacting) => T,
  { retries = DEFAULT_RETRIES, readTime, readOnly: isAsked = false }: TransactionOptions,
): Promise<Awaited<T>> {
  const readOnly = isAsked || readTime !== undefined;
  const outside = outsideOf(actor);
  let previous: string | undefined;
  for (let attempt = 0; ; attempt++) {
    const options = readOnly ? Encoded.readOnly(readTime && +readTime * 1000) : Encoded.readWrite(previous);
    const session = new TransactionSession(outside.session, options);
    const inside = { ...actor, session, isReadOnly: readOnly };
    let result: Awaited<T>;
    try {
      result = await inScope(inside, () => work(inside));
      await session.commit(actor.caller);
    } catch (error) {
      const rollback = session.rollback(actor.caller);
      // A server that has not answered the commit may not answer this either.
      if (error instanceof UnknownOutcomeError) throw error;
      await rollback;
      if (!session.hasLost || attempt >= retries) throw error;
      previous = session.id ?? previous;
      await sleep(Math.random() * Math.min(FIRST_BACKOFF_MS * 2 ** attempt, MAX_BACKOFF_MS));
      continue;
    }
    if (session.afterCommit.length > 0) await runCallbacks(session.afterCommit);
    return result;
  }
}

function outsideOf(scope: Scope): Scope & { session: RunSession } {
  const { session } = scope;
  return {
    ...scope,
    isReadOnly: false,
    session: session instanceof TransactionSession ? session.outside : (session as RunSession),
  };
}

/** Runs them all, in order, and then reports the first that failed. */
async function runCallbacks(callbacks: readonly (() => unknown)[]): Promise<void> {
  const failures: unknown[] = [];
  for (const callback of callbacks) {
    try {
      await callback();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AfterCommitError(failures[0]);
}

/** Runs `callback` once the current transaction has committed, and never if it does not. Outside one, it runs now. */
export function afterCommit(callback: () => unknown): Promise<void> {
  return afterCommitAll([callback]);
}

export function afterCommitAll(callbacks: readonly (() => unknown)[]): Promise<void> {
  const scope = currentScope();
  const { session } = scope;
  if (!(session instanceof TransactionSession)) return runCallbacks(callbacks);
  session.checkOpen();
  for (const callback of callbacks) session.afterCommit.push(() => inScope(outsideOf(scope), callback));
  return Promise.resolve();
}

export function inTransaction(): boolean {
  return findScope()?.session instanceof TransactionSession;
}

/** Runs `work` as if no transaction were open: it reads the present, and its writes stay whatever becomes of that. */
export function outsideTransaction<T>(work: () => T): T {
  return inScope(outsideOf(currentScope()), work);
}
