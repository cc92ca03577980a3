import type { Bytes } from "../../protocol/bytes.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import { storeName } from "../location.js";
import type { Backend, Claims, Span, Transaction, View } from "../shared/backend.js";
import { codeOf, Connections } from "./connections.js";
import { Schema } from "./schema.js";
import { Statements } from "./statements.js";
import { PostgresTransaction } from "./transaction.js";
import { targetOf } from "./url.js";
import { glance, Views } from "./views.js";

const CONCURRENCY = 4;
/** Reads cannot take the connections that writes need, nor exports those of calls. */
const MAX_CONNECTIONS = { writes: 2 * CONCURRENCY + 2, reads: 3 * CONCURRENCY, pins: 4 };
/** After this long without a read, a call's snapshot is taken to be a frozen server's. It would hold up vacuuming. */
const IDLE_SNAPSHOT_MS = 300_000;

const TRIM_INTERVAL_MICROS = 5e6;
/** A time is committed at most about this long after a later one. */
const TRIM_OVERLAP_MICROS = 60e6;

const LOCK_TABLE_FULL = "53200";

export async function openPostgres(url: string): Promise<Backend> {
  const { connectionString, schema: schemaName } = targetOf(url);
  const schema = new Schema(schemaName);
  const backend = new PostgresBackend(connectionString, new Statements(schema));
  try {
    const connection = await backend.writes.take();
    await schema.setUp(connection, storeName(url));
    connection.release();
    return backend;
  } catch (error) {
    await backend.close();
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `Cannot open the store ${storeName(url)}: ${messageOf(error)}. Check the database and the URL.`,
    );
  }
}

class PostgresBackend implements Backend {
  readonly seekCost = 128;
  readonly concurrency = CONCURRENCY;
  readonly writes: Connections;
  readonly #reads: Connections;
  readonly #pins: Connections;
  readonly #views: Record<"call" | "pin", Views>;
  #trimmedAt = 0;

  constructor(
    connectionString: string,
    private readonly sql: Statements,
  ) {
    this.writes = new Connections(connectionString, MAX_CONNECTIONS.writes);
    this.#reads = new Connections(connectionString, MAX_CONNECTIONS.reads);
    this.#pins = new Connections(connectionString, MAX_CONNECTIONS.pins);
    this.#views = {
      call: new Views(this.#reads, sql, CONCURRENCY + 2, Infinity, IDLE_SNAPSHOT_MS),
      pin: new Views(this.#pins, sql, Infinity, Infinity, 0),
    };
  }

  async clock(): Promise<number> {
    const [result] = await this.writes.run(this.sql.clock());
    return Number(result![0]![0]);
  }

  view(span: Span): View {
    return span === "glance" ? glance(this.#reads, this.sql) : this.#views[span].open();
  }

  async begin(claims: Claims | undefined, ahead: readonly Bytes[]): Promise<Transaction> {
    try {
      const transaction = await PostgresTransaction.begin(await this.writes.take(), this.sql, claims, ahead);
      this.#trim(transaction.latest);
      return transaction;
    } catch (error) {
      if (claims && codeOf(error) === LOCK_TABLE_FULL) return this.begin(undefined, ahead);
      throw error;
    }
  }

  async settle(floor: number): Promise<number> {
    const [raised] = await this.writes.run(this.sql.raise(floor), this.sql.passLanes());
    const time = Number(raised![0]![0]);
    this.#trim(time);
    return time;
  }

  async close(): Promise<void> {
    await Promise.all([this.writes, this.#reads, this.#pins].map((connections) => connections.close()));
  }

  /** Only the greatest time matters. The others go now and then, and none is looked for twice for long. */
  #trim(now: number): void {
    if (now - this.#trimmedAt < TRIM_INTERVAL_MICROS) return;
    const since = Math.max(this.#trimmedAt - TRIM_OVERLAP_MICROS, 0);
    this.#trimmedAt = now;
    this.writes.run(this.sql.trim(since)).catch(() => {});
  }
}
