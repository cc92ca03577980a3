import type { ClientConfig } from "pg";
import type { Bytes } from "../../protocol/bytes.js";
import { messageOf, SetupError } from "../../protocol/status.js";
import { storeName } from "../location.js";
import type { Backend, Claims, Inquiry, Span, Transaction, View } from "../shared/backend.js";
import type { Values } from "../shared/gets.js";
import { codeOf } from "./connection.js";
import { Connections } from "./connections.js";
import { Moments, PASSING_CONNECTIONS } from "./moments.js";
import { Schema } from "./schema.js";
import { BEGIN, COMMIT, Statements } from "./statements.js";
import { ABANDONED_MS, PostgresTransaction } from "./transaction.js";
import { targetOf } from "./url.js";
import { OneGet, Views } from "./views.js";

const CONCURRENCY = 4;
/** Each use has connections of its own, so that none can starve another. */
const MAX_CONNECTIONS = { writes: 2 * CONCURRENCY + 2, get: CONCURRENCY, call: 3 * CONCURRENCY, pin: 4 };
/** After this long without a read, a call's snapshot is taken to be a frozen server's. It would hold up vacuuming. */
const ABANDONED_SNAPSHOT_MS = 300_000;

const TRIM_INTERVAL_MICROS = 5e6;
/** A time is committed at most about this long after a later one. */
const TRIM_OVERLAP_MICROS = 60e6;

const LOCK_TABLE_FULL = "53200";

export async function openPostgres(url: string): Promise<Backend> {
  const { config, schema: schemaName } = targetOf(url);
  const schema = new Schema(schemaName);
  const backend = new PostgresBackend(config, new Statements(schema));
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
  readonly #reads: Record<Span | "passes", Connections>;
  readonly #moments: Moments;
  readonly #views: Record<"call" | "pin", Views>;
  #trimmedAt = 0;

  constructor(
    config: ClientConfig,
    private readonly sql: Statements,
  ) {
    this.writes = new Connections(config, MAX_CONNECTIONS.writes, ABANDONED_MS);
    this.#reads = {
      get: new Connections(config, MAX_CONNECTIONS.get),
      passes: new Connections(config, PASSING_CONNECTIONS),
      call: new Connections(config, MAX_CONNECTIONS.call, ABANDONED_SNAPSHOT_MS),
      pin: new Connections(config, MAX_CONNECTIONS.pin),
    };
    this.#moments = new Moments(this.#reads.passes, sql.locks);
    this.#views = {
      call: new Views(this.#reads.call, sql, this.#moments, CONCURRENCY),
      pin: new Views(this.#reads.pin, sql, this.#moments, Infinity),
    };
  }

  async clock(): Promise<number> {
    const [result] = await this.writes.run(this.sql.clock());
    return Number(result![0]![0]);
  }

  glance(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    return this.view("get").get(keys, maxBytes);
  }

  view(span: Span, inquiry?: Inquiry): View {
    if (span !== "get") return this.#views[span].open(inquiry);
    return new OneGet(this.#reads.get, this.sql, this.#moments, inquiry);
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
    const { locks } = this.sql;
    const [, raised] = await this.writes.run(BEGIN, this.sql.raise(floor), COMMIT, locks.pass(locks.idsOf(undefined)));
    const time = Number(raised![0]![0]);
    this.#trim(time);
    return time;
  }

  async close(): Promise<void> {
    await Promise.all([this.writes, ...Object.values(this.#reads)].map((connections) => connections.close()));
  }

  /** Only the greatest time matters. The others go now and then, and none is looked for twice for long. */
  #trim(now: number): void {
    if (now - this.#trimmedAt < TRIM_INTERVAL_MICROS) return;
    const since = Math.max(this.#trimmedAt - TRIM_OVERLAP_MICROS, 0);
    this.#trimmedAt = now;
    this.writes.run(this.sql.trim(since)).catch(() => {});
  }
}
