import pg from "pg";
import { toBuffer, toBytes } from "../../src/protocol/bytes.js";
import { targetOf } from "../../src/store/postgres/url.js";
import type { Bare } from "./bare.js";

/** One connection, and one prepared statement for each call. */
export async function openBarePostgres(url: string): Promise<Bare> {
  const { config, schema } = targetOf(url);
  const client = new pg.Client(config);
  await client.connect();
  const table = `${pg.escapeIdentifier(schema)}.rows`;
  await client.query(`create schema ${pg.escapeIdentifier(schema)};
    create table ${table} (key bytea primary key, value bytea not null);
    set plan_cache_mode = force_generic_plan; set enable_seqscan = off; set enable_bitmapscan = off; set jit = off`);
  const run = async (name: string, text: string, ...values: unknown[]) =>
    (await client.query<{ key: Buffer; value: Buffer }>({ name, text, values })).rows;
  return {
    async get(keys) {
      const rows = await (keys.length === 1
        ? run("get one", `select value from ${table} where key = $1`, toBuffer(keys[0]!))
        : run("get", `select value from ${table} where key = any($1)`, keys.map(toBuffer)));
      return rows.map(({ value }) => toBytes(value));
    },
    async scan({ from, to }, limit, reverse) {
      const order = reverse ? "desc" : "asc";
      const text = `select key, value from ${table} where key >= $1 and key < $2 order by key ${order} limit $3`;
      const rows = await run(order, text, toBuffer(from), toBuffer(to), limit);
      return rows.map(({ key, value }) => ({ key: toBytes(key), value: toBytes(value) }));
    },
    async write(writes) {
      const [keys, values, deleted]: [Buffer[], Buffer[], Buffer[]] = [[], [], []];
      for (const [key, value] of writes) {
        (value === undefined ? deleted : keys).push(toBuffer(key));
        if (value !== undefined) values.push(toBuffer(value));
      }
      const text = `with deleted as (delete from ${table} where key = any($3))
        insert into ${table} select unnest($1::bytea[]), unnest($2::bytea[])
        on conflict (key) do update set value = excluded.value`;
      await run("write", text, keys, values, deleted);
    },
    close: () => client.end(),
  };
}
