// The HTTP endpoints for transfers that are not Google's admin API: the Firestore emulator's two, and the two through
// which `kindred export` and `kindred import` work with files on the user's side.
import { basename } from "node:path";
import { quote } from "../../../data/names.js";
import { Database } from "../../../data/partition.js";
import type { Bytes } from "../../../protocol/bytes.js";
import type { Call } from "../../../protocol/call.js";
import { invalidArgument, StatusError } from "../../../protocol/status.js";
import type { SnapshotRequest, TransferService } from "../../../protocol/transfer.js";
import { writeFrame } from "../../../transfer/frames.js";
import { checkUsedIds } from "../../../transfer/manifest.js";
import { toStatusError } from "../../errors.js";
import type { Instance } from "../../instance.js";
import type { SettledOptions } from "../../options.js";
import type { HttpReply, HttpRequest } from "../../router.js";
import { jsonReply, readObject } from "../own-route.js";
import { localService } from "./local.js";
import { Transfers } from "./transfers.js";

/** A reader that is cut off from the network never says so. Its snapshot is freed once it has taken nothing for this long. */
const MAX_STALL_MINUTES = 10;

const DATABASE_PATH = /^projects\/(?<project>[^/]+)\/databases\/(?:\(default\)|(?<database>[^/]*))$/;

export class TransferEndpoints {
  readonly transfers: Transfers;
  readonly #service: TransferService;

  constructor(
    instance: Instance,
    private readonly options: SettledOptions,
  ) {
    this.#service = localService(instance);
    this.transfers = new Transfers(instance.engine.indexes.store, this.#service, options.transferDir, options.log);
  }

  async emulator({ params, body, call }: HttpRequest): Promise<HttpReply> {
    const fields = readObject(body);
    const field = (...spellings: string[]): string => {
      const value = spellings.map((name) => fields[name]).find((value) => value != null) ?? "";
      if (typeof value !== "string") throw invalidArgument(`${spellings[0]} must be a string.`);
      return value;
    };
    const path = field("database") || `projects/${params.project}/databases/`;
    const { project, database = "" } = DATABASE_PATH.exec(path)?.groups ?? {};
    if (!project) throw invalidArgument(`The database ${quote(path)} is not of the form projects/P/databases/D.`);
    Database.of(project, database);
    const name = field("export_name", "exportName");
    if (basename(name) !== name) throw invalidArgument(`The export_name ${quote(name)} must not be a path.`);

    const { transfers } = this;
    const request = { projectId: project, database, url: field("export_directory", "exportDirectory") };
    const begun =
      params.direction === "export" ? transfers.export(request, name || undefined) : transfers.import(request);
    await transfers.outcome(await begun, call, Infinity);
    return jsonReply({});
  }

  adoptIds(body: unknown): Promise<void> {
    return this.#service.adoptIds(checkUsedIds(body));
  }

  snapshot({ body, call }: HttpRequest): HttpReply {
    const { project, database, kinds = [], namespaces = [], byKind } = readObject(body);
    const isList = (list: unknown): boolean => Array.isArray(list) && list.every((item) => typeof item === "string");
    if (![kinds, namespaces, [project ?? "", database ?? ""]].every(isList)) {
      throw invalidArgument(
        "A snapshot's project and database are strings, and its kinds and namespaces lists of them.",
      );
    }
    const request = { project, database, kinds, namespaces, byKind: byKind === true } as SnapshotRequest;
    return { status: 200, contentType: "application/octet-stream", body: this.#frames(request, call) };
  }

  async *#frames(request: SnapshotRequest, call: Call): AsyncGenerator<Bytes> {
    const pages = this.#service.readSnapshot(request, call);
    let hasStalled = false;
    try {
      for await (const page of pages) {
        const timer = setTimeout(() => {
          hasStalled = true;
          void pages.return(undefined);
        }, MAX_STALL_MINUTES * 60_000).unref();
        try {
          yield writeFrame(page);
        } finally {
          clearTimeout(timer);
        }
      }
      if (hasStalled)
        throw new StatusError("ABORTED", `The snapshot was not read for ${MAX_STALL_MINUTES} minutes, and is gone.`);
      yield writeFrame({ type: "end" });
    } catch (error) {
      const { status, message } = toStatusError(error, "/kindred/snapshot", this.options.log);
      yield writeFrame({ type: "error", status, message });
    }
  }
}
