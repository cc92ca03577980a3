// Exports and imports that requests ask for. They run in this process, on files inside one configured folder.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Call } from "../../../protocol/call.js";
import { StatusError, type Status } from "../../../protocol/status.js";
import type { TransferService } from "../../../protocol/transfer.js";
import type { Store } from "../../../store/store.js";
import { Export } from "../../../transfer/export/export.js";
import { withOutcome } from "../../../transfer/faults.js";
import { Import } from "../../../transfer/import/import.js";
import { openExport } from "../../../transfer/import/open.js";
import { describeLeftOut } from "../../../transfer/import/report.js";
import { overallFileOf, timeName } from "../../../transfer/managed/metadata.js";
import type { Tally } from "../../../transfer/tally.js";
import { toStatusError, type Log } from "../../errors.js";
import { OperationTable, type OperationRecord } from "../operation-table.js";
import { locate, type Location, type TransferRequest } from "./request.js";

/** Each holds batches in memory, or a snapshot. */
const MAX_RUNNING = 20;
/** On a shared store, a transfer shows the other servers this often that it is alive, and counts as dead after so long. */
const [PULSE_MS, SILENCE_MS] = [1000, 30_000];

export interface TransferRecord extends OperationRecord, TransferRequest {
  readonly type: "export" | "import";
  readonly progress: Pick<Tally, "entities" | "totalEntities" | "bytes" | "totalBytes">;
  /** Of an export: its overall metadata. */
  readonly outputUrl?: string;
  readonly isCancelling?: boolean;
  /** Its last pulse, by the clock of the store. */
  readonly aliveAt?: number;
  readonly error?: { readonly status: Status; readonly message: string };
}

interface Running {
  readonly call: Call;
  readonly tally: Tally;
  readonly ended: Promise<TransferRecord>;
  isCancelling: boolean;
}

const progressOf = ({ entities, totalEntities, bytes, totalBytes }: Tally): TransferRecord["progress"] => ({
  entities,
  totalEntities,
  bytes,
  totalBytes,
});

export class Transfers {
  readonly #table: OperationTable<TransferRecord>;
  readonly #running = new Map<string, Running>();

  constructor(
    private readonly store: Store,
    private readonly service: TransferService,
    private readonly folder: string | undefined,
    private readonly log: Log,
  ) {
    this.#table = new OperationTable(store, "!transfers");
  }

  /** The export is a new folder inside `url`. */
  async export(request: TransferRequest, name = timeName()): Promise<TransferRecord> {
    const { projectId: project, database, kinds, namespaceIds: namespaces } = request;
    const { path, guard } = await this.#admit(request, "export");
    const folder = join(path, name);
    await guard(folder);
    const job = await Export.begin(folder, { project, database, kinds, namespaces, format: "managed" });
    const begun = { ...request, type: "export", outputUrl: join(folder, overallFileOf(folder)) } as const;
    return this.#begin(begun, job.tally, async (call) => void (await job.run(this.service, call)));
  }

  async import(request: TransferRequest): Promise<TransferRecord> {
    const { projectId: project, database, kinds, namespaceIds: namespaces } = request;
    const { path, guard } = await this.#admit(request, "import");
    const input = await openExport(path, guard).catch((error: unknown) => {
      throw withOutcome(error, "Nothing was imported.");
    });
    const job = new Import(input, { project, database, kinds, namespaces });
    return this.#begin({ ...request, type: "import" }, job.tally, async (call) => {
      await job.run(this.service, call);
      for (const line of describeLeftOut(job)) this.log(`Imported ${path}. ${line}`);
    });
  }

  /** Waits up to `ms` for the end. If that is a failure, it throws it. */
  async outcome(begun: TransferRecord, call: Call, ms: number): Promise<TransferRecord> {
    const ending = this.whenEnded(begun);
    const record = (await call.waitUpTo(ending, ms)) ? await ending : await this.#upToDate(begun);
    if (record.error) throw new StatusError(record.error.status, record.error.message);
    return record;
  }

  async find(projectId: string, id: string): Promise<TransferRecord | undefined> {
    const stored = await this.#table.find(projectId, id);
    return stored && this.#upToDate(stored);
  }

  async list(projectId: string): Promise<TransferRecord[]> {
    return Promise.all((await this.#table.list(projectId)).map((stored) => this.#upToDate(stored)));
  }

  /** For one that another server runs, it stops waiting after `SILENCE_MS`. */
  async whenEnded(record: TransferRecord): Promise<TransferRecord> {
    let latest = await (this.#running.get(record.id)?.ended ?? this.#upToDate(record));
    for (let waited = 0; latest.endTime === undefined && waited < SILENCE_MS; waited += PULSE_MS) {
      await sleep(PULSE_MS, undefined, { ref: false });
      latest = (await this.find(record.projectId, record.id)) ?? latest;
    }
    return latest;
  }

  async cancel(record: TransferRecord): Promise<void> {
    if (this.#running.has(record.id)) this.#stop(record.id);
    else await this.#table.amend(record, { isCancelling: true });
  }

  #stop(id: string): void {
    const running = this.#running.get(id);
    if (running) running.isCancelling = true;
    running?.call.cancel();
  }

  /** The work goes on. */
  forget(record: TransferRecord): Promise<void> {
    return this.#table.forget(record);
  }

  async close(): Promise<void> {
    for (const id of this.#running.keys()) this.#stop(id);
    await Promise.allSettled([...this.#running.values()].map(({ ended }) => ended));
  }

  #admit(request: TransferRequest, direction: TransferRecord["type"]): Promise<Location> {
    if (this.#running.size >= MAX_RUNNING) {
      throw new StatusError(
        "RESOURCE_EXHAUSTED",
        `${MAX_RUNNING} exports and imports are running. Wait for one to end.`,
      );
    }
    return locate(request, direction, this.folder);
  }

  async #begin(
    request: TransferRequest & Pick<TransferRecord, "type" | "outputUrl">,
    tally: Tally,
    work: (call: Call) => Promise<void>,
  ): Promise<TransferRecord> {
    const record = {
      ...request,
      id: `${request.type}-${randomUUID()}`,
      startTime: Date.now(),
      aliveAt: this.#nowMs,
      progress: progressOf(tally),
    };
    const call = new Call();
    // It is recorded while it starts: a store that cannot write must not keep its data from being exported.
    const added = this.#table.add(record).catch(() => {});
    const pulse = this.store.shared ? setInterval(() => void this.#pulse(record, tally), PULSE_MS) : undefined;
    const ended = work(call)
      .finally(() => clearInterval(pulse))
      .then(
        () => undefined,
        (failure: unknown) => toStatusError(failure, record.id, this.log),
      )
      .then((failure) => {
        const error = failure && { status: failure.status, message: failure.message };
        const last = { ...record, endTime: Date.now(), progress: progressOf(tally), error };
        return this.#table.end(last).catch(() => last);
      })
      .finally(() => this.#running.delete(record.id));
    this.#running.set(record.id, { call, tally, ended, isCancelling: false });
    await added;
    return record;
  }

  async #pulse(record: TransferRecord, tally: Tally): Promise<void> {
    const stored = await this.#table
      .amend(record, { aliveAt: this.#nowMs, progress: progressOf(tally) })
      .catch(() => {});
    if (stored?.isCancelling) this.#stop(record.id);
  }

  get #nowMs(): number {
    return this.store.now() / 1000;
  }

  #upToDate(stored: TransferRecord): Promise<TransferRecord> {
    if (stored.endTime !== undefined) return Promise.resolve(stored);
    const running = this.#running.get(stored.id);
    if (running)
      return Promise.resolve({ ...stored, progress: progressOf(running.tally), isCancelling: running.isCancelling });
    if (this.store.shared && this.#nowMs - (stored.aliveAt ?? 0) < SILENCE_MS) return Promise.resolve(stored);
    // If it has only just ended, the table has that end and keeps it.
    const message = `The server stopped before the ${stored.type} was finished.`;
    return this.#table.end({ ...stored, endTime: Date.now(), error: { status: "ABORTED", message } });
  }
}
