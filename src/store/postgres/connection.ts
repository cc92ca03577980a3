import pg from "pg";
import { messageOf } from "../../protocol/status.js";
import { Conflict, Interruption } from "../shared/backend.js";
import { Exchange, type Fields, type Statement } from "./exchange.js";

/** Without an answer for this long, the database is frozen or cut off: it would have ended the statement by now. */
export const SILENCE_MS = 8000;

/** A lock timeout, a deadlock and a statement timeout. */
const CONFLICT_CODES: readonly unknown[] = ["55P03", "40P01", "57014"];

/** The SQLSTATE with which the database refused a statement. Nothing, if it did not answer. */
export function codeOf(error: unknown): string | undefined {
  const { cause } = error as Error;
  return cause instanceof pg.DatabaseError ? cause.code : undefined;
}

export function setback(cause: unknown): Error {
  // Node reports the failure of both of a name's addresses without a message.
  const message = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  const isConflict = cause instanceof pg.DatabaseError && CONFLICT_CODES.includes(cause.code);
  return new (isConflict ? Conflict : Interruption)(message, { cause });
}

interface Request {
  readonly statements: readonly Statement[];
  readonly silenceMs: number;
  resolve(results: Fields[][]): void;
  reject(error: Error): void;
}

/** A connection on loan. After any failure it is closed, which also ends its transaction. */
export class Connection {
  failure: Error | undefined;
  /** After a failure: whether the last statement that was asked for may have taken effect all the same. */
  isInDoubt = false;
  #sent: Request[] = [];
  #waiting: Request[] = [];
  #watchdog: NodeJS.Timeout | undefined;
  #isReleased = false;

  constructor(
    private readonly client: pg.PoolClient,
    private readonly prepared: Set<string>,
    private readonly onLoan: Set<Connection>,
  ) {
    onLoan.add(this);
    client.on("error", this.fail);
  }

  /** `wasSkipped` says that the database is known not to have run the last statement that it was sent. */
  readonly fail = (cause: unknown, wasSkipped = false): void => {
    if (this.#isReleased) return;
    this.failure = setback(cause);
    this.isInDoubt = this.#sent.length > 0 && this.#waiting.length === 0 && !wasSkipped;
    clearTimeout(this.#watchdog);
    this.client.connection.stream.destroy();
    this.release();
    for (const request of [...this.#sent, ...this.#waiting]) request.reject(this.failure);
  };

  /**
   * Gives the rows of each statement, or fails with a Conflict or an Interruption. Calls that come while another is under
   * way go out together after it.
   */
  send(statements: readonly Statement[], silenceMs = SILENCE_MS): Promise<Fields[][]> {
    return new Promise((resolve, reject) => {
      if (this.#isReleased) throw this.failure ?? new Error("A connection was used after it was given back.");
      this.#waiting.push({ statements, silenceMs, resolve, reject });
      if (this.#sent.length === 0) this.#sendWaiting();
    });
  }

  /** Gives the rows of the last statement. */
  async run(...statements: Statement[]): Promise<Fields[]> {
    return (await this.send(statements)).at(-1)!;
  }

  /** Ends the transaction without a commit, and gives the connection back. */
  async rollBack(): Promise<void> {
    await this.send([{ name: "rollback", text: "rollback" }]).catch(() => {});
    this.release();
  }

  /** Requires that no transaction is open, and no statement under way. */
  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    this.onLoan.delete(this);
    this.client.release(this.failure);
    this.client.off("error", this.fail);
  }

  #sendWaiting(): void {
    const requests = (this.#sent = this.#waiting);
    this.#waiting = [];
    if (requests.length === 0) return;
    const statements =
      requests.length === 1 ? requests[0]!.statements : requests.flatMap((request) => request.statements);
    const { silenceMs } = requests.at(-1)!;
    this.#watchdog = setTimeout(() => this.fail(new Error(`no answer in ${silenceMs / 1000} seconds`)), silenceMs);
    const exchange: Exchange = new Exchange(
      statements,
      this.prepared,
      () => {
        if (this.failure) return;
        clearTimeout(this.#watchdog);
        for (const request of requests) request.resolve(exchange.results.splice(0, request.statements.length));
        this.#sendWaiting();
      },
      (error) => this.fail(error, error instanceof pg.DatabaseError && exchange.results.length < statements.length - 1),
    );
    this.client.query(exchange);
  }
}
