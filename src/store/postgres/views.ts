import type { Bytes } from "../../protocol/bytes.js";
import type { View } from "../shared/backend.js";
import { Convoy } from "../shared/convoy.js";
import type { Range, Row, ScanOptions } from "../store.js";
import type { Connection } from "./connection.js";
import type { Connections } from "./connections.js";
import type { Fields, Statement } from "./exchange.js";
import { BEGIN_READING, gotOf, rowsOf, type Statements } from "./statements.js";

/** A read-only transaction. Views that had to wait for a connection share one, since it began after all were asked for. */
class Reading {
  latest = 0;
  #hasBegun = false;

  constructor(
    private readonly connection: Connection,
    private readonly sql: Statements,
    /** Each view calls this once. */
    readonly leave: () => void,
  ) {}

  async get(keys: readonly Bytes[], maxBytes: number): Promise<(Bytes | undefined)[]> {
    const { latest, values } = gotOf((await this.#send(this.sql.get(keys, maxBytes))).at(-1)!, keys.length);
    this.latest = latest;
    return values;
  }

  async scan(range: Range, limit: number, options: ScanOptions): Promise<Row[]> {
    const scan = this.sql.scan(range, limit, options);
    if (this.latest > 0) return rowsOf(await this.connection.run(scan));
    const [got, rows] = (await this.#send(this.sql.get([], Infinity), scan)).slice(-2);
    this.latest = gotOf(got!, 0).latest;
    return rowsOf(rows!);
  }

  #send(...statements: Statement[]): Promise<Fields[][]> {
    if (!this.#hasBegun) statements.unshift(BEGIN_READING);
    this.#hasBegun = true;
    return this.connection.send(statements);
  }
}

/** Views that each last for several statements. */
export class Views {
  readonly #readings: Convoy<void, Reading>;

  /** Past `width` open transactions, views wait for one to end. That may be waiting for them, so only for a moment. */
  constructor(connections: Connections, sql: Statements, width: number) {
    this.#readings = new Convoy(
      async (load) => {
        const connection = await connections.take();
        await new Promise<void>((end) => {
          let open = load.length;
          const reading = new Reading(connection, sql, () => --open === 0 && end());
          for (const ticket of load) ticket.resolve(reading);
        });
        await connection.rollBack();
      },
      { width, maxWidth: Infinity },
    );
  }

  open(): View {
    let reading: Promise<Reading> | undefined;
    let joined: Reading | undefined;
    const join = (): Promise<Reading> => (reading ??= this.#readings.add().then((given) => (joined = given)));
    return {
      get latest() {
        return joined?.latest ?? 0;
      },
      get: async (...args) => (joined ?? (await join())).get(...args),
      scan: async (...args) => (joined ?? (await join())).scan(...args),
      close: () => void reading?.then(({ leave }) => leave()).catch(() => {}),
    };
  }
}

/** One statement sees one state, so it needs no transaction. */
export function glance(connections: Connections, sql: Statements): View {
  const view = {
    latest: 0,
    async get(keys: readonly Bytes[], maxBytes: number) {
      const [result] = await connections.run(sql.get(keys, maxBytes));
      const { latest, values } = gotOf(result!, keys.length);
      view.latest = latest;
      return values;
    },
    scan: () => Promise.reject(new Error("A glance cannot scan.")),
    close() {},
  };
  return view;
}
