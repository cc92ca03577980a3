// The disk store. Updates run one at a time and join a group. While one group is being fsynced the next fills up, so
// many commits share one fsync. An update reads through the groups ahead of it; a snapshot sees only what is durable.
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { ClassicLevel } from "classic-level";
import type { Bytes } from "../../protocol/bytes.js";
import type { Clock } from "../../protocol/clock.js";
import { messageOf, SetupError, StatusError } from "../../protocol/status.js";
import { BufferedBatch, WRITES_PER_SLICE } from "../buffered-batch.js";
import { timeOfSnapshot, type Batch, type Snapshot, type Store } from "../store.js";
import { Timeline } from "../timeline.js";
import { Turns } from "../turns.js";
import { Compactor } from "./compactor.js";
import { Group, QueuedReader } from "./group.js";
import { levelKey, LevelReader, putRow, type Level, type LevelSnapshot } from "./level-reader.js";
import { pinned } from "./pinned.js";
import { proveWritable } from "./probe.js";

// LevelDB maps each open file of 2 MiB into memory, and a long scan touches all of each. So their number bounds the
// server's size. Reading from a file that is not open costs about 35 µs more.
const LEVEL_OPTIONS = { writeBufferSize: 16 << 20, cacheSize: 16 << 20, maxOpenFiles: 120 };
const SYNC = { sync: true };
const RECOVERY_INTERVAL_MS = 1000;

/** The store's own rows are in a table with an empty name. */
const OWN_TABLE = "";
/** The time of the last update. */
const CLOCK = "clock";
/** While `clear` is unfinished, its argument. */
const CLEARING = "clearing";

/** One LevelDB snapshot, shared by all who read until the next write. */
interface SharedSnapshot {
  readonly snapshot: LevelSnapshot;
  users: number;
}

function release(shared: SharedSnapshot | undefined): void {
  if (shared && --shared.users === 0) void shared.snapshot.close();
}

class DiskSnapshot extends LevelReader implements Snapshot {
  constructor(
    level: Level,
    snapshot: LevelSnapshot,
    readonly time: number,
    readonly close: () => void,
  ) {
    super(level, snapshot);
  }
}

export class LevelStore implements Store {
  readonly durable = true;
  readonly shared = false;
  readonly #level: Level;
  readonly #stored: LevelReader;
  readonly #compactor: Compactor;
  readonly #timeline: Timeline;
  readonly #turns = new Turns();
  /** The group being written, and behind it the one being filled. */
  readonly #groups: Group[] = [];
  readonly #queued: QueuedReader;
  #running: Batch | undefined;
  #shared: SharedSnapshot | undefined;
  #readers = 0;
  #reopening: Promise<void> | undefined;
  /** Updates from `since` on may yet turn out to be in the log, so until it is settled no snapshot is that late. */
  #failure: { readonly error: StatusError; readonly since: number; retryAt: number } | undefined;

  private constructor(folder: string, clock: Clock) {
    this.#timeline = new Timeline(clock);
    this.#level = new ClassicLevel(folder, LEVEL_OPTIONS);
    this.#stored = new LevelReader(this.#level);
    this.#queued = new QueuedReader(this.#stored, this.#groups);
    this.#compactor = new Compactor(this.#level);
  }

  /** `name` is what the user calls the folder. */
  static async open(folder: string, name: string, clock: Clock): Promise<LevelStore> {
    const store = new LevelStore(folder, clock);
    try {
      await store.#open();
      return store;
    } catch (error) {
      await store.#level.close();
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      throw new SetupError(
        cause.code === "LEVEL_LOCKED"
          ? `Another Kindred server is using ${name}. Stop it, or give this one its own --store DIR or --store memory.`
          : `Cannot open the store in ${name}: ${cause.message}. Mend that, or choose another folder with --store DIR.`,
        { cause },
      );
    }
  }

  now(): number {
    return this.#timeline.now();
  }

  settledTime(): Promise<number> {
    return timeOfSnapshot(this);
  }

  async snapshot(notBefore = 0): Promise<Snapshot> {
    this.#timeline.advanceTo(notBefore);
    if (this.#oldestUnwritten() <= notBefore) await this.update(() => {});
    while (this.#reopening) await this.#reopening.catch(() => {});
    if (this.#level.status !== "open") await this.#turns.take(() => this.#recover());
    const shared = this.#share();
    shared.users++;
    this.#readers++;
    const time = Math.min(this.#oldestUnwritten() - 1, this.#timeline.now());
    return new DiskSnapshot(this.#level, shared.snapshot, time, () => {
      release(shared);
      this.#readers--;
    });
  }

  glance(): Promise<Snapshot> {
    return this.snapshot();
  }

  async pin(): Promise<Snapshot> {
    const snapshot = await this.snapshot();
    // Recovery waits for a call's snapshot, but not for this one, which it ends.
    this.#readers--;
    return pinned(snapshot, () => {
      this.#readers++;
      snapshot.close();
    });
  }

  async update<T>(work: (batch: Batch) => Promise<T> | T): Promise<T> {
    let written: Promise<void> | undefined;
    try {
      return await this.#turns.take(async () => {
        if (this.#failure) await this.#recover();
        const batch = new BufferedBatch(this.#queued, this.#timeline.next());
        this.#running = batch;
        try {
          const result = await work(batch);
          this.#enqueue(batch);
          return result;
        } catch (error) {
          throw this.#failure?.error ?? error;
        } finally {
          this.#running = undefined;
          written = this.#groups.at(-1)?.written;
        }
      });
    } finally {
      // Even a refusal may rest on writes that are not durable yet.
      await written;
    }
  }

  clear(from: Bytes): Promise<void> {
    return this.#turns.take(async () => {
      await this.#groups.at(-1)?.written;
      if (this.#failure) await this.#recover();
      this.#share();
      try {
        await this.#level.put(levelKey(OWN_TABLE, CLEARING), from, SYNC);
        await this.#finishClearing(from);
      } catch (error) {
        throw this.#fail(error);
      }
      this.#unshare();
    });
  }

  close(): Promise<void> {
    return this.#turns.take(async () => {
      await this.#groups.at(-1)?.written.catch(() => {});
      this.#compactor.stop();
      this.#failure = { error: new StatusError("UNAVAILABLE", "The store is closed."), since: 0, retryAt: Infinity };
      await this.#level.close();
    });
  }

  async #open(): Promise<void> {
    await this.#level.open();
    const clock = this.#stored.getNow(OWN_TABLE, CLOCK);
    if (clock === undefined && (await this.#level.keys({ limit: 1 }).all()).length > 0) {
      throw new Error("the LevelDB there is not Kindred's");
    }
    this.#timeline.advanceTo(Number(clock ?? 0));
    const clearing = await this.#level.get(levelKey(OWN_TABLE, CLEARING));
    if (clearing !== undefined) await this.#finishClearing(clearing);
  }

  async #finishClearing(from: Bytes): Promise<void> {
    await this.#level.clear({ gte: from });
    await this.#level.del(levelKey(OWN_TABLE, CLEARING), SYNC);
    // No byte is written as U+0100, so this is past every key.
    await this.#level.compactRange(from, "\u0100");
  }

  #oldestUnwritten(): number {
    return this.#failure?.since ?? this.#groups[0]?.firstTime ?? this.#running?.time ?? Infinity;
  }

  #share(): SharedSnapshot {
    return (this.#shared ??= { snapshot: this.#level.snapshot(), users: 1 });
  }

  #unshare(): void {
    release(this.#shared);
    this.#shared = undefined;
  }

  #enqueue({ writes, time }: BufferedBatch): void {
    if (this.#failure) throw this.#failure.error;
    if (writes.length === 0) return;
    if (this.#groups.length < 2) this.#groups.push(new Group(time));
    this.#groups.at(-1)!.add(writes, time);
    if (this.#groups.length === 1) void this.#writeGroups();
  }

  async #writeGroups(): Promise<void> {
    for (let group = this.#groups[0]; group; group = this.#groups[0]) {
      try {
        // LevelDB shows a write a moment before it tells us. Until then readers stay on the state before it.
        this.#share();
        await this.#write(group);
      } catch (error) {
        const failure = this.#fail(error);
        for (const lost of this.#groups.splice(0)) lost.fail(failure);
        return;
      }
      this.#unshare();
      this.#groups.shift();
      group.succeed();
      this.#compactor.observe(group);
    }
  }

  async #write(group: Group): Promise<void> {
    const batch = this.#level.batch();
    for (const [table, rows] of group.tables) {
      for (const [key, value] of rows) {
        if (value === undefined) batch.del(levelKey(table, key));
        else putRow(batch, table, key, value);
        if (batch.length % WRITES_PER_SLICE === 0) await setImmediate();
      }
    }
    putRow(batch, OWN_TABLE, CLOCK, String(group.lastTime));
    await batch.write(SYNC);
  }

  /** A failed write can leave a torn record in LevelDB's log, and what is appended after that would be lost. */
  #fail(cause: unknown): StatusError {
    const error = new StatusError("UNAVAILABLE", `The store cannot write to disk: ${messageOf(cause)}`, { cause });
    const since = Math.min(this.#oldestUnwritten(), this.#timeline.next());
    this.#failure = { error, since, retryAt: performance.now() + RECOVERY_INTERVAL_MS };
    return error;
  }

  /** Reopens LevelDB after a failure, which starts a new log. Reads go on until that is sure to work. */
  async #recover(): Promise<void> {
    const failure = this.#failure;
    if (!failure) return;
    if (performance.now() < failure.retryAt) throw failure.error;
    try {
      await proveWritable(this.#level.location);
      await (this.#reopening = this.#reopen());
      this.#failure = undefined;
    } catch {
      failure.retryAt = performance.now() + RECOVERY_INTERVAL_MS;
      throw failure.error;
    } finally {
      this.#reopening = undefined;
    }
  }

  /** The wait for readers is bounded, since one of them may itself be waiting for an update. */
  async #reopen(): Promise<void> {
    for (const deadline = performance.now() + RECOVERY_INTERVAL_MS; this.#readers > 0; await sleep(1)) {
      if (performance.now() > deadline) throw new Error("Snapshots are still open.");
    }
    this.#unshare();
    await this.#level.close();
    await this.#open();
  }
}
