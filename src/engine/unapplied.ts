// Classic mode's eventual consistency. A commit is durable at once, but joins its entity group's queue, and global
// queries see the group as it was before the queue. The queues live in memory, so a restart applies them all.
import { addressId, type Address, type Key } from "../data/key.js";
import type { Partition } from "../data/partition.js";
import { groupOf } from "../data/path.js";
import type { EntityRecord } from "../data/record.js";
import type { Bytes } from "../protocol/bytes.js";
import { TASK_NAMESPACE } from "../protocol/tasks.js";
import type { Overlay } from "../query/scan/source.js";

export interface UnappliedChange {
  readonly key: Key;
  readonly earlier: EntityRecord | undefined;
}

const groupId = ({ partition, path }: Address): Bytes => addressId({ partition, path: groupOf(path) });

export class UnappliedWrites {
  /** By group: for each of its waiting commits, oldest first, what that changed. */
  readonly #queues = new Map<Bytes, UnappliedChange[][]>();
  #held = false;
  #randomState: number;

  /** @param chance That one attempt to apply a commit succeeds. */
  constructor(
    private readonly chance: number,
    private readonly seed: number,
  ) {
    this.#randomState = seed;
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  /** Queues a commit, and makes one attempt to apply it. Must be called before the commit can be read. */
  add(changes: readonly UnappliedChange[]): void {
    if (this.chance === 1 && !this.#held) return;
    const byGroup = new Map<Bytes, UnappliedChange[]>();
    for (const { key, earlier } of changes) {
      // App Engine kept tasks outside the Datastore, so they never lag.
      if (key.partition.namespaceId === TASK_NAMESPACE) continue;
      const id = groupId(key);
      if (!byGroup.has(id)) byGroup.set(id, []);
      byGroup.get(id)!.push({ key, earlier });
    }
    for (const [id, commit] of byGroup) {
      if (!this.#queues.has(id)) this.#queues.set(id, []);
      this.#queues.get(id)!.push(commit);
      this.#attempt(id);
    }
  }

  /** What every read does when it is done. */
  attemptAll(): void {
    if (this.chance > 0 && !this.#held) for (const id of this.#queues.keys()) this.#attempt(id);
  }

  /** What a strong read does first. */
  applyGroupOf(address: Address): void {
    this.#queues.delete(groupId(address));
  }

  /** From now on, nothing but a strong read or `release` applies a write. */
  hold(): void {
    this.#held = true;
  }

  /** Applies all that waits, and ends a hold. */
  release(): void {
    this.#held = false;
    this.#queues.clear();
  }

  reset(): void {
    this.release();
    this.#randomState = this.seed;
  }

  /** The applied state of the entities of a kind, or of all kinds, that have unapplied writes. */
  overlay(partition: Partition, kind: string | undefined): Overlay {
    const overlay = new Map<Bytes, EntityRecord | undefined>();
    for (const [id, queue] of this.#queues) {
      if (!id.startsWith(partition.id)) continue;
      for (const { key, earlier } of queue.flat()) {
        if ((kind ?? key.kind) === key.kind && !overlay.has(key.path)) overlay.set(key.path, earlier);
      }
    }
    return overlay;
  }

  /** The applied state of one entity, given its latest. */
  applied(address: Address, latest: EntityRecord | undefined): EntityRecord | undefined {
    const first = this.#queues
      .get(groupId(address))
      ?.flat()
      .find(({ key }) => key.path === address.path);
    return first ? first.earlier : latest;
  }

  #attempt(id: Bytes): void {
    const queue = this.#queues.get(id)!;
    while (queue.length > 0 && !this.#held && this.#random() < this.chance) queue.shift();
    if (queue.length === 0) this.#queues.delete(id);
  }

  /** SplitMix32, since `Math.random` takes no seed. */
  #random(): number {
    let x = (this.#randomState = (this.#randomState + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x21f0aaad);
    x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
    return ((x ^ (x >>> 15)) >>> 0) / 2 ** 32;
  }
}
