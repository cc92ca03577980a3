// An export for BigQuery: for each kind, its rows as newline-delimited JSON, and their schema. A row's form depends on
// the schema, and that on every row, so the entities are put aside first, which also frees the snapshot early.
import { rm } from "node:fs/promises";
import { encodeUtf8 } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { EntitiesPage } from "../../protocol/transfer.js";
import type { Draft, DraftFile } from "../export/draft.js";
import { convertEach, type Writer } from "../export/writer.js";
import { LogWriter, readLog } from "../managed/log.js";
import type { Part } from "../manifest.js";
import { assignNames, TABLE_NAMES, tableIn } from "./names.js";
import { Shape } from "./shape.js";

interface Table {
  readonly database: string;
  readonly kind: string;
  /** The file that holds its entities meanwhile. */
  readonly spool: string;
  entities: number;
}

/** It needs the pages of each kind together. */
export class BigQueryWriter implements Writer {
  readonly #tables: Table[] = [];
  #spool: { readonly file: DraftFile; readonly log: LogWriter } | undefined;

  constructor(
    private readonly draft: Draft,
    private readonly call: Call,
  ) {}

  async write({ database, kind = "", entities }: EntitiesPage): Promise<void> {
    let table = this.#tables.at(-1);
    if (!this.#spool || table?.kind !== kind || table.database !== database) {
      await this.#spool?.file.close();
      this.#tables.push((table = { database, kind, spool: `spool-${this.#tables.length}`, entities: 0 }));
      this.#spool = { file: await this.draft.create(table.spool), log: new LogWriter() };
    }
    await this.#spool.file.append(this.#spool.log.frame(entities));
    table.entities += entities.length;
  }

  async finish(): Promise<Part[]> {
    await this.#spool?.file.close();
    const hasSeveral = this.#tables.some(({ database }) => database !== this.#tables[0]!.database);
    const wanted = this.#tables.map(({ database, kind }) => (hasSeveral && database ? `${database}.${kind}` : kind));
    const parts = assignNames(wanted, TABLE_NAMES).map((name, i) => ({
      path: `${name}.json`,
      entities: this.#tables[i]!.entities,
    }));
    for (const [i, part] of parts.entries()) await this.#convert(this.draft.pathOf(this.#tables[i]!.spool), part);
    return parts;
  }

  async #convert(spool: string, part: Part): Promise<void> {
    const shape = new Shape();
    for await (const entities of readLog(spool)) {
      for (const entity of entities) shape.learn(entity);
      this.call.throwIfAbandoned();
    }
    await this.draft.write(tableIn(part).schema, encodeUtf8(`${JSON.stringify(shape.fields(), null, 2)}\n`));
    const file = await this.draft.create(part.path);
    for await (const entities of readLog(spool)) {
      const lines = await convertEach(entities, (entity) => `${shape.json(entity)}\n`, this.call);
      await file.append(Buffer.from(lines.join("")));
    }
    await file.close();
    await rm(spool);
  }
}
