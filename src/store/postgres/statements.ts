// The SQL for the tables of schema.ts, and the way of bytes into it and out of it.
import { toBuffer, type Bytes } from "../../protocol/bytes.js";
import type { Changes } from "../shared/backend.js";
import type { Range, Row, ScanOptions } from "../store.js";
import { type Fields, preparer, type Statement } from "./exchange.js";
import { LockStatements } from "./lock-statements.js";
import { CLOCK, HEAD_BYTES, type Schema } from "./schema.js";

/** So that no statement comes near its timeout. */
const MAX_WRITE_ROWS = 5000;
const MAX_WRITE_BYTES = 8 << 20;

const BYTEA_OID = 17;

const headOf = (key: string): string => `substring(${key} for ${HEAD_BYTES})`;
const tailOf = (key: string): string => `substring(${key} from ${HEAD_BYTES + 1})`;
const hashOf = (key: string): string => `case when length(${key}) < ${HEAD_BYTES} then '' else sha256(${key}) end`;

/** The rows of a query, up to the one that takes their values past the budget. Those beyond are not even decompressed. */
const within = (budget: string, columns: string, query: string, order: string): string =>
  `select ${columns} from (
    select *, sum(length(value)) over (order by ${order} rows between unbounded preceding and 1 preceding) as before
    from (${query}) found
  ) summed where coalesce(before, 0) <= ${budget}::float8 order by ${order}`;

/** A `bytea[]` in binary form. The driver would send it as hex within a quoted list, which costs both sides more. */
function byteaArray(items: readonly Bytes[]): Buffer {
  const buffer = Buffer.allocUnsafe(items.reduce((size, item) => size + 4 + item.length, 20));
  let at = 0;
  // One dimension, no nulls, the type of the elements, their number, and the first index.
  for (const field of [1, 0, BYTEA_OID, items.length, 1]) at = buffer.writeInt32BE(field, at);
  for (const item of items) {
    at = buffer.writeInt32BE(item.length, at);
    at += buffer.write(item, at, "latin1");
  }
  return buffer;
}

const bytesOf = (hex: string): Bytes => Buffer.from(hex.slice(2), "hex").toString("latin1");

export interface Got {
  readonly values: (Bytes | undefined)[];
  /** The greatest time committed. */
  readonly latest: number;
}

export function gotOf(result: readonly Fields[], keyCount: number): Got {
  const values = result.slice(0, keyCount).map(([value]) => (value === null ? undefined : bytesOf(value!)));
  return { values, latest: Number(result[0]![1]) };
}

export function rowsOf(result: readonly Fields[]): Row[] {
  return result.map(([key, value]) => ({ key: bytesOf(key!), value: value ? bytesOf(value) : "" }));
}

export const BEGIN: Statement = { name: "begin", text: "begin" };
export const BEGIN_READING: Statement = {
  name: "begin reading",
  text: "begin isolation level repeatable read read only",
};
export const COMMIT: Statement = { name: "commit", text: "commit" };

export class Statements {
  readonly locks: LockStatements;
  readonly #schema: Schema;
  readonly #latest: string;
  readonly #prepared = preparer();

  constructor(schema: Schema) {
    this.#schema = schema;
    this.#latest = schema.latest;
    this.locks = new LockStatements(schema);
  }

  clock(): Statement {
    return this.#prepared("clock", [], () => `select ${CLOCK}`);
  }

  /** For `gotOf`. No row has an empty key, so that can stand in for none. */
  get(keys: readonly Bytes[], maxBytes: number): Statement {
    const valueOf = (key: string): string =>
      `(select value from ${this.#schema.rows} where head = ${headOf(key)} and hash = ${hashOf(key)})`;
    if (keys.length <= 1) {
      return this.#prepared(
        "get one",
        [toBuffer(keys[0] ?? "")],
        () => `select ${valueOf("$1::bytea")}, ${this.#latest}`,
      );
    }
    const each = (): string =>
      `select i, ${valueOf("key")} as value from unnest($1::bytea[]) with ordinality keys(key, i) order by i`;
    const columns = `value, ${this.#latest}`;
    return maxBytes === Infinity
      ? this.#prepared("get", [byteaArray(keys)], () => `select ${columns} from (${each()}) found order by i`)
      : this.#prepared("get some", [byteaArray(keys), maxBytes], () => within("$2", columns, each(), "i"));
  }

  /** For `rowsOf`. */
  scan({ from, to }: Range, limit: number, { reverse, keysOnly, maxBytes = Infinity }: ScanOptions): Statement {
    const hasBudget = !keysOnly && maxBytes < Infinity;
    const name = `scan${reverse ? " back" : ""}${keysOnly ? " keys" : ""}${hasBudget ? " some" : ""}`;
    return this.#prepared(name, [toBuffer(from), toBuffer(to), limit, ...(hasBudget ? [maxBytes] : [])], () => {
      const order = reverse ? "head desc, tail desc" : "head, tail";
      const columns = keysOnly ? "head || tail" : "head || tail, value";
      const rows = `from ${this.#schema.rows}
        where head between ${headOf("$1::bytea")} and ${headOf("$2::bytea")} and head || tail >= $1 and head || tail < $2
        order by ${order} limit $3`;
      return hasBudget ? within("$4", columns, `select head, tail, value ${rows}`, order) : `select ${columns} ${rows}`;
    });
  }

  /** All but the commit itself. */
  write({ writes, clearFrom, time }: Changes): Statement[] {
    const statements: Statement[] = [];
    let [keys, values, deleted, bytes]: [Bytes[], Bytes[], Bytes[], number] = [[], [], [], 0];
    const flush = (isLast: boolean): void => {
      statements.push(this.#write(keys, values, deleted, isLast ? time : null));
      [keys, values, deleted, bytes] = [[], [], [], 0];
    };
    for (const [key, value] of writes) {
      if (keys.length + deleted.length >= MAX_WRITE_ROWS || bytes >= MAX_WRITE_BYTES) flush(false);
      (value === undefined ? deleted : keys).push(key);
      if (value !== undefined) values.push(value);
      bytes += key.length + (value?.length ?? 0);
    }
    flush(true);
    if (clearFrom === undefined) return statements;
    const text = `delete from ${this.#schema.rows} where head >= ${headOf("$1::bytea")} and head || tail >= $1`;
    return [...statements, { text: "set local statement_timeout = 0" }, { text, values: [toBuffer(clearFrom)] }];
  }

  /** Writes the floor, unless a later time is committed. Its row has the greater. */
  raise(floor: number): Statement {
    return this.#prepared(
      "raise",
      [floor],
      () => `with raised as (insert into ${this.#schema.times} select $1::bigint where $1 > ${this.#latest})
        select greatest($1, ${this.#latest})`,
    );
  }

  /** Deletes the times from `since` on, but for the greatest. */
  trim(since: number): Statement {
    return this.#prepared(
      "trim",
      [since],
      () => `delete from ${this.#schema.times} where ctid = any(array(
        select ctid from ${this.#schema.times} where time >= $1 and time < ${this.#latest} for update skip locked))`,
    );
  }

  #write(keys: Bytes[], values: Bytes[], deleted: Bytes[], time: number | null): Statement {
    const { rows, times } = this.#schema;
    const hasDeletes = deleted.length > 0;
    const parameters = [time, byteaArray(keys), byteaArray(values), ...(hasDeletes ? [byteaArray(deleted)] : [])];
    return this.#prepared(hasDeletes ? "write and delete" : "write", parameters, () => {
      // A hash belongs to one head, and the empty one to all that are not full, so no other pair of these is a row.
      const deletion = `, deleted as (
        delete from ${rows} where head = any(array(select ${headOf("key")} from unnest($4::bytea[]) key))
          and hash = any(array(select distinct ${hashOf("key")} from unnest($4::bytea[]) key)))`;
      return `with put as (
          insert into ${rows} select ${headOf("key")}, ${hashOf("key")}, ${tailOf("key")}, value
          from (select unnest($2::bytea[]) as key, unnest($3::bytea[]) as value) pairs
          on conflict (head, hash) do update set value = excluded.value
        )${hasDeletes ? deletion : ""}
        insert into ${times} select $1::bigint where $1 is not null`;
    });
  }
}
