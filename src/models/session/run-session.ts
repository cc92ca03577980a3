import { CommitMode, ReadOptions } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { DatastoreMethod } from "../../protocol/datastore.js";
import { checkSettings, hasStatus } from "../errors.js";
import { type Caller, currentObservers, inNamespace, inScope } from "../scope.js";
import { Batcher, type Job, rejectAll } from "./batcher.js";
import { commit, type Write } from "./commit.js";
import type { Connection } from "./connection.js";
import { type Get, reportHit, Session } from "./session.js";

/** What a classic server takes in one commit. */
const MAX_MUTATIONS = 500;
const MUTATION_OVERHEAD_BYTES = 16;

export interface RunOptions {
  /** Replaces the database's namespace. */
  readonly namespace?: string;
  /** False turns the request cache off, for a run that lasts long while others write. */
  readonly cache?: boolean;
}

/** Runs `work` against a database, with a cache and batches of its own. It ends when all of its writes have. */
export async function run<T>(connection: Connection, work: () => T, options: RunOptions = {}): Promise<Awaited<T>> {
  checkSettings("The options of db.run()", options, ["namespace", "cache"]);
  const { namespace, cache = true } = options;
  const { partition: home } = connection.options;
  const session = new RunSession(connection, cache);
  const partition = namespace === undefined ? home : inNamespace(home, namespace);
  try {
    return await inScope(
      { session, partition, observers: currentObservers(), turn: undefined, isReadOnly: false },
      work,
    );
  } finally {
    await session.pending.settle();
    // Timers and streams that the run has started may go on for ever, and would never see others' writes.
    session.cache.turnOff();
  }
}

/** The session of code that is in no transaction. */
export class RunSession extends Session {
  protected readonly cacheName = "request";
  readonly #writes = new Batcher<Write, Bytes>(MAX_MUTATIONS, (jobs) => this.#commit(jobs));

  read(
    method: DatastoreMethod,
    request: (readOptions: Bytes) => Uint8Array,
    callers: readonly Caller[],
    call?: Call,
  ): Promise<Bytes> {
    return this.connection.call(method, request(ReadOptions.usual), callers, call);
  }

  write(write: Write): Promise<Bytes> {
    return this.#writes.add(write, write.key.length + write.properties.length + MUTATION_OVERHEAD_BYTES);
  }

  protected override async lookUp(gets: readonly Get[]): Promise<(Bytes | undefined)[]> {
    const { cache } = this.connection.options;
    const keys = cache ? [...new Set(gets.flatMap(({ key, shared }) => (shared ? key : [])))] : [];
    if (!cache || keys.length === 0) return super.lookUp(gets);

    const loaded = new Map<Get, Bytes | undefined>();
    const load = async (missed: ReadonlySet<Bytes>): Promise<Map<Bytes, Bytes | undefined>> => {
      const wanted = gets.filter((get) => !loaded.has(get) && (!get.shared || missed.has(get.key)));
      const found = wanted.length > 0 ? await super.lookUp(wanted) : [];
      wanted.forEach((get, i) => loaded.set(get, found[i]));
      return new Map(wanted.map(({ key }, i) => [key, found[i]]));
    };
    const results = await cache.read(keys, async (positions) => {
      const missed = positions.map((position) => keys[position]!);
      const found = await load(new Set(missed));
      return missed.map((key) => found.get(key));
    });
    await load(new Set());
    const cached = new Map(keys.map((key, i) => [key, results[i]]));
    return gets.map((get) => (loaded.has(get) ? loaded.get(get) : (reportHit(get, "shared"), cached.get(get.key))));
  }

  /** A refused commit has applied nothing, so its parts are sent again until each refusal has found its write. */
  async #commit(jobs: readonly Job<Write, Bytes>[]): Promise<void> {
    const { connection, cache } = this;
    const writes = jobs.map(({ item }) => item);
    const mayBeHalfApplied =
      connection.options.peer === "google" &&
      writes.length > 1 &&
      writes.some(({ operation }) => operation === "insert");
    const mode = mayBeHalfApplied ? CommitMode.singleUse : CommitMode.nonTransactional;
    try {
      const keys = await commit(
        connection,
        cache,
        mode,
        writes,
        writes.map(({ caller }) => caller),
      );
      jobs.forEach((job, i) => job.resolve(keys[i]!));
    } catch (error) {
      if (jobs.length === 1 || !hasStatus(error, "INVALID_ARGUMENT", "ALREADY_EXISTS", "ABORTED"))
        return rejectAll(jobs, error);
      // Each round of halving would wait for a contended lock again.
      const half = jobs.length >> 1;
      const parts = error.status === "ABORTED" ? jobs.map((job) => [job]) : [jobs.slice(0, half), jobs.slice(half)];
      await Promise.all(parts.map((part) => this.#commit(part)));
    }
  }
}
