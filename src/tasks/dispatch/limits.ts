// A queue's token bucket and its bound on concurrency.
import { randomUUID } from "node:crypto";
import { CLOUD_TASKS_SETTINGS, type Queue } from "../queue.js";
import { KINDS } from "../records.js";
import type { Setting } from "../setting.js";
import type { Table } from "../table.js";
import { LEASE, RENEWAL_INTERVAL } from "./leases.js";

/** How soon to ask again when other dispatchers have all the room. */
const CROWDED_DELAY = 200_000;

interface Bucket {
  readonly tokens: number;
  readonly time: number;
}

/** Stored as JSON, in format 1. */
interface Usage extends Bucket {
  /** By dispatcher. A dead one's share ends with its leases. */
  readonly running: Record<string, readonly [count: number, until: number]>;
}

const tokensAt = ({ tokens, time }: Bucket, { rate, bucketSize }: Queue, now: number): number =>
  Math.min(bucketSize, tokens + (Math.max(now - time, 0) / 1e6) * rate);

/**
 * With several dispatchers, limits that are tighter than Cloud Tasks' defaults hold for all of them together, through
 * one entity. Looser ones hold for each, so that a busy queue has no hot entity.
 */
export class Limits {
  readonly #id = randomUUID();
  #bucket: Bucket = { tokens: Infinity, time: 0 };
  #heldUntil = 0;
  /** What the other dispatchers were last told. */
  #told: { queue: Queue; running: number; time: number } | undefined;

  constructor(
    private readonly table: Table,
    private readonly setting: Setting,
  ) {}

  /** At most how many attempts may begin now. */
  room(queue: Queue, running: number): number {
    const now = this.setting.clock();
    if (now < this.#heldUntil) return 0;
    return Math.max(Math.min(Math.floor(tokensAt(this.#bucket, queue, now)), queue.maxConcurrent - running), 0);
  }

  /** When there will next be room, unless an attempt has to end first. */
  nextRoom(queue: Queue, running: number): number {
    if (running >= queue.maxConcurrent) return Infinity;
    const { tokens, time } = this.#bucket;
    return Math.max(this.#heldUntil, tokens >= 1 ? 0 : Math.ceil(time + ((1 - tokens) / queue.rate) * 1e6));
  }

  holdUntil(time: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, time);
  }

  /** Gives how many of the wanted attempts may begin. Requires that `room` has allowed them. */
  async take(queue: Queue, wanted: number, running: number): Promise<number> {
    const { rate, maxConcurrent } = CLOUD_TASKS_SETTINGS;
    if (this.setting.shared && (queue.rate < rate || queue.maxConcurrent < maxConcurrent)) {
      return this.#takeShared(queue, wanted, running);
    }
    const time = this.setting.clock();
    this.#bucket = { tokens: tokensAt(this.#bucket, queue, time) - wanted, time };
    return wanted;
  }

  /** Keeps this dispatcher's share up to date for the others. Gives the time by which it must be called again. */
  async report(running: number): Promise<number> {
    if (!this.#told?.running) return Infinity;
    const isStale = running < this.#told.running || this.setting.clock() >= this.#told.time + RENEWAL_INTERVAL;
    if (isStale) await this.#takeShared(this.#told.queue, 0, running);
    return this.#told.time + RENEWAL_INTERVAL;
  }

  async #takeShared(queue: Queue, wanted: number, mine: number): Promise<number> {
    let granted = 0;
    await this.table.updateRecord<Usage>(KINDS.usage, queue.name, (usage) => {
      const time = this.setting.clock();
      const others = Object.entries(usage?.running ?? {}).filter(([id, [, until]]) => id !== this.#id && until > time);
      const running = others.reduce((sum, [, [count]]) => sum + count, mine);
      const tokens = usage ? tokensAt(usage, queue, time) : queue.bucketSize;
      granted = Math.max(Math.min(wanted, Math.floor(tokens), queue.maxConcurrent - running), 0);
      if (granted < wanted && running + granted >= queue.maxConcurrent) this.holdUntil(time + CROWDED_DELAY);
      this.#bucket = { tokens: tokens - granted, time: Math.max(time, usage?.time ?? 0) };
      this.#told = { queue, running: mine + granted, time };
      if (mine + granted > 0) others.push([this.#id, [mine + granted, time + LEASE]]);
      return { ...this.#bucket, running: Object.fromEntries(others) };
    });
    return granted;
  }
}
