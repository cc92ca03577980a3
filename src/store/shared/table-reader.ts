// How tables lie in a back end, which is part of the stored format: a row's key is its table's name, 0x00 and its own key.
import type { Bytes } from "../../protocol/bytes.js";
import { getEach } from "../get-each.js";
import type { Range, Reader, Row, RowId, ScanOptions } from "../store.js";
import type { Rows } from "./backend.js";

const AFTER_ALL_TABLES = "\xff".repeat(16);
export const MAX_LIMIT = 2 ** 31 - 1;

export const flatKey = ({ table, key }: RowId): Bytes => `${table}\0${key}`;

export class TableReader implements Reader {
  constructor(
    private readonly rows: Rows,
    readonly seekCost: number,
  ) {}

  async get(table: Bytes, keys: readonly Bytes[], maxBytes = Infinity): Promise<(Bytes | undefined)[]> {
    if (keys.length === 0) return [];
    const values = await this.rows.get(
      keys.map((key) => flatKey({ table, key })),
      maxBytes,
    );
    let next = 0;
    return maxBytes === Infinity ? values : getEach(keys, maxBytes, () => values[next++]);
  }

  async scan(table: Bytes, { from, to }: Range, limit: number, options: ScanOptions = {}): Promise<Row[]> {
    if (from >= to || limit === 0) return [];
    const range = { from: flatKey({ table, key: from }), to: flatKey({ table, key: to }) };
    const rows = await this.rows.scan(range, Math.min(limit, MAX_LIMIT), options);
    return rows.map(({ key, value }) => ({ key: key.slice(table.length + 1), value }));
  }

  async nextTable(from: Bytes): Promise<Bytes | undefined> {
    const [row] = await this.rows.scan({ from, to: AFTER_ALL_TABLES }, 1, { keysOnly: true });
    return row?.key.slice(0, row.key.indexOf("\0"));
  }
}
