// An export: one snapshot, written to a folder that is whole or else gone.
import { readCanonicalKey } from "../../data/index-value.js";
import { keyIn } from "../../messages/replies.js";
import { encodeUtf8 } from "../../protocol/bytes.js";
import type { Call } from "../../protocol/call.js";
import type { DatabaseName, EntitiesPage, EntityFilter, TransferService } from "../../protocol/transfer.js";
import { TASK_NAMESPACE } from "../../protocol/tasks.js";
import { withOutcome } from "../faults.js";
import { IDS_FILE, MANIFEST_FILE, MANIFEST_VERSION, type ExportFormat, type Manifest } from "../manifest.js";
import { Tally } from "../tally.js";
import { Draft } from "./draft.js";
import type { Writer } from "./writer.js";

export interface ExportOptions extends Partial<DatabaseName>, Partial<EntityFilter> {
  readonly format: ExportFormat;
  readonly onExit?: boolean;
}

export interface ExportResult {
  readonly manifest: Manifest;
  /** The server's projects that were not asked for. */
  readonly otherProjects: readonly string[];
}

type SnapshotSource = Pick<TransferService, "readSnapshot">;

export class Export {
  /** It does not count the entities of task queues. */
  readonly tally = new Tally();
  taskEntities = 0;
  readonly #databases = new Map<string, DatabaseName>();

  private constructor(
    private readonly draft: Draft,
    private readonly options: ExportOptions,
  ) {}

  /** Claims the folder. `run` has to follow. */
  static async begin(folder: string, options: ExportOptions): Promise<Export> {
    const draft = await Draft.begin(folder).catch((error: unknown) => {
      throw withOutcome(error, "Nothing was exported.");
    });
    return new Export(draft, options);
  }

  /** Cancelling `call` stops it. */
  async run(service: SnapshotSource, call: Call): Promise<ExportResult> {
    try {
      const result = await this.#write(service, call);
      await this.draft.publish();
      return result;
    } catch (error) {
      // What cannot be removed is still marked as unfinished.
      await this.draft.discard().catch(() => {});
      throw withOutcome(error, "Nothing was exported.");
    }
  }

  async #write(service: SnapshotSource, call: Call): Promise<ExportResult> {
    const { project, database, kinds = [], namespaces = [], format, onExit = false } = this.options;
    const request = { project, database, kinds, namespaces, byKind: format === "bigquery" || kinds.length > 0 };
    const writer = await this.#writer(namespaces.length > 0, call);
    const ids = await this.draft.create(IDS_FILE);
    let start = { time: 0, projects: [] as readonly string[] };
    for await (const page of service.readSnapshot(request, call)) {
      call.throwIfAbandoned();
      if (page.type === "start") start = page;
      else if (page.type === "ids") await ids.append(`${JSON.stringify(page.used)}\n`);
      else if (page.namespace !== TASK_NAMESPACE || format !== "bigquery") {
        await writer.write(page);
        this.#count(page);
      }
    }
    await ids.close();
    const manifest: Manifest = {
      version: MANIFEST_VERSION,
      format,
      time: new Date(start.time / 1000).toISOString(),
      allProjects: project === undefined,
      onExit,
      databases: [...this.#databases.values()],
      parts: await writer.finish(start.time),
    };
    await this.draft.write(MANIFEST_FILE, encodeUtf8(`${JSON.stringify(manifest, null, 2)}\n`));
    return { manifest, otherProjects: start.projects.filter((other) => other !== (project ?? other)) };
  }

  async #writer(byNamespace: boolean, call: Call): Promise<Writer> {
    const { draft, options } = this;
    if (options.format === "jsonl") return new (await import("./lines.js")).LinesWriter(draft, call);
    if (options.format === "bigquery") return new (await import("../bigquery/write.js")).BigQueryWriter(draft, call);
    return new (await import("../managed/write.js")).ManagedWriter(draft, byNamespace, call);
  }

  #count(page: EntitiesPage): void {
    const { project, database, namespace, kind, entities } = page;
    this.#databases.set(`${project}/${database}`, { project, database });
    for (const entity of entities) {
      this.tally.bytes += entity.length;
      if (namespace === TASK_NAMESPACE) this.taskEntities++;
      else this.tally.add(page, kind ?? readCanonicalKey(keyIn(entity)).kind, 1);
    }
  }
}
