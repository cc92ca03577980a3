import pg from "pg";
import { Connection, setback } from "./connection.js";
import type { Fields, Statement } from "./exchange.js";

const CONNECT_MS = 5000;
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

export class Connections {
  readonly #pool: pg.Pool;
  readonly #onLoan = new Set<Connection>();
  /** The statements that each connection has prepared, once it is set up. */
  readonly #prepared = new WeakMap<pg.PoolClient, Set<string>>();

  /** The database ends a transaction that is idle for `abandonedMs`, unless that is 0. */
  constructor(
    config: pg.ClientConfig,
    max: number,
    private readonly abandonedMs = 0,
  ) {
    this.#pool = new pg.Pool({
      ...config,
      max,
      keepAlive: true,
      // The driver's timer for this would outlast an Exchange, and then end the process. Connections have their own.
      query_timeout: 0,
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
    const prepared = this.#prepared.get(client) ?? new Set();
    const connection = new Connection(client, prepared, this.#onLoan);
    if (this.#pool.ending) connection.fail(new Error("the store is closed"));
    if (this.#prepared.has(client)) return connection;
    const [settings] = await connection.run(setUp(this.abandonedMs));
    if (settings![0] === "t") connection.fail(new Error("it is a standby, and Kindred needs the primary"));
    if (connection.failure) throw connection.failure;
    this.#prepared.set(client, prepared);
    return connection;
  }

  /** Runs statements that leave no transaction open, and gives the rows of each. */
  async run(...statements: Statement[]): Promise<Fields[][]> {
    const connection = await this.take();
    const results = await connection.send(statements);
    connection.release();
    return results;
  }

  close(): Promise<void> {
    const ended = this.#pool.end();
    for (const connection of this.#onLoan) connection.fail(new Error("the store is closed"));
    return ended;
  }
}
