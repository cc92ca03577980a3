// A group's transaction. It is READ COMMITTED: what its locks protect cannot change, so nothing has to be read twice.
import type { Bytes } from "../../protocol/bytes.js";
import { messageOf } from "../../protocol/status.js";
import type { Changes, Claims, Transaction } from "../shared/backend.js";
import type { Range, Row, ScanOptions } from "../store.js";
import { codeOf, type Connection } from "./connections.js";
import { gotOf, rowsOf, type Statements } from "./statements.js";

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
    const statements = [{ text: "begin" }, claims ? sql.hold(claims) : sql.holdAll(), sql.get(ahead, Infinity)];
    const [, held, read] = await Promise.all(connection.send(statements));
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

  /** One round trip. After a write that the database refuses, it takes the commit for a rollback. */
  async commit(changes: Changes): Promise<void> {
    const { connection } = this;
    clearInterval(this.#heartbeat);
    if (connection.failure) throw connection.failure;
    const statements = [...this.sql.write(changes), { text: "commit" }];
    const results = await Promise.allSettled(
      connection.send(statements, changes.clearFrom === undefined ? undefined : CLEARING_MS),
    );
    connection.release();
    const failed = results.find((result) => result.status === "rejected");
    if (!failed) return;
    const cause: unknown = failed.reason;
    const wasRefused = failed !== results.at(-1) && codeOf(cause) !== undefined;
    throw wasRefused ? cause : new Error(messageOf(cause), { cause });
  }

  abort(): Promise<void> {
    clearInterval(this.#heartbeat);
    return this.connection.rollBack();
  }
}
