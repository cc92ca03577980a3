import { transactionOfRead } from "../../messages/replies.js";
import { CommitMode, ReadOptions, rollbackRequest } from "../../messages/requests.js";
import type { Bytes } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { DatastoreMethod } from "../../protocol/datastore.js";
import { hasStatus, misuse } from "../errors.js";
import type { Caller } from "../scope.js";
import { commit, resultOf, type Write } from "./commit.js";
import type { Stored } from "./request-cache.js";
import type { RunSession } from "./run-session.js";
import { type Get, reportHit, Session } from "./session.js";

/** One attempt at a transaction. Its first read begins it on the server, and its writes wait here for the commit. */
export class TransactionSession extends Session {
  protected readonly cacheName = "transaction";
  readonly afterCommit: (() => unknown)[] = [];
  /** Counts every write, one that replaces another too. */
  writeCount = 0;
  /** The server's id, once it has given one. */
  id: Bytes | undefined = undefined;
  /** Whether one of its own calls was aborted, so that another attempt may do better. */
  hasLost = false;
  /** Set if the attempt may not commit, to what it then throws. */
  doom: Error | undefined = undefined;
  readonly #writes = new Map<Bytes, Write>();
  /** Settles when the read that is to begin the transaction has its answer. */
  #beginning: Promise<unknown> | undefined;
  #isOver = false;
  #hasEnded = false;

  /** @param options The encoded TransactionOptions. */
  constructor(
    readonly outside: RunSession,
    private readonly options: Bytes,
  ) {
    super(outside.connection, true);
  }

  checkOpen(): void {
    if (this.#isOver) throw misuse("This transaction has ended. Await each call inside transaction().");
  }

  async read(
    method: DatastoreMethod,
    request: (readOptions: Bytes) => Uint8Array,
    callers: readonly Caller[],
    call?: Call,
  ): Promise<Bytes> {
    while (this.#beginning) await this.#beginning;
    this.checkOpen();
    const options = this.id ? ReadOptions.transaction(this.id) : ReadOptions.newTransaction(this.options);
    const read = this.#watch(this.connection.call(method, request(options), callers, call));
    if (this.id) return read;
    this.#beginning = read
      .then((reply) => (this.id = transactionOfRead(reply)))
      .catch(() => {})
      .finally(() => (this.#beginning = undefined));
    await this.#beginning;
    return read;
  }

  override get(get: Get): Promise<Stored> {
    this.checkOpen();
    const written = this.written(get.key);
    if (written === undefined) return super.get(get);
    if (!get.local) {
      this.noteRead(get.kind, get.caller);
      return super.get(get);
    }
    reportHit(get, "transaction");
    return Promise.resolve(written);
  }

  protected override async lookUp(gets: readonly Get[]): Promise<(Bytes | undefined)[]> {
    const found = await super.lookUp(gets);
    gets.forEach(({ key }, i) => this.outside.cache.reconcile(key, found[i] ?? null));
    return found;
  }

  /** What this attempt has written to a key, if anything. */
  written(key: Bytes): Stored | undefined {
    const write = this.#writes.get(key);
    return write && resultOf(write);
  }

  /** Tells observers if a read of this kind from the server would miss writes of the attempt. */
  noteRead(kind: string, caller: Caller): void {
    if (caller.length === 0 || ![...this.#writes.values()].some((write) => write.kind === kind)) return;
    for (const { observer, site } of caller) observer.readsPastWrites?.(kind, site);
  }

  async write(write: Write): Promise<Bytes> {
    this.checkOpen();
    const key = write.isComplete ? write.key : await this.allocate(write.key, write.caller);
    this.add({ ...write, key, isComplete: true });
    return key;
  }

  /** Takes a write with a complete key, in place of any earlier one to that key. */
  add(write: Write): void {
    this.checkOpen();
    this.#writes.set(write.key, write);
    this.writeCount++;
  }

  async commit(caller: Caller): Promise<void> {
    await this.pending.settle();
    await this.#end();
    if (this.doom) throw this.doom;
    const writes = [...this.#writes.values()];
    if (!this.id && writes.length === 0) return;
    const mode = this.id ? CommitMode.transaction(this.id) : CommitMode.singleUse;
    const callers = [caller, ...writes.map((write) => write.caller)];
    await this.#watch(commit(this.connection, this.outside.cache, mode, writes, callers), true);
  }

  async #watch<T>(call: Promise<T>, isCommit = false): Promise<T> {
    try {
      return await call;
    } catch (error) {
      if (hasStatus(error, "ABORTED")) {
        this.hasLost = true;
        // Google asks for a rollback after any failed commit. On Kindred, one that has lost has ended.
        this.#hasEnded = isCommit && this.connection.options.peer !== "google";
      }
      throw error;
    }
  }

  /** Never throws: a transaction that is not rolled back expires. */
  async rollback(caller: Caller): Promise<void> {
    await this.#end();
    if (!this.id || this.#hasEnded) return;
    const { connection } = this;
    await connection.call("rollback", rollbackRequest(connection.options.partition, this.id), [caller]).catch(() => {});
  }

  async #end(): Promise<void> {
    this.#isOver = true;
    await this.#beginning;
  }
}
