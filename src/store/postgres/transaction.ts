// A group's transaction. It is READ COMMITTED: what its locks protect cannot change, so nothing has to be read twice.
import type { Bytes } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import type { Changes, Claims, Transaction } from "../shared/backend.js";
import type { Range, Row, ScanOptions } from "../store.js";
import { SILENCE_MS, type Connection } from "./connection.js";
import { BEGIN, COMMIT, gotOf, rowsOf, type Statements } from "./statements.js";

/** The database ends a transaction that is idle for this long, which frees what a frozen server holds. */
export const ABANDONED_MS = 5000;
const CLEARING_MS = 600_000;

export class PostgresTransaction implements Transaction {
  /** Tells the database that this server lives, however long the updates take. */
  readonly #heartbeat: NodeJS.Timeout;

  private constructor(
    private readonly connection: Connection,
    private readonly sql: Statements,
    readonly lane: number,
    readonly latest: number,
    readonly ahead: readonly (Bytes | undefined)[],
  ) {
    this.#heartbeat = setInterval(() => void connection.run(sql.clock()).catch(() => {}), ABANDONED_MS / 5);
  }

  /** One round trip. The read is a statement of its own, since a statement sees nothing that commits while it waits. */
  static async begin(
    connection: Connection,
    sql: Statements,
    claims: Claims | undefined,
    ahead: readonly Bytes[],
  ): Promise<Transaction> {
    const statements = [BEGIN, claims ? sql.locks.hold(claims) : sql.locks.holdAll(), sql.get(ahead, Infinity)];
    const [, held, read] = await connection.send(statements);
    const [lane, clock] = held![0]!;
    const { latest, values } = gotOf(read!, ahead.length);
    return new PostgresTransaction(connection, sql, Number(lane), Math.max(latest, Number(clock)), values);
  }

  async get(keys: readonly Bytes[], maxBytes: number): Promise<(Bytes | undefined)[]> {
    return gotOf(await this.connection.run(this.sql.get(keys, maxBytes)), keys.length).values;
  }

  async scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    return rowsOf(await this.connection.run(this.sql.scan(range, limit, options)));
  }

  /** One round trip. */
  async commit(changes: Changes): Promise<void> {
    const { connection } = this;
    clearInterval(this.#heartbeat);
    if (connection.failure) throw connection.failure;
    const writes = this.sql.write(changes);
    try {
      await connection.send(
        [...writes, COMMIT],
        changes.clearFrom === undefined ? SILENCE_MS * writes.length : CLEARING_MS,
      );
    } catch (cause) {
      throw connection.isInDoubt ? new Error(messageOf(cause), { cause }) : cause;
    }
    connection.release();
  }

  abort(): Promise<void> {
    clearInterval(this.#heartbeat);
    return this.connection.rollBack();
  }
}
