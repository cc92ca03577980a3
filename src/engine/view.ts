import { addressId, type Address } from "../data/key.js";
import type { Partition } from "../data/partition.js";
import { versionOf, type EntityRecord } from "../data/record.js";
import type { Bytes } from "../protocol/bytes.js";
import type { Call } from "../protocol/call.js";
import { invalidArgument } from "../protocol/status.js";
import type { Overlay } from "../query/scan/source.js";
import type { Shape } from "../query/shape.js";
import type { Range, Snapshot } from "../store/store.js";
import type { Context } from "./context.js";
import { overlayAt, recordAt } from "./history.js";
import { readRecords } from "./records.js";
import { isHeld } from "./retention.js";
import { groupVersions, hasGroup } from "./transactions/groups.js";
import type { Transaction } from "./transactions/transaction.js";

const NO_OVERLAY: Overlay = new Map();

/** The state that one read sees: a snapshot, and whatever has to be laid over it. */
export class View {
  /** The id to send back, if this read began its transaction. */
  begun: string | undefined = undefined;
  #isOpen = true;

  /**
   * @param fixedTime The time to read at. Without it, the view shows its snapshot.
   * @param isStale Whether it shows applied writes only.
   */
  constructor(
    protected readonly context: Context,
    private readonly call: Call,
    public snapshot: Snapshot,
    private readonly fixedTime: number | undefined,
    readonly isStale: boolean,
    private readonly transaction: Transaction | undefined,
  ) {}

  get time(): number {
    return this.fixedTime ?? this.snapshot.time;
  }

  /**
   * Moves to a newer snapshot, which has the indexes that `build` makes. A fixed time stays. It holds no snapshot
   * meanwhile, since one may take a connection to the database.
   */
  async refresh(build?: () => Promise<void>): Promise<void> {
    this.close();
    await build?.();
    this.snapshot = await this.reopen();
    this.#isOpen = true;
  }

  protected reopen(): Promise<Snapshot> {
    return this.context.store.snapshot(this.fixedTime);
  }

  close(): void {
    if (this.#isOpen) this.snapshot.close();
    this.#isOpen = false;
  }

  /** As `readRecords`. */
  async records(addresses: readonly Address[], maxBytes: number): Promise<(EntityRecord | undefined)[]> {
    const records = await readRecords(this.snapshot, addresses, maxBytes);
    if (this.isStale) return records.map((record, i) => this.context.unapplied.applied(addresses[i]!, record));
    return this.time >= this.snapshot.time ? records : this.earlierRecords(addresses, records);
  }

  /** What the snapshot's records were at this view's time. */
  protected async earlierRecords(
    addresses: readonly Address[],
    records: (EntityRecord | undefined)[],
  ): Promise<(EntityRecord | undefined)[]> {
    await this.#checkHeld();
    const earlier = (record: EntityRecord | undefined, i: number): Promise<EntityRecord | undefined> =>
      recordAt(this.snapshot, addresses[i]!.partition, addresses[i]!.path, record, this.time);
    return Promise.all(records.map(earlier));
  }

  /** The entities of a kind, or of all kinds, that this view shows otherwise than its snapshot does. */
  async overlay(partition: Partition, kind: string | undefined): Promise<Overlay> {
    if (this.isStale) return this.context.unapplied.overlay(partition, kind);
    if (this.time >= this.snapshot.time) return NO_OVERLAY;
    await this.#checkHeld();
    const { call } = this;
    return overlayAt(this.snapshot, partition, kind, this.time, () => (call.isPauseDue() ? call.pause() : undefined));
  }

  /** Makes the transaction's commit depend on an entity. */
  noteRecord(address: Address, record: EntityRecord | undefined): void {
    const { partition, path } = address;
    this.#validated(partition)?.reads.keys.set(addressId(address), { partition, path, version: versionOf(record) });
  }

  /** Makes the transaction's commit depend on a range of a query's rows. */
  noteScan(shape: Shape, range: Range, ancestor: Bytes | undefined): void {
    this.#validated(shape.partition)?.reads.scans.push({ shape, ...range, ancestor, time: this.time });
  }

  /** When an entity group last changed, or 0. A transaction must have touched it. */
  async groupVersion(root: Address): Promise<number> {
    return (
      this.transaction?.reads.groups.get(addressId(root))?.version ?? (await groupVersions(this.snapshot, [root]))[0]!
    );
  }

  /** The transaction, if its reads of this partition are validated one by one. In classic mode its groups cover them. */
  #validated(partition: Partition): Transaction | undefined {
    const isCovered = this.context.rules.entityGroups && hasGroup(partition);
    return this.transaction?.readOnly || isCovered ? undefined : this.transaction;
  }

  async #checkHeld(): Promise<void> {
    if (!(await isHeld(this.snapshot, this.time))) throw this.forgotten();
  }

  /** The answer to a read whose time is no longer held. */
  protected forgotten(): Error {
    if (!this.transaction || this.transaction.readOnly)
      return tooOld("so much has been written since that it is no longer held");
    this.context.transactions.abort(this.transaction);
    return this.context.transactions.contention();
  }
}

export function tooOld(reason: string): Error {
  return invalidArgument(`The read_time is too old: ${reason}.`);
}
