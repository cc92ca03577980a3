// Which queues one database has: those of the queue file, those made through the API, and the built-in ones.
import { APP_ENGINE_SETTINGS, CLOUD_TASKS_SETTINGS, CRON_QUEUE, DEFAULT_QUEUE, ownQueueOf } from "./queue.js";
import type { Queue, QueueSettings } from "./queue.js";
import { decodeRecord, KINDS, valuesOf } from "./records.js";
import type { Setting } from "./setting.js";
import type { Table } from "./table.js";

/** Stored as JSON, in format 1. */
export interface QueueRecord {
  readonly name: string;
  /** Only if it was made through the API. */
  readonly settings?: QueueSettings;
  /** Whether it needed no declaration when it was last changed. */
  readonly builtIn?: boolean;
  readonly paused?: boolean;
  readonly purged?: number;
  readonly deleted?: number;
  /** An encoded IAM Policy, in base64. */
  readonly policy?: string;
  /** Only in the record of the queue file. */
  readonly declared?: Record<string, QueueSettings>;
}

const FILE_RECORD = "*file";
/** How long a change by another process may go unnoticed. */
const SHARED_CACHE_MS = 1000;

export class Directory {
  #records: Promise<Map<string, QueueRecord>> | undefined;
  #expiry = Infinity;
  /** The last check that the database has the file's queues, and what it compared. */
  #published: { declared: Setting["declared"]; records: unknown; done: Promise<void> } | undefined;

  constructor(
    private readonly table: Table,
    private readonly setting: Setting,
  ) {}

  /** Any name gives a queue; an unknown one is `dropped`. `handler` is that of a task which it has, or is to get. */
  async get(name: string, handler = ""): Promise<Queue> {
    const records = await this.#read();
    const { settings: created, paused, purged, deleted } = records.get(name) ?? {};
    const queue = (
      { mode, rate, bucketSize, maxConcurrent, target, retry }: QueueSettings,
      origin: Queue["origin"],
    ): Queue => {
      const state = origin === "dropped" ? "disabled" : paused ? "paused" : "running";
      return { mode, rate, bucketSize, maxConcurrent, target, retry, name, origin, state, purged };
    };
    const declared = this.#declared(records);
    const inFile = declared?.get(name);
    if (inFile) return queue(inFile, "file");
    if (created) return queue(created, "api");
    if (name === DEFAULT_QUEUE && !deleted) return queue(APP_ENGINE_SETTINGS, "builtIn");
    const isImplied = name === CRON_QUEUE || (handler !== "" && name === ownQueueOf(handler));
    // A client that knows of no queue file cannot tell a mistake from a queue of the server's file. The server can.
    if (isImplied || (this.setting.remote && !declared)) return queue(CLOUD_TASKS_SETTINGS, "builtIn");
    return queue(APP_ENGINE_SETTINGS, "dropped");
  }

  /** Those of the file, in its order, and then those that have a record. */
  async names(): Promise<string[]> {
    const records = await this.#read();
    const recorded = [...records.values()].filter(({ name, deleted }) => name !== FILE_RECORD && !deleted);
    return [...(this.#declared(records)?.keys() ?? []), ...recorded.map(({ name }) => name)];
  }

  /** Nothing for a queue that has been deleted. */
  async record(name: string): Promise<QueueRecord | undefined> {
    const record = (await this.#read()).get(name);
    return record?.deleted ? undefined : record;
  }

  /** `change` may be called again, if another write comes between. */
  async update(name: string, change: (record: QueueRecord) => QueueRecord): Promise<void> {
    await this.table
      .updateRecord(KINDS.queue, name, (record: QueueRecord = { name }) => change(record))
      .finally(() => this.forget());
  }

  /** Leaves the queue file in the database, for programs that run their own handlers through this server. */
  async publish(): Promise<void> {
    const records = await this.#read();
    const { declared } = this.setting;
    if (this.#published?.records === records && this.#published.declared === declared) return this.#published.done;
    const record = { name: FILE_RECORD, declared: Object.fromEntries(declared ?? []) };
    const isCurrent = JSON.stringify(records.get(FILE_RECORD)) === JSON.stringify(record);
    const done = isCurrent ? Promise.resolve() : this.update(FILE_RECORD, () => record);
    this.#published = { declared, records, done };
    await done;
  }

  /** Brings a copy that an earlier `publish` left up to date. */
  async republish(): Promise<void> {
    if (!this.setting.remote && (await this.#read()).has(FILE_RECORD)) await this.publish();
  }

  /** What is asked next takes in all that other processes have done up to now. */
  catchUp(): void {
    if (this.setting.shared) this.forget();
  }

  forget(): void {
    this.#records = undefined;
  }

  #declared(records: ReadonlyMap<string, QueueRecord>): Setting["declared"] {
    const { declared, remote } = this.setting;
    const published = remote && !declared ? records.get(FILE_RECORD)?.declared : undefined;
    return published ? new Map(Object.entries(published)) : declared;
  }

  #read(): Promise<Map<string, QueueRecord>> {
    if (this.#records && performance.now() < this.#expiry) return this.#records;
    if (this.setting.shared) this.#expiry = performance.now() + SHARED_CACHE_MS;
    return (this.#records = this.#query().catch((error: unknown) => {
      this.forget();
      throw error;
    }));
  }

  async #query(): Promise<Map<string, QueueRecord>> {
    const records = new Map<string, QueueRecord>();
    for (let start = ""; ;) {
      const { results, more, end } = await this.table.query({ kind: KINDS.queue, start });
      for (const { entity } of results) {
        const record = decodeRecord<QueueRecord>(valuesOf(entity));
        records.set(record.name, record);
      }
      if (more !== "unfinished") return records;
      start = end;
    }
  }
}
