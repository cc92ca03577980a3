// The present of a shared store. Its snapshot may hold commits that have overtaken others, so a read goes back to the
// latest time at which all that it is about is complete. That time is the reply's `read_time`.
import type { Address } from "../data/key.js";
import type { Partition } from "../data/partition.js";
import { type EntityRecord, versionOf } from "../data/record.js";
import type { Call } from "../protocol/call.js";
import type { Overlay } from "../query/scan/source.js";
import type { Present } from "../store/store.js";
import type { Context } from "./context.js";
import { View } from "./view.js";

/** History was cut between a read's time and its snapshot. It has to start again. */
export class Overtaken extends Error {}

export class PresentView extends View {
  declare snapshot: Present;

  constructor(
    context: Context,
    call: Call,
    private readonly open: () => Present,
  ) {
    super(context, call, open(), undefined, false, undefined);
  }

  override get time(): number {
    return this.snapshot.exactTime;
  }

  override async overlay(partition: Partition, kind: string | undefined): Promise<Overlay> {
    await this.snapshot.take();
    return super.overlay(partition, kind);
  }

  protected override reopen(): Promise<Present> {
    return Promise.resolve(this.open());
  }

  protected override earlierRecords(
    addresses: readonly Address[],
    records: (EntityRecord | undefined)[],
  ): Promise<(EntityRecord | undefined)[]> {
    const areOldEnough = records.every((record) => record !== undefined && versionOf(record) <= this.time);
    return areOldEnough ? Promise.resolve(records) : super.earlierRecords(addresses, records);
  }

  protected override forgotten(): Error {
    return new Overtaken();
  }
}
