// The Datastore calls behind one database's tasks. There are no transactions: a write names the version that it
// replaces, and is skipped if that has changed. So hundreds fit in a commit in classic mode too, and none takes a lock.
import type { Partition } from "../data/partition.js";
import { compositeFilter, encodeQuery, propertyFilter, type QueryParts } from "../messages/query.js";
import { fieldsOf, type QueryBatch, readLookupReply, readQueryReply, type Result } from "../messages/replies.js";
import { CommitMode, commitRequest, lookupRequest, mutation, queryRequest, ReadOptions } from "../messages/requests.js";
import type { Bytes } from "../protocol/bytes.js";
import { Call } from "../protocol/call.js";
import type { Datastore } from "../protocol/datastore.js";
import { StatusError } from "../protocol/status.js";
import { DISPATCHER_HEADER } from "../protocol/tasks.js";
import { bytesTag, varintField, varintTag, WireReader } from "../protocol/wire.js";
import {
  decodeRecord,
  decodeTask,
  encodeRecord,
  encodeTask,
  keyOf,
  KINDS,
  SLOT,
  slotIn,
  stringValue,
  taskKey,
  valuesOf,
} from "./records.js";
import { END, laneOf, newSlot, prefixOf } from "./slot.js";
import type { Task } from "./task.js";

const BASE_VERSION = varintTag(8);
const MUTATION_RESULT = bytesTag(3);
const RESULT_VERSION = varintTag(4);
const RESULT_CONFLICT = varintTag(5);

const MAX_BATCH = 500;
const MAX_BATCH_BYTES = 4_000_000;
const TIMEOUT_MS = 30_000;
const METADATA = { [DISPATCHER_HEADER]: "1" };

export interface StoredTask {
  readonly task: Task;
  readonly slot: string;
  readonly version: number;
}

/** A task as it was read, and what is to take its place, if anything. */
export type Replacement = readonly [old: StoredTask, next: Task | undefined];

/** Makes an encoded Mutation depend on the entity's version. */
const ifVersion = (encoded: Bytes, version: number): Bytes => encoded + varintField(BASE_VERSION, version);

export const isTaken = (error: unknown): boolean => error instanceof StatusError && error.status === "ALREADY_EXISTS";

export class Table {
  constructor(
    private readonly datastore: Datastore,
    readonly partition: Partition,
  ) {}

  /** The entities that exist, in any order. */
  async #lookup(keys: readonly Bytes[]): Promise<Result[]> {
    const results: Result[] = [];
    for (const rest = [...keys]; rest.length > 0;) {
      const request = lookupRequest(this.partition, rest.splice(0, MAX_BATCH), ReadOptions.usual);
      const { found, deferred } = readLookupReply(await this.datastore.lookup(request, newCall()));
      results.push(...found);
      rest.push(...deferred);
    }
    return results;
  }

  /** One batch, which may be short of the limit although more follows. It is never empty if more does. */
  async query(parts: QueryParts): Promise<QueryBatch> {
    for (let { start } = parts; ;) {
      const request = queryRequest(this.partition, encodeQuery({ ...parts, start }), ReadOptions.usual);
      const batch = readQueryReply(await this.datastore.runQuery(request, newCall()));
      if (batch.more !== "unfinished" || batch.results.length + batch.skipped > 0) return batch;
      start = batch.end;
    }
  }

  /** Gives each entity's new version, or nothing where a mutation was skipped. Long lists take several commits. */
  async commit(mutations: readonly Bytes[], mode = CommitMode.nonTransactional): Promise<(number | undefined)[]> {
    const versions: (number | undefined)[] = [];
    while (versions.length < mutations.length) {
      let bytes = 0;
      const batch = mutations
        .slice(versions.length, versions.length + MAX_BATCH)
        .filter(({ length }) => (bytes += length) <= MAX_BATCH_BYTES);
      const reply = await this.datastore.commit(commitRequest(this.partition, mode, batch), newCall());
      versions.push(...fieldsOf(reply, MUTATION_RESULT).map(versionIn));
    }
    return versions;
  }

  /** Reads a record, which may be missing, and writes what `change` makes of it, again if another write came between. */
  async updateRecord<Content extends object>(
    kind: string,
    name: string,
    change: (content: Content | undefined) => Content,
  ): Promise<void> {
    const key = keyOf(this.partition, kind, name);
    for (;;) {
      const [found] = await this.#lookup([key]);
      const entity = encodeRecord(key, change(found && decodeRecord<Content>(valuesOf(found.entity))));
      try {
        const write = found ? ifVersion(mutation("upsert", entity), found.version) : mutation("insert", entity);
        if ((await this.commit([write]))[0] !== undefined) return;
      } catch (error) {
        if (!isTaken(error)) throw error;
      }
    }
  }

  async get(tasks: readonly Pick<Task, "queue" | "name">[]): Promise<StoredTask[]> {
    return (await this.#lookup(tasks.map((task) => taskKey(this.partition, task)))).map(readTask);
  }

  /** The first tasks whose slots are not less than `from` and are less than `to`. */
  scan(from: string, to: string, limit: number): Promise<QueryBatch> {
    return this.query({ ...between(from, to), limit });
  }

  async firstSlot(from: string, to: string): Promise<string | undefined> {
    const [first] = (await this.query({ ...between(from, to), projection: [SLOT], limit: 1 })).results;
    return first && slotIn(valuesOf(first.entity));
  }

  /** The first slot of each lane in a range, for one seek each. */
  async heads(from: string, to: string): Promise<string[]> {
    const heads: string[] = [];
    for (let head; from < to && (head = await this.firstSlot(from, to)) !== undefined;) {
      heads.push(head);
      const prefix = prefixOf(laneOf(head));
      from = head.startsWith(prefix) ? prefix + END : `${head} `;
    }
    return heads;
  }

  /** By an offset, since classic mode has no aggregations. */
  async count(from: string, to: string, max: number): Promise<number> {
    let count = 0;
    for (let start = ""; ;) {
      const batch = await this.query({
        ...between(from, to),
        projection: [SLOT],
        start,
        offset: max - count,
        limit: 0,
      });
      count += batch.skipped;
      if (batch.more !== "unfinished" || count >= max) return count;
      start = batch.end;
    }
  }

  /** Gives the new tasks. One is undefined if nothing took the old one's place, and "changed" if that was not as read. */
  async replace(replacements: readonly Replacement[]): Promise<(StoredTask | undefined | "changed")[]> {
    const slots = replacements.map(([, next]) => next && newSlot(next));
    const versions = await this.commit(
      replacements.map(([old, next], i) =>
        ifVersion(
          next
            ? mutation("upsert", encodeTask(this.partition, next, slots[i]!))
            : mutation("delete", taskKey(this.partition, old.task)),
          old.version,
        ),
      ),
    );
    return replacements.map(([, task], i) => {
      const version = versions[i];
      return version === undefined ? "changed" : task && { task, slot: slots[i]!, version };
    });
  }
}

export function readTask({ entity, version }: Result): StoredTask {
  const values = valuesOf(entity);
  return { task: decodeTask(values), slot: slotIn(values), version };
}

function between(from: string, to: string): QueryParts {
  const bounds = [propertyFilter(SLOT, ">=", stringValue(from)), propertyFilter(SLOT, "<", stringValue(to))];
  return { kind: KINDS.task, filter: compositeFilter("and", bounds), order: [{ name: SLOT, descending: false }] };
}

function versionIn(result: Bytes): number | undefined {
  let version = 0;
  const reader = new WireReader(result);
  for (let tag = reader.tag(); tag !== 0; tag = reader.tag()) {
    if (tag === RESULT_VERSION) version = reader.number();
    else if (tag !== RESULT_CONFLICT) reader.skip(tag);
    else if (reader.varint() !== 0) return undefined;
  }
  return version;
}

function newCall(): Call {
  const call = new Call(performance.now() + TIMEOUT_MS);
  call.requestMetadata = METADATA;
  return call;
}
