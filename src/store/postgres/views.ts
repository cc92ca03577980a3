import type { Bytes } from "../../protocol/bytes.js";
import { type Inquiry, type Moment, refuseRead, type View } from "../shared/backend.js";
import { Convoy } from "../shared/convoy.js";
import type { Values } from "../shared/gets.js";
import type { Range, Row, ScanOptions } from "../store.js";
import type { Connection } from "./connection.js";
import type { Connections } from "./connections.js";
import type { Fields, Statement } from "./exchange.js";
import type { Moments } from "./moments.js";
import { BEGIN, BEGIN_READING, COMMIT, gotOf, rowsOf, type Statements } from "./statements.js";

/** A read-only transaction. Views that had to wait for a connection share one, since it began after all were asked for. */
class Reading {
  latest = 0;
  moment: Moment | undefined;
  #beginning: Promise<Fields[][]> | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly sql: Statements,
    private readonly moments: Moments,
    private readonly scopes: Inquiry["scopes"],
    /** Each view calls this once. */
    readonly leave: () => void,
  ) {}

  async get(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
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
    return this.#beginning ? this.connection.send(statements) : (this.#beginning = this.#begin(statements));
  }

  async #begin(statements: Statement[]): Promise<Fields[][]> {
    if (this.scopes.length === 0) return this.connection.send([BEGIN_READING, ...statements]);
    // Within the transaction, the look would come after the snapshot.
    const look = this.moments.look(this.scopes);
    const results = await this.connection.send([BEGIN, look, COMMIT, BEGIN_READING, ...statements]);
    this.moment = this.moments.of(results[1]!);
    return results;
  }
}

/** Views that each last for several statements. */
export class Views {
  readonly #readings: Convoy<Inquiry | undefined, Reading>;

  /** Past `width` open transactions, views wait for one to end. That may be waiting for them, so only for a moment. */
  constructor(connections: Connections, sql: Statements, moments: Moments, width: number) {
    this.#readings = new Convoy(
      async (load) => {
        const connection = await connections.take();
        await new Promise<void>((end) => {
          let open = load.length;
          const scopes = load.flatMap(({ item }) => item?.scopes ?? []);
          const reading = new Reading(connection, sql, moments, scopes, () => --open === 0 && end());
          for (const ticket of load) ticket.resolve(reading);
        });
        await connection.rollBack();
      },
      { width, maxWidth: Infinity },
    );
  }

  open(inquiry: Inquiry | undefined): View {
    let reading: Promise<Reading> | undefined;
    let joined: Reading | undefined;
    const join = (): Promise<Reading> => (reading ??= this.#readings.add(inquiry).then((given) => (joined = given)));
    return {
      get latest() {
        return joined?.latest ?? 0;
      },
      get moment() {
        return joined?.moment;
      },
      get: async (...args) => (joined ?? (await join())).get(...args),
      scan: async (...args) => (joined ?? (await join())).scan(...args),
      close: () => void reading?.then(({ leave }) => leave()).catch(() => {}),
    };
  }
}

/** One statement sees one state, so it needs no transaction. */
export class OneGet implements View {
  latest = 0;
  moment: Moment | undefined;
  readonly scan = refuseRead;

  constructor(
    private readonly connections: Connections,
    private readonly sql: Statements,
    private readonly moments: Moments,
    private readonly inquiry: Inquiry | undefined,
  ) {}

  async get(keys: readonly Bytes[], maxBytes: number): Promise<Values> {
    const get = this.sql.get(keys, maxBytes);
    const scopes = this.inquiry?.scopes;
    if (!scopes) return this.#run(keys, get);
    const [scope] = scopes;
    if (scopes.length === 1 && scope?.rows.length === 1 && scope.excludes.length === 0) {
      const values = await this.#run(keys, get, this.sql.locks.lookAtRow(scope.rows[0]!));
      if (this.latest <= this.moment!.time) return values;
    }
    return this.#run(keys, get, this.moments.look(scopes));
  }

  async #run(keys: readonly Bytes[], get: Statement, look?: Statement): Promise<Values> {
    const results = await (look ? this.connections.run(look, get) : this.connections.run(get));
    const { latest, values } = gotOf(results.at(-1)!, keys.length);
    this.latest = latest;
    this.moment = look && this.moments.of(results[0]!, latest);
    return values;
  }

  close(): void {}
}
