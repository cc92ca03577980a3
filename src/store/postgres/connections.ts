import pg from "pg";
import { messageOf } from "../../protocol/status.js";
import { Conflict, Interruption } from "../shared/backend.js";

const CONNECT_MS = 5000;
/** Without an answer for this long, the database is frozen or cut off: it would have ended the statement by now. */
const SILENCE_MS = 8000;
const IDLE_MS = 60_000;

const SETTINGS = {
  lock_timeout: 3000,
  statement_timeout: 6000,
  tcp_keepalives_idle: 30,
  tcp_keepalives_interval: 10,
  tcp_keepalives_count: 3,
  default_transaction_isolation: "read committed",
  bytea_output: "hex",
  // Each statement has one good plan, whatever the statistics said when it was prepared.
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  enable_sort: "off",
  max_parallel_workers_per_gather: 0,
  jit: "off",
};

const setUp = (abandonedMs: number): Statement => ({
  text: `select pg_is_in_recovery(),
    case when current_setting('synchronous_commit') = 'off' then set_config('synchronous_commit', 'on', false) end,
    ${Object.entries({ ...SETTINGS, idle_in_transaction_session_timeout: abandonedMs })
      .map(([name, value]) => `set_config('${name}', '${value}', false)`)
      .join(", ")}`,
});

/** A lock timeout, a deadlock and a statement timeout. */
const CONFLICT_CODES: readonly unknown[] = ["55P03", "40P01", "57014"];

const AS_TEXT = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

export interface Statement {
  /** A statement with a name is prepared once on each connection. */
  readonly name?: string;
  readonly text: string;
  readonly values?: unknown[];
}

/** A row of a result, in PostgreSQL's text form. */
export type Fields = readonly (string | null)[];

/** The SQLSTATE with which the database refused a statement. Nothing, if it did not answer. */
export function codeOf(error: unknown): string | undefined {
  const { cause } = error as Error;
  return cause instanceof pg.DatabaseError ? cause.code : undefined;
}

function setback(cause: unknown): Error {
  // Node reports the failure of both of a name's addresses without a message.
  const message = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  const isConflict = cause instanceof pg.DatabaseError && CONFLICT_CODES.includes(cause.code);
  return new (isConflict ? Conflict : Interruption)(message, { cause });
}

/** A connection on loan. After any failure it is closed, which also ends its transaction. */
export class Connection {
  failure: Error | undefined;
  #unanswered = 0;
  #watchdog: NodeJS.Timeout | undefined;
  #isReleased = false;

  constructor(
    private readonly client: pg.PoolClient,
    private readonly onLoan: Set<Connection>,
  ) {
    onLoan.add(this);
    client.on("error", this.fail);
  }

  readonly fail = (cause: unknown): void => {
    if (this.#isReleased) return;
    this.failure = setback(cause);
    this.client.connection.stream.destroy();
    this.release();
  };

  /** Sends the statements in one write, without waiting for earlier ones. A failure is a Conflict or an Interruption. */
  send(statements: readonly Statement[], silenceMs = SILENCE_MS): Promise<Fields[]>[] {
    if (this.#isReleased) return statements.map(() => Promise.reject(this.failure ?? new Error("It was released.")));
    const { stream } = this.client.connection;
    this.#watchdog ??= setTimeout(() => this.fail(new Error(`no answer in ${silenceMs / 1000} seconds`)), silenceMs);
    stream.cork();
    const results = statements.map((statement) => this.#query(statement));
    stream.uncork();
    return results;
  }

  /** Gives the rows of the last statement. */
  async run(...statements: Statement[]): Promise<Fields[]> {
    return (await Promise.all(this.send(statements))).at(-1)!;
  }

  /** Ends the transaction without a commit, and gives the connection back. */
  async rollBack(): Promise<void> {
    await this.run({ text: "rollback" }).catch(() => {});
    this.release();
  }

  /** Requires that no transaction is open. */
  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    clearTimeout(this.#watchdog);
    this.onLoan.delete(this);
    this.client.release(this.failure);
    this.client.off("error", this.fail);
  }

  #query({ name, text, values }: Statement): Promise<Fields[]> {
    this.#unanswered++;
    return new Promise((resolve, reject) => {
      const config = { name, text, values, rowMode: "array", types: AS_TEXT } as pg.QueryArrayConfig;
      this.client.query<(string | null)[]>(config, (error: Error | null, result) => {
        if (--this.#unanswered > 0) this.#watchdog?.refresh();
        else this.#watchdog = void clearTimeout(this.#watchdog);
        if (!error) return resolve(result.rows);
        this.fail(error);
        reject(this.failure ?? setback(error));
      });
    });
  }
}

export class Connections {
  readonly #pool: pg.Pool;
  readonly #onLoan = new Set<Connection>();
  readonly #setUp = new WeakSet<pg.PoolClient>();

  /** The database ends a transaction that is idle for `abandonedMs`, unless that is 0. */
  constructor(
    config: pg.ClientConfig,
    max: number,
    private readonly abandonedMs = 0,
  ) {
    this.#pool = new pg.Pool({
      ...config,
      max,
      pipeline: true,
      keepAlive: true,
      fallback_application_name: "kindred",
      connectionTimeoutMillis: CONNECT_MS,
      idleTimeoutMillis: IDLE_MS,
      allowExitOnIdle: true,
    });
    // An idle connection broke. The pool has dropped it.
    this.#pool.on("error", () => {});
  }

  async take(): Promise<Connection> {
    let client: pg.PoolClient;
    try {
      client = await this.#pool.connect();
    } catch (error) {
      throw setback(error);
    }
    const connection = new Connection(client, this.#onLoan);
    if (this.#pool.ending) connection.fail(new Error("the store is closed"));
    if (this.#setUp.has(client)) return connection;
    const [settings] = await connection.run(setUp(this.abandonedMs));
    if (settings![0] === "t") connection.fail(new Error("it is a standby, and Kindred needs the primary"));
    if (connection.failure) throw connection.failure;
    this.#setUp.add(client);
    return connection;
  }

  /** Runs statements outside a transaction, and gives the rows of each. */
  async run(...statements: Statement[]): Promise<Fields[][]> {
    const connection = await this.take();
    const results = await Promise.all(connection.send(statements));
    connection.release();
    return results;
  }

  close(): Promise<void> {
    const ended = this.#pool.end();
    for (const connection of this.#onLoan) connection.fail(new Error("the store is closed"));
    return ended;
  }
}
