import type pg from "pg";

export interface Statement {
  /** A statement with a name is prepared once on each connection. */
  readonly name?: string;
  readonly text: string;
  /** A Buffer is sent in binary form. */
  readonly values?: readonly (Buffer | string | number | null)[];
}

/** Makes statements with names. The text of each is made once. */
export function preparer(): (name: string, values: Statement["values"], makeText: () => string) => Statement {
  const texts = new Map<string, string>();
  return (name, values, makeText) => {
    let text = texts.get(name);
    if (text === undefined) texts.set(name, (text = makeText()));
    return { name, text, values };
  };
}

/** A row of a result, in PostgreSQL's text form. */
export type Fields = readonly (string | null)[];

/**
 * Statements that go to the database in one write, and whose results come back in one. The driver's own queries would each
 * be flushed, described and parsed. After a statement that fails, the database skips the rest. Outside an explicit
 * transaction, they form one.
 */
export class Exchange implements pg.Submittable {
  /** The rows of each statement that has ended. */
  readonly results: Fields[][] = [];
  #rows: Fields[] = [];

  /** `prepared` has the names that the connection knows. It is of no further use after a failure. */
  constructor(
    private readonly statements: readonly Statement[],
    private readonly prepared: Set<string>,
    readonly handleReadyForQuery: () => void,
    readonly handleError: (error: Error) => void,
  ) {}

  submit(connection: pg.Connection): void {
    connection.stream.cork();
    for (const { name = "", text, values = [] } of this.statements) {
      if (!name || !this.prepared.has(name)) connection.parse({ name, text, types: [] }, true);
      this.prepared.add(name);
      const sent = values.map((value) => (typeof value === "number" ? String(value) : value));
      connection.bind({ statement: name, values: sent }, true);
      connection.execute(null, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleDataRow({ fields }: { fields: Fields }): void {
    this.#rows.push(fields);
  }

  handleCommandComplete(): void {
    this.results.push(this.#rows);
    this.#rows = [];
  }
}
