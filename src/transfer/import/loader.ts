// Writes an import's entities in batches, a few at a time, and keeps track of exactly which have been written.
// They are upserts of complete keys, so writing one again does no harm.
import { addressId, type Key } from "../../data/key.js";
import { CommitMode, commitRequest, mutation } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import { Call } from "../../protocol/call.js";
import { isOutcomeUnknown, StatusError, UnsentError } from "../../protocol/status.js";
import type { TransferService } from "../../protocol/transfer.js";
import { countedEntities } from "../../protocol/words.js";
import { describePlace, type Place } from "../faults.js";

/** The most that classic mode takes in a commit. */
const BATCH_ENTITIES = 500;
const BATCH_BYTES = 1024 * 1024;
/** Enough that the server has the next batch while it waits for the disk. */
const BATCHES_IN_FLIGHT = 3;
/** A transaction's lock can abort a commit. */
const MAX_ATTEMPTS = 5;

export interface Row {
  readonly place: Place;
  readonly key: Key;
  readonly entity: Bytes;
  readonly ids: readonly number[];
}

export interface Listener {
  written(rows: readonly Row[]): void;
  /** The server finds fault with this row. Throwing ends the import. */
  refused(place: Place, error: StatusError): void;
}

interface Batch {
  readonly rows: readonly Row[];
  /** Resolves with the failure, if there is one. */
  readonly sent: Promise<{ error: unknown } | undefined>;
}

export const isFaultOfEntity = (error: unknown): error is StatusError =>
  error instanceof StatusError && error.status === "INVALID_ARGUMENT";

function describeRun(rows: readonly Row[]): string {
  const [first, last] = [rows[0]!.place, rows.at(-1)!.place];
  return `from ${describePlace(first)} to ${first.file === last.file ? `${last.unit} ${last.at}` : describePlace(last)}`;
}

/** Whatever became of the ids, no entity has been sent. */
function failUnsent(error: unknown): never {
  throw error instanceof StatusError ? new UnsentError(error.status, error.message, { cause: error }) : error;
}

export class Loader {
  #rows: Row[] = [];
  #bytes = 0;
  /** Oldest first. */
  readonly #batches: Batch[] = [];
  /** Of the rows that are not settled yet. A second row for one of them has to wait, so that the later one wins. */
  readonly #unsettled = new Set<Bytes>();
  #count = 0;
  #lastWritten: Place | undefined;
  readonly #inDoubt: (readonly Row[])[] = [];
  #hasFailed = false;

  constructor(
    private readonly service: TransferService,
    private readonly listener: Listener,
  ) {}

  /** A promise has to be awaited before the next row is added. */
  add(row: Row): Promise<void> | undefined {
    const id = addressId(row.key);
    if (this.#unsettled.has(id)) return this.flush().then(() => this.add(row));
    const [here, there] = [row.key.partition, this.#rows[0]?.key.partition];
    const isFull = this.#rows.length === BATCH_ENTITIES || this.#bytes + row.entity.length > BATCH_BYTES;
    if (there && (isFull || here.projectId !== there.projectId || here.databaseId !== there.databaseId)) {
      return this.#dispatch().then(() => this.add(row));
    }
    this.#unsettled.add(id);
    this.#rows.push(row);
    this.#bytes += row.entity.length;
    return undefined;
  }

  /** Resolves when all rows so far are written. After a failure it does nothing. */
  async flush(): Promise<void> {
    if (this.#hasFailed) return;
    if (this.#rows.length > 0) await this.#dispatch();
    while (this.#batches.length > 0) await this.#settleOldest();
  }

  /** Waits for what has been sent, and says in sentences what was and was not imported. */
  async stop(): Promise<string> {
    const beyond: (readonly Row[])[] = [];
    for (const { rows, sent } of this.#batches.splice(0)) {
      const failure = await sent;
      if (!failure && this.#hasFailed) beyond.push(rows);
      else if (!failure) this.#record(rows);
      else if (isOutcomeUnknown(failure.error)) this.#inDoubt.push(rows);
      this.#hasFailed ||= failure !== undefined;
    }
    const [last, doubtful] = [this.#lastWritten, this.#inDoubt.flat()];
    const sentences = [
      ...(last ? [`Imported ${countedEntities(this.#count)}, up to and including ${describePlace(last)}.`] : []),
      ...beyond.map((rows) => `Imported ${countedEntities(rows.length)} ${describeRun(rows)}.`),
      ...(doubtful.length > 0 ? [`Those ${describeRun(doubtful)} may or may not be imported.`] : []),
    ];
    if (sentences.length === 0) return "Nothing was imported.";
    return `${sentences.join(" ")} Nothing else was imported. It is safe to run the import again.`;
  }

  async #dispatch(): Promise<void> {
    if (this.#batches.length === BATCHES_IN_FLIGHT) await this.#settleOldest();
    this.#batches.push(this.#send(this.#rows));
    [this.#rows, this.#bytes] = [[], 0];
  }

  async #settleOldest(): Promise<void> {
    const batch = this.#batches.shift()!;
    try {
      await this.#settle(batch);
    } catch (error) {
      this.#hasFailed = true;
      throw error;
    }
    for (const { key } of batch.rows) this.#unsettled.delete(addressId(key));
  }

  /** A refusal does not say which row it means, so a refused batch is sent again in halves. */
  async #settle({ rows, sent }: Batch): Promise<void> {
    const failure = await sent;
    if (!failure) return this.#record(rows);
    const { error } = failure;
    if (isOutcomeUnknown(error)) this.#inDoubt.push(rows);
    if (!isFaultOfEntity(error)) throw error;
    if (rows.length === 1) return this.listener.refused(rows[0]!.place, error);
    await this.#settle(this.#send(rows.slice(0, rows.length >> 1)));
    await this.#settle(this.#send(rows.slice(rows.length >> 1)));
  }

  #record(rows: readonly Row[]): void {
    this.#count += rows.length;
    this.#lastWritten = rows.at(-1)!.place;
    this.listener.written(rows);
  }

  #send(rows: readonly Row[]): Batch {
    return { rows, sent: this.#write(rows).catch((error: unknown) => ({ error })) };
  }

  /** The ids go first, so that no interruption leaves an entity whose id could still be given out. */
  async #write(rows: readonly Row[]): Promise<undefined> {
    const { partition } = rows[0]!.key;
    const ids = [...new Set(rows.flatMap((row) => row.ids))];
    if (ids.length > 0) {
      await this.service
        .adoptIds({ project: partition.projectId, database: partition.databaseId, ids })
        .catch(failUnsent);
    }
    const mutations = rows.map(({ entity }) => mutation("upsert", entity));
    const request = commitRequest(partition, CommitMode.nonTransactional, mutations);
    for (let attempt = 1; ; attempt++) {
      try {
        return void (await this.service.commit(request, new Call()));
      } catch (error) {
        if (!(error instanceof StatusError && error.status === "ABORTED") || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }
}
