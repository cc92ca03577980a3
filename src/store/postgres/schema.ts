// Kindred's tables in PostgreSQL. This is a stored format: a change to it needs a new VERSION.
//
// An index entry cannot hold a key of the full size. So a key is cut into a head and a tail, and is indexed by its head
// and, if that is full, the hash of the whole. Rows that share a head are sorted by their tails as they are read.
//
// The lanes are advisory locks, and their times are rows that commits append. Rows that were updated in place would pile
// up dead versions for as long as a backup or an export kept a snapshot, and every call would have to step over them.
import { hash } from "node:crypto";
import pg from "pg";
import { SetupError } from "../../protocol/status.js";
import type { Connection } from "./connection.js";

const VERSION = "1";
export const HEAD_BYTES = 2000;

/** The time of day, as an expression. */
export const CLOCK = "(date_part('epoch', clock_timestamp()) * 1000000)::bigint";

export class Schema {
  readonly rows: string;
  readonly times: string;
  /** The greatest time committed, as an expression. */
  readonly latest: string;
  readonly #quoted: string;
  readonly #version: string;

  constructor(private readonly name: string) {
    this.#quoted = pg.escapeIdentifier(name);
    this.rows = `${this.#quoted}.kindred_rows`;
    this.times = `${this.#quoted}.kindred_times`;
    this.latest = `(select max(time) from ${this.times})`;
    this.#version = `${this.#quoted}.kindred_version`;
  }

  /** A positive id for an advisory lock. All schemas of a database share those. If two ids collide, one just waits. */
  lockId(purpose: "row" | "name" | "lanes" | "schema", key = ""): number {
    return parseInt(hash("sha256", `${this.name}\0${purpose}\0${key}`).slice(0, 13), 16) + 1;
  }

  /** Creates what is missing, in turn with other servers, and refuses another version. */
  async setUp(connection: Connection, storeName: string): Promise<void> {
    const [found] = await connection.run(
      { text: "begin" },
      { text: "set local lock_timeout = 0" },
      { text: "select pg_advisory_xact_lock($1)", values: [this.lockId("schema")] },
      {
        text: `select (select 1 from pg_namespace where nspname = $1),
          (select 1 from pg_tables where schemaname = $1 and tablename = 'kindred_version')`,
        values: [this.name],
      },
    );
    const [hasSchema, hasTables] = found!;
    // Even with "if not exists", this would need a privilege that the owner of a schema may lack.
    if (!hasSchema) await connection.run({ text: `create schema ${this.#quoted}` });
    if (!hasTables) await connection.send(this.#definition().map((text) => ({ text })));
    const [stored] = await connection.run({ text: `select version from ${this.#version}` });
    if (stored?.[0] !== VERSION) {
      throw new SetupError(
        `The tables in ${storeName} have version ${stored?.[0]}, and this Kindred reads only version ${VERSION}. ` +
          "Use the Kindred that made them, or a newer one.",
      );
    }
    await connection.run({ text: "commit" });
  }

  #definition(): string[] {
    return [
      `create table ${this.rows} (
        head bytea not null, hash bytea not null, tail bytea not null, value bytea not null, primary key (head, hash)
      ) with (autovacuum_vacuum_scale_factor = 0.05)`,
      `create table ${this.times} (time bigint not null)`,
      `create index on ${this.times} (time)`,
      `insert into ${this.times} values (0)`,
      `create table ${this.#version} (version integer not null)`,
      `insert into ${this.#version} values (${VERSION})`,
    ];
  }
}
